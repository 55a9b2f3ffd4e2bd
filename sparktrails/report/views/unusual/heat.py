"""The heatmap's cells. Each function states how many rows it brings to the driver."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.episodes.first_alarm import BySource, first_sources, looked_up
from sparktrails.frames.collecting import totals
from sparktrails.frames.kinds import Frame
from sparktrails.packing.grouping import Measures
from sparktrails.report.reading import in_order, ones
from sparktrails.report.scope import LANES_OF_A_SITE, Limits, Scope
from sparktrails.tables import Rows

_SCORED = ("site", "start", "first_alarm", "score", "anomalous")
_HEAT: Measures = {"episodes": "sum", "anomalous": "sum", "score": "max"}


def starting_sources(scores: Frame, scope: Scope) -> Rows:
    """A row for each source that began an episode."""

    def by_source(rows: pa.Table) -> pa.Table:
        rows = scope.starting(rows)
        is_news = np.asarray(rows["anomalous"]) & (scope.hours(rows) >= 24 * scope.hourly_from)
        return pa.table({"site": rows["site"], "first_source": first_sources(rows), "is_news": is_news} | _heat(rows))

    return in_order(totals(scores, _SCORED, by_source, {"is_news": "max", **_HEAT}))


def choose_lanes(sources: Rows, units: BySource, limits: Limits) -> BySource:
    """The lane of each source that has one in the heatmap: its unit, or else itself. Recent anomalies come first."""
    lanes: dict[tuple[str, str], Rows] = defaultdict(list)
    for row in sources:
        lanes[row["site"], units.get((row["site"], row["first_source"]), row["first_source"])].append(row)

    def interest(lane: tuple[str, str]) -> tuple[bool, int, float]:
        rows = lanes[lane]
        return any(r["is_news"] for r in rows), sum(r["anomalous"] for r in rows), max(r["score"] for r in rows)

    chosen, taken = dict[tuple[str, str], str](), Counter[str]()
    for site, name in sorted(lanes, key=interest, reverse=True):
        if taken[site] < LANES_OF_A_SITE:
            taken[site] += 1
            chosen |= {(site, row["first_source"]): name for row in lanes[site, name]}
            if taken.total() == limits.lanes:
                break
    return chosen


def heat(scores: Frame, scope: Scope, lanes: BySource) -> Rows:
    """A row for each lane and span that has episodes. The lane that is null holds the rest of a site."""

    def by_cell(rows: pa.Table) -> pa.Table:
        rows = scope.starting(rows)
        cell = {"site": rows["site"], "lane": looked_up(rows, lanes), "hour": scope.hour_spans(scope.hours(rows))}
        return pa.table(cell | _heat(rows))

    return in_order(totals(scores, _SCORED, by_cell, _HEAT))


def _heat(rows: pa.Table) -> dict[str, pa.Array]:
    return {
        "episodes": ones(rows),
        "anomalous": rows["anomalous"].cast(pa.int64()),
        "score": pc.round(rows["score"], 3),
    }
