"""Which episodes stand for normal behaviour."""

from datetime import datetime

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def mark_reference(episodes: DataFrame, until: datetime | None = None) -> DataFrame:
    """Adds `in_reference`, and what fitting and scoring need to know of each site.

    The reference is what starts before `until`, which must have a time zone. A site that has nothing so
    early is compared with its own whole history, as every site is without `until`.
    """
    early = F.lit(False) if until is None else F.col("start") < F.lit(until)
    sites = episodes.groupBy("site").agg(
        F.count_if(early).alias("early"), F.count("*").alias("all"), F.sum("events").alias("site_events")
    )
    own_history = F.col("early") == 0
    return episodes.join(F.broadcast(sites), "site", "inner").select(
        *episodes.columns,
        (early | own_history).alias("in_reference"),
        own_history.alias("own_history"),
        F.when(own_history, F.col("all")).otherwise(F.col("early")).alias("reference_size"),
        "site_events",
        F.xxhash64("episode").alias("key"),
    )
