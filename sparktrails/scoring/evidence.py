"""Each site's reference against the hypotheses, over a range of k."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from sparktrails.arrays import Floats, Ints, places_in
from sparktrails.markov import log_evidence, saving
from sparktrails.markov.hypotheses import KS, random_hypothesis
from sparktrails.runtime.frames import gathered, map_each
from sparktrails.scoring.batches import groups
from sparktrails.tables import EVIDENCE


@dataclass(frozen=True)
class Graph:
    """Directed, weighted edges between state ids."""

    origin: Ints
    target: Ints
    weight: Floats

    def among(self, states: Ints) -> Any:
        origin, target = places_in(states, self.origin), places_in(states, self.target)
        inside = (origin >= 0) & (target >= 0)
        return sparse.coo_array((self.weight[inside], (origin[inside], target[inside])), shape=(len(states),) * 2)


def weigh_hypotheses(models: DataFrame, graphs: Mapping[str, Graph] | None = None) -> DataFrame:
    """The `evidence` table: `data`, `uniform`, `random`, and each graph that joins two states of the site."""

    def kernel(table: pa.Table) -> pa.Table:
        rows = []
        for parts in groups(table, ["site"]):
            site, totals = parts["site"][0].as_py(), saving.from_bytes(b"".join(parts["model"].to_pylist())).totals
            hypotheses = {"data": totals.counts, "uniform": None, "random": random_hypothesis(totals.counts)}
            own_graphs = {name: graph.among(totals.states) for name, graph in (graphs or {}).items()}
            hypotheses |= {name: matrix for name, matrix in own_graphs.items() if matrix.nnz}
            for name, hypothesis in hypotheses.items():
                values = zip(KS, log_evidence(totals.counts, hypothesis, KS), strict=True)
                rows += [{"site": site, "hypothesis": name, "k": k, "log_evidence": v} for k, v in values]
        return pa.Table.from_pylist(rows, EVIDENCE)

    parts = models.select("site", "part", "model", F.length("model").alias("events"))
    return map_each(gathered(parts, ["site"], ["part"]), kernel, EVIDENCE, whole=["site"])
