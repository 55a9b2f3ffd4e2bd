"""Rank each site's upsets, group them and its episodes into families, and carry the marks' names to like ones."""

import logging
from collections import defaultdict

from sparktrails.config import Config
from sparktrails.episodes.marks import marked_episodes
from sparktrails.frames.collecting import count_flags, to_rows
from sparktrails.frames.workspace import Workspace
from sparktrails.incidents.history import priority_weights
from sparktrails.incidents.listing import list_incidents
from sparktrails.incidents.marks import Names
from sparktrails.incidents.months import days_of_months
from sparktrails.incidents.windows import BUSY_COLUMNS, windows_by_site
from sparktrails.packing import Days
from sparktrails.plant import Plant
from sparktrails.wording import counted

log = logging.getLogger(__name__)

OUTPUTS = ("incidents", "episode_families", "incident_models")


def follows(config: Config) -> set[str]:
    return {"upsets", "marks"}


def depends_on(config: Config, plant: Plant) -> object:
    return None


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """A changed site is redone whole, from its stored upsets and profiles and without its events."""
    sites = changed.whole_sites()
    windows = windows_by_site(tables.table("alarm_months", BUSY_COLUMNS))
    latest = {
        site: {max(own), *own[max(own)].months} for site, own in windows.items() if sites.is_all or site in sites.spans
    }
    frames = {name: tables.read(name, sites) for name in ("upsets", "episode_profiles")}
    frames["alarm_months"] = tables.read("alarm_months", days_of_months(latest))
    found = list_incidents(frames, windows, _names(tables), priority_weights(tables.table("priorities")), tables.keep)
    for name in OUTPUTS:
        tables.replace(name, found[name], sites, is_kept=True)
    count, alerts = count_flags(found["incidents"], "alert")
    log.info(
        "Found %s%s: %s",
        counted(count, "incident"),
        "" if sites.is_all else " at the sites affected",
        counted(alerts, "alert"),
    )
    return sites


def _names(tables: Workspace) -> dict[str, Names]:
    marks = tables.table("marks")
    marks = marks.filter(marks["name"].fill_null("").to_numpy(zero_copy_only=False) != "")
    episodes, names = defaultdict[tuple[str, str], list[str]](list), defaultdict[str, Names](Names)
    for row in to_rows(marked_episodes(marks, tables.read("episodes"))) if marks else ():
        episodes[row["site"], row["marked_as"]] += filter(None, [row["episode"]])
    for mark in marks.sort_by([("marked_at", "ascending"), ("episode", "ascending")]).to_pylist():
        names[mark["site"]].marks.append(mark | {"episodes": episodes[mark["site"], mark["episode"]]})
    return dict(names)
