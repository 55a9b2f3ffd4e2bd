"""Arrow list columns as flat NumPy arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import Ints, offsets_of

MISSING = np.iinfo(np.int64).min


def flat(lists: pa.Array) -> Ints:
    """All elements of a list column; a null element becomes MISSING."""
    values = pc.list_flatten(lists)
    return np.asarray(values.fill_null(MISSING) if values.null_count else values)


def lengths(lists: pa.Array) -> Ints:
    return np.asarray(pc.list_value_length(lists).fill_null(0), dtype=np.int64)


def listed(values: Any, sizes: Ints, *, empty_as_null: bool = False) -> pa.Array:
    """Consecutive values as lists of the given sizes."""
    mask = pa.array(sizes == 0) if empty_as_null else None
    return pa.ListArray.from_arrays(offsets_of(sizes).astype(np.int32), values, mask=mask)


def conform(columns: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """A table of exactly this schema, in which the columns that are not given are null."""
    given = pa.table(dict(columns))
    arrays = [
        given[field.name].cast(field.type) if field.name in columns else pa.nulls(len(given), field.type)
        for field in schema
    ]
    return pa.table(arrays, schema=schema)
