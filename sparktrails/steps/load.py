"""Measure the alarm load."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.census.freshness import Freshness
from sparktrails.config import Config, micros
from sparktrails.frames.collecting import collect, totals
from sparktrails.frames.kernels import mapped
from sparktrails.frames.relations import project, stacked
from sparktrails.frames.workspace import Workspace
from sparktrails.load import add_up, bad_actors, measure_load, unreturned
from sparktrails.load.amending import OUTLINE, Amendments, outline, site_days
from sparktrails.load.coverage import behind, coverage
from sparktrails.load.measuring import MEASURED, reach_of
from sparktrails.load.standing import standing_alarms
from sparktrails.packing import Days
from sparktrails.packing.days import LATEST
from sparktrails.packing.periods import periods_near
from sparktrails.plant import Plant
from sparktrails.tables import ALARM_TOTALS, LOAD
from sparktrails.wording import counted

log = logging.getLogger(__name__)

OUTPUTS = (*MEASURED, "alarm_totals", "bad_actors", "coverage", "standing_alarms")


def follows(config: Config) -> set[str]:
    return {"events", "ends", "census"}


def depends_on(config: Config, plant: Plant) -> object:
    return config.alarm_load, config.input.timezone, plant.units


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """It collects a row for each site-day, and for each activation that lacks the end that it should have."""
    _measure(tables, config, plant, changed)
    load = tables.read("load")
    outlined = collect(mapped(load, OUTLINE.names, outline, OUTLINE))
    sites = coverage(
        site_days(outlined),
        totals(load, ["site", "console", "alarms"], _without_consoles, {"alarms": "sum"}),
        Freshness(tables).lone,
    )
    tables.put("coverage", sites.to_pylist())
    _tell_of_gaps(sites, plant)

    stale = _stale_without_end(tables, config, sites)
    amendments, period = (
        Amendments.of(outlined, stale, plant.units, config.input.timezone),
        micros(config.alarm_load.period),
    )
    if amendments.days:
        rows = tables.read("load", amendments.days)
        amended = mapped(rows, LOAD.names, lambda some: amendments.applied(some, period), LOAD)
        tables.replace("load", amended, amendments.days)
    changed_sites = (changed | amendments.days).whole_sites()
    counts = unreturned.count_by(stale, ["site", "source", "code"])
    tables.replace(
        "bad_actors", bad_actors(tables.read("alarm_totals", changed_sites), config.alarm_load, counts), changed_sites
    )
    since_first = Days.of_table(stale).in_periods(1).widened(0, 2 * LATEST)
    tables.put(
        "standing_alarms", standing_alarms(stale, tables.read("alarm_months", since_first)).to_pylist() if stale else []
    )
    return changed


def _without_consoles(load: pa.Table) -> pa.Table:
    return load.filter(load["console"].is_null()).drop_columns("console")


def _measure(tables: Workspace, config: Config, plant: Plant, changed: Days) -> None:
    settings, changed_sites = config.alarm_load, changed.whole_sites()
    days, needed = periods_near(changed, reach_of(settings))
    measured = measure_load(tables.read("events", needed), settings, plant.units, config.input.timezone, tables.keep)
    before = None if days.is_all else tables.read("alarm_months", days)
    sums = {name: tables.replace(name, measured[name], days, is_kept=True) for name in MEASURED}["alarm_months"]
    if before is not None:
        sums = stacked([project(sums, *ALARM_TOTALS.names), tables.read("alarm_totals", changed_sites)])
    tables.replace("alarm_totals", add_up(sums, before), changed_sites)


def _stale_without_end(tables: Workspace, config: Config, sites: pa.Table) -> pa.Table:
    months = collect(project(tables.read("alarm_months"), *unreturned.OPEN_COLUMNS))
    overdue = unreturned.overdue(months, sites, config.alarm_load.stale, config.input.timezone)
    totals = tables.read("alarm_totals", Days.of_sites(pc.unique(overdue["site"]).to_pylist()))
    return unreturned.expected_to_end(overdue, collect(project(totals, *unreturned.TOTALS_COLUMNS)))


def _tell_of_gaps(sites: pa.Table, plant: Plant) -> None:
    if late := behind(sites).to_pylist():
        log.warning(
            "There is no data for the last days at %s, such as %r after %s",
            counted(len(late), "site"),
            late[0]["site"],
            late[0]["last_day"],
        )
    alarms, unmapped = (pc.sum(sites[name]).as_py() for name in ("alarms", "alarms_without_unit"))
    if unmapped and (unmapped < alarms or plant.units.are_given):
        log.warning("%s alarms, or %s, are of sources that have no unit", f"{unmapped:,}", f"{unmapped / alarms:.1%}")
