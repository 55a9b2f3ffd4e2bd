"""The packed tables as flat rows, the way `export` prints them."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparktrails.markov.hypotheses import KS
from sparktrails.tables import RUNS, SCORES


def flat_events(events: DataFrame) -> DataFrame:
    """A row for each journal row, in order."""
    place = F.col("place")

    def text(name: str) -> Column:
        return F.get(f"{name}.names", F.coalesce(F.get(f"{name}.picks", place), F.lit(0)))

    rows = events.select("*", F.posexplode("time").alias("place", "micros")).select(
        "site",
        *(text(name).alias(name) for name in ("source", "code")),
        F.timestamp_micros("micros").alias("time"),
        (text("reason") == "").alias("relevant"),
        *(text(name).alias(name) for name in ("reason", "file")),
        F.get("line", place).alias("line"),
        F.when(text("kind") == "", "activation").otherwise(text("kind")).alias("kind"),
        F.timestamp_micros(F.get("end", place)).alias("end"),
        *(text(name).alias(name) for name in ("unit", "priority", "message", "episode")),
        place,
    )
    return rows.orderBy("time", "site", "place").drop("place")


def flat_transitions(episodes: DataFrame, states: DataFrame) -> DataFrame:
    """A row for each distinct step of each episode, with the states by name."""
    steps = episodes.select("episode", "site", "start", F.inline(F.arrays_zip("from_state", "to_state", "count")))
    for end in ("from_state", "to_state"):
        names = states.select(F.col("state").alias(end), "name")
        steps = steps.join(names, end, "inner").drop(end).withColumnRenamed("name", end)
    ordered = steps.orderBy("site", "start", "episode", "from_state", "to_state")
    return ordered.select("episode", "site", "from_state", "to_state", "count")


def ranked_scores(scores: DataFrame) -> DataFrame:
    """The most anomalous episode first."""
    columns = [name for name in SCORES.names if name != "log_evidence"]
    return scores.select(*columns).orderBy(F.desc("score"), "site", "episode")


def episode_evidence(scores: DataFrame) -> DataFrame:
    """The reference's evidence with each episode as the hypothesis, a row for each k."""
    curve = F.arrays_zip(F.lit(list(KS)).alias("k"), "log_evidence")
    rows = scores.select("episode", "site", "start", F.inline(curve))
    return rows.orderBy("site", "start", "episode", "k").drop("start")


def _ordered(columns: list[str], *order: str) -> Callable[[DataFrame], DataFrame]:
    return lambda table: table.select(*columns).orderBy(*order)


# Each view, with the stored tables that it takes.
VIEWS: dict[str, tuple[Callable[..., DataFrame], tuple[str, ...]]] = {
    "events": (flat_events, ("events",)),
    "rejects": (_ordered(["*"], "file", "line", "reason"), ("rejects",)),
    "episodes": (
        _ordered(["episode", "site", "start", "end", "events", "cut"], "site", "start", "episode"),
        ("episodes",),
    ),
    "transitions": (flat_transitions, ("episodes", "states")),
    "scores": (ranked_scores, ("scores",)),
    "evidence": (_ordered(["*"], "site", "hypothesis", "k"), ("evidence",)),
    "episode_evidence": (episode_evidence, ("scores",)),
    "runs": (_ordered(RUNS.names[: RUNS.get_field_index("format")], "run"), ("runs",)),
}
