"""Beliefs about where alarms go next, as weight matrices for `log_evidence`."""

from typing import Any

import numpy as np
from scipy import sparse

from sparktrails.markov.evidence import Counts

# Pseudo-counts a row. Far more would say "nothing else ever follows", which is false of every sparse hypothesis.
KS = (0, 1, 3, 10, 30, 100)


def random_hypothesis(counts: Counts, seed: int = 0) -> Any:
    """The null model: as many beliefs in each row as the data has, about random cells."""
    generator = np.random.default_rng(seed)
    targets = generator.integers(counts.n, size=len(counts.origin))
    weights = 1 - generator.random(len(counts.origin))
    return sparse.coo_array((weights, (counts.origin, targets)), shape=(counts.n, counts.n))
