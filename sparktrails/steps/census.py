"""Count the rows of each kind, and put the priorities in order."""

import logging

import pyarrow as pa

from sparktrails.census import count_rows, counts, priorities, rank_priorities
from sparktrails.census.freshness import Freshness
from sparktrails.census.telling import account, lone_note, priority_notes
from sparktrails.config import Config
from sparktrails.frames.kernels import map_each
from sparktrails.frames.relations import project, summed
from sparktrails.frames.workspace import Workspace
from sparktrails.packing import Days
from sparktrails.plant import Plant
from sparktrails.tables.events import ROW_COUNTS

log = logging.getLogger(__name__)

OUTPUTS = ("row_counts", "priorities")


def follows(config: Config) -> set[str]:
    return {"events"}


def depends_on(config: Config, plant: Plant) -> object:
    return config.priorities


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """Returns the sites whose priorities have changed their order."""
    events = project(tables.read("events", changed), *counts.COLUMNS)
    tables.replace("row_counts", map_each(events, count_rows, ROW_COUNTS), changed)
    totals = summed(tables.table("row_counts"), priorities.KEYS, "rows")
    ranked = rank_priorities(totals, config.priorities)
    before = _orders(tables.table("priorities")) if tables.is_intact("priorities") else {}
    after = _orders(ranked)
    tables.put("priorities", ranked.to_pylist())

    log.info("In all there are %s", account(totals))
    for note in priority_notes(ranked):
        log.info("%s", note)
    if (freshness := Freshness(tables)).lone.touching(changed):
        rows, latest = freshness.lone_rows(1)
        log.warning("%s", lone_note(rows, latest.to_pylist()[0], config.input.timezone))
    return Days.of_sites(site for site in before.keys() | after if before.get(site) != after.get(site))


def _orders(ranked: pa.Table) -> dict[str, set[tuple[object, ...]]]:
    orders: dict[str, set[tuple[object, ...]]] = {}
    for row in ranked.filter(ranked["rank"].is_valid()).to_pylist():
        orders.setdefault(row["site"], set()).add((row["priority"], row["rank"], row["top"], row["basis"]))
    return orders
