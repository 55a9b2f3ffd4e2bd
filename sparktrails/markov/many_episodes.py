"""Many episodes, each as a hypothesis about one reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from sparktrails.arrays import Floats, densify, offsets_of
from sparktrails.markov.counting import Episodes, count_steps
from sparktrails.markov.counts import Counts, Rows
from sparktrails.markov.evidence import RowEvidence, evidence_gains
from sparktrails.markov.priors import DEFAULT_PRIOR, Prior
from sparktrails.markov.refusal import UnfitError


def episode_evidence(
    reference: Any, episodes: Sequence[Any], ks: Sequence[float], prior: Prior = DEFAULT_PRIOR
) -> Floats:
    """ln P(reference | episode): a row for each episode and a column for each k.

    Episodes are sequences of state numbers, or else sparse n-by-n matrices. Under the default prior, with any
    `chips_per_k`, an episode costs its own size. Under the others it costs the reference's.

    >>> episode_evidence(np.array([[0, 9], [9, 0]]), [[0, 1, 0], [0, 0, 1, 1]], [10]).round(2).tolist()
    [[-1.2], [-16.46]]
    """
    counts = Counts.of(reference)
    budgets = prior.budgets(ks, counts.n)
    if len(episodes) == 0:
        return np.empty((0, len(ks)))
    steps = (_steps_of_matrices if sparse.issparse(episodes[0]) else _steps_of_sequences)(episodes, counts.n)
    evidence = RowEvidence(counts, prior)
    if replace(prior, chips_per_k=None) == DEFAULT_PRIOR:
        observed = counts.at(steps.origin, steps.target)
        return evidence.flat.sum() + evidence_gains(steps, observed, counts.row_sums, counts.n, budgets)

    offsets = offsets_of(steps.distinct_steps)
    matrices = (
        sparse.coo_array((steps.count[own], (steps.origin[own], steps.target[own])), counts.matrix.shape)
        for own in map(slice, offsets[:-1], offsets[1:], strict=True)
    )
    return np.array([evidence.under(matrix, ks).sum(axis=0) for matrix in matrices])


def _steps_of_sequences(sequences: Sequence[Any], n: int) -> Episodes:
    # No events and one event are alike: there is no step.
    sequences = [sequence if len(sequence) else [0] for sequence in sequences]
    states = np.concatenate(sequences)
    if states.ndim != 1 or states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= n:
        raise UnfitError(f"an episode is a sparse matrix, or a sequence of state numbers from 0 to {n - 1}")
    return count_steps(states.astype(np.int64), np.array([len(sequence) for sequence in sequences]))


def _steps_of_matrices(matrices: Sequence[Any], n: int) -> Episodes:
    if any(matrix.shape != (n, n) for matrix in matrices):
        raise UnfitError(f"the counts have {n} states, so each episode's matrix must be {n} by {n}")
    cells = sparse.vstack(matrices).tocoo()
    rows, row_of = densify(cells.row.astype(np.int64), cells.shape[0])
    tall = Rows(sparse.coo_array((cells.data, (row_of, cells.col)), (len(rows), n)))
    episode, origin = np.divmod(rows[tall.origin], n)
    unknown = np.full(len(matrices), -1)
    return Episodes(unknown, unknown, episode, origin, tall.target, tall.matrix.data, np.zeros_like(episode))
