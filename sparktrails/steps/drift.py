"""Find the sites that have moved from their reference."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.census.freshness import Freshness
from sparktrails.config import Config
from sparktrails.frames.collecting import collect
from sparktrails.frames.kernels import mapped
from sparktrails.frames.workspace import Workspace
from sparktrails.packing import Days
from sparktrails.plant import Plant
from sparktrails.scoring import drift
from sparktrails.tables import SCORES

OUTPUTS = ("drift",)

_FLAGGED = pa.schema(map(SCORES.field, (*drift.SCORE_COLUMNS, "first_alarm")))


def follows(config: Config) -> set[str]:
    return {"score", "load"}


def depends_on(config: Config, plant: Plant) -> object:
    return config.scoring.false_alarm_rate, config.input.timezone


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """It collects a few rows for each site-day, and one for each flagged episode of a move."""
    timezone = config.input.timezone
    references = tables.table("models", ["site", "until", "own_history", "part"]).filter(pc.field("part") == 0)
    known = {"references": references, "lone": Freshness(tables).lone, "timezone": timezone}
    sources = (
        ("scores", drift.SCORE_COLUMNS, drift.tally_scores),
        ("load", ("site", "unit", "console", "last_row"), drift.tally_days),
    )
    tallies = [
        collect(mapped(tables.read(table), columns, partial(tally, **known), drift.TALLIES))
        for table, columns, tally in sources
    ]
    moved, rows = drift.moved_sites(pa.concat_tables(tallies), config.scoring.false_alarm_rate), []
    if moved:
        scores = tables.read("scores", drift.days_since(moved))
        flagged = collect(mapped(scores, _FLAGGED.names, lambda some: some.filter(some["anomalous"]), _FLAGGED))
        own_history = {row["site"]: row["own_history"] for row in references.to_pylist()}
        rows = [
            row | {"own_history": own_history[row["site"]]} for row in drift.with_first_alarms(moved, flagged, timezone)
        ]
    tables.put("drift", rows)
    return changed
