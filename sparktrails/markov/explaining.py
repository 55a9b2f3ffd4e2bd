"""Which steps set an episode apart from the reference."""

from dataclasses import dataclass

import numpy as np

from sparktrails.arrays import Ints, places_in, sum_by
from sparktrails.markov.anomaly import Totals


@dataclass(frozen=True)
class UnusualStep:
    origin: int
    target: int
    count: int
    expected: float


def unusual_steps(
    totals: Totals, origin: Ints, target: Ints, count: Ints, in_reference: bool, most: int
) -> list[UnusualStep]:
    """The steps of one episode that most exceed what the rest of the reference does from the same states."""
    row = np.unique(origin, return_inverse=True)[1]
    leaving = sum_by(row, count, 0)[row]
    origin_place, target_place = places_in(totals.states, origin), places_in(totals.states, target)
    normal = totals.counts.at(origin_place, target_place) - count * in_reference
    normal_leaving = totals.counts.leaving(origin_place) - leaving * in_reference
    expected = leaving * normal / np.maximum(normal_leaving, 1)
    # A step never seen is weighed as half a sighting, so that it has a finite rank.
    excess = count * np.log(count / leaving * (normal_leaving + 1) / (normal + 0.5))
    ranked = np.argsort(-excess, kind="stable")
    return [
        UnusualStep(int(origin[step]), int(target[step]), int(count[step]), float(expected[step]))
        for step in ranked[(count > 2 * expected)[ranked]][:most]
    ]


def new_states(totals: Totals, origin: Ints, count: Ints, last: int, in_reference: bool, most: int) -> list[int]:
    """The states of one episode that the rest of the reference lacks, the most frequent first."""
    states, state = np.unique(np.append(origin, last), return_inverse=True)
    visits = sum_by(state, np.append(count, 1), 0)
    is_new = totals.visits[places_in(totals.states, states)] == visits * in_reference
    return [int(new) for new in states[is_new][np.argsort(-visits[is_new], kind="stable")][:most]]
