"""An episode's transitions beside the reference's, between the same few states."""

from typing import Any

import numpy as np
import pyarrow as pa

from sparktrails.arrays import Ints, owners, places_in, ranks_within, sum_by
from sparktrails.frames.groups import map_groups
from sparktrails.frames.kinds import Frame
from sparktrails.markov import saving
from sparktrails.markov.anomaly import Model
from sparktrails.packing import flat
from sparktrails.report.views.episode.journal_rows import Named
from sparktrails.scoring.batches import episode_keys
from sparktrails.scoring.models import joined, parts_of
from sparktrails.tables import LONGS

# The states that would normally have followed are added: at least the first number, and up to a total of the second.
_LEAST_ADDED, _SMALL_NETWORK = 3, 12

# `counts` is a square matrix, row by row. `leaving` and `total` count all states, and `total` no self-loop.
_SIDE = pa.struct([("counts", LONGS), ("leaving", LONGS), ("starts", LONGS), ("total", pa.int64())])
_NETWORKS = pa.schema(
    [
        ("site", pa.string()),
        ("episode", pa.string()),
        ("visited", pa.int64()),
        ("states", LONGS),
        ("own", _SIDE),
        ("normal", _SIDE),
    ]
)


def networks(episodes: Frame, models: Frame, named: Named, most: int) -> Frame:
    """A row for each episode, with `most` of its states and a few more. The episodes also have `in_reference`.

    Normal is what the episode was scored against: the reference without its suspects, and without the episode itself.
    """

    def kernel(rows: pa.Table, parts: pa.Table) -> pa.Table:
        if not len(parts):
            return _NETWORKS.empty_table()
        normal = _Normal(saving.from_arrays(Model, joined(parts), "model"))
        rows = rows.append_column("key", [episode_keys(rows)])
        found = [_network(rows.slice(at, 1), normal, named, most) for at in range(len(rows))]
        return pa.Table.from_pylist(found, _NETWORKS)

    return map_groups([episodes, parts_of(models)], kernel, _NETWORKS)


class _Normal:
    def __init__(self, model: Model) -> None:
        self.suspects = set(model.sample.keys[~model.is_example].tolist())
        gone = model.totals.without(model.sample.only(~model.is_example)).gone
        matrix = model.totals.matrix - gone.matrix if self.suspects else model.totals.matrix
        self._states, self._matrix = model.totals.states, matrix
        self._starts = np.append(model.totals.starts - gone.starts if self.suspects else model.totals.starts, 0)
        self._leaving = np.append(matrix.sum(axis=1), 0)
        self._total = int(self._leaving.sum() - matrix.diagonal().sum())

    def following(self, states: Ints, visits: Ints) -> Ints:
        """The states that would follow such visits, the likeliest first."""
        places = places_in(self._states, states)
        places, visits = places[places >= 0], visits[places >= 0]
        row, target, count = self._steps_from(places)
        expected = sum_by(target, (visits / np.maximum(self._leaving[places], 1))[row] * count, 0)
        likely = np.flatnonzero(expected)
        return self._states[likely[np.argsort(-expected[likely], kind="stable")]]

    def between(self, states: Ints) -> dict[str, Any]:
        places, counts = places_in(self._states, states), np.zeros((len(states),) * 2, dtype=np.int64)
        known, column = np.flatnonzero(places >= 0), np.full(len(self._states), -1)
        column[places[known]] = known
        row, target, count = self._steps_from(places[known])
        shown = np.flatnonzero(column[target] >= 0)
        counts[known[row[shown]], column[target[shown]]] = count[shown]
        sums = {"leaving": self._leaving[places].astype(np.int64), "starts": self._starts[places].astype(np.int64)}
        return sums | {"counts": counts.ravel(), "total": self._total}

    def _steps_from(self, places: Ints) -> tuple[Ints, Ints, Ints]:
        """Row among these, target and count. For so few rows, SciPy's indexing is mostly overhead."""
        starts = self._matrix.indptr[places]
        row = owners(self._matrix.indptr[places + 1] - starts)
        cells = starts[row] + ranks_within(row)
        return row, self._matrix.indices[cells], self._matrix.data[cells]


def _network(episode: pa.Table, normal: _Normal, named: Named, most: int) -> dict[str, Any]:
    origin, target, count = (flat(episode[name]) for name in ("from_state", "to_state", "count"))
    states, state = np.unique(np.append(origin, episode["last_state"]), return_inverse=True)
    visits = sum_by(state, np.append(count.astype(np.int64), 1), 0).astype(np.int64)
    key = {name: episode[name][0].as_py() for name in ("site", "episode")}
    is_first, is_named = (
        states == episode["first_state"][0].as_py(),
        np.isin(states, named[key["site"], key["episode"]]),
    )
    busiest = np.lexsort([-visits, ~is_named, ~is_first])[:most]
    following = normal.following(states[busiest], visits[busiest])
    added = following[~np.isin(following, states)][: max(_SMALL_NETWORK - len(busiest), _LEAST_ADDED)]
    shown = np.concatenate([states[busiest], added])

    # States that are not shown share a last row and column.
    node, counts = np.full(len(states), len(shown)), np.zeros((len(shown) + 1,) * 2, dtype=np.int64)
    node[busiest] = np.arange(len(busiest))
    np.add.at(counts, (node[state[:-1]], node[np.searchsorted(states, target)]), count)
    own = {
        "counts": counts[:-1, :-1].ravel(),
        "leaving": counts[:-1].sum(axis=1),
        "starts": (shown == episode["first_state"][0].as_py()).astype(np.int64),
        "total": count[origin != target].sum(),
    }
    others = normal.between(shown)
    if episode["in_reference"][0].as_py() and episode["key"][0].as_py() not in normal.suspects:
        others = {name: others[name] - own[name] for name in own}
    return key | {"states": shown, "visited": len(states), "own": own, "normal": others}
