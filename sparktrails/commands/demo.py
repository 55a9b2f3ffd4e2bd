"""Run everything on a simulated plant, and say which of its planted faults were found."""

import logging
import tempfile
from pathlib import Path

lazy from pyspark.sql import SparkSession

from sparktrails import pipeline
from sparktrails.commands.subgroups import add_subgroups
from sparktrails.config import load_config
from sparktrails.errors import InputError
from sparktrails.plant import Plant
from sparktrails.runtime.files import as_uri
from sparktrails.runtime.store import Store
from sparktrails.runtime.transaction import Transaction, check_writable
from sparktrails.simulate import simulate_plant
from sparktrails.tables import Rows

log = logging.getLogger(__name__)


def run_demo(spark: SparkSession, store: str, seed: int) -> str:
    """Returns the report's location. The simulated files stay in the store's folder `demo`."""
    before = Store(spark, store)
    check_writable(before.location)
    with tempfile.TemporaryDirectory() as scratch:
        faults = simulate_plant(Path(scratch), seed)
        config = load_config(Path(scratch, "config.toml"))
        journal = f"{before.location}/demo/alarms.csv"
        is_this_demo = (
            before.files.exists(journal) and before.files.cat_file(journal) == Path(scratch, "alarms.csv").read_bytes()
        )
        if before.has("runs") and not is_this_demo:
            raise InputError(f"{store} holds other data; give the demo a store of its own")
        before.files.makedirs(f"{before.location}/demo", exist_ok=True)
        for file in Path(scratch).iterdir():
            before.files.put_file(str(file), f"{before.location}/demo/{file.name}")
        log.info("Simulated a plant with %d planted faults, in %s/demo", len(faults), before.location)
        ranked: Rows = []

        def look_further(tables: Transaction, plant: Plant) -> None:
            add_subgroups(tables, config, plant.units)
            incidents = tables.table("incidents", ["onset", "last_raised", "score", "alert"])
            ranked.extend(incidents.sort_by([("score", "descending")]).to_pylist())

        journals = pipeline.find_journals([as_uri(journal)], store, config)
        pipeline.run(spark, journals, store, config, before_publishing=look_further)

    for fault in faults:
        found = (at for at, row in enumerate(ranked) if row["onset"] <= fault.end and fault.start <= row["last_raised"])
        outcome = "Not listed"
        if (at := next(found, None)) is not None:
            outcome = f"{'An alert' if ranked[at]['alert'] else 'Listed'}, at rank {at + 1} of {len(ranked)}"
        log.info("%s: %s, on %s", outcome, fault.name, fault.start.date())
    return f"{before.location}/report.html"
