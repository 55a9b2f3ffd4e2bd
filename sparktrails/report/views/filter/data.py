"""What the filter removed, and the outages that this cost."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import owners, ranks_within
from sparktrails.frames.collecting import reduced, totals
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import ordered
from sparktrails.outages.explained import whole_outages
from sparktrails.packing import lengths, with_columns
from sparktrails.packing.grouping import aggregated, first_rows, group_starts, places_of
from sparktrails.report.reading import Extract, Tables, in_order, ones
from sparktrails.report.scope import Limits, Scope
from sparktrails.tables import Rows

CODES_OF_A_MONTH = 15


def gather(extract: Extract) -> Tables:
    days, scope = extract.dated("removals"), extract.scope
    tables = {
        "removals": _removals(days, scope),
        "removed_codes": _removed_codes(days, scope, extract.filters, extract.limits),
    }
    if extract.store.has("outage_alarms"):
        tables |= _outages(extract.store.read("outage_alarms"), scope, extract.limits)
    return tables


def _removals(days: Frame, scope: Scope) -> Rows:
    """A row for each site, span and reason."""

    def by_span(rows: pa.Table) -> pa.Table:
        return scope.days(rows, "plant_day").select(["site", "span", "reason", "events"])

    return in_order(totals(days, ["site", "plant_day", "reason", "events"], by_span, {"events": "sum"}))


def _removed_codes(days: Frame, scope: Scope, filters: Sequence[str], limits: Limits) -> Rows:
    """The months of the codes that were among a month's most removed. It brings a row for each, and each reason."""
    lists, keys = ["codes", "counts", "top_counts", "top_sources"], ["site", "month", "codes", "reason"]

    def entries(rows: pa.Table) -> pa.Table:
        rows = scope.days(rows.filter(pc.is_in(rows["reason"], pa.array(["", *filters]))), "plant_day")
        row = owners(lengths(rows["codes"]))
        columns = {name: rows[name].take(row) for name in ("site", "reason")}
        columns["month"] = pc.floor_temporal(rows["plant_day"], unit="month").take(row)
        return pa.table(columns | {name: pc.list_flatten(rows[name]) for name in lists})

    found = reduced(days, ["site", "plant_day", "reason", *lists], entries, partial(_busiest, keys=keys))
    most = ordered(_busiest(found.filter(pc.field("reason") != ""), keys[:3]), "site", "month", "-counts", "codes")
    rank = ranks_within(np.cumsum(group_starts(most, keys[:2])))
    most = most.append_column("rank", [rank]).filter(rank < CODES_OF_A_MONTH)
    # Where that is too much, the last month's come first.
    most = ordered(most, "-month", "rank", "site")
    is_first = places_of(most, most, ["site", "codes"]) == np.arange(len(most))
    codes = most.filter(is_first)[: limits.alarms]
    found = found.filter(places_of(found, codes, ["site", "codes"]) >= 0).select([*keys, *lists[1:]])
    return in_order(found.rename_columns({"codes": "code", "counts": "events"}))


def _busiest(rows: pa.Table, keys: Sequence[str]) -> pa.Table:
    """For each value of the keys, the row with the busiest source, and the sum of all their `counts`."""
    if not len(rows):
        return rows
    rows = ordered(rows, *keys, "-top_counts", "-top_sources")
    starts = np.flatnonzero(group_starts(rows, keys))
    return with_columns(rows.take(starts), {"counts": pa.array(np.add.reduceat(np.asarray(rows["counts"]), starts))})


def _outages(outage_alarms: Frame, scope: Scope, limits: Limits) -> dict[str, Rows]:
    """A row for each site and span, and the latest outages that the filter lost. It brings a row for each outage."""
    found = scope.starting(whole_outages(outage_alarms))
    found = found.append_column("hour", [scope.hours(found)])
    spans = {"site": found["site"], "span": scope.hour_spans(np.asarray(found["hour"])) // 24}
    counts = pa.table(spans | {"outages": ones(found), "lost": found["lost"].cast(pa.int64())})
    lost = found.filter(found["lost"]).drop_columns("lost")
    return {
        "outages": in_order(aggregated(counts, {"outages": "sum", "lost": "sum"})),
        "lost_outages": _with_codes(
            first_rows(lost, limits.examples, "-start", "site", "source", "end"), outage_alarms
        ),
    }


def _with_codes(lost: pa.Table, outage_alarms: Frame) -> Rows:
    keys, codes = ["site", "source", "start", "end"], defaultdict[tuple[object, ...], set[str]](set)
    if lost:
        days = reduced(outage_alarms, [*keys, "codes"], lambda rows: rows.filter(places_of(rows, lost, keys) >= 0))
        for row in in_order(days):
            codes[tuple(map(row.get, keys))].update(row["codes"] or ())
    return [row | {"codes": sorted(codes[tuple(map(row.get, keys))])} for row in in_order(lost)]
