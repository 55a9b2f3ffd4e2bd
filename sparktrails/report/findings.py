"""Collect what the report shows. The constants below bound all of it but one row for each site."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from sparktrails.markov import saving
from sparktrails.markov.anomaly import Totals
from sparktrails.markov.explaining import new_states, unusual_steps
from sparktrails.relevancy import count_reasons
from sparktrails.runtime.frames import to_dict, to_rows
from sparktrails.scoring import each_model

SITES_IN_DETAIL = 12
EPISODES_PER_SITE = 20
REASONS_PER_EPISODE = 3
REJECTS_SHOWN = 10
TIMELINE_POINTS = 300

Row = dict[str, Any]


@dataclass
class Site:
    name: str
    episodes: int
    anomalous: int
    highest: float
    first: datetime
    last: datetime
    typical_evidence: list[float]
    reference_size: int = 0
    own_history: bool = False
    states: int = 0
    top: list[Row] = field(default_factory=list)
    timeline: list[Row] = field(default_factory=list)
    evidence: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Findings:
    """`sites` has the most anomalous first; `state_names` covers the states that the top episodes cite."""

    sites: list[Site]
    state_names: dict[int, str]
    events_by_reason: dict[str, int]
    rejected_rows: int
    unread_files: int
    rejects: list[Row]


def gather(read: Callable[[str], DataFrame]) -> Findings:
    """`read` gives a stored table by its name."""
    scores, rejects = read("scores"), read("rejects")
    sites = _summarise(scores)
    shown = {site.name: site for site in sites[:SITES_IN_DETAIL]}
    is_shown = F.col("site").isin(list(shown))
    for row in to_rows(_timeline(scores.where(is_shown), sites)):
        shown[row["site"]].timeline.append(row)
    for row in sorted(to_rows(read("evidence").where(is_shown)), key=lambda row: (row["hypothesis"], row["k"])):
        shown[row["site"]].evidence.setdefault(row["hypothesis"], []).append(row["log_evidence"])
    cited = _explain_top(shown, scores.where(is_shown), read("episodes"), read("models").where(is_shown))
    names = to_dict(read("states").where(F.col("state").isin(cited)))
    reasons = to_dict(count_reasons(read("events")))
    ((total, rows),) = rejects.agg(F.count("*"), F.count("line")).collect()
    examples = to_rows(rejects.orderBy("line", "file", "reason").limit(REJECTS_SHOWN)) if total else []
    return Findings(sites, names, dict(sorted(reasons.items())), rows, total - rows, examples)


def _summarise(scores: DataFrame) -> list[Site]:
    summary = scores.groupBy(F.col("site").alias("name")).agg(
        F.count("*").alias("episodes"),
        F.count_if("anomalous").alias("anomalous"),
        F.max("score").alias("highest"),
        F.min("start").alias("first"),
        F.max("start").alias("last"),
        F.min_by("log_evidence", F.struct(F.abs("score"), "episode")).alias("typical_evidence"),
    )
    sites = [Site(**row) for row in to_rows(summary)]
    return sorted(sites, key=lambda site: (not site.anomalous, -site.highest, site.name))


def _timeline(scores: DataFrame, sites: list[Site]) -> DataFrame:
    """The highest-scoring episode of each short span of time."""
    spans = {
        site.name: (site.last - site.first).total_seconds() / TIMELINE_POINTS + 1 for site in sites[:SITES_IN_DETAIL]
    }
    span = (
        F.create_map(*(F.lit(value) for item in spans.items() for value in item))[F.col("site")] if spans else F.lit(1)
    )
    highest = F.max(F.struct("score", "start", "anomalous")).alias("highest")
    return scores.groupBy("site", F.floor(F.unix_seconds("start") / span)).agg(highest).select("site", "highest.*")


def _explain_top(sites: dict[str, Site], scores: DataFrame, episodes: DataFrame, models: DataFrame) -> list[int]:
    """Gives each site its top episodes with their unusual steps, and returns the states that those cite."""
    rank = F.row_number().over(Window.partitionBy("site").orderBy(F.desc("score"), "episode"))
    top = scores.drop("start", "events").withColumn("rank", rank).where(F.col("rank") <= EPISODES_PER_SITE)
    by_site = defaultdict(list)
    for row in to_rows(episodes.join(F.broadcast(top), ["site", "episode"], "inner")):
        by_site[row["site"]].append(row)
    cited: set[int] = set()
    for model, data in each_model(models):
        site, totals = sites[model.site], saving.from_bytes(data).totals
        site.reference_size, site.own_history, site.states = model.episodes, model.own_history, model.states
        site.top = sorted(by_site[site.name], key=lambda episode: episode["rank"])
        for episode in site.top:
            cited |= _explain(episode, totals)
    return sorted(cited)


def _explain(episode: Row, totals: Totals) -> set[int]:
    origin, target, count = (np.array(episode.pop(name), np.int64) for name in ("from_state", "to_state", "count"))
    own = episode["in_reference"]
    episode["steps"] = steps = unusual_steps(totals, origin, target, count, own, REASONS_PER_EPISODE)
    episode["new_states"] = new = new_states(totals, origin, count, episode["last_state"], own, REASONS_PER_EPISODE)
    return {episode["first_state"], *new, *(step.origin for step in steps), *(step.target for step in steps)}
