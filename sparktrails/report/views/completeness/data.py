"""The rows and files that could not be read."""

import re

import pyarrow as pa

from sparktrails.frames.collecting import reduced, totals
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import ordered
from sparktrails.report.reading import Extract, Tables, file_name, in_order, ones
from sparktrails.report.scope import Limits
from sparktrails.tables import Row, Rows

# From a word's start to the last slash in it.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(\w+:)?/[^'\"\n]*/(?=[^/\s]+\.\w)")


def gather(extract: Extract) -> Tables:
    rejects = extract.store.read("rejects")
    examples = [
        row | {"file": file_name(row["file"]), "reason": _FOLDERS.sub("", row["reason"])}
        for row in _first_rejects(rejects, extract.limits)
    ]
    return {"rejects": examples, "reject_counts": [_reject_counts(rejects)]}


def _reject_counts(rejects: Frame) -> Row:
    def by_kind(rows: pa.Table) -> pa.Table:
        return pa.table({"is_file": rows["line"].is_null(), "count": ones(rows)})

    counts = {row["is_file"]: row["count"] for row in totals(rejects, ["line"], by_kind, {"count": "sum"}).to_pylist()}
    return {"rows": counts.get(False, 0), "files": counts.get(True, 0)}


def _first_rejects(rejects: Frame, limits: Limits) -> Rows:
    """Up to `limits.examples`. Whole files come first, and then the first lines of each."""

    def first(rows: pa.Table) -> pa.Table:
        return ordered(rows, "line", "file", "reason")[: limits.examples]

    return in_order(reduced(rejects, ["file", "line", "reason"], first, first))
