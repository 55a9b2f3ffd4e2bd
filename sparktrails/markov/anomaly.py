"""A site's normal behaviour, and how far an episode is from it. docs/method.md gives the formulas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparktrails.arrays import Floats, Ints, Mask, densify, places_in, sum_by
from sparktrails.markov.counting import Episodes
from sparktrails.markov.evidence import Counts, evidence_gains, log_evidence
from sparktrails.markov.hypotheses import KS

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
    matrix: Any
    starts: Ints
    ends: Ints

    @cached_property
    def counts(self) -> Counts:
        return Counts(self.matrix)

    def observed(self, batch: "Batch") -> Floats:
        """The reference's count of each step of some episodes."""
        places = places_in(self.states, batch.states)
        return self.counts.at(places[batch.episodes.origin], places[batch.episodes.target])

    @cached_property
    def visits(self) -> Floats:
        """The events in each state; then 0, for the state -1."""
        return np.asarray(self.counts.leaving(np.arange(len(self.states) + 1)) + np.append(self.ends, 0))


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
    paper_score: Floats
    log_evidence: Floats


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
        terms = model._terms(examples, totals.observed(examples))
        model = replace(model, centres=terms.mean(axis=0), spreads=np.maximum(terms.std(axis=0), _LEAST_SPREAD))
        return replace(model, normal_scores=np.sort(model._standardised(terms).max(axis=1)))

    def judge(self, batch: Batch) -> Judgement:
        counts, observed = self.totals.counts, self.totals.observed(batch)
        terms = self._standardised(self._terms(batch, observed))
        scores = terms.max(axis=1)
        as_high = len(self.normal_scores) - np.searchsorted(self.normal_scores, scores)
        # An example is already among the normal scores; any other episode is counted in beside them.
        outsider = self._own_example(batch) < 0
        p_value = (as_high + outsider) / (len(self.normal_scores) + outsider)
        # The paper's score gives each row as many pseudo-counts as there are states.
        leaving = counts.leaving(places_in(self.totals.states, batch.states))
        gains = evidence_gains(batch.episodes, observed, leaving, counts.n, [*KS, counts.n])
        curves = self._flat_evidence + gains[:, :-1]
        return Judgement(terms[:, 0], terms[:, 1], scores, p_value, 0.0 - gains[:, -1], curves)

    @cached_property
    def _flat_evidence(self) -> float:
        return float(log_evidence(self.totals.counts, None, [0])[0])

    @cached_property
    def _examples_by_state(self) -> Any:
        return self.example_roots.T.tocsr()

    def _standardised(self, terms: Floats) -> Floats:
        return np.round((terms - self.centres) / self.spreads, _DIGITS) + 0.0

    def _terms(self, batch: Batch, observed: Floats) -> Floats:
        return np.column_stack([self._distance_to_nearest(batch), self._surprise(batch, observed)])

    def _own_example(self, batch: Batch) -> Ints:
        return np.where(batch.in_reference, places_in(self.example_keys, batch.keys), -1)

    def _distance_to_nearest(self, batch: Batch) -> Floats:
        """The Hellinger distance of each episode's state shares to those of the nearest other example."""
        roots, own = _root_shares(batch, self.totals.states), self._own_example(batch)
        overlap = np.zeros(len(own))
        step = max(_PAIRS_AT_ONCE // len(self.example_keys), 1)
        for start in range(0, len(own), step):
            part = slice(start, start + step)
            overlaps = (roots[part] @ self._examples_by_state).toarray()
            itself = np.flatnonzero(own[part] >= 0)
            overlaps[itself, own[part][itself]] = 0
            overlap[part] = overlaps.max(axis=1)
        return np.asarray(np.sqrt(1 - np.minimum(overlap.round(_DIGITS), 1)))

    def _surprise(self, batch: Batch, observed: Floats) -> Floats:
        """The mean over steps of ln(frequency of the next state / its probability after this one)."""
        episodes, totals = batch.episodes, self.totals
        places = places_in(totals.states, batch.states)
        # One more state is where each episode comes from and returns to.
        episode, origin, target, count = episodes.closed_walks(rest=len(places))
        starts, ends = np.append(totals.starts, 0)[places], np.append(totals.ends, 0)[places]
        together = np.concatenate([starts[episodes.first], observed, ends[episodes.last]])
        visits = np.append(totals.visits[places], totals.starts.sum())

        # A reference episode is judged without its own counts. It enters each state as often as it leaves it.
        own, width = count * batch.in_reference[episode], len(places) + 1
        visited, visit = densify(episode * width + origin, len(episodes) * width)
        own_visits = sum_by(visit, own, 0)
        leaving = visits[origin] - own_visits[visit]
        entering = visits[target] - own_visits[places_in(visited, episode * width + target)]
        total = totals.visits.sum() + totals.starts.sum() - sum_by(episode, own, len(episodes))[episode]

        frequency = (entering + 1) / (total + len(totals.states) + 2)
        probability = (together - own + frequency) / (leaving + 1)
        surprise = sum_by(episode, count * np.log(frequency / probability), len(episodes))
        return surprise / sum_by(episode, count, len(episodes))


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
