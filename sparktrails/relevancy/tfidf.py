"""The TF-IDF method: a code that most documents have says little. docs/method.md gives both corpora."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparktrails.arrays import Ints, Mask, densify, offsets_of, sort_with_order
from sparktrails.config import Tfidf
from sparktrails.packing import combined
from sparktrails.relevancy.documents import Terms
from sparktrails.runtime.frames import gathered, map_each, map_tables
from sparktrails.tables import EVENTS

# A routine alarm needs this many logged days, comes on this share of them, and under this many times its usual count.
LEAST_DAYS = 7
ROUTINE_SHARE = 0.5
SURGE = 10

_WINDOWS_PER_PERIOD = 4
_TERM_COLUMNS = ("site", "day", "events", "source", "code", "reason")


def label_tfidf(events: DataFrame, settings: Tfidf | None = None, keep_codes: Collection[str] = ()) -> DataFrame:
    settings = settings or Tfidf()

    def against_day(table: pa.Table) -> pa.Table:
        terms = Terms.of(table)
        return terms.labelled(_common_that_day(terms, settings.threshold), "tfidf", keep_codes)

    def against_history(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        history = _History(settings)
        for table in history.enlarged(tables):
            terms = Terms.of(table)
            labelled = terms.labelled(history.find_routine(terms), "tfidf", keep_codes)
            yield labelled.filter(labelled["own"])

    if settings.corpus == "day":
        return map_each(events.select(*EVENTS.names), against_day, EVENTS)
    periods = gathered(_with_context(events, settings.window_days), ["site", "period"], ["own", "day"])
    return map_tables(periods, against_history, EVENTS)


def _common_that_day(terms: Terms, threshold: float) -> Mask:
    documents = np.bincount(terms.row[terms.starts_document()], minlength=len(terms.days))
    codes = terms.alarms.code
    _, code_day = densify(terms.row * len(codes.names) + codes.ids[terms.alarm], len(terms.days) * len(codes.names))
    return terms.frequency() * np.log(documents[terms.row] / np.bincount(code_day)[code_day]) < threshold


def _with_context(events: DataFrame, window: int) -> DataFrame:
    """Each day in its own period, and a lean copy for a period that needs to know it beforehand.

    That is the next period for the last days of each, and the first period for the first days of a log. A log
    starts anew after a window of silence. A period goes by the number of its first day.
    """
    length, day = _WINDOWS_PER_PERIOD * window, F.unix_date("day")
    silence = day - F.lag(day).over(Window.partitionBy("site").orderBy("day"))
    restarts = events.select("site", day.alias("start"), F.coalesce(silence >= window, F.lit(True)).alias("restarts"))
    starts = restarts.where("restarts").groupBy("site").agg(F.collect_list("start").alias("starts"))
    first_day = F.array_max(F.filter("starts", lambda start: start <= day))
    age = day - F.col("first_day")
    period = (day - age % length).cast("long")

    def copy(period: Column, own: bool) -> Column:
        return F.struct(period.alias("period"), F.lit(own).alias("own"))

    copies = (
        F.when(age < window, F.array(copy(period, True), copy(period, False)))
        .when(age % length > length - window, F.array(copy(period, True), copy(period + length, False)))
        .otherwise(F.array(copy(period, True)))
    )
    return (
        events.join(F.broadcast(starts), "site", "inner")
        .withColumn("first_day", first_day)
        .select("*", F.inline(copies))
        .select(
            *(
                name if name in _TERM_COLUMNS else F.when(F.col("own"), F.col(name)).alias(name)
                for name in EVENTS.names
            ),
            *("first_day", "period", "own"),
        )
    )


class _History:
    """The terms of the last days, carried from table to table. A series is one alarm in one period of a site."""

    def __init__(self, settings: Tfidf) -> None:
        self.settings = settings
        # Three rows: series, day and count. All are of the period `_group`.
        self._carried: Ints = np.empty((3, 0), dtype=np.int64)
        self._group = 0

    def enlarged(self, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Tables at least as large as the history, so that going through it again at most doubles the work."""
        waiting, events = [], 0
        for table in tables:
            waiting.append(table)
            events += np.asarray(table["events"]).sum()
            if events >= self._carried.shape[1]:
                yield pa.concat_tables(waiting)
                waiting, events = [], 0
        if waiting:
            yield pa.concat_tables(waiting)

    def find_routine(self, terms: Terms) -> Mask:
        table, window = terms.days.table, self.settings.window_days
        day, sites, own = terms.days.days, terms.days.sites, np.asarray(table["own"])
        group = combined(sites.name_hashes()[sites.ids], np.asarray(table["period"]))
        window_end = np.maximum(day, np.asarray(table["first_day"]) + window - 1)
        is_new = ~own | (day > np.asarray(table["first_day"]) + window - 1)

        # The days that a site logged are one more series, with an entry for each row.
        row = np.concatenate([np.arange(len(day)), terms.row])
        series = np.concatenate([group, combined(group[terms.row], terms.alarms.name_hashes()[terms.alarm])])
        entries = np.stack([series, day[row], np.concatenate([np.ones_like(day), terms.count])])
        known = np.concatenate([self._carried, entries[:, is_new[row]]], axis=1)
        known_group = np.concatenate([np.full(self._carried.shape[1], self._group), group[row[is_new[row]]]])
        self._group = group[-1]
        self._carried = known[:, (known_group == self._group) & (known[1] > day[-1] - window)]

        days_seen, total = _within_windows(known, series, window_end[row], window)
        logged, days_seen, total = days_seen[terms.row], days_seen[len(day) :], total[len(day) :]
        routine: Mask = own[terms.row] & (logged >= LEAST_DAYS) & (days_seen >= ROUTINE_SHARE * logged)
        routine &= terms.count * (days_seen - 1) < SURGE * (total - terms.count)
        idf = np.log(logged[routine] / days_seen[routine])
        routine[routine] = terms.frequency()[routine] * idf < self.settings.threshold
        return routine


def _within_windows(known: Ints, series: Ints, last_day: Ints, window: int) -> tuple[Ints, Ints]:
    """For each series and last day: the number of known entries in the window, and the sum of their counts.

    Both are 0 for a series too rare to be routine in any window.
    """
    numbers, _ = pd.factorize(np.concatenate([known[0], series]))
    known_series, asked_series = numbers[: known.shape[1]], numbers[known.shape[1] :]
    frequent = np.bincount(known_series, minlength=len(numbers)) >= ROUTINE_SHARE * LEAST_DAYS
    kept, asked = frequent[known_series], np.flatnonzero(frequent[asked_series])
    entries, total = np.zeros(len(series), dtype=np.int64), np.zeros(len(series), dtype=np.int64)
    if len(asked):
        origin = min(known[1].min(), last_day.min()) - window
        span = max(known[1].max(), last_day.max()) - origin + 1
        keys, order = sort_with_order(known_series[kept] * span + known[1][kept] - origin)
        before = offsets_of(known[2][kept][order])
        # Searching in sorted order stays in the processor's cache.
        ends, order = sort_with_order(asked_series[asked] * span + last_day[asked] - origin)
        asked = asked[order]
        high, low = np.searchsorted(keys, ends, "right"), np.searchsorted(keys, ends - window, "right")
        entries[asked], total[asked] = high - low, before[high] - before[low]
    return entries, total
