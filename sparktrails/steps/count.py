"""Cut the relevant activations into episodes, and count the transitions of each."""

import logging
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import owners
from sparktrails.config import Config
from sparktrails.episodes import count_episodes, list_states, time_rule
from sparktrails.episodes.states import one_for_each_state
from sparktrails.errors import InputError
from sparktrails.frames.collecting import collect, count_flags, reduced, sums_by_site
from sparktrails.frames.day_filters import differing, spans_of, within
from sparktrails.frames.groups import map_groups
from sparktrails.frames.kernels import each_partition, mapped, matching
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import distinct, project, stacked
from sparktrails.frames.workspace import Workspace
from sparktrails.outages.spans import merged_spans
from sparktrails.packing import ALL, NO_DAYS, Days, lengths
from sparktrails.packing.grouping import places_of
from sparktrails.packing.periods import periods_near
from sparktrails.plant import Plant
from sparktrails.tables import EPISODE, EPISODES
from sparktrails.wording import counted

log = logging.getLogger(__name__)

OUTPUTS = ("episodes", "states")

# A task holds a site's model, and the model file its names.
MAX_STATES = 1_000_000

_DOUBTS = pa.schema([("site", pa.string()), ("lost", pa.bool_()), ("moved", pa.bool_())])


def follows(config: Config) -> set[str]:
    return {"filter", "outages"} if config.episodes.by == "outage" else {"filter"}


def depends_on(config: Config, plant: Plant) -> object:
    by_rule = {"window": config.input.timezone, "flood": config.alarm_load, "outage": config.outages.lead}
    return config.episodes, config.transitions, plant.units.lookup, plant.units.pattern, by_rule.get(config.episodes.by)


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """Returns the days on which an episode that came, went or changed starts; and sites whose units have changed."""
    if changed.is_all:
        _check_columns(tables.read("events"), config, plant)
    moved = _name_states(tables, config, plant, changed)
    days, episodes = _cut(tables, config, plant, changed)
    before = None if days.is_all else tables.read("episodes", days)
    episodes = tables.replace("episodes", episodes, days)
    if before is not None:
        starts = differing(before, episodes, "site", "episode", "start")
        log.info("Counted again: %s new, changed or gone", counted(len(starts), "episode"))
        return Days.of_table(starts, "start") | moved
    count, cut = count_flags(episodes, "cut")
    log.info("Counted %s%s", counted(count, "episode"), f", {cut:,} of them cut at episodes.max_length" if cut else "")
    return ALL


def _cut(tables: Workspace, config: Config, plant: Plant, changed: Days) -> tuple[Days, Frame]:
    """Some days, and all episodes that start on them. No episode that starts on another day has changed."""
    settings = config.episodes
    known_outages = tables.read("outages") if settings.by == "outage" else None

    def cut(days: Days) -> Frame:
        events = tables.read("events", days)
        return count_episodes(
            events,
            settings,
            config.transitions.states,
            plant.units,
            timezone=config.input.timezone,
            floods=config.alarm_load,
            outages=known_outages,
            lead=config.outages.lead,
        )

    if changed.is_all:
        return changed, cut(changed)
    if known_outages is not None:
        merged = merged_spans(known_outages, config.outages.lead, settings.per == "source")
        days = changed | spans_of(merged, "first", "last").touching(changed)
        return days, cut(days)
    if settings.by == "column":
        named = reduced(tables.read("events", changed), EPISODE, _episodes_named, distinct)
        days = changed | spans_of(
            matching(project(tables.read("episodes"), *EPISODE, "start", "end"), named), "start", "end"
        )
        others = mapped(
            tables.read("episodes", days),
            EPISODES.names,
            lambda rows: rows.filter(places_of(rows, named) < 0),
            EPISODES,
        )
        return days, stacked([matching(cut(days), named), others])
    days, needed = periods_near(changed, time_rule(config).reach)
    return days, cut(needed)


def _episodes_named(days: pa.Table) -> pa.Table:
    names = pc.struct_field(days["episode"], "names")
    return pa.table({"site": days["site"].take(owners(lengths(names))), "episode": pc.list_flatten(names)})


def _name_states(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    """Returns the sites at which a state has moved to another unit."""

    def named(days: Days) -> Frame:
        return list_states(tables.read("events", days), config.transitions.states, plant.units)

    if changed.is_all:
        tables.replace("states", named(changed))
        _check_count(tables.table("states"))
        return NO_DAYS
    sites = changed.whole_sites()
    before = tables.table("states", days=sites)
    vouched = tables.frame(before.filter(~changed.holds(before["site"], np.asarray(before["first_day"]))))
    tables.replace("states", one_for_each_state(stacked([vouched, named(changed)])), sites)
    # A state that is no longer relevant on its first day may be so on another, or on none.
    lost, moved = _compared(before, tables.table("states", days=sites))
    if lost:
        tables.replace("states", named(lost), lost)
        _, moved = _compared(before, tables.table("states", days=sites))
    _check_count(tables.table("states"))
    return moved


def _compared(before: pa.Table, after: pa.Table) -> tuple[Days, Days]:
    """The sites at which a state is gone, or would give way to its old row; and those at which one has moved."""

    def kernel(old: pa.Table, new: pa.Table) -> pa.Table:
        new = new.take(pc.index_in(old["state"], new["state"].combine_chunks()))
        is_moved, is_later = pc.not_equal(new["unit"], old["unit"]), pc.greater(new["first_day"], old["first_day"])
        is_lost = pc.if_else(is_moved, pc.less(new["unit"], old["unit"]), is_later).fill_null(True)
        return pa.table(
            [old["site"][:1], *([pc.any(flags, min_count=0)] for flags in (is_lost, is_moved))], _DOUBTS.names
        )

    doubts = collect(map_groups([before, after], kernel, _DOUBTS))
    lost, moved = (Days.of_sites(doubts["site"].filter(doubts[name]).to_pylist()) for name in ("lost", "moved"))
    return lost, moved


def _check_columns(events: Frame, config: Config, plant: Plant) -> None:
    if config.episodes.by == "column" and not _has_values(events, "episode"):
        raise InputError(
            'episodes.by is "column", but no journal has episode ids; name their column in input.columns.episode'
        )
    if config.transitions.states == "unit" and not plant.units.are_given and not _has_values(events, "unit"):
        raise InputError(
            'transitions.states is "unit", but there are no units; '
            "set plant.units, plant.unit_pattern or input.columns.unit"
        )


def _has_values(events: Frame, column: str) -> bool:
    def any_in(batches: Iterable[pa.RecordBatch]) -> bool:
        names = (pc.list_flatten(pc.struct_field(batch[column], "names")) for batch in batches)
        return any(pc.any(pc.not_equal(some, "")).as_py() for some in names)

    return any(each_partition(project(events, column), any_in))


def _check_count(states: pa.Table) -> None:
    for size in sums_by_site(states).filter(pc.field("rows") > MAX_STATES).to_pylist():
        site, count = size["site"], size["rows"]
        example = pc.min(collect(project(within(states, Days.of_sites([site]), None), "name"))["name"]).as_py()
        raise InputError(
            f"{site} has {count:,} states, such as {example!r}; the limit is {MAX_STATES:,}. "
            "See that source and code hold no serial numbers or readings, or choose other transitions.states"
        )
