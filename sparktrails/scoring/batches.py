"""Rows of episodes as the arrays that the mathematics takes."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sparktrails.arrays import number_ids, owners, sizes_of
from sparktrails.markov import Episodes
from sparktrails.markov.anomaly import Batch
from sparktrails.packing import flat, lengths
from sparktrails.runtime.frames import group_starts

BATCH_COLUMNS = ("key", "in_reference", "first_state", "last_state", "from_state", "to_state", "count")


def to_batch(rows: pa.Table) -> Batch:
    ids = [
        np.asarray(rows["first_state"]),
        np.asarray(rows["last_state"]),
        flat(rows["from_state"]),
        flat(rows["to_state"]),
    ]
    states, numbers = number_ids(np.concatenate(ids))
    first, last, origin, target = np.split(numbers, np.cumsum([len(part) for part in ids[:-1]]))
    episodes = Episodes(first, last, owners(lengths(rows["count"])), origin, target, flat(rows["count"]))
    return Batch(episodes, states, np.asarray(rows["in_reference"]), np.asarray(rows["key"]))


def groups(table: pa.Table, keys: Sequence[str]) -> Iterator[pa.Table]:
    starts = np.flatnonzero(group_starts(table, keys))
    return map(table.slice, starts, sizes_of(starts, len(table)))
