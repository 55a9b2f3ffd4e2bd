"""The Markov state of each event. A state's id is a hash of its name, so tasks agree without a look-up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparktrails.arrays import Ints, densify
from sparktrails.config import StateKind
from sparktrails.packing import Alarms, SiteDays, Text, conform
from sparktrails.runtime.frames import map_tables
from sparktrails.tables import STATES

_COLUMNS = {"alarm": ("source", "code"), "code": ("code",), "source": ("source",), "unit": ("source", "unit")}


@dataclass(frozen=True)
class StateRule:
    kind: StateKind
    units: Mapping[str, str]

    @property
    def columns(self) -> tuple[str, ...]:
        return _COLUMNS[self.kind]

    def states_of(self, days: SiteDays) -> Text | Alarms:
        if self.kind == "alarm":
            return Alarms.of(days.text("source"), days.text("code"))
        if self.kind != "unit":
            return days.text(self.kind)
        # The journal's own unit comes first. A source that has no unit anywhere stands for itself.
        pairs = Alarms.of(days.text("source"), days.text("unit"))
        given = zip(pairs.source.values().to_pylist(), pairs.code.values().to_pylist(), strict=True)
        names = [unit or self.units.get(source, source) for source, unit in given]
        return Text.of(pa.array(names, pa.string()))[pairs.ids]

    def numbered(self, days: SiteDays) -> tuple[Ints, Ints]:
        """A small number for each event's state, and the ascending ids that the numbers stand for."""
        states = self.states_of(days)
        ids, numbers = np.unique(states.name_hashes(), return_inverse=True)
        return numbers.astype(np.int32)[states.ids], ids


def state_ids(names: list[str], kind: StateKind) -> Ints:
    states = Alarms.named(names) if kind == "alarm" else Text.of(pa.array(names))
    return states.name_hashes()[states.ids]


def name_states(events: DataFrame, rule: StateRule) -> DataFrame:
    def kernel(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
        named = np.empty(0, dtype=np.int64)
        for table in tables:
            days = SiteDays(table)
            states = rule.states_of(days)
            ids = states.name_hashes()
            used, _ = densify(states.ids[days.relevant()], len(ids))
            new = used[~np.isin(ids[used], named)]
            named = np.concatenate([named, ids[new]])
            yield conform({"state": ids[new], "name": states.names.take(new)}, STATES)

    return map_tables(events.select("events", "reason", *rule.columns), kernel, STATES).distinct()
