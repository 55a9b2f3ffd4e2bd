"""Read a store on this machine without Java."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from posixpath import basename

import pyarrow as pa
import pyarrow.parquet as pq
lazy from deltalake import DeltaTable

from sparktrails.errors import SparktrailsError
from sparktrails.frames.day_filters import within
from sparktrails.packing import Days, conform, day_numbers
from sparktrails.runtime.store import Store
from sparktrails.tables import DATED, SCHEMAS


class LocalTables:
    """An `Engine` whose frames are Arrow tables."""

    def frame(self, rows: pa.Table) -> pa.Table:
        return rows

    def read_table(self, table: str, version: int, days: Days, columns: Sequence[str]) -> pa.Table:
        files, dated = data_files(table, version), DATED.get(basename(table))
        if f"min.{dated}" in files.column_names and not files[f"min.{dated}"].null_count:
            spans = zip(*(day_numbers(files, f"{end}.{dated}").tolist() for end in ("min", "max")), strict=True)
            files = files.filter(pa.array([days.meets(*span) for span in spans], pa.bool_()))
        needed = dict.fromkeys([*columns, *(() if days.is_all else filter(None, ["site", dated]))])
        schema = pa.schema(map(SCHEMAS[basename(table)].field, needed))
        parts = (within(_read(Path(table, path), schema), days, dated) for path in sorted(files["path"].to_pylist()))
        return pa.concat_tables([schema.empty_table(), *parts]).select(columns)


def stored_bytes(store: Store, tables: Iterable[str]) -> int:
    """The size of these tables' published files. In memory they take about eight times as much."""
    present = filter(store.is_intact, tables)
    files = (data_files(store.table_location(name), store.record.versions[name]) for name in present)
    return sum(sum(some["size_bytes"].to_pylist()) for some in files)


def data_files(table: str, version: int) -> pa.Table:
    """With their `path`, `size_bytes` and statistics."""
    return pa.table(DeltaTable(Path(table).as_uri(), version).get_add_actions(flatten=True))


def _read(path: Path, schema: pa.Schema) -> pa.Table:
    try:
        with path.open("rb") as file:
            return conform(pq.ParquetFile(file, coerce_int96_timestamp_unit="us").read(schema.names), schema)
    except FileNotFoundError, pa.ArrowInvalid:
        raise SparktrailsError(f"{path} is damaged or missing; restore it") from None
