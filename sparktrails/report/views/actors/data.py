"""The worst alarms, each with its history by month and its advice."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import ranks_within
from sparktrails.frames.collecting import collect
from sparktrails.frames.groups import map_groups
from sparktrails.frames.relations import ordered, project
from sparktrails.load.history import HISTORY_COLUMNS, flat_months
from sparktrails.load.totals import LEFT
from sparktrails.load.with_incidents import EXPLAINED_ADVICE, INCIDENT_COLUMNS, explained_advice
from sparktrails.packing import conform, day_numbers, listed, months_of
from sparktrails.packing.days import first_day_of
from sparktrails.packing.grouping import group_starts, places_of
from sparktrails.report.reading import Extract, Tables, collected, in_order
from sparktrails.report.scope import Scope
from sparktrails.tables import Row, Rows

WORST_IN_A_UNIT = 5
_LEAST_FOR_A_SITE = 10
_ALARM = ["source", "code"]
_DESCRIBED = ["site", *_ALARM, "message", "priority", "unit", "console"]
_MONTHLY = ["month", "alarms", "chatter_days", "fleeting", "ended"]
_TOLD = ["month", "advice", "seconds", "removed", "explanation", "caution", "incidents"]
# `whole_from` is the first month from which the site's worst alarms are all there.
_ACTORS = pa.schema(
    [
        *((name, pa.string()) for name in _DESCRIBED),
        ("whole_from", pa.date32()),
        *((name, pa.list_(pa.int64())) for name in _MONTHLY),
        (
            "advice",
            pa.list_(
                pa.struct(
                    EXPLAINED_ADVICE.field(name).with_type(pa.int32())
                    if name == "month"
                    else EXPLAINED_ADVICE.field(name)
                    for name in _TOLD
                )
            ),
        ),
    ]
)


def gather(extract: Extract) -> Tables:
    """The sites share `limits.alarms`."""
    if not extract.store.has("advice"):
        return {"actors": [], "months": []}
    scope, months = extract.scope, extract.at_sites("alarm_months")
    kernel = partial(_of_site, scope=scope, most=max(extract.limits.alarms // len(extract.sites), _LEAST_FOR_A_SITE))
    frames = [
        project(months, *HISTORY_COLUMNS),
        extract.at_sites("advice"),
        project(extract.at_sites("incidents"), *INCIDENT_COLUMNS),
    ]
    left = collect(project(months, "site", "month", *LEFT))
    return {"actors": collected(map_groups(frames, kernel, _ACTORS)), "months": in_order(_in_scope(left, scope))}


def _in_scope(rows: pa.Table, scope: Scope) -> pa.Table:
    month = months_of(day_numbers(rows, "month"))
    first, last = months_of(np.array([scope.first, scope.last]))
    return rows.filter((first <= month) & (month <= last))


def _of_site(months: pa.Table, advice: pa.Table, incidents: pa.Table, scope: Scope, most: int) -> pa.Table:
    history = flat_months(months.filter(day_numbers(months, "month") <= scope.last).sort_by("month"))
    advice = _in_scope(advice, scope)
    in_units = ordered(_in_scope(history, scope).filter(pc.field("unit") != ""), "month", "unit", "rank")
    in_units = in_units.filter(ranks_within(np.cumsum(group_starts(in_units, ["month", "unit"]))) < WORST_IN_A_UNIT)
    columns = ["month", "rank", *_ALARM]
    worst = ordered(pa.concat_tables([advice.select(columns), in_units.select(columns)]), "-month", "rank")
    worst = worst.filter(places_of(worst, worst, _ALARM) == np.arange(len(worst)))
    if not worst:
        return _ACTORS.empty_table()
    chosen, whole_from = worst[:most], day_numbers(worst[most : most + 1], "month") + 31

    place = places_of(history, chosen, _ALARM)
    history = history.take(np.flatnonzero(place >= 0)[np.argsort(place[place >= 0], kind="stable")])
    sizes = np.bincount(place[place >= 0])
    history = history.set_column(1, "month", [day_numbers(history, "month")])
    latest = history.take(np.cumsum(sizes) - 1)
    told = defaultdict(list)
    for row in in_order(explained_advice(advice.filter(places_of(advice, chosen, _ALARM) >= 0), incidents)):
        told[row["source"], row["code"]].append({name: row[name] for name in _TOLD})
    keys = zip(*(latest[name].to_pylist() for name in _ALARM), strict=True)
    first_whole = first_day_of(int(months_of(whole_from)[0])) if len(whole_from) else None
    return conform(
        {name: latest[name] for name in _DESCRIBED}
        | {name: listed(history[name].combine_chunks(), sizes) for name in _MONTHLY}
        | {"advice": pa.array([told[key] for key in keys], _ACTORS.field("advice").type)}
        | {"whole_from": pa.repeat(pa.scalar(first_whole, pa.date32()), len(sizes))},
        _ACTORS,
    )


def worst_of(actors: Iterable[Row], month: int) -> Rows:
    """Those that have advice for the month that begins on that day, with their count and that advice."""
    found = [
        actor | advice | {"alarms": actor["alarms"][actor["month"].index(month)]}
        for actor in actors
        for advice in actor["advice"]
        if advice["month"] == month
    ]
    return sorted(found, key=lambda actor: -actor["alarms"])
