"""The labels themselves."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparktrails.packing import SiteDays, conform
from sparktrails.runtime.frames import map_each

_COUNTS = pa.schema([("reason", pa.string()), ("events", pa.int64())])


def clear_labels(events: DataFrame) -> DataFrame:
    """Every activation is relevant again."""
    return events.withColumn("reason", F.col("kind"))


def count_reasons(events: DataFrame) -> DataFrame:
    """`reason, events`. The reason of a relevant event is empty."""

    def kernel(table: pa.Table) -> pa.Table:
        reasons = SiteDays(table).text("reason")
        return conform({"reason": reasons.names, "events": np.bincount(reasons.ids)}, _COUNTS)

    counts = map_each(events.select("events", "reason"), kernel, _COUNTS)
    return counts.groupBy("reason").agg(F.sum("events").alias("events"))
