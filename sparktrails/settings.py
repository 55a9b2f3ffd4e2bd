"""A run's settings as JSON, for the commands that go on from its report or its model file."""

from typing import Any

from sparktrails.config import Config
from sparktrails.packing import Units


def as_plain(config: Config, units: Units) -> dict[str, Any]:
    plain = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return {"config": plain, "units": dict(units.lookup), "consoles": dict(units.consoles)}


def from_plain(plain: dict[str, Any]) -> tuple[Config, Units]:
    config = Config.model_validate(plain["config"])
    return config, Units(plain["units"], config.plant.unit_pattern, plain.get("consoles", {}))
