"""Fit each site's model: pool the reference partition by partition, and add a sample of its episodes."""

from collections.abc import Iterator
from itertools import groupby
from math import ceil

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from scipy import sparse

from sparktrails.arrays import Ints, densify, number_ids, sum_by
from sparktrails.config import Scoring
from sparktrails.markov import saving
from sparktrails.markov.anomaly import Model, Totals
from sparktrails.packing import MISSING, Text, conform, flat, listed
from sparktrails.runtime.frames import gathered, map_each
from sparktrails.scoring.batches import BATCH_COLUMNS, groups, to_batch
from sparktrails.tables import LONGS, MODELS

_LEAST_EXAMPLES = 2_000
# Spark copies a row whole, several times over, so a large model is stored in parts.
_PART_BYTES = 1 << 20

# Steps from and to the state MISSING count the starts and the ends of episodes.
_POOLED = pa.schema(
    [("site", pa.string()), ("events", pa.int64()), ("from_state", LONGS), ("to_state", LONGS), ("count", LONGS)]
)


def fit_models(marked: DataFrame, settings: Scoring | None = None) -> DataFrame:
    """The `models` table, from the result of `mark_reference`."""
    # The smallest p-value is one over the number of examples.
    wanted = max(_LEAST_EXAMPLES, ceil(2 / (settings or Scoring()).false_alarm_rate))
    reference = marked.where("in_reference")
    pooled = map_each(reference.select("site", "events", *BATCH_COLUMNS), _pool, _POOLED)
    examples = reference.where(F.pmod("key", "reference_size") < wanted)
    parts = examples.select("site", "events", "own_history", *BATCH_COLUMNS).unionByName(
        pooled, allowMissingColumns=True
    )

    def fit(table: pa.Table) -> pa.Table:
        return pa.Table.from_pylist([row for site in groups(table, ["site"]) for row in _fit(site)], MODELS)

    return map_each(gathered(parts, ["site"], ["key"]), fit, MODELS, whole=["site"])


def each_model(models: DataFrame) -> Iterator[tuple[Row, bytes]]:
    """Each site's first row and its whole model. The driver holds one partition at a time."""
    for _, rows in groupby(gathered(models, ["site"], ["part"]).toLocalIterator(), key=lambda row: row.site):
        parts = list(rows)
        yield parts[0], b"".join(part.model for part in parts)


def _pool(table: pa.Table) -> pa.Table:
    batch, sites = to_batch(table), Text.of(table["site"])
    ids = np.append(batch.states, MISSING)
    episode, origin, target, count = batch.episodes.closed_walks(rest=len(batch.states))
    rows, row = densify(sites.ids[episode] * np.int64(len(ids)) + origin, len(sites.names) * len(ids))
    row, target, count = _add_up(row, target, count, len(ids))
    site, origin = np.divmod(rows[row], len(ids))
    sizes = np.bincount(site)
    steps = {"from_state": ids[origin], "to_state": ids[target], "count": count}
    return conform({"site": sites.names, "events": sizes} | {k: listed(v, sizes) for k, v in steps.items()}, _POOLED)


def _add_up(row: Ints, column: Ints, count: Ints, width: int) -> tuple[Ints, Ints, Ints]:
    cells, cell = densify(row * np.int64(width) + column, (int(row.max()) + 1) * width)
    return cells // width, cells % width, sum_by(cell, count, 0).astype(np.int64)


def _fit(parts: pa.Table) -> list[dict[str, object]]:
    """The pooled counts have no key, and so sort before the examples."""
    pooled, examples = parts[: parts["key"].null_count], parts[parts["key"].null_count :]
    ids, numbers = number_ids(np.concatenate([flat(pooled["from_state"]), flat(pooled["to_state"])]))
    origin, target, count = _add_up(
        numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :], flat(pooled["count"]), len(ids)
    )
    # MISSING is the least id, so it has the number 0.
    steps = (origin > 0) & (target > 0)
    totals = Totals(
        states=ids[1:],
        matrix=sparse.csr_array((count[steps], (origin[steps] - 1, target[steps] - 1)), shape=(len(ids) - 1,) * 2),
        starts=sum_by(target, count * (origin == 0), len(ids))[1:].astype(np.int64),
        ends=sum_by(origin, count * (target == 0), len(ids))[1:].astype(np.int64),
    )
    described = {
        "site": parts["site"][0].as_py(),
        "episodes": int(totals.starts.sum()),
        "states": len(totals.states),
        "own_history": examples["own_history"][0].as_py(),
    }
    data = saving.to_bytes(Model.fit(totals, to_batch(examples)))
    starts = enumerate(range(0, len(data), _PART_BYTES))
    return [described | {"part": part, "model": data[start : start + _PART_BYTES]} for part, start in starts]
