"""The column types and units that the tables share."""

from typing import Any

import pyarrow as pa

Row = dict[str, Any]
Rows = list[Row]

# The columns that tell episodes apart.
EPISODE = ["site", "episode"]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 3600 * SECOND
DAY = 86_400 * SECOND
# An alarm that is raised again within this time is still the same news.
QUIET = 30 * MINUTE
TIMESTAMP = pa.timestamp("us", tz="UTC")
# Declared without nulls, so that Spark need not test each element that it copies.
INTS = pa.list_(pa.field("element", pa.int32(), nullable=False))
LONGS = pa.list_(pa.field("element", pa.int64(), nullable=False))
OPTIONAL_LONGS = pa.list_(pa.int64())

# Event i of a row has names[picks[i]]. With one name there are no picks, so a constant column costs nothing.
TEXT = pa.struct([("names", pa.list_(pa.string())), ("picks", INTS)])


def names_but(schema: pa.Schema, *left_out: str) -> list[str]:
    return [name for name in schema.names if name not in left_out]
