"""Episodes that end with a silence.

The unit of work is one site's month, so one large plant spreads over the cluster. Each unit also gets the
days on either side that an episode can reach, and keeps the episodes that start in its own month.
"""

from datetime import timedelta
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparktrails.arrays import Ints, changes, sizes_of, sort_with_order
from sparktrails.config import Episodes
from sparktrails.episodes.rows import episode_rows
from sparktrails.episodes.states import StateRule
from sparktrails.markov.cutting import cut_by_gap
from sparktrails.packing import SiteDays, iso_times
from sparktrails.runtime.frames import gathered, group_starts, map_each
from sparktrails.tables import EPISODES

_UNIT = ("site", "period")
_MICROSECOND = timedelta(microseconds=1)


def episodes_by_gap(events: DataFrame, settings: Episodes, rule: StateRule) -> DataFrame:
    reach = ceil((settings.max_length + settings.gap) / timedelta(days=1))
    # Longer periods for longer episodes keep the shared days a small part of the work.
    months = ceil(reach / 7)

    def period(days_later: int) -> Column:
        day = F.date_add("day", days_later)
        return F.floor((F.year(day) * 12 + F.month(day) - 1) / months)

    texts = {*rule.columns, *(["source"] if settings.per == "source" else [])}
    days = events.select(
        *("site", "day", "events", "time", "reason", *sorted(texts)),
        period(0).alias("own_period"),
        F.explode(F.sequence(period(-reach), period(reach))).alias("period"),
    )
    units = gathered(days, _UNIT, ["day"])
    return map_each(units, lambda table: _count(table, settings, rule), EPISODES, whole=_UNIT)


def _count(table: pa.Table, settings: Episodes, rule: StateRule) -> pa.Table | None:
    days = SiteDays(table)
    relevant = days.relevant()
    if not relevant.any():
        return None
    stream: Ints = np.repeat(np.cumsum(group_starts(table, _UNIT), dtype=np.int32), days.sizes)
    if settings.per == "source":
        sources = days.text("source")
        stream = stream * np.int64(len(sources.names)) + sources.ids
        # Irrelevant events sort first, as stream 0.
        stream, chosen = sort_with_order(stream * relevant)
        stream, chosen = stream[-np.count_nonzero(relevant) :], chosen[-np.count_nonzero(relevant) :]
    else:
        chosen = np.flatnonzero(relevant)
        stream = stream[chosen]
    # Each event is before its unit's period (-1), in it (0), or after it (1).
    sides = np.sign(np.asarray(table["own_period"]) - np.asarray(table["period"])).astype(np.int8)
    times, side = days.number("time")[chosen], np.repeat(sides, days.sizes)[chosen]
    gap, max_length = settings.gap // _MICROSECOND, settings.max_length // _MICROSECOND
    starts, cut = cut_by_gap(times, changes(stream), changes(side), gap, max_length)

    sizes, own = sizes_of(starts, len(times)), side[starts] == 0
    if not own.any():
        return None
    numbers, ids = rule.numbered(days)
    numbers = numbers[chosen[np.repeat(own, sizes)]]
    starts, sizes = starts[own], sizes[own]
    site = table["site"].take(np.searchsorted(np.cumsum(days.sizes), chosen[starts], side="right"))
    scope = [site, sources[chosen[starts]].values()] if settings.per == "source" else [site]
    started = pc.replace_substring(iso_times(pa.array(times[starts])), ".000000", "")
    return episode_rows(
        *(numbers, ids, sizes),
        episode=pc.binary_join_element_wise(*scope, started, "/"),
        site=site,
        start=times[starts],
        end=times[starts + sizes - 1],
        cut=cut[own],
    )
