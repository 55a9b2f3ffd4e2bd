"""Write `model.npz`."""

from sparktrails.config import Config
from sparktrails.model_file import write_model_file
from sparktrails.packing import Days
from sparktrails.plant import Plant
from sparktrails.runtime.transaction import Transaction

DOCUMENT = "model.npz"
OUTPUTS = (DOCUMENT,)


def follows(config: Config) -> set[str]:
    return {"filter", "score", "incidents"}


def depends_on(config: Config, plant: Plant) -> object:
    return config, plant.units


def run(tables: Transaction, config: Config, plant: Plant, changed: Days) -> Days:
    write_model_file(tables.document(DOCUMENT), config, plant.units, tables)
    return changed
