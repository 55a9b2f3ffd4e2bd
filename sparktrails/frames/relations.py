"""The few relational operations that stages and views need, alike on a DataFrame and on an Arrow table.

Each returns the kind of frame that it is given.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyspark.sql import functions as F

from sparktrails.frames.bundling import Form, bundled_schema
from sparktrails.frames.kernels import map_batches, plain
from sparktrails.frames.kinds import Frame, arrow_schema, spark_schema
from sparktrails.packing import conform


def project(rows: Frame, *columns: str) -> Any:
    return rows.select(list(columns))


def renamed(rows: Frame, **names: str) -> Any:
    return rows.rename_columns(names) if isinstance(rows, pa.Table) else plain(rows).withColumnsRenamed(names)


def where_not_zero(rows: Frame, column: str) -> Any:
    return rows.filter(pc.field(column) != 0) if isinstance(rows, pa.Table) else plain(rows).where(F.col(column) != 0)


def stacked(frames: Sequence[Frame]) -> Any:
    """The rows of all. Columns go by name, and are null where a frame lacks them."""
    return frames[0] if len(frames) == 1 else _stacked(frames, [{}] * len(frames))


def sides(**frames: Frame) -> Any:
    """As `stacked`. The column `side` has the name of each row's frame."""
    return _stacked(list(frames.values()), [{"side": name} for name in frames])


def _stacked(frames: Sequence[Frame], labels: Sequence[dict[str, str]]) -> Frame:
    fields: dict[str, pa.Field] = {}
    for field in chain(*map(arrow_schema, frames)):
        fields.setdefault(field.name, field)
    schema = pa.schema(fields.values())
    in_bundles = any(not isinstance(frame, pa.Table) and Form.of(frame).bundled for frame in frames)

    def alike(frame: Frame, label: dict[str, str]) -> Frame:
        if isinstance(frame, pa.Table):
            rows = conform(frame, schema)
            return reduce(lambda rows, name: rows.append_column(name, pa.repeat(label[name], len(rows))), label, rows)
        if in_bundles and (form := Form.of(frame)).bundled != form.schema.names:
            frame = map_batches(frame, iter, form.schema, bundle=True)
        sent, present = (bundled_schema if in_bundles else spark_schema)(schema), set(frame.columns)
        nulls = {
            own.name: F.lit(None).cast(own.dataType).alias(own.name, metadata=own.metadata)
            for own in sent
            if own.name not in present
        }
        return frame.select(
            *(nulls.get(name, name) for name in schema.names),
            *(F.lit(value).alias(name) for name, value in label.items()),
        )

    parts = list(map(alike, frames, labels, strict=True))
    return (
        pa.concat_tables(parts)
        if isinstance(parts[0], pa.Table)
        else reduce(lambda rows, more: rows.union(more), parts)
    )


def summed(rows: Frame, keys: Sequence[str], column: str) -> Any:
    """A row for each value of the keys, with the sum of a column."""
    if isinstance(rows, pa.Table):
        return rows.group_by(list(keys), use_threads=False).aggregate([(column, "sum")]).rename_columns([*keys, column])
    return plain(rows).groupBy(*keys).agg(F.sum(column).alias(column))


def distinct(rows: Frame) -> Any:
    """The rows may have no nested columns."""
    if isinstance(rows, pa.Table):
        return rows.group_by(rows.column_names, use_threads=False).aggregate([])
    return plain(rows).distinct()


def joined(rows: Frame, other: Frame, keys: list[str], keep_all: bool = False) -> Any:
    """Neither side may have nested columns."""
    if isinstance(rows, pa.Table):
        return rows.join(other, keys, join_type="left outer" if keep_all else "inner")
    return plain(rows).join(plain(other), keys, "left" if keep_all else "inner")


def ordered(rows: Frame, *keys: str) -> Any:
    """`-name` is descending. An ascending key has its nulls first."""
    if not isinstance(rows, pa.Table):
        return plain(rows).orderBy(*(F.desc(key[1:]) if key[0] == "-" else F.asc(key) for key in keys))
    columns, order = [], list[tuple[str, str]]()
    for key in keys:
        values = rows[key.removeprefix("-")]
        columns += [*([values.is_valid()] if values.null_count else []), values]
        order += [(str(at), "descending" if key[0] == "-" else "ascending") for at in range(len(order), len(columns))]
    return rows.take(pc.sort_indices(pa.table(columns, names=[name for name, _ in order]), order))
