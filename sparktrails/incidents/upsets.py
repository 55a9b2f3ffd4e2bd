"""Rows of `upsets`: each cluster of spells with its severity and its story."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from sparktrails.arrays import Floats, Ints, owners, ranks_within
from sparktrails.incidents.clusters import (
    LEAST_SEVERITY,
    SUDDEN,
    Background,
    find_clusters,
    window_sums,
)
from sparktrails.incidents.history import History
from sparktrails.incidents.onsets import TELLING_WEIGHT, without_bystanders
from sparktrails.incidents.profiles import MOST_ALARMS, as_cells
from sparktrails.incidents.sight import Sight
from sparktrails.incidents.spells import Spells, are_devices, find_spells, parts_of
from sparktrails.incidents.stops import LONGEST
from sparktrails.incidents.stories import Storyteller
from sparktrails.packing import MISSING
from sparktrails.tables import DAY, HOUR, MINUTE, Row, Rows

# What comes outside the busiest ten minutes counts for this much.
SLOW_SHARE = 0.9
_MOST_EPISODES = 100
# An episode with this p-value is as novel as any.
_MOST_NOVEL = 0.01


class Search:
    """`sight.episodes` has a `score` and a `p_value`, which may be null."""

    def __init__(self, sight: Sight, history: History, learn_from: int | None, outages: pa.Table) -> None:
        self._sight, self._teller = sight, Storyteller(sight)
        self._spells, self._by_alarm = find_spells(sight, history, learn_from, outages)
        parts = parts_of(history.unit, history.source, are_devices(history.source, history, sight))
        whole_site = history.background(np.zeros_like(parts), np.zeros(1, dtype=np.int64))
        self._background = Background(*history.background(parts, self._spells.part), *np.concatenate(whole_site))

    def upsets(self, since: float = -np.inf, until: float = np.inf) -> Rows:
        """Those whose onset is in this span of the plant's clock."""
        spells, found = self._spells, list[Row]()
        if not len(spells.first):
            return found
        clock = self._sight.clock[spells.first]
        for cluster in find_clusters(spells, self._background, clock // DAY):
            for members in self._upsets_in(cluster) if clock[cluster[-1]] >= since else ():
                if since <= clock[members[0]] < until and (row := self._measured(members)):
                    found.append(row)
        return found

    def _upsets_in(self, cluster: Ints) -> Iterator[Ints]:
        """What comes before an onset may be an upset of its own."""
        spells, least = self._spells, 0
        while (weight := spells.weight[cluster] + spells.stop_weight[cluster]).sum() > least:
            members = without_bystanders(
                spells.along[cluster], weight, spells.part[cluster], self._background.mean[cluster]
            )
            yield cluster[members]
            cluster, least = cluster[: members[0]], TELLING_WEIGHT

    def _measured(self, members: Ints) -> Row | None:
        sight, spells = self._sight, self._spells[members]
        # An alarm that comes again after a quiet spell counts only once.
        distinct = np.sort(np.unique(sight.alarms.ids[spells.first], return_index=True)[1])
        new, onset = spells[distinct], int(sight.time[spells.first[0]])
        last = self._by_alarm[spells.stop - 1]
        # A device's alarm may stand long after the device runs again.
        longest = np.where(spells.is_device, np.maximum(spells.stopped, HOUR), LONGEST)
        cleared = np.minimum(np.clip(sight.end[last], sight.time[last], sight.time[last] + longest), onset + LONGEST)
        half_cleared = _weighted_median(cleared, spells.weight)

        hours = (half_cleared - sight.time[spells.first[-1]]) / HOUR
        burst = self._burst(new, members[distinct]) * (1 + np.log1p(max(hours, 0)) / 4)
        stop = _sum_of_largest(sight.alarms.source.ids[sight.alarms.ids[spells.first]], spells.stop_weight)
        if burst + stop < LEAST_SEVERITY:
            return None
        stopped = int(np.argmax(spells.stop_weight))
        is_stop = spells.stop_weight[stopped] > 0
        end = self._end_of_stop(spells, stopped) if stop > burst / 2 else half_cleared
        end = max(end, int(sight.time[spells.first[-1]]))

        lasted = np.where(sight.end[last] == MISSING, 10 * MINUTE, cleared - sight.time[spells.first])[distinct]
        likeness = np.sqrt(new.priority * np.maximum(new.rarity, 1)) * (1 + lasted / (10 * MINUTE)) ** 0.15
        telling = np.sort(np.argsort(-likeness, kind="stable")[:MOST_ALARMS])
        return {
            "severity": round(float(burst + stop), 3),
            "stop_severity": round(stop, 3),
            "stop_hours": spells.stopped[stopped] / HOUR if is_stop else None,
            **as_cells(sight.keys[sight.alarms.ids[new.first[telling]]], likeness[telling]),
            **self._of_episodes(spells),
            **self._teller.story(new, end, spells[np.array([stopped])] if is_stop else None),
        }

    def _burst(self, new: Spells, places: Ints) -> float:
        """The weight of its alarms, less what their parts bring anyway, and more if it spreads over several."""
        total = new.weight.sum()
        if len(places) == 1 or total == 0:
            return float(total)
        sudden = window_sums(new.along, new.weight, SUDDEN).max()
        parts, first, part = np.unique(new.part, return_index=True, return_inverse=True)
        shares = np.bincount(part, new.weight) / total
        usual = shares @ self._background.mean[places[first]] * (new.along[-1] - new.along[0]) / HOUR
        breadth = 1 / (shares**2).sum() if len(parts) > 1 else 1
        return float((sudden + SLOW_SHARE * max(total - sudden - usual * breadth, 0)) * breadth**0.2)

    def _end_of_stop(self, spells: Spells, at: int) -> int:
        """One that outlasts the search ends with its alarm."""
        last = self._by_alarm[spells.stop[at] - 1]
        end = int(self._sight.time[last] + spells.stopped[at])
        return max(end, int(self._sight.end[last])) if spells.stopped[at] == LONGEST else end

    def _of_episodes(self, spells: Spells) -> Row:
        """An episode's score speaks for the upset as far as the episode consists of it."""
        spell = owners(spells.stop - spells.start)
        rows = self._sight.episode[self._by_alarm[spells.start[spell] + ranks_within(spell)]]
        rows, counts = np.unique(rows[rows >= 0], return_counts=True)
        names, sizes, score, novelty = self._episodes
        return {
            "episodes": names[rows[:_MOST_EPISODES]].tolist(),
            "sequence_score": float(best) if (best := score[rows].max(initial=-np.inf)) > -np.inf else None,
            "novelty": float((novelty[rows] * np.minimum(counts / sizes[rows], 1)).max(initial=0)),
        }

    @cached_property
    def _episodes(self) -> tuple[np.ndarray, Floats, Floats, Floats]:
        rows = self._sight.episodes
        p_value = np.asarray(rows["p_value"].fill_null(1))
        novelty = np.log(np.maximum(p_value, _MOST_NOVEL)) / np.log(_MOST_NOVEL) + 0.0
        names, score = np.asarray(rows["episode"], dtype=object), np.asarray(rows["score"].fill_null(-np.inf))
        return names, np.asarray(rows["size"].fill_null(1)), score, novelty


def _weighted_median(values: Ints, weights: Floats) -> int:
    order = np.argsort(values, kind="stable")
    total = np.cumsum(weights[order])
    return int(values[order[np.searchsorted(total, total[-1] / 2)]])


def _sum_of_largest(groups: Ints, values: Floats) -> float:
    largest = dict[int, float]()
    for at in np.flatnonzero(values):
        largest[groups[at]] = max(largest.get(groups[at], 0), values[at])
    return float(sum(largest.values()))
