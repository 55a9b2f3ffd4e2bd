"""Which spells stand out from the site's usual alarms, and which of those belong together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from sparktrails.arrays import Floats, Ints, Mask, changes, ranks_within, sort_with_order
from sparktrails.incidents.spells import Spells
from sparktrails.tables import HOUR, MINUTE

# More than two low-priority alarms that were never seen before.
LEAST_SEVERITY = 15
MOST_A_DAY = 12
# A sudden upset shows across the site within minutes, and a slow one within its own part over an hour.
SUDDEN, SLOW = 10 * MINUTE, HOUR
_DEVIATIONS = 2.5


@dataclass(frozen=True)
class Background:
    """The mean and the variance of an hour's weight: for each spell in its part of the site, and in all of the site."""

    mean: Floats
    variance: Floats
    site_mean: float
    site_variance: float


def find_clusters(spells: Spells, background: Background, day: Ints) -> Iterator[Ints]:
    """The spells of each, in order. Only the heaviest clusters of each `day` are given."""
    weight = spells.weight + spells.stop_weight
    part, by_part = sort_with_order(np.unique(spells.part, return_inverse=True)[1])
    # Each part's spells on one axis, with more than any window between parts.
    pauses: Ints = np.diff(spells.along[by_part], prepend=0)
    gaps = np.where(changes(part), 2 * SLOW, pauses.clip(max=2 * SLOW))
    in_part = np.cumsum(gaps)

    is_hot = _stand_out(spells.along, weight, SUDDEN, background.site_mean, background.site_variance)
    is_slow = np.empty_like(is_hot)
    is_slow[by_part] = _stand_out(
        in_part, weight[by_part], SLOW, background.mean[by_part], background.variance[by_part]
    )
    is_hot |= is_slow
    hot, slow, hot_in_part = map(np.flatnonzero, (is_hot, is_slow, is_hot[by_part]))
    links = np.hstack(
        [
            _links(hot, spells.along[hot], SUDDEN // 2),
            _links(slow, spells.along[slow], SUDDEN),
            _links(by_part[hot_in_part], in_part[hot_in_part], SLOW // 2),
        ]
    )
    graph = coo_array((np.ones(links.shape[1], dtype=bool), links), shape=(len(weight), len(weight)))
    cluster, order = sort_with_order(connected_components(graph, directed=False)[1][hot])
    members, starts = hot[order], np.flatnonzero(changes(cluster))

    sums, days = np.add.reduceat(weight[members], starts), day[members[starts]]
    ranked = np.lexsort([-sums, days])
    chosen = ranked[(ranks_within(days[ranked]) < MOST_A_DAY) & (sums[ranked] >= LEAST_SEVERITY)]
    stops = np.append(starts[1:], len(members))
    return (members[starts[at] : stops[at]] for at in np.sort(chosen))


def window_sums(along: Ints, weight: Floats, span: int) -> Floats:
    """The weight within half of the span on either side of each."""
    total = np.append(0, np.cumsum(weight))
    first, stop = np.searchsorted(along, along - span // 2), np.searchsorted(along, along + span // 2, "right")
    # Rounded, so that what lies outside a window cannot change its sum.
    return np.asarray((total[stop] - total[first]).round(6))


def _stand_out(along: Ints, weight: Floats, span: int, mean: Floats | float, variance: Floats | float) -> Mask:
    usual = mean * span / HOUR + _DEVIATIONS * np.sqrt(variance * span / HOUR)
    return np.asarray(window_sums(along, weight, span) >= np.maximum(usual, LEAST_SEVERITY))


def _links(places: Ints, along: Ints, longest: int) -> Ints:
    is_near = np.diff(along) <= longest
    return np.stack([places[:-1][is_near], places[1:][is_near]])
