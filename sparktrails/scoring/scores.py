"""Judge every episode against its site's model."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparktrails.config import Scoring
from sparktrails.markov import saving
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
        F.lit(2 * spark.sparkContext.defaultParallelism),
    )
    episodes = marked.select(*_DESCRIPTION, *BATCH_COLUMNS, F.pmod("key", shares).alias("share"))
    copies = episodes.select("site", "share").distinct().join(models.select("site", "part", "model"), "site", "inner")
    rows = gathered(episodes.unionByName(copies, allowMissingColumns=True), ["site", "share"], ["key", "part"])

    def kernel(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        parts: list[bytes] = []
        for share in (share for table in tables for share in groups(table, ["site", "share"])):
            # The parts of a model have no key, and so sort before the episodes.
            leading = share["key"].null_count
            parts += share["model"][:leading].to_pylist()
            if leading < len(share):
                if parts:
                    model, parts = saving.from_bytes(b"".join(parts)), []
                yield _score(share[leading:], model, rate)

    return map_tables(rows, kernel, SCORES)


def _score(rows: pa.Table, model: Model, rate: float) -> pa.Table:
    judgement = model.judge(to_batch(rows))
    columns = {
        "score": judgement.score,
        "p_value": judgement.p_value,
        "anomalous": judgement.p_value <= rate,
        "mix_score": judgement.mix,
        "order_score": judgement.order,
        "paper_score": judgement.paper_score,
        "log_evidence": listed(judgement.log_evidence.ravel(), np.full(len(rows), len(KS))),
    }
    return conform(columns | {name: rows[name] for name in (*_DESCRIPTION, "in_reference")}, SCORES)
