"""A site's normal behaviour, and how far an episode is from it. docs/method.md gives the formulas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparktrails.arrays import Floats, Ints, Mask, densify, places_in, sum_by
from sparktrails.markov.counting import Episodes
from sparktrails.markov.evidence import Counts

# Distances are worked out for this many pairs of an episode and an example at a time.
_PAIRS_AT_ONCE = 2_000_000
# Sums that are equal on paper must tie, or rounding noise would decide p-values.
_DIGITS = 9
# Where normal episodes are all alike, any difference is large but not infinite.
_LEAST_SPREAD = 0.01


@dataclass(frozen=True)
class Totals:
    """All reference episodes, pooled. States are indices into `states`, their sorted ids."""

    states: Ints
    origin: Ints
    target: Ints
    count: Ints
    starts: Ints
    ends: Ints

    @cached_property
    def counts(self) -> Counts:
        return Counts(sparse.coo_array((self.count, (self.origin, self.target)), shape=(len(self.states),) * 2))

    @cached_property
    def chain(self) -> Counts:
        """The counts with one more state, from which each episode starts and to which it returns."""
        starts, ends = sparse.coo_array(self.starts[None, :]), sparse.coo_array(self.ends[:, None])
        return Counts(sparse.block_array([[self.counts.matrix, ends], [starts, None]]))


@dataclass(frozen=True)
class Batch:
    """Episodes to judge. `states` holds the sorted ids that their state numbers stand for."""

    episodes: Episodes
    states: Ints
    in_reference: Mask
    keys: Ints


@dataclass(frozen=True)
class Judgement:
    mix: Floats
    order: Floats
    score: Floats
    p_value: Floats


@dataclass(frozen=True)
class Model:
    """The pooled reference, a bounded sample of its episodes, and what those scored."""

    totals: Totals
    example_keys: Ints
    example_roots: Any
    centres: Floats
    spreads: Floats
    normal_scores: Floats

    @staticmethod
    def fit(totals: Totals, examples: Batch) -> "Model":
        """Examples are reference episodes, in the order of their keys."""
        roots = _root_shares(examples, totals.states)
        model = Model(totals, examples.keys, roots, np.zeros(2), np.ones(2), np.empty(0))
        terms = model._terms(examples)
        model = replace(model, centres=terms.mean(axis=0), spreads=np.maximum(terms.std(axis=0), _LEAST_SPREAD))
        return replace(model, normal_scores=np.sort(model._standardised(terms).max(axis=1)))

    def judge(self, batch: Batch) -> Judgement:
        terms = self._standardised(self._terms(batch))
        scores = terms.max(axis=1)
        as_high = len(self.normal_scores) - np.searchsorted(self.normal_scores, scores)
        # An example is already among the normal scores; any other episode is counted in beside them.
        outsider = self._own_example(batch) < 0
        return Judgement(terms[:, 0], terms[:, 1], scores, (as_high + outsider) / (len(self.normal_scores) + outsider))

    def _standardised(self, terms: Floats) -> Floats:
        return np.round((terms - self.centres) / self.spreads, _DIGITS) + 0.0

    def _terms(self, batch: Batch) -> Floats:
        return np.column_stack([self._distance_to_nearest(batch), self._surprise(batch)])

    def _own_example(self, batch: Batch) -> Ints:
        return np.where(batch.in_reference, places_in(self.example_keys, batch.keys), -1)

    def _distance_to_nearest(self, batch: Batch) -> Floats:
        """The Hellinger distance of each episode's state shares to those of the nearest other example."""
        roots, own = _root_shares(batch, self.totals.states), self._own_example(batch)
        examples = self.example_roots.T.tocsr()
        overlap = np.zeros(len(own))
        step = max(_PAIRS_AT_ONCE // len(self.example_keys), 1)
        for start in range(0, len(own), step):
            part = slice(start, start + step)
            overlaps = (roots[part] @ examples).toarray()
            itself = np.flatnonzero(own[part] >= 0)
            overlaps[itself, own[part][itself]] = 0
            overlap[part] = overlaps.max(axis=1)
        return np.asarray(np.sqrt(1 - np.minimum(overlap.round(_DIGITS), 1)))

    def _surprise(self, batch: Batch) -> Floats:
        """The mean over steps of ln(frequency of the next state / its probability after this one)."""
        episodes, chain = batch.episodes, self.totals.chain
        each, rest = np.arange(len(episodes)), np.full(len(episodes), len(batch.states))
        episode = np.concatenate([each, episodes.episode, each])
        origin = np.concatenate([rest, episodes.origin, episodes.last])
        target = np.concatenate([episodes.first, episodes.target, rest])
        count = np.concatenate([np.ones_like(each), episodes.count, np.ones_like(each)])
        steps = sum_by(episode, count, len(episodes))

        # Each episode is a closed walk, so it enters a state as often as it leaves it.
        own_count, width = count * batch.in_reference[episode], len(batch.states) + 1
        visited, visit = densify(episode * width + origin, len(episodes) * width)
        own_visits = sum_by(visit, own_count, 0)
        places = np.append(places_in(self.totals.states, batch.states), chain.n - 1)
        together = chain.at(places[origin], places[target]) - own_count
        leaving = chain.leaving(places[origin]) - own_visits[visit]
        entering = chain.leaving(places[target]) - own_visits[places_in(visited, episode * width + target)]
        total = chain.values.sum() - (steps * batch.in_reference)[episode]

        frequency = (entering + 1) / (total + chain.n + 1)
        probability = (together + frequency) / (leaving + 1)
        return sum_by(episode, count * np.log(frequency / probability), len(episodes)) / steps


def _root_shares(batch: Batch, known_states: Ints) -> Any:
    """A row for each episode: the square root of each known state's share of its events."""
    episodes = batch.episodes
    episode = np.concatenate([episodes.episode, np.arange(len(episodes))])
    state = places_in(known_states, batch.states)[np.concatenate([episodes.origin, episodes.last])]
    visits = np.concatenate([episodes.count, np.ones_like(episodes.last)])
    known = state >= 0
    roots = sparse.csr_array(
        (visits[known].astype(float), (episode[known], state[known])),
        shape=(len(episodes), len(known_states)),
    )
    roots.data = np.sqrt(roots.data / np.repeat(sum_by(episode, visits, len(episodes)), np.diff(roots.indptr)))
    return roots
