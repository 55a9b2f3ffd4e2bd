"""HypTrails evidence: the marginal likelihood of transition counts under a Dirichlet prior.

The prior gives each cell one pseudo-count, and shares k more within each row as the hypothesis says.
Only observed cells and row sums enter the result, so nothing here is dense.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaln, gammaln

from sparktrails.arrays import Floats, Ints, changes, densify, places_in, sort_with_order, sum_by
from sparktrails.markov.counting import Episodes


class Counts:
    """A square matrix of counts, with fast look-up of cells. The state -1 has no counts."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        self.matrix.sum_duplicates()
        self.matrix.eliminate_zeros()
        self.n: int = self.matrix.shape[0]
        if self.matrix.shape != (self.n, self.n):
            raise ValueError(f"expected a square matrix, not one of shape {self.matrix.shape}")
        if not (np.isfinite(self.matrix.data) & (self.matrix.data > 0)).all():
            raise ValueError("counts and weights must be finite and not negative")
        self.origin: Ints = np.repeat(np.arange(self.n), np.diff(self.matrix.indptr))
        self.target: Ints = self.matrix.indices
        self.values: Floats = self.matrix.data
        self._keys = self.origin * self.n + self.target
        self._values_or_zero = np.append(self.values, 0.0)
        self._row_sums = sum_by(self.origin, self.values, self.n + 1)

    @staticmethod
    def of(matrix: Any) -> "Counts":
        return matrix if isinstance(matrix, Counts) else Counts(matrix)

    def at(self, origin: Ints, target: Ints) -> Floats:
        keys = np.where((origin < 0) | (target < 0), -1, origin.astype(np.int64) * self.n + target)
        # Searching in ascending order stays in the processor's cache.
        (ordered, order), found = sort_with_order(keys + 1), np.empty(len(keys))
        found[order] = self._values_or_zero[places_in(self._keys, ordered - 1)]
        return found

    def leaving(self, origin: Ints) -> Floats:
        return self._row_sums[origin]


def log_evidence(counts: Any, hypothesis: Any, ks: Sequence[float]) -> Floats:
    """ln P(counts | hypothesis) at each k. Both are n-by-n matrices; None is the uniform hypothesis.

    >>> counts = np.array([[0, 9], [9, 0]])
    >>> log_evidence(counts, counts, [0, 10]).round(2).tolist()
    [-4.61, -1.2]
    """
    data = Counts.of(counts)
    rows = np.flatnonzero(np.diff(data.matrix.indptr))
    if hypothesis is None:
        shares, believed = np.full(len(data.values), 1 / data.n), np.ones(len(rows), dtype=bool)
    else:
        belief = Counts.of(hypothesis)
        if belief.n != data.n:
            raise ValueError(f"the counts have {data.n} states and the hypothesis has {belief.n}")
        weights = data.values.copy() if belief is data else belief.at(data.origin, data.target)
        shares = np.divide(weights, belief.leaving(data.origin), out=weights, where=weights > 0)
        believed = belief.leaving(rows) > 0
    totals, (shares, counts, cell) = data.leaving(rows), _distinct_pairs(shares, data.values)
    cells = np.bincount(cell)
    return np.array(
        [(cells * _rising(1 + k * shares, counts)).sum() - _rising(data.n + k * believed, totals).sum() for k in ks]
    )


def evidence_gains(episodes: Episodes, observed: Floats, totals: Floats, n: int, ks: Sequence[float]) -> Floats:
    """A reference's log evidence with each episode as the hypothesis, less its value at k = 0.

    The reference has `n` states, the count `observed` for each of the episodes' steps, and the row sum `totals`
    for each of their states. The result has a row for each episode and a column for each k. An episode changes
    only its own cells and rows, so it costs its own size and not the reference's.
    """
    new_row = changes(episodes.episode, episodes.origin)
    row = np.cumsum(new_row) - 1
    shares = episodes.count / sum_by(row, episodes.count, 0)[row]
    seen = observed > 0
    cell_episode, shares, observed = episodes.episode[seen], shares[seen], observed[seen]

    left = totals > 0
    row_episode, row_state = episodes.episode[new_row], episodes.origin[new_row]
    flat_rows = _rising(n, totals[left])
    shares, observed, pair_of = _distinct_pairs(shares, observed)
    flat_cells = _rising(1, observed)
    gains = np.zeros((len(episodes), len(ks)))
    for column, k in enumerate(ks):
        if k > 0:
            cell_gain = _rising(1 + k * shares, observed) - flat_cells
            row_cost = np.zeros(len(totals))
            row_cost[left] = _rising(n + k, totals[left]) - flat_rows
            gains[:, column] = sum_by(cell_episode, cell_gain[pair_of], len(episodes))
            gains[:, column] -= sum_by(row_episode, row_cost[row_state], len(episodes))
    return gains


def _distinct_pairs(shares: Floats, counts: Floats) -> tuple[Floats, Floats, Ints]:
    """Few pairs of a share and a count make up most cells, and the gamma function is the main cost."""
    (share_of, shares), (count_of, counts) = pd.factorize(shares), pd.factorize(counts)
    width = max(len(counts), 1)
    pairs, pair_of = densify(share_of * width + count_of, len(shares) * width)
    return shares[pairs // width], counts[pairs % width], pair_of


def _rising(base: Any, steps: Floats) -> Floats:
    """ln Γ(base + steps) - ln Γ(base), in a form that keeps its digits when the base is huge."""
    return np.asarray(gammaln(steps) - betaln(base, steps))
