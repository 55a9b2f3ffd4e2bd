"""From packed events to episodes, each with its transition counts."""

from collections.abc import Mapping

from pyspark.sql import DataFrame

from sparktrails.config import Episodes, StateKind
from sparktrails.episodes.by_column import episodes_by_column
from sparktrails.episodes.by_gap import episodes_by_gap
from sparktrails.episodes.states import StateRule, name_states, state_ids

__all__ = ["count_episodes", "list_states", "state_ids"]


def count_episodes(
    events: DataFrame,
    settings: Episodes | None = None,
    states: StateKind = "alarm",
    units: Mapping[str, str] | None = None,
) -> DataFrame:
    """The `episodes` table, from the relevant activations. `units` maps sources to units."""
    settings, rule = settings or Episodes(), StateRule(states, units or {})
    return episodes_by_column(events, rule) if settings.by == "column" else episodes_by_gap(events, settings, rule)


def list_states(events: DataFrame, states: StateKind = "alarm", units: Mapping[str, str] | None = None) -> DataFrame:
    """The `states` table: the name of each id that `count_episodes` uses."""
    return name_states(events, StateRule(states, units or {}))
