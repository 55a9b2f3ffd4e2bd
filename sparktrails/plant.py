"""What the user knows about the plant: its units, its topology and its outages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparktrails.arrays import Ints, Mask
from sparktrails.config import Config, Input
from sparktrails.errors import InputError
from sparktrails.journals.cells import as_numbers, as_text
from sparktrails.journals.header import Wanted
from sparktrails.journals.opening import Opener, find_format
from sparktrails.journals.spelling import find_spelling, undecided_error
from sparktrails.journals.times import parse_times
from sparktrails.packing import MISSING
from sparktrails.runtime.files import locate
from sparktrails.tables import TIMESTAMP

OUTAGES = pa.schema([("site", pa.string()), ("source", pa.string()), ("start", TIMESTAMP), ("end", TIMESTAMP)])

Edge = tuple[str, str, float]


@dataclass(frozen=True)
class Plant:
    """Outages have the columns of `OUTAGES`; an empty site means every site."""

    units: dict[str, str] | None
    topology: list[Edge] | None
    outages: list[dict[str, Any]] | None


def load_plant(config: Config) -> Plant:
    files, settings = config.plant, config.input
    return Plant(
        _read_units(files.units, settings) if files.units else None,
        _read_topology(files.topology, settings) if files.topology else None,
        _read_outages(files.outages, settings) if files.outages else None,
    )


@dataclass(frozen=True)
class _Table:
    cells: pa.Table
    lines: Ints

    def text(self, name: str, default: str = "") -> list[str]:
        if name not in self.cells.column_names:
            return [default] * len(self.lines)
        return [value or default for value in self.cells[name].to_pylist()]

    def refuse(self, rows: Mask, reason: str) -> None:
        if rows.any():
            raise InputError(f"line {self.lines[rows.argmax()]}: {reason}")


@contextmanager
def _table(path: str, settings: Input, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[_Table]:
    """These files are small and made by hand, so one bad row is an error and not a reject."""
    location = locate(path)
    try:
        with Opener([location]).open(location) as file:
            wanted = Wanted({name: name for name in (*required, *optional)}, required)
            sheets = list(find_format(file, wanted, settings.encoding).sheets(file))
        if rejects := [reject for sheet in sheets for reject in sheet.rejects]:
            raise InputError("line {}: {}".format(*min(rejects)))
        if not sheets:
            raise InputError("it has no rows")
        cells = pa.concat_tables([sheet.cells for sheet in sheets])
        cells = pa.table({name: as_text(cells[name]) for name in cells.column_names})
        is_empty = {name: np.asarray(cells[name]) == "" for name in cells.column_names}
        filled = ~np.logical_and.reduce(list(is_empty.values()))
        table = _Table(cells.filter(filled), np.concatenate([sheet.lines for sheet in sheets])[filled])
        for name in required:
            table.refuse(is_empty[name][filled], f"no {name}")
        yield table
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


def _read_units(path: str, settings: Input) -> dict[str, str]:
    with _table(path, settings, ["source", "unit"]) as table:
        pairs = list(zip(table.text("source"), table.text("unit"), strict=True))
        units = dict(pairs)
        table.refuse(np.array([units[source] != unit for source, unit in pairs]), "this source has two units")
        return units


def _read_topology(path: str, settings: Input) -> list[Edge]:
    with _table(path, settings, ["from", "to"], ["weight", "value"]) as table:
        column = "weight" if "weight" in table.cells.column_names else "value"
        written = as_numbers(pa.array(table.text(column, default="1"), pa.string()))
        weights = pd.to_numeric(written.to_pylist(), errors="coerce").astype(float)
        table.refuse(~(np.isfinite(weights) & (weights >= 0)), "the weight is not a number from zero up")
        return list(zip(table.text("from"), table.text("to"), weights.tolist(), strict=True))


def _read_outages(path: str, settings: Input) -> list[dict[str, Any]]:
    with _table(path, settings, ["source", "start", "end"], ["site"]) as table:
        written = pa.chunked_array([table.text("start") + table.text("end")], pa.string())
        spelling = find_spelling([written], settings)
        if spelling.undecided:
            raise InputError(undecided_error(spelling.undecided))
        times = parse_times(written, settings.timezone, spelling.day_first, spelling.unit)
        start, end = np.split(times.utc, 2)[0], np.split(times.later, 2)[1]
        table.refuse((start == MISSING) | (end == MISSING), "the start or the end is not a time")
        table.refuse(end < start, "the outage ends before it starts")
        return list(pa.table([table.text("site"), table.text("source"), start, end], schema=OUTAGES).to_pylist())
