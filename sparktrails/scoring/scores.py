"""Judge every episode against its site's model."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparktrails.arrays import places_in
from sparktrails.config import Scoring
from sparktrails.markov import episode_log_evidence, log_evidence, saving
from sparktrails.markov.anomaly import Model
from sparktrails.markov.hypotheses import KS
from sparktrails.packing import conform, listed
from sparktrails.runtime.frames import gathered, map_tables, tuning
from sparktrails.scoring.batches import BATCH_COLUMNS, groups, to_batch
from sparktrails.tables import SCORES

_DESCRIPTION = ("episode", "site", "start", "events")


def score_episodes(marked: DataFrame, models: DataFrame, settings: Scoring | None = None) -> DataFrame:
    """The `scores` table, from the results of `mark_reference` and `fit_models`.

    A large site is dealt into several shares. Each share gets a copy of the model, sorted to its front,
    so that no executor has to hold the models of a whole fleet.
    """
    rate = (settings or Scoring()).false_alarm_rate
    spark = marked.sparkSession
    shares = F.least(
        F.ceil(F.col("site_events") / tuning(spark, "eventsPerCall")),
        F.lit(4 * spark.sparkContext.defaultParallelism),
    )
    episodes = marked.select(*_DESCRIPTION, *BATCH_COLUMNS, F.pmod("key", shares).alias("share"))
    copies = episodes.select("site", "share").distinct().join(models.select("site", "model"), "site", "inner")
    rows = gathered(episodes.unionByName(copies, allowMissingColumns=True), ["site", "share"], ["key"])

    def kernel(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        for part in (part for table in tables for part in groups(table, ["site", "share"])):
            if part["model"][0].is_valid:
                model, part = saving.from_bytes(part["model"][0].as_py()), part[1:]
                flat_evidence = log_evidence(model.totals.counts, None, [0])[0]
            if len(part):
                yield _score(part, model, flat_evidence, rate)

    return map_tables(rows, kernel, SCORES)


def _score(rows: pa.Table, model: Model, flat_evidence: float, rate: float) -> pa.Table:
    batch, counts = to_batch(rows), model.totals.counts
    judgement = model.judge(batch)
    # The paper gives each row as many pseudo-counts as there are states.
    gains = episode_log_evidence(counts, batch.episodes, places_in(model.totals.states, batch.states), [*KS, counts.n])
    columns = {
        "score": judgement.score,
        "p_value": judgement.p_value,
        "anomalous": judgement.p_value <= rate,
        "mix_score": judgement.mix,
        "order_score": judgement.order,
        "paper_score": 0.0 - gains[:, -1],
        "log_evidence": listed((flat_evidence + gains[:, :-1]).ravel(), np.full(len(rows), len(KS))),
    }
    return conform(columns | {name: rows[name] for name in (*_DESCRIPTION, "in_reference")}, SCORES)
