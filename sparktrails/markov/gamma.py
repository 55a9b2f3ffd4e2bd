"""Logarithms of rising factorials, ln Γ(a + count) - ln Γ(a), which are the main cost of the evidence.

The difference of two `gammaln` would lose its digits when a is huge, and takes several times as long.
"""

import numpy as np
import pandas as pd

from sparktrails.arrays import Floats, Ints, densify

# Temporary arrays of this length stay in the processor's cache.
_AT_ONCE = 8192
_SAMPLE = 1024
# Whole counts up to this are multiplied out, as long as a keeps the product finite.
_MOST_FACTORS = 24
_LARGEST_FACTOR = 1e12
# Stirling's series in odd powers of 1/x, from the highest. From x = 8 on, its error is below 1e-15.
_SERIES = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_SHIFT = 8
# Here the shift changes no digit any more, and its product has not overflowed yet.
_HUGE = 1e30


class GammaTerms:
    """The terms for some counts, with a = base + budget * share, prepared once for many budgets.

    >>> terms = GammaTerms(shares=np.ones(3), counts=np.array([3.0, 0.0, 1.0]))
    >>> np.exp(terms.at(base=1, budget=1)).round(9).tolist()
    [24.0, 1.0, 2.0]
    """

    def __init__(self, shares: Floats, counts: Floats) -> None:
        shares, counts, pair_of = _distinct_pairs(shares, counts)
        is_small = (counts <= _MOST_FACTORS) & (counts > 0) & (counts == np.floor(counts))
        factors = np.where(is_small, counts, _MOST_FACTORS + 1).astype(np.uint8)
        order = np.argsort(factors, kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        self._shares, self._counts, self._places = shares[order], counts[order], places[pair_of]
        self._small = int(np.count_nonzero(is_small))

    def at(self, base: float, budget: float = 0) -> Floats:
        terms = np.empty(len(self._counts))
        for way, first, end in ((_by_product, 0, self._small), (_by_stirling, self._small, len(terms))):
            for start in range(first, end, _AT_ONCE):
                part = slice(start, min(start + _AT_ONCE, end))
                terms[part] = way(base + budget * self._shares[part], self._counts[part])
        return terms.take(self._places, mode="clip")


def _distinct_pairs(shares: Floats, counts: Floats) -> tuple[Floats, Floats, Ints | slice]:
    """Often few pairs of a share and a count make up most terms. A sample says whether to look for them."""
    stride = len(counts) // _SAMPLE + 1
    sample = shares[::stride] + 1j * counts[::stride]
    if stride == 1 or len(np.unique(sample)) > 0.9 * len(sample):
        return shares, counts, slice(None)
    count_of, counts = pd.factorize(counts)
    if (shares == shares[0]).all():
        return shares[: len(counts)], counts, count_of
    share_of, shares = pd.factorize(shares)
    pairs, pair_of = densify(share_of * len(counts) + count_of, len(shares) * len(counts))
    return shares[pairs // len(counts)], counts[pairs % len(counts)], pair_of


def _by_product(base: Floats, steps: Floats) -> Floats:
    """For whole steps from 1, in ascending order."""
    product = np.minimum(base, _LARGEST_FACTOR)
    factor = product.copy()
    for start in np.searchsorted(steps, np.arange(2, steps[-1] + 1)).tolist():
        factors = factor[start:]
        factors += 1
        product[start:] *= factors
    result = np.log(product)
    if len(too_large := np.flatnonzero(base > _LARGEST_FACTOR)):
        result[too_large] = _by_stirling(base[too_large], steps[too_large])
    return result


def _by_stirling(base: Floats, steps: Floats) -> Floats:
    ends = np.stack([base, base + steps])
    skipped = np.log(_product_of_eight(np.minimum(ends, _HUGE)))
    ends += _SHIFT
    inverse = 1 / ends
    series = _odd_polynomial(inverse)
    result: Floats = np.log1p(steps * inverse[0])
    result *= ends[0] - 0.5
    result += steps * (np.log(ends[1]) - 1)
    result += series[1] - series[0]
    result -= skipped[1] - skipped[0]
    return result


def _product_of_eight(x: Floats) -> Floats:
    """Γ(x + 8) / Γ(x), with the factors paired from both ends."""
    outer = x + 7
    outer *= x
    product = outer + 6
    product *= outer
    outer += 10
    product *= outer
    outer += 2
    product *= outer
    return product


def _odd_polynomial(x: Floats) -> Floats:
    square = x * x
    total = square * _SERIES[0]
    for coefficient in _SERIES[1:-1]:
        total += coefficient
        total *= square
    total += _SERIES[-1]
    total *= x
    return total
