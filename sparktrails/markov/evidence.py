"""HypTrails evidence: the marginal likelihood of transition counts under a Dirichlet prior.

Only observed cells and row sums enter the result, so nothing here is dense.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from sparktrails.arrays import Floats, changes, offsets_of, sum_by
from sparktrails.markov.counting import Episodes
from sparktrails.markov.counts import Counts, Rows, Uniform, as_weights
from sparktrails.markov.gamma import GammaTerms
from sparktrails.markov.priors import DEFAULT_PRIOR, Chips, Prior

__all__ = ["Counts", "RowEvidence", "evidence_by_state", "evidence_gains", "log_evidence"]


def log_evidence(counts: Any, hypothesis: Any, ks: Sequence[float], prior: Prior = DEFAULT_PRIOR) -> Floats:
    """ln P(counts | hypothesis) at each k. Both are n-by-n matrices; None is the uniform hypothesis.

    >>> counts = np.array([[0, 9], [9, 0]])
    >>> log_evidence(counts, counts, [0, 10]).round(2).tolist()
    [-4.61, -1.2]
    """
    return np.asarray(evidence_by_state(counts, hypothesis, ks, prior).sum(axis=0))


def evidence_by_state(counts: Any, hypothesis: Any, ks: Sequence[float], prior: Prior = DEFAULT_PRIOR) -> Floats:
    """The log evidence of the steps that leave each state: a row for each state and a column for each k."""
    data = Counts.of(counts)
    return RowEvidence(data, prior).under(data if hypothesis is counts else hypothesis, ks)


class RowEvidence:
    """The evidence of each of some rows. What all hypotheses have in common is worked out once."""

    def __init__(self, counts: Rows, prior: Prior) -> None:
        self._counts, self._prior = counts, prior
        self._row_base = counts.n * float(prior.proto_prior)
        self._flat_rows = GammaTerms(np.zeros(counts.height), counts.row_sums).at(self._row_base)
        self._flat_cells = GammaTerms(np.zeros(len(counts.values)), counts.values).at(prior.proto_prior)
        by_cell = sparse.csr_array((self._flat_cells, counts.target, counts.matrix.indptr), counts.matrix.shape)
        # At k = 0, under any hypothesis.
        self.flat: Floats = by_cell.sum(axis=1) - self._flat_rows

    def under(self, hypothesis: Any, ks: Sequence[float], total_weight: float | None = None) -> Floats:
        """A row for each row of counts, and a column for each k. None is the uniform hypothesis.

        Where the counts are only some rows, so is the hypothesis, and the global prior needs its `total_weight`.
        """
        n = self._counts.n
        if hypothesis is None:
            hypothesis, total_weight = Uniform(self._counts.height, n), float(n) ** 2
        elif type(hypothesis) is not Rows:
            hypothesis = as_weights(hypothesis, n)
        budgets, chips = self._prior.budgets(ks, n), Chips(self._counts, hypothesis, self._prior, total_weight)
        observed, flat_cells = self._counts.values[chips.cells], self._flat_cells[chips.cells]
        totals, proto_prior, size = self._counts.row_sums, self._prior.proto_prior, len(observed)
        # A product with this matrix is the fastest way to add up the cells of many short rows.
        starts = offsets_of(np.bincount(chips.origin, minlength=len(totals)))
        row_of_cell = sparse.csr_array((np.ones(size), np.arange(size), starts), (len(totals), size))
        cells, rows = GammaTerms(chips.shares, observed), GammaTerms(chips.row_shares, totals)

        evidence = np.tile(self.flat, (len(budgets), 1))
        for by_row, budget in zip(evidence, budgets, strict=True):
            if budget == 0:
                continue
            if self._prior.integer:
                cell_chips, row_chips = chips.whole(budget)
                cell_terms = GammaTerms(cell_chips, observed).at(proto_prior, 1)
                row_terms = GammaTerms(row_chips, totals).at(self._row_base, 1)
            else:
                cell_terms, row_terms = cells.at(proto_prior, budget), rows.at(self._row_base, budget)
            cell_terms -= flat_cells
            row_terms -= self._flat_rows
            by_row += row_of_cell @ cell_terms - row_terms
        return np.asarray(evidence.T)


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
    cell_episode, row_episode, row_state = episodes.episode[seen], episodes.episode[new_row], episodes.origin[new_row]
    cells, rows = GammaTerms(shares[seen], observed[seen]), GammaTerms(np.ones(len(totals)), totals)
    flat_cells, flat_rows = cells.at(1), rows.at(n)
    gains = np.zeros((len(episodes), len(ks)))
    for column, k in enumerate(ks):
        if k > 0:
            gains[:, column] = sum_by(cell_episode, cells.at(1, k) - flat_cells, len(episodes))
            gains[:, column] -= sum_by(row_episode, (rows.at(n, k) - flat_rows)[row_state], len(episodes))
    return gains
