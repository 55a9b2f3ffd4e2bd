"""Group like profiles without labels. Each joins only an earlier one, so later nights change no family."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sparktrails.arrays import Ints, Mask
from sparktrails.incidents.profiles import distances


@dataclass(frozen=True)
class Likeness:
    """The distances within which two profiles are alike.

    How far a profile reaches follows from how close its own neighbours are, but lies between `least` and `most`.
    Without neighbours it is `alone`. A name never goes further than `farthest` from its mark.
    """

    least: float
    alone: float
    most: float
    farthest: float


# Episodes share the site's everyday alarms, and upsets do not.
OF_EPISODES = Likeness(least=0.19, alone=0.22, most=0.47, farthest=0.62)
OF_UPSETS = Likeness(least=0.5, alone=0.62, most=0.65, farthest=0.7)

# An episode with fewer different alarms has no family of its own.
LEAST_ALARMS = 3

# A profile is compared with about this many of the latest, and as many older ones that have lasted.
_COMPARED = 1024
_AT_ONCE = 256
_REACH = 1.7


def founders(profiles: sparse.csr_array, likeness: Likeness, lasts: Mask) -> Ints:
    """For profiles in order of time, the first of each one's family.

    Those that `lasts` marks can be joined however old they are, and so can founders that have been joined before.
    """
    count, lasts = profiles.shape[0], lasts.copy()
    family, heir = list(range(count)), list(range(count))
    # From each to the one that was nearest when it came, and to the nearest that is known so far.
    came_at, nearest = [1.0] * count, [1.0] * count
    for start in range(0, count, _AT_ONCE):
        stop, recent = min(start + _AT_ONCE, count), max(start - _COMPARED, 0)
        others = np.append(np.flatnonzero(lasts[:recent])[-_COMPARED:], np.arange(recent, stop))
        apart = np.where(others < np.arange(start, stop)[:, None], distances(profiles[start:stop], profiles[others]), 1)
        closest = zip(others[apart.argmin(axis=1)].tolist(), apart.min(axis=1).tolist(), strict=True)
        for at, (other, distance) in enumerate(closest, start):
            came_at[at] = nearest[at] = distance
            reach = min(max(_REACH * nearest[other], likeness.least), likeness.most)
            if distance <= (reach if nearest[other] <= likeness.most else likeness.alone):
                # The other joined from afar, and this is much closer to it. So it was the first of a new kind.
                if heir[other] == family[other] != other and came_at[other] > max(2 * distance, likeness.least):
                    heir[other] = at
                family[at] = heir[at] = heir[other]
                lasts[family[at]] = True
            nearest[other] = min(nearest[other], distance)
    return np.array(family, dtype=np.int64)
