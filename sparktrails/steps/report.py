"""Write `report.html`, and the settings that it was made with, for the commands that make it again."""

import json

from sparktrails.config import Config
from sparktrails.errors import InputError
from sparktrails.packing import Days, Units
from sparktrails.plant import Plant
from sparktrails.report import gather, render
from sparktrails.runtime.store import Store
from sparktrails.runtime.transaction import Transaction
from sparktrails.settings import as_plain, from_plain

DOCUMENT = "report.html"
SETTINGS = "settings.json"
OUTPUTS = (DOCUMENT, SETTINGS)


def follows(config: Config) -> set[str]:
    return {
        "events",
        "ends",
        "filter",
        "count",
        "load",
        "score",
        "drift",
        "census",
        "removals",
        "incidents",
        "marks",
        "rejects",
    }


def depends_on(config: Config, plant: Plant) -> object:
    return config, plant.units


def run(tables: Transaction, config: Config, plant: Plant, changed: Days) -> Days:
    tables.document(SETTINGS).write_text(json.dumps(as_plain(config, plant.units)), encoding="utf-8")
    write(tables, config, plant.units)
    return changed


def write(tables: Transaction, config: Config, units: Units) -> None:
    tables.document(DOCUMENT).write_bytes(render(gather(tables, config, units)))


def stored_settings(store: Store) -> tuple[Config, Units]:
    """Those of the last run that wrote the report."""
    if not store.files.exists(f"{store.location}/{SETTINGS}"):
        raise InputError(f"{store.location} has no report yet; `sparktrails run` without --until writes one")
    return from_plain(json.loads(store.files.cat_file(f"{store.location}/{SETTINGS}")))
