"""The episodes with their steps and scores, and the evidence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import owners
from sparktrails.frames.kernels import mapped
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import joined, ordered, project, renamed
from sparktrails.markov.hypotheses import KS
from sparktrails.packing import flat, lengths
from sparktrails.tables import EPISODES, EVIDENCE, MODELS, SCORES
from sparktrails.tables.types import names_but
from sparktrails.views.texts import as_text


def flat_transitions(episodes: Frame, states: Frame) -> Frame:
    """A row for each distinct step of each episode, with the states by name."""
    steps = _unnested(episodes, EPISODES, ["episode", "site", "start"], ["from_state", "to_state", "count"])
    for end in ("from_state", "to_state"):
        steps = _named(steps, states, end)
    steps = ordered(steps, "site", "start", "episode", "from_state", "to_state")
    return project(steps, "episode", "site", "from_state", "to_state", "count")


def ranked_scores(scores: Frame, explanations: Frame | None = None, families: Frame | None = None) -> Frame:
    """The most anomalous episode first."""
    key, lists = ["episode", "site"], ["reasons", "similar"]
    rows = project(scores, *names_but(SCORES, "log_evidence"))

    def kernel(told: pa.Table) -> pa.Table:
        return pa.table({name: told[name] for name in key} | {name: as_text(told[name]) for name in lists})

    if explanations is not None:
        texts = mapped(explanations, key + lists, kernel, pa.schema([(name, pa.string()) for name in key + lists]))
        rows = joined(rows, texts, key, keep_all=True)
    if families is not None:
        rows = joined(rows, families, key, keep_all=True)
    return ordered(rows, "-score", "site", "episode")


def state_contributions(evidence: Frame, states: Frame) -> Frame:
    """What the steps out of each state add to a hypothesis's Bayes factor, at its best k; the most first."""
    rows = _unnested(evidence, EVIDENCE, ["site", "hypothesis", "k"], ["states", "contributions"])
    rows = renamed(_named(rows, states, "states"), states="state", contributions="log_bayes_factor")
    rows = project(rows, "site", "hypothesis", "k", "state", "log_bayes_factor")
    return ordered(rows, "site", "hypothesis", "-log_bayes_factor", "state")


def references(models: Frame) -> Frame:
    shown = pa.schema(field for field in MODELS if field.name not in ("last_end", "part", "model"))
    return ordered(
        mapped(models, [*shown.names, "part"], lambda rows: rows.filter(pc.field("part") == 0), shown), "site"
    )


def episode_evidence(scores: Frame) -> Frame:
    """The reference's evidence with each episode as the hypothesis, a row for each k."""
    described = ["episode", "site", "start"]
    schema = pa.schema([*map(SCORES.field, described), ("k", pa.int32()), ("log_evidence", pa.float64())])

    def kernel(rows: pa.Table) -> pa.Table:
        return _elements(rows, described, ["log_evidence"]).append_column("k", [np.tile(KS, len(rows))])

    rows = ordered(mapped(scores, [*described, "log_evidence"], kernel, schema), "site", "start", "episode", "k")
    return project(rows, "episode", "site", "k", "log_evidence")


def _unnested(rows: Frame, stored: pa.Schema, described: list[str], lists: list[str]) -> Frame:
    schema = pa.schema([*map(stored.field, described), *((name, stored.field(name).type.value_type) for name in lists)])
    return mapped(rows, described + lists, lambda table: _elements(table, described, lists), schema)


def _elements(rows: pa.Table, described: list[str], lists: list[str]) -> pa.Table:
    row = owners(lengths(rows[lists[0]]))
    return pa.table({name: rows[name].take(row) for name in described} | {name: flat(rows[name]) for name in lists})


def _named(rows: Frame, states: Frame, column: str) -> Frame:
    names = renamed(project(states, "site", "state", "name"), state="id", name=column)
    named = joined(renamed(rows, **{column: "id"}), names, ["site", "id"])
    return project(named, *(name for name in named.schema.names if name != "id"))
