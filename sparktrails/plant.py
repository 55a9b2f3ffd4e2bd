"""What the user knows about the plant: its units, its topology and its outages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparktrails.config import Config, Input
from sparktrails.journals.side_tables import Edge, SideTable, read_edges, side_table
from sparktrails.journals.times.parsing import parse_times
from sparktrails.journals.times.spelling import decided_spelling
from sparktrails.packing import MISSING, Units
from sparktrails.tables import OUTAGES

MOST_LEVELS = 5


@dataclass(frozen=True)
class Plant:
    """`device_types` is by site and source. An empty one stands for any, as does an empty site in `outages`."""

    units: Units
    graphs: dict[str, list[Edge]]
    outages: list[dict[str, Any]] | None
    code_groups: dict[str, str]
    device_types: dict[tuple[str, str], str]


def load_plant(config: Config) -> Plant:
    files, settings = config.plant, config.input
    graphs = ({"topology": files.topology} if files.topology else {}) | config.hypotheses.graphs
    return Plant(
        Units(
            _read_pairs(files.units, settings, "source", "unit"),
            files.unit_pattern,
            _read_pairs(files.consoles, settings, "unit", "console"),
        ),
        {name: read_edges(path, settings.encoding) for name, path in graphs.items()},
        _read_outages(files.outages, settings) if files.outages else None,
        _read_code_groups(files.code_groups, settings) if files.code_groups else {},
        _read_device_types(files.device_types, settings) if files.device_types else {},
    )


def _read_pairs(path: str | None, settings: Input, key: str, value: str) -> dict[str, str]:
    if path is None:
        return {}
    with side_table(path, settings.encoding, [key, value]) as table:
        return _mapping(table, table.text(key), value)


def _read_code_groups(path: str, settings: Input) -> dict[str, str]:
    with side_table(path, settings.encoding, ["code", "group"]) as table:
        groups = above = _mapping(table, table.text("code"), "group")
        for _ in range(MOST_LEVELS):
            above = {code: groups[group] for code, group in above.items() if group in groups}
        table.refuse(
            np.isin(table.text("code"), list(above)), f"its groups form a circle, or over {MOST_LEVELS} levels"
        )
        return groups


def _read_device_types(path: str, settings: Input) -> dict[tuple[str, str], str]:
    with side_table(path, settings.encoding, ["type"], ["site", "source"]) as table:
        return _mapping(table, list(zip(table.text("site"), table.text("source"), strict=True)), "type")


def _mapping[Key](table: SideTable, keys: list[Key], column: str) -> dict[Key, str]:
    pairs = list(zip(keys, table.text(column), strict=True))
    mapping = dict(pairs)
    table.refuse(np.array([mapping[key] != value for key, value in pairs]), f"a later line gives this another {column}")
    return mapping


def _read_outages(path: str, settings: Input) -> list[dict[str, Any]]:
    with side_table(path, settings.encoding, ["source", "start", "end"], ["site"]) as table:
        written = pa.chunked_array([table.text("start") + table.text("end")], pa.string())
        times = parse_times(written, settings.timezone, decided_spelling([written], settings))
        start, end = np.split(times.utc, 2)[0], np.split(times.later, 2)[1]
        table.refuse((start == MISSING) | (end == MISSING), "the start or the end is not a time")
        table.refuse(end < start, "the outage ends before it starts")
        columns = [table.text("site"), table.text("source"), start, end, ["file"] * len(end)]
        return list(pa.table(columns, schema=OUTAGES).to_pylist())
