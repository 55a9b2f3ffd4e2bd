"""A spell is an alarm's activations until it has been quiet for a while. It counts once, however much it chatters."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparktrails.arrays import Floats, Ints, Mask, changes, places_in, sizes_of, sort_with_order
from sparktrails.incidents.history import URGENT, History, hashes, rarity, weights_of
from sparktrails.incidents.sight import Sight
from sparktrails.incidents.stops import SHORTEST, stop_lengths, stop_weights
from sparktrails.tables import DAY, HOUR, QUIET, SECOND

# Spells that weigh less are routine, and are left out.
LEAST_WEIGHT = 0.5
# One instrument is often this many tags, which alarm together.
_TAGS_OF_AN_INSTRUMENT = 3
_HOURS_OF_A_NEW_ALARM = 2


@dataclass(frozen=True)
class Spells:
    """In the order of the `Sight`. Spell i has the activations `by_alarm[start[i]:stop[i]]`, of which `first` is one.

    Its `part` of the site is the hash of its unit; without one, that of its device; or else 0. `stopped` is for how
    long its device stood still after the last of them, and `stop_weight` what that adds to its weight.
    """

    first: Ints
    start: Ints
    stop: Ints
    along: Ints
    part: Ints
    is_device: Mask
    priority: Floats
    rarity: Floats
    weight: Floats
    stopped: Ints
    stop_weight: Floats

    def __getitem__(self, chosen: Ints | Mask) -> Spells:
        return Spells(*(column[chosen] for column in vars(self).values()))


def parts_of(unit: Ints, source: Ints, is_device: Mask) -> Ints:
    return np.where(unit != 0, unit, source * is_device)


def are_devices(source: Ints, history: History, sight: Sight) -> Mask:
    return (places_in(history.devices, source) >= 0) | sight.rules.per_source


def find_spells(sight: Sight, history: History, learn_from: int | None, outages: pa.Table) -> tuple[Spells, Ints]:
    """With `by_alarm`. From the plant's day `learn_from` on, the alarms so far count as history too."""
    alarm, by_alarm = sort_with_order(sight.alarms.ids)
    along = sight.along[by_alarm]
    # An alarm that stays, after it has come and gone, is news again.
    stays = (sight.end >= sight.time + SHORTEST)[by_alarm]
    start = np.flatnonzero(changes(alarm) | (np.diff(along, prepend=0) > QUIET) | stays)
    stop = start + sizes_of(start, len(alarm))
    chosen = np.flatnonzero(sight.is_relevant[by_alarm[start]])
    chosen = chosen[np.argsort(by_alarm[start[chosen]])]
    start, stop, first = start[chosen], stop[chosen], by_alarm[start[chosen]]

    keys, source = sight.keys[sight.alarms.ids[first]], hashes(sight.text("source")[first])
    counts = history.counts(keys)
    if learn_from is not None:
        counts = [known + more[first] for known, more in zip(counts, _counts_so_far(sight, learn_from), strict=True)]
    rare, is_device = rarity(*counts), are_devices(source, history, sight)
    part = parts_of(hashes(sight.all_units[sight.raised[first]]), source, is_device)
    priority = weights_of(sight.text("priority")[first], sight.priorities)
    weight = priority * rare * _share_among_twins(sight.along[first], part, sight.text("code").ids[first])
    weight[(priority == URGENT) & (counts[0] <= _HOURS_OF_A_NEW_ALARM)] *= history.urgent_factor

    stopped = np.zeros_like(first)
    stopped[is_device] = stop_lengths(sight, by_alarm[stop[is_device] - 1], by_alarm, history, outages)
    stop_weight = stop_weights(stopped, rare, keys, history)
    spells = Spells(
        first, start, stop, sight.along[first], part, is_device, priority, rare, weight, stopped, stop_weight
    )
    return spells[weight + stop_weight >= LEAST_WEIGHT], by_alarm


def _counts_so_far(sight: Sight, first_day: int) -> list[Ints]:
    """At each activation, the hours and the days with its alarm since then, and those with any."""
    counted = np.flatnonzero(sight.clock // DAY >= first_day)
    counted = counted[np.argsort(sight.time[counted], kind="stable")]
    alarm, order = sort_with_order(sight.alarms.ids[counted])
    found: list[Ints] = []
    for places, group in ((counted[order], alarm), (counted, np.zeros_like(alarm))):
        for span in (HOUR, DAY):
            running = np.cumsum(changes(group, sight.clock[places] // span))
            counts = np.zeros(len(sight.time), dtype=np.int64)
            counts[places] = running - np.maximum.accumulate((running - 1) * changes(group))
            found.append(counts)
    return found


def _share_among_twins(along: Ints, part: Ints, code: Ints) -> Floats:
    """Of the tags that raise one code within a second, the first three count as one."""
    order = np.lexsort([code, part])
    group = np.cumsum(changes(part[order], code[order]) | (np.diff(along[order], prepend=0) > SECOND)) - 1
    size, share = np.bincount(group)[group], np.empty(len(order))
    share[order] = np.maximum(size - _TAGS_OF_AN_INSTRUMENT + 1, 1) / size
    return share
