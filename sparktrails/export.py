"""A published table as a DataFrame of flat rows, or as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
lazy from pyspark.sql import DataFrame, SparkSession

from sparktrails.episodes.marks import marked_episodes
from sparktrails.errors import InputError
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import project
from sparktrails.laptop.local_tables import LocalTables, stored_bytes
from sparktrails.packing import Days, day_numbers
from sparktrails.packing.csv_text import csv_header, csv_lines, write_tables
from sparktrails.packing.grouping import regroup, rows_at
from sparktrails.runtime.store import Store
from sparktrails.tables import EVENTS
from sparktrails.views import VIEWS, flat_events

# Tables whose files are larger are left to Spark.
MOST_BYTES_ALONE = 32 << 20

TABLES = VIEWS | {"marks": (marked_episodes, ("marks", "episodes"))}
# In these exports a stored row becomes many, each with its own texts. So their files count this many times.
_GROWTH = {"transitions": 4, "episode_evidence": 4, "alarm_history": 4}
_ROWS_AT_ONCE = 100_000
_EVENTS_READ_AT_ONCE = 5_000_000
# These need columns that a store of format 1 lacks until its next run. That run also makes the table `advice`.
_NEWER_THAN_THEIR_TABLES = {"console_load", "monthly_load", "alarm_history"}
_MAY_BE_ABSENT = {"marks", "priorities", "episode_families"}


def read_table(spark: SparkSession, store: str, name: str) -> DataFrame:
    """One of the tables that `sparktrails export` prints, as the last complete run published it."""
    tables = Store(spark, store)
    needs = _needs(tables, name)
    frame: DataFrame = TABLES[name][0](*map(tables.read, needs))
    return frame


def write_alone(store: str, name: str, output: BinaryIO, columns: Sequence[str] = ()) -> bool:
    """Write a local store's table as CSV without Spark, if it is small enough. Returns whether it was."""
    tables = Store(LocalTables(), store)
    needs = _needs(tables, name)
    if name == "events":
        write_tables((chosen(rows, columns) for rows in _events(tables)), output)
        return True
    if stored_bytes(tables, needs) * _GROWTH.get(name, 1) > MOST_BYTES_ALONE:
        return False
    write_tables([chosen(TABLES[name][0](*map(tables.read, needs)), columns)], output)
    return True


def chosen(rows: Frame, columns: Sequence[str]) -> Any:
    """These columns in this order, or all if none is named."""
    if unknown := [name for name in columns if name not in rows.schema.names]:
        raise InputError(f"there is no column {unknown[0]!r}; choose from {', '.join(rows.schema.names)}")
    return project(rows, *dict.fromkeys(columns)) if columns else rows


def check_table_name(name: str) -> None:
    if name not in TABLES:
        raise InputError(f"there is no table {name!r}; choose from {', '.join(TABLES)}")


def _needs(tables: Store, name: str) -> tuple[str, ...]:
    check_table_name(name)
    needs = TABLES[name][1]
    required = set(needs) - _MAY_BE_ABSENT
    if name in _NEWER_THAN_THEIR_TABLES:
        required.add("advice")
    if not all(map(tables.existing().has, required)):
        why = "its runs stopped at an earlier step"
        if name == "outages" and tables.has("filters"):
            why = "the config names none"
        elif tables.has("scores"):
            why = "its last run was of an earlier release; the next one makes them"
        raise InputError(f"{tables.location} has no {name} yet, since {why}")
    return needs


def _events(tables: Store) -> Iterator[pa.Table]:
    """A few whole days at a time."""
    priorities, index = tables.table("priorities"), tables.table("events", ["site", "day", "events"]).sort_by("day")
    yield flat_events(EVENTS.empty_table(), priorities)
    for some in regroup(index.to_batches(), ["day"], _EVENTS_READ_AT_ONCE):
        days = tables.table("events", days=Days.of_table(some))
        days = rows_at(days, np.argsort(day_numbers(days, "day"), kind="stable"))
        yield from (flat_events(few, priorities) for few in regroup(days.to_batches(), ["day"], _ROWS_AT_ONCE))


def write_csv(rows: DataFrame, output: BinaryIO) -> None:
    """Executors write the text; the driver holds one partition of it at a time."""
    output.write(csv_header(rows.columns))
    for part in rows.mapInArrow(_as_csv, "text binary").toLocalIterator(prefetchPartitions=True):
        output.write(part.text)
    output.flush()


def _as_csv(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in filter(len, batches):
        yield pa.record_batch({"text": pa.array([csv_lines(batch)], pa.binary())})
