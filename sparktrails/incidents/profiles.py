"""What an episode or an upset consists of, as a vector of length 1 over its alarms."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from sparktrails.arrays import Floats, Ints, Mask, changes, offsets_of, owners, ranks_within, sort_with_order, sum_by
from sparktrails.incidents.sight import Sight
from sparktrails.packing import MISSING, as_bytes, from_bytes
from sparktrails.tables import DAY, HOUR, SECOND, Row

MOST_ALARMS = 64
# An episode's profile is of its first day. An alarm that still stands counts until an hour after that.
_LOOKED_AT, _AFTERWARDS = DAY, HOUR


@dataclass(frozen=True)
class Profiles:
    """Profile i has the `alarms` and `shares` from `offsets[i]` to `offsets[i + 1]`, in their order of arrival."""

    offsets: Ints
    alarms: Ints
    shares: Floats

    @staticmethod
    def of(rows: pa.Table) -> Profiles:
        sizes = np.asarray(pc.binary_length(rows["profile_alarms"])) // 8
        alarms, shares = from_bytes(rows["profile_alarms"], np.int64), from_bytes(rows["profile_shares"], np.float32)
        return Profiles(offsets_of(sizes), alarms, shares)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, chosen: Ints) -> Profiles:
        profile = owners(sizes := self.sizes[chosen])
        places = self.offsets[chosen][profile] + ranks_within(profile)
        return Profiles(offsets_of(sizes), self.alarms[places], self.shares[places])

    def __add__(self, other: Profiles) -> Profiles:
        offsets = offsets_of(np.append(self.sizes, other.sizes))
        return Profiles(offsets, np.append(self.alarms, other.alarms), np.append(self.shares, other.shares))

    def alarms_of(self, at: int) -> Ints:
        return self.alarms[self.offsets[at] : self.offsets[at + 1]]

    def matrix(self) -> sparse.csr_array:
        known, columns = np.unique(self.alarms, return_inverse=True)
        rows = sparse.csr_array(
            (self.shares, columns, self.offsets), shape=(len(self), max(len(known), 1)), dtype=float
        )
        return rows.sorted_indices()


def distances(some: sparse.csr_array, others: sparse.csr_array) -> Floats:
    """Between rows of one `matrix`: 0 for equal profiles, and 1 for those that share no alarm (Hellinger's)."""
    return np.asarray(np.sqrt(np.maximum(1 - (some @ others.T).toarray(), 0)))


def as_cells(alarms: Ints, values: Floats) -> Row:
    shares = (values / np.linalg.norm(values)).astype(np.float32)
    return {"profile_alarms": alarms.tobytes(), "profile_shares": shares.tobytes()}


def episode_profiles(sight: Sight, is_wanted: Mask) -> pa.Table:
    """The wanted rows of `sight.episodes`, each with the roots of its alarms' shares of its time in alarm."""
    start, end = (np.asarray(sight.episodes[name].cast(pa.int64())) for name in ("start", "end"))
    chosen = np.flatnonzero(np.append(is_wanted, False)[sight.episode])
    width = max(len(sight.keys), 1)
    term, order = sort_with_order(sight.episode[chosen] * width + sight.alarms.ids[chosen])
    all_terms, is_early = term[changes(term)], sight.time[chosen[order]] <= start[term // width] + _LOOKED_AT
    chosen, term = chosen[order[is_early]], term[is_early]
    episode, is_first = term // width, changes(term)

    time, ends = sight.time[chosen], sight.end[chosen]
    until = (np.minimum(end, start + _LOOKED_AT) + _AFTERWARDS)[episode]
    at_latest = np.where(np.roll(is_first, -1), until, np.roll(time, -1))
    seconds = (np.where(ends == MISSING, at_latest, np.clip(ends, time, at_latest)) - time) / SECOND
    of_term, has_ends = np.cumsum(is_first) - 1, sum_by(episode, ends != MISSING, len(start)) > 0
    in_alarm, episode, alarm = sum_by(of_term, seconds, 0) + 1, episode[is_first], term[is_first] % width
    # Without ends, that is only how early each alarm came, so how often it came counts too.
    amount = np.where(has_ends[episode], in_alarm, np.sqrt(in_alarm) * np.bincount(of_term))

    order = np.lexsort([-amount, episode])
    order = order[ranks_within(episode[order]) < MOST_ALARMS]
    episode, amount = episode[order], amount[order]
    shares = np.sqrt(amount / sum_by(episode, amount, len(start))[episode]).astype(np.float32)
    rows, sizes = np.unique(episode, return_counts=True)
    found = sight.episodes.select(["episode", "site", "start"]).take(rows)
    found = found.append_column("profile_alarms", [as_bytes(sight.keys[alarm[order]], sizes)])
    all_keys = as_bytes(sight.keys[all_terms % width], np.bincount(all_terms // width, minlength=len(start)))
    found = found.append_column("alarm_keys", [all_keys.take(rows)])
    return found.append_column("profile_shares", [as_bytes(shares, sizes)])
