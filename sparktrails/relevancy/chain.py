"""The one way to call the methods: alone or in turn, for labels or for scores."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import DataFrame
lazy from pyspark.sql import functions as F

from sparktrails.config import Config, MethodName, Relevancy
from sparktrails.errors import InputError
from sparktrails.frames.kernels import map_each, map_tables
from sparktrails.frames.kinds import Frame
from sparktrails.packing import Days, conform, on_plant_clock
from sparktrails.relevancy.guards import Guards
from sparktrails.relevancy.labels import inverted
from sparktrails.relevancy.learning import days_read
from sparktrails.relevancy.lessons import Reference
from sparktrails.relevancy.method import Context, Method, Verdict
from sparktrails.relevancy.patterns import Pattern
from sparktrails.relevancy.rules import MorningEvening, Status
from sparktrails.relevancy.sequences import Consecutive, Simultaneous
from sparktrails.relevancy.statistical import FleetStatistical, Statistical
from sparktrails.relevancy.tfidf import Bm25, ContextualTfidf, Tfidf
from sparktrails.relevancy.variety import Compression, Shannon
from sparktrails.tables import DAY, EVENTS, FILTERS

_KINDS: tuple[type[Method], ...] = (
    *(Status, Simultaneous, Consecutive, MorningEvening, Tfidf, ContextualTfidf),
    *(Pattern, Compression, Statistical, Shannon, Bm25, FleetStatistical),
)
METHODS = {kind.name: kind for kind in _KINDS}
SCORE_BASED = tuple(kind.name for kind in _KINDS if issubclass(kind, Tfidf | Compression | Statistical | Shannon))

_TERM_SCORES = pa.schema(
    [
        ("site", pa.string()),
        ("day", pa.date32()),
        ("source", pa.string()),
        ("code", pa.string()),
        ("events", pa.int64()),
        ("score", pa.float64()),
    ]
)


@dataclass(frozen=True)
class Filtered:
    events: Frame
    filters: pa.Table


def routine_methods(settings: Relevancy) -> list[Tfidf]:
    """The configured methods that learn a routine from the reference."""
    methods = (METHODS[name](settings) for name in settings.methods)
    return [method for method in methods if isinstance(method, Tfidf) and method.uses_history]


def settings_in_effect(config: Config) -> Relevancy:
    """The relevancy settings, without the methods that learn a routine if the journal names its episodes.

    Batches and test runs may share their days, and then all that they have in common would look routine.
    """
    settings = config.relevancy
    if config.episodes.by != "column":
        return settings
    left_out = {method.name for method in routine_methods(settings)}
    return settings.model_copy(update={"methods": tuple(name for name in settings.methods if name not in left_out)})


def label_events(events: Frame, settings: Relevancy | None = None, context: Context | None = None) -> Frame:
    """Apply `settings.methods` in turn. Methods that learn do so at once; labelling is lazy."""
    return filter_events(events, settings or Relevancy(), context or Context()).events


def filter_events(events: Frame, settings: Relevancy, context: Context) -> Filtered:
    """The labelled events, and the `filters` table that `label_fresh` takes."""
    are_rules = all(METHODS[name].is_rule for name in settings.methods)
    guards = context.guards or (Guards() if are_rules else Guards.of_events(events))
    filters, is_costly = [FILTERS.empty_table()], False
    for name in settings.methods:
        method = METHODS[name](settings, routines=_rows_of(name, context.routines), guards=guards)
        events = context.keep(events) if method.reads_twice and is_costly else events
        # Labelling by status again costs less than keeping the result.
        is_costly |= name != Status.name
        method = method.learn(events, context)
        learnt = {"method": name, "learnt": json.dumps(method.learnt, sort_keys=True)}
        filters += [pa.Table.from_pylist([learnt], FILTERS), method.routines]
        events = method.label(events, context)
    if settings.invert:
        events = map_each(events, lambda table: inverted(table, settings), EVENTS)
    return Filtered(events, pa.concat_tables(filters))


def _rows_of(method: str, routines: pa.Table) -> pa.Table:
    return routines.filter(pc.field("method") == method)


def sites_to_relearn(
    changed: Days, settings: Relevancy, references: Mapping[str, Reference], routines: pa.Table
) -> set[str]:
    """The sites whose stored routine was learnt from the wrong days, or from days that may have changed."""
    described = routines.select(["site", "method", "place", "lesson"]).to_pylist()
    stored, wanted, sites = {tuple(row.values()) for row in described}, set(), set()
    affected, _ = days_to_relabel(changed, settings.model_copy(update={"methods": _before_last_routine(settings)}))
    for method in routine_methods(settings):
        for site, reference in references.items():
            for place, lesson in enumerate(reference.lessons(method.own_settings.window_days)):
                wanted.add((site, method.name, place, lesson.fingerprint))
                if (affected.is_all or site in affected.spans) and days_read({site: lesson}).touching(affected):
                    sites.add(site)
    return sites | {site for site, *_ in stored ^ wanted}


def _before_last_routine(settings: Relevancy) -> tuple[MethodName, ...]:
    places = (settings.methods.index(method.name) for method in routine_methods(settings))
    return settings.methods[: max(places, default=0)]


def days_to_relabel(changed: Days, settings: Relevancy) -> tuple[Days, Days]:
    """The days whose labels may differ when some have changed, and the days that it takes to label those."""

    def widened(days: Days) -> Days:
        return reduce(lambda days, name: METHODS[name](settings).needed(days), settings.methods, days)

    return widened(changed), widened(widened(changed))


def label_fresh(
    days: pa.Table, settings: Relevancy, learnt: Mapping[str, Any], routines: pa.Table, guards: Guards
) -> pa.Table:
    """`filter_events` without Spark, for one site's days, from the two kinds of row in `filters`."""
    for name in settings.methods:
        days = METHODS[name](settings, learnt[name], _rows_of(name, routines), guards).label_fresh(days)
    return inverted(days, settings) if settings.invert else days


def score_terms(
    events: Frame,
    method: MethodName,
    settings: Relevancy | None = None,
    context: Context | None = None,
    timezone: str = "UTC",
) -> Frame:
    """`site, day, source, code, events, score`, by a score-based method. Low scores are irrelevant; null is none.

    A day of the `timezone` has parts of two documents, and gets the mean score of its events. Any zone but UTC needs
    a DataFrame.
    """
    if method not in SCORE_BASED:
        raise InputError(f"{method} has no scores; these have: {', '.join(SCORE_BASED)}")
    context = context or Context()
    scorer = METHODS[method](settings or Relevancy(), guards=context.guards or Guards()).learn(events, context)

    def kernel(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        return (_term_scores(verdict, timezone) for verdict in scorer.verdicts(tables))

    scores = map_tables(scorer.arrange(events, context), kernel, _TERM_SCORES, whole=scorer.whole)
    if timezone == "UTC":
        return scores
    events_scored = F.sum(F.when(F.col("score").isNotNull(), F.col("events")))
    mean = F.sum(F.col("score") * F.col("events")) / events_scored
    return scores.groupBy("site", "day", "source", "code").agg(F.sum("events").alias("events"), mean.alias("score"))


def _term_scores(verdict: Verdict, timezone: str) -> pa.Table:
    """A row for each term and day of the time zone."""
    terms, days = verdict.terms, verdict.days
    assert terms is not None
    assert verdict.scores is not None
    times = days.number("time")[terms.seen]
    days_later = on_plant_clock(times, timezone) // DAY - times // DAY
    counts = np.bincount(3 * terms.of_event.astype(np.int64) + days_later + 1)
    term, shift = np.divmod(parts := np.flatnonzero(counts), 3)
    row = terms.row[term]
    texts = {"site": terms.sites[term], "source": terms.sources[term], "code": terms.codes[term]}
    columns = {name: text.values() for name, text in texts.items()} | {
        "day": (days.days[row] + shift - 1).astype(np.int32),
        "events": counts[parts],
        "score": pa.array(verdict.scores[term], from_pandas=True),
    }
    rows = conform(columns, _TERM_SCORES)
    return rows.filter(days.table["own"].take(row)) if "own" in days.table.column_names else rows


def rank_codes(scores: DataFrame) -> DataFrame:
    """Each code's mean score over its documents, from `score_terms`. The most relevant comes first."""
    # Decimals add up alike in any order.
    mean = F.avg(F.col("score").cast("decimal(24, 12)")).cast("double")
    codes = scores.groupBy("code").agg(
        mean.alias("score"), F.count("*").alias("documents"), F.sum("events").alias("events")
    )
    return codes.orderBy(F.desc_nulls_first("score"), "code")
