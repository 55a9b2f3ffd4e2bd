"""Label the irrelevant events, afresh, by the configured chain of methods."""

import logging

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparktrails.config import Config
from sparktrails.errors import InputError
from sparktrails.plant import OUTAGES, Plant
from sparktrails.relevancy import clear_labels, count_reasons, label_statistical, label_status, label_tfidf
from sparktrails.runtime.frames import to_dict, to_frame
from sparktrails.runtime.store import Draft

log = logging.getLogger(__name__)

OUTPUTS = ("events",)


def depends_on(config: Config, plant: Plant) -> object:
    outages = plant.outages if "statistical" in config.relevancy.methods else None
    return config.relevancy, _spares_named_episodes(config), outages


def run(draft: Draft, config: Config, plant: Plant) -> None:
    settings, events = config.relevancy, clear_labels(draft.read("events"))
    for method in settings.methods:
        if method == "status":
            if not settings.status_codes:
                log.info("The status filter has nothing to do until relevancy.status_codes lists some codes")
            events = label_status(events, settings.status_codes, settings.keep_codes)
        elif method == "tfidf" and _spares_named_episodes(config):
            log.info("TF-IDF is left out: what is routine day by day says nothing of episodes named in a column")
        elif method == "tfidf":
            events = label_tfidf(draft.keep(events), settings.tfidf, settings.keep_codes)
        else:
            outages = to_frame(draft.spark, plant.outages or [], OUTAGES)
            _check_outages_match(draft.read("events"), outages)
            events = label_statistical(draft.keep(events), outages, settings.statistical, settings.keep_codes)
    events = draft.replace("events", events)

    counts = to_dict(count_reasons(events))
    removed = {method: counts.get(method, 0) for method in settings.methods}
    kept = counts.get("", 0)
    by_method = "".join(f", {method} labelled {count:,}" for method, count in removed.items())
    log.info("Kept %s of %s alarms%s", f"{kept:,}", f"{kept + sum(removed.values()):,}", by_method)


def _spares_named_episodes(config: Config) -> bool:
    """Batches and test runs may share their days, and then all that they have in common would look routine."""
    return config.episodes.by == "column" and config.relevancy.tfidf.corpus == "history"


def _check_outages_match(events: DataFrame, outages: DataFrame) -> None:
    sources = events.select(F.col("site").alias("own_site"), F.explode("source.names").alias("source"))
    matched = sources.join(F.broadcast(outages), "source", "inner")
    if matched.where((F.col("site") == "") | (F.col("site") == F.col("own_site"))).isEmpty():
        raise InputError(
            "the statistical method has nothing to learn from: plant.outages names no source of the journals"
        )
