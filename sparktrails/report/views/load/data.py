"""The alarm load by span: of each site, of its consoles, and of as many units as the page has room for."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import owners, ranks_within
from sparktrails.frames.collecting import totals
from sparktrails.frames.kinds import Frame
from sparktrails.packing import conform, lengths, with_columns
from sparktrails.packing.grouping import Measures, first_rows, places_of
from sparktrails.report.reading import Extract, Tables, in_order, ones
from sparktrails.report.scope import Scope

PRIORITIES_OF_A_DAY = 20

_PART = ["site", "console", "unit"]
_SUMS = (
    *("alarms", "floods", "flood_seconds", "overloaded_periods", "chattering", "fleeting", "stale", "top_ten"),
    *("acknowledged", "acknowledged_promptly", "actions", "shelved", "suppressed"),
)
_MEASURES: Measures = {**dict.fromkeys((*_SUMS, "days", "seconds", "acknowledge_millis"), "sum"), "peak": "max"}
_MIX = pa.schema(
    [*((name, pa.string()) for name in _PART), ("span", pa.int64()), ("priority", pa.string()), ("alarms", pa.int64())]
)


def gather(extract: Extract) -> Tables:
    """It brings a row for each part of a site and span, and one for each of its priorities."""
    days, scope = extract.dated("load"), extract.scope
    units, unit_count = _busiest_units(days, scope, extract.limits.lanes)

    def in_scope(rows: pa.Table) -> pa.Table:
        rows = scope.days(with_columns(rows, {"console": rows["console"].fill_null("")}))
        return rows.filter((places_of(rows, units, ["site", "unit"]) >= 0) | np.asarray(pc.equal(rows["unit"], "")))

    def by_span(rows: pa.Table) -> pa.Table:
        rows = in_scope(rows)
        # Whole numbers add up alike in any order.
        seconds = pc.round(pc.multiply(rows["hours"].fill_null(24), 3600)).cast(pa.int64())
        waited = pc.round(pc.multiply(rows["acknowledge_seconds"], 1000)).cast(pa.int64())
        more = {"days": ones(rows), "seconds": seconds, "acknowledge_millis": waited, "peak": rows["peak"]}
        return pa.table({name: rows[name] for name in (*_PART, "span", *_SUMS)} | more)

    def by_priority(rows: pa.Table) -> pa.Table:
        mixes = (rows := in_scope(rows))["priorities"].cast(
            pa.list_(pa.struct([("key", pa.string()), ("value", pa.int64())]))
        )
        row, entries = owners(lengths(mixes)), pc.list_flatten(mixes)
        columns = {name: rows[name].take(row) for name in (*_PART, "span")}
        columns |= {"priority": pc.struct_field(entries, "key"), "alarms": pc.struct_field(entries, "value")}
        return conform(columns, _MIX).filter(ranks_within(row) < PRIORITIES_OF_A_DAY)

    load = in_order(totals(days, [*_PART, "day", "hours", "peak", "acknowledge_seconds", *_SUMS], by_span, _MEASURES))
    mix = totals(days, [*_PART, "day", "priorities"], by_priority, {"alarms": "sum"}).sort_by("priority")
    return {
        "load": [row for row in load if not (row["console"] or row["unit"])],
        "part_load": [row for row in load if row["console"] or row["unit"]],
        "priorities": in_order(mix),
        "ranks": in_order(extract.small("priorities", "site", "priority", "rank")),
        "units": [row | {"console": extract.units.consoles.get(row["unit"], "")} for row in in_order(units)],
        "unit_count": [{"units": unit_count}],
    }


def _busiest_units(days: Frame, scope: Scope, most: int) -> tuple[pa.Table, int]:
    """With the number of all. It brings a row for each unit."""

    def of_units(rows: pa.Table) -> pa.Table:
        return scope.days(rows.filter(pc.field("unit") != "")).select(["site", "unit", "alarms"])

    sums = totals(days, ["site", "unit", "day", "alarms"], of_units, {"alarms": "sum"})
    return first_rows(sums, most, "-alarms", "site", "unit").drop_columns("alarms"), len(sums)
