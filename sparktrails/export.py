"""A published table as a DataFrame of flat rows, or as CSV."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from sparktrails.errors import InputError
from sparktrails.packing import iso_times
from sparktrails.runtime.store import Store
from sparktrails.views import VIEWS


def read_table(spark: SparkSession, store: str, name: str) -> DataFrame:
    """One of the tables that `sparktrails export` prints, as the last complete run published it."""
    check_table_name(name)
    view, needs = VIEWS[name]
    published = Store(spark, store)
    if not published.has("runs"):
        raise InputError(f"no run has published a store at {store}")
    if not all(map(published.has, needs)):
        raise InputError(f"{store} has no {name} yet, since its runs stopped at an earlier step")
    return view(*map(published.read, needs))


def check_table_name(name: str) -> None:
    if name not in VIEWS:
        raise InputError(f"there is no table {name!r}; choose from {', '.join(VIEWS)}")


def write_csv(rows: DataFrame, output: BinaryIO) -> None:
    """Executors write the text; the driver holds one partition of it at a time."""
    output.write(",".join(rows.columns).encode() + b"\n")
    for part in rows.mapInArrow(_as_csv, "text binary").toLocalIterator(prefetchPartitions=True):
        output.write(part.text)
    output.flush()


def _as_csv(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in filter(len, batches):
        lines = pc.binary_join_element_wise(*map(_cells, batch.columns), ",", null_handling="replace")
        text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        yield pa.record_batch({"text": pc.binary_join_element_wise(text, "\n", "").cast(pa.binary())})


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        return iso_times(column)
    if not pa.types.is_string(column.type):
        return column.cast(pa.string())
    encoded = column.dictionary_encode()
    text = encoded.dictionary
    # A spreadsheet would run these as formulas. A plain signed number is harmless, and codes are often that.
    is_formula = pc.and_not(
        pc.match_substring_regex(text, r"^[=+\-@\t\r]"), pc.match_substring_regex(text, r"^[+\-]\d*\.?\d*$")
    )
    text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text).take(encoded.indices)
