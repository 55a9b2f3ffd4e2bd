"""Read a store's tables for a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from sparktrails.config import Config
from sparktrails.frames.collecting import collect
from sparktrails.frames.kinds import Frame
from sparktrails.frames.workspace import Workspace
from sparktrails.packing import Days, Units
from sparktrails.relevancy.chain import settings_in_effect
from sparktrails.relevancy.labels import INVERTED
from sparktrails.report.scope import Limits, Scope, Selection
from sparktrails.tables import Rows

Tasks = dict[str, Callable[[], Any]]
Tables = dict[str, Rows]

_KEY_COLUMNS = 4


@dataclass(frozen=True)
class Extract:
    """The part of a store that a page covers. `sites` has the chosen rows of `coverage`."""

    store: Workspace
    config: Config
    units: Units
    scope: Scope
    limits: Limits
    sites: Rows
    _opened: dict[tuple[str, bool], Frame] = field(default_factory=dict)

    @property
    def filters(self) -> Sequence[str]:
        relevancy = settings_in_effect(self.config)
        return (INVERTED,) if relevancy.invert else relevancy.methods

    def small(self, name: str, *columns: str) -> pa.Table:
        return self.scope.selection.at_sites(self.store.table(name, columns))

    def at_sites(self, name: str) -> Frame:
        """Of all time."""
        if (name, False) not in self._opened:
            self._opened[name, False] = self.store.read(name, self.scope.selection.whole_sites)
        return self._opened[name, False]

    def dated(self, name: str) -> Frame:
        """The plant's day is within one of UTC's."""
        if self.scope.selection == Selection():
            return self.at_sites(name)
        if (name, True) not in self._opened:
            days = Days.of((site["site"], self.scope.first - 1, self.scope.last + 1) for site in self.sites)
            self._opened[name, True] = self.store.read(name, days)
        return self._opened[name, True]


def in_order(table: pa.Table) -> Rows:
    """With times and days as numbers. Sorted by the first columns, which must tell the rows apart."""
    numbers = {pa.types.is_timestamp: pa.int64(), pa.types.is_date: pa.int32()}
    fields = [(f.name, next((plain for test, plain in numbers.items() if test(f.type)), f.type)) for f in table.schema]
    keys = [(field.name, "ascending") for field in table.schema if not pa.types.is_nested(field.type)][:_KEY_COLUMNS]
    return list(table.cast(pa.schema(fields)).sort_by(keys).to_pylist())


def collected(frame: Frame) -> Rows:
    return in_order(collect(frame))


def ones(rows: pa.Table) -> pa.Array:
    return pa.repeat(1, len(rows))


def file_name(location: str) -> str:
    """A page is sent to others, so it names no folder."""
    return location.rstrip("/").rpartition("/")[2]
