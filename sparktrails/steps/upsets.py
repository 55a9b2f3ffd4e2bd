"""Search the months for upsets, and note what each episode consists of."""

from sparktrails.config import Config
from sparktrails.frames.workspace import Workspace
from sparktrails.incidents.history import priority_weights
from sparktrails.incidents.months import DAYS_IN_SIGHT, affected, days_of_months, search_months
from sparktrails.incidents.sight import Rules
from sparktrails.incidents.windows import BUSY_COLUMNS, windows_by_site
from sparktrails.packing import ALL, Days
from sparktrails.plant import Plant

OUTPUTS = ("upsets", "episode_profiles")


def follows(config: Config) -> set[str]:
    return {"ends", "census", "outages", "filter", "count", "load", "score"}


def depends_on(config: Config, plant: Plant) -> object:
    return Rules.of(config, plant.units)


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """It collects a row for each site and month."""
    windows = affected(windows_by_site(tables.table("alarm_months", BUSY_COLUMNS)), changed)
    months = earlier = ALL
    if not changed.is_all:
        months = days_of_months(windows) | changed.in_periods(1)
        earlier = days_of_months(
            {site: {month for w in own.values() for month in w.months} for site, own in windows.items()}
        )
    in_sight = months.widened(DAYS_IN_SIGHT, DAYS_IN_SIGHT)
    frames = {name: tables.read(name, in_sight) for name in ("events", "episodes", "scores")}
    frames |= {"alarm_months": tables.read("alarm_months", earlier), "outages": tables.read("outages")}
    priorities = priority_weights(tables.table("priorities"))
    found = search_months(frames, windows, Rules.of(config, plant.units), priorities, tables.keep)
    for name in OUTPUTS:
        tables.replace(name, found[name], months, is_kept=True)
    return months
