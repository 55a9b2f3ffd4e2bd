"""How long a device stood still after an alarm.

An alarm's own end does not tell: real ones stand for months on machines that run. So a stop also ends when the
device logs its routine again.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import Floats, Ints, Mask, offsets_of, owners, places_in, ranks_within
from sparktrails.incidents.history import History, hashes
from sparktrails.incidents.sight import Sight
from sparktrails.packing import MISSING
from sparktrails.tables import DAY, HOUR, MINUTE

# A month is searched with only some days after it, so a longer stop counts as this long.
LONGEST = 5 * DAY
SHORTEST = HOUR
# An alarm without an end shows a stop only once the device has missed a whole day's routine.
SHORTEST_WITHOUT_END = 30 * HOUR
WEIGHT_OF_AN_HOUR = 2
# The routine codes of shutting down come just after the fault, and so may an outage's start.
_WINDING_DOWN = 15 * MINUTE
_LONG_STATES = 5
_NEVER = np.iinfo(np.int64).max // 2


def stop_lengths(sight: Sight, chosen: Ints, by_alarm: Ints, history: History, outages: pa.Table) -> Ints:
    """For some activations of devices. It is 0 where there was no stop."""
    time, end = sight.time[chosen], sight.end[chosen]
    has_end = end != MISSING
    lasted = np.where(has_end, end, _last_row_before_silence(sight, time)) - time
    shortest = np.where(has_end, SHORTEST, SHORTEST_WITHOUT_END)
    long = np.flatnonzero(lasted >= shortest)
    idle = _time_until_routine(sight, chosen[long], by_alarm, history)
    lengths = np.zeros_like(time)
    lengths[long] = np.where(idle >= 0, np.minimum(lasted[long], idle), lasted[long] * has_end[long])
    lengths *= (lengths >= shortest) & ~_are_running(sight, chosen, time + lengths // 2, history)
    return np.minimum(np.maximum(lengths, _known_outages(sight, chosen, outages)), LONGEST)


def stop_weights(lengths: Ints, rarity: Floats, alarms: Ints, history: History) -> Floats:
    """An alarm that often stands for a day earns little by that. One that never has earns some, however common."""
    ended, long = (np.maximum(history.sums_of(name, alarms), 1) for name in ("ended", "long"))
    for_standing = (np.log(ended) - 2) * (lengths > DAY) * (long == 1)
    weight: Floats = np.maximum(rarity / long, for_standing)
    return weight * lengths * (WEIGHT_OF_AN_HOUR / HOUR)


def _last_row_before_silence(sight: Sight, times: Ints) -> Ints:
    """A day without any row at the site may be a gap in the journal."""
    rows = sight.all_times
    last_rows = rows[np.diff(rows, append=_NEVER) > DAY]
    return np.asarray(last_rows[np.searchsorted(last_rows, times)])


def _time_until_routine(sight: Sight, chosen: Ints, by_alarm: Ints, history: History) -> Ints:
    """Until over half of the source's everyday alarms have come again; -1 if it has none."""
    routine = np.flatnonzero(history.is_routine)
    routine = routine[np.argsort(history.source[routine], kind="stable")]
    sources = hashes(sight.text("source")[chosen])
    first, stop = (np.searchsorted(history.source[routine], sources, side) for side in ("left", "right"))
    if not len(pair := owners(stop - first)):
        return np.full(len(chosen), -1)

    by_key = np.argsort(sight.keys)
    in_sight = np.append(by_key, -1)[places_in(sight.keys[by_key], history.alarm[routine])]
    alarm, size = in_sight[first[pair] + ranks_within(pair)], len(sight.time)
    ordered = np.append(sight.alarms.ids[by_alarm] * np.int64(size) + by_alarm, _NEVER)
    since = np.searchsorted(sight.along, sight.along[chosen] + _WINDING_DOWN)
    found, place = np.divmod(ordered[np.searchsorted(ordered, alarm * size + since[pair])], size)
    waits = np.minimum(np.where(found == alarm, sight.along[place] - sight.along[chosen][pair], LONGEST), LONGEST)

    waits = np.sort(pair * (LONGEST + 1) + waits) % (LONGEST + 1)
    sizes = stop - first
    middle: Ints = offsets_of(sizes)[:-1] + sizes // 2
    return np.asarray(np.where(sizes > 0, waits.take(middle, mode="clip"), -1))


def _are_running(sight: Sight, chosen: Ints, at: Ints, history: History) -> Mask:
    """Whether each device then shows one of its states of running: codes that come often, and often stand for days."""
    is_state = (history.long >= _LONG_STATES) & (history.ended >= 3 * history.long)
    states = np.flatnonzero((places_in(history.alarm[is_state], sight.keys) >= 0)[sight.alarms.ids])
    found, source = np.zeros(len(chosen), dtype=bool), sight.text("source").ids
    for state in states[sight.end[states] > sight.time[states] + SHORTEST]:
        found |= (source[chosen] == source[state]) & (sight.time[state] <= at) & (at <= sight.end[state])
    return found


def _known_outages(sight: Sight, chosen: Ints, outages: pa.Table) -> Ints:
    """An alarm at the start of one of its source's outages stops the device until that ends."""
    lengths, time, sources = np.zeros_like(chosen), sight.time[chosen], sight.text("source")[chosen]
    ids = np.asarray(pc.index_in(outages["source"], sources.names).fill_null(-1))
    for source, start, end in zip(
        ids, *(np.asarray(outages[at].cast(pa.int64())) for at in ("start", "end")), strict=True
    ):
        is_at_start = (sources.ids == source) & (np.abs(time - start) <= _WINDING_DOWN)
        lengths[is_at_start] = np.maximum(lengths, end - time)[is_at_start]
    return lengths
