"""The statistical method: a code is relevant if it is more at home before outages than far from them."""

from collections.abc import Collection
from datetime import timedelta

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparktrails.arrays import sizes_of
from sparktrails.config import Statistical
from sparktrails.packing import Text, combined, conform, lengths, listed
from sparktrails.relevancy.documents import Terms
from sparktrails.runtime.frames import map_each
from sparktrails.tables import DAY, EVENTS, LONGS

_DOCUMENTS = pa.schema(
    [
        ("site", pa.string()),
        ("source", pa.string()),
        ("midnight", pa.int64()),
        ("codes", pa.list_(pa.string())),
        ("counts", LONGS),
    ]
)


def label_statistical(
    events: DataFrame,
    outages: DataFrame,
    settings: Statistical | None = None,
    keep_codes: Collection[str] = (),
) -> DataFrame:
    """`outages` has `site` (empty for every site), `source`, and the timestamps `start` and `end`."""
    settings = settings or Statistical()
    unrelated = (
        outage_scores(events, outages, settings.lead)
        .where(F.col("score") < settings.threshold)
        .groupBy("site")
        .agg(F.collect_list("code").alias("unrelated"))
    )

    def kernel(table: pa.Table) -> pa.Table:
        terms, lists = Terms.of(table), table["unrelated"].combine_chunks()
        listed_codes, codes = Text.of(lists.flatten()), terms.alarms.code
        rows = np.repeat(np.arange(len(table)), lengths(lists))
        irrelevant = np.isin(
            combined(codes.name_hashes()[codes.ids][terms.alarm], terms.row),
            combined(listed_codes.name_hashes()[listed_codes.ids], rows),
        )
        return terms.labelled(irrelevant, "statistical", keep_codes)

    return map_each(events.join(F.broadcast(unrelated), "site", "left"), kernel, EVENTS)


def outage_scores(events: DataFrame, outages: DataFrame, lead: timedelta) -> DataFrame:
    """`site, code, score`: the paper's probability that a code is linked to an outage, or null if it has none."""
    terms = _chosen_documents(_documents(events), outages, lead).select(
        "site", "abnormal", F.inline(F.arrays_zip("codes", "counts"))
    )
    counts = terms.groupBy("site", F.col("codes").alias("code")).agg(
        F.sum(F.when(F.col("abnormal"), F.col("counts")).otherwise(0)).alias("abnormal"),
        F.sum(F.when(~F.col("abnormal"), F.col("counts")).otherwise(0)).alias("normal"),
    )

    def normalised(name: str) -> Column:
        least, most = (extreme(name).over(Window.partitionBy("site")) for extreme in (F.min, F.max))
        return F.when(most > least, (F.col(name) - least) / (most - least)).otherwise(F.signum(name))

    score = F.try_divide(normalised("abnormal"), normalised("abnormal") + normalised("normal"))
    return counts.select("site", "code", score.alias("score"))


def _documents(events: DataFrame) -> DataFrame:
    def kernel(table: pa.Table) -> pa.Table:
        terms = Terms.of(table)
        starts = np.flatnonzero(terms.starts_document())
        sizes = sizes_of(starts, len(terms.row))
        columns = {
            "site": table["site"].take(terms.row[starts]),
            "source": terms.alarms.source[terms.alarm[starts]].values(),
            "midnight": terms.days.days[terms.row[starts]] * DAY,
            "codes": listed(terms.alarms.code[terms.alarm].values(), sizes),
            "counts": listed(terms.count, sizes),
        }
        return conform(columns, _DOCUMENTS)

    return map_each(events.select("site", "day", "events", "source", "code", "reason"), kernel, _DOCUMENTS)


def _chosen_documents(documents: DataFrame, outages: DataFrame, lead: timedelta) -> DataFrame:
    """Site by site, the documents that lead up to an outage, and as many of those furthest from any."""
    span = F.struct("site", F.unix_micros("start").alias("start"), F.unix_micros("end").alias("end"))
    spans = outages.groupBy("source").agg(F.collect_list(span).alias("spans"))
    own = F.filter("spans", lambda outage: (outage.site == "") | (outage.site == F.col("site")))
    midnight, ahead = F.col("midnight"), lead // timedelta(microseconds=1)
    leads_up = F.exists(own, lambda outage: (outage.start >= midnight) & (outage.start - ahead < midnight + DAY))
    distance = F.array_min(
        F.transform(own, lambda outage: F.greatest(outage.start - midnight - DAY, midnight - outage.end))
    )
    placed = documents.join(F.broadcast(spans), "source", "left").select(
        *_DOCUMENTS.names, F.coalesce(leads_up, F.lit(False)).alias("abnormal"), distance.alias("distance")
    )
    site = Window.partitionBy("site")
    furthest_first = site.orderBy("abnormal", F.desc_nulls_first("distance"), "midnight", "source")
    ranked = placed.select(
        "*",
        F.row_number().over(furthest_first).alias("rank"),
        F.count_if("abnormal").over(site).alias("wanted"),
    )
    outside_outages = F.col("distance").isNull() | (F.col("distance") > 0)
    return ranked.where(F.col("abnormal") | ((F.col("rank") <= F.col("wanted")) & outside_outages))
