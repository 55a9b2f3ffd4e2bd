"""The plant's units, and the alarms that their instruments can raise."""

import random
from dataclasses import dataclass

LOW, HIGH, URGENT = "Low", "High", "Urgent"
CONTROL_SYSTEM = "Control system"

# Where the material, and so a disturbance, goes from each unit.
PIPES = {
    "Feed": ["Preheater"],
    "Preheater": ["Reactor"],
    "Reactor": ["Condenser"],
    "Condenser": ["Separator"],
    "Separator": ["Stripper", "Compressor"],
    "Compressor": ["Reactor"],
    "Stripper": ["Storage"],
    "Storage": [],
    "Cooling": ["Condenser", "Reactor"],
    "Flare": [],
}
RELIEF_LINES = [("Reactor", "Flare"), ("Separator", "Flare")]
CONSOLES = {
    **dict.fromkeys(["Feed", "Preheater", "Reactor", "Compressor"], "Reaction"),
    **dict.fromkeys(["Condenser", "Separator", "Stripper", "Storage"], "Recovery"),
    **dict.fromkeys(["Cooling", "Flare", CONTROL_SYSTEM], "Utilities"),
}
AREAS = {unit: 1000 * number for number, unit in enumerate(PIPES, start=1)}

_MEASURES = {"PI": "pressure", "TI": "temperature", "FI": "flow", "LI": "level"}
_PLACES = ("inlet", "outlet", "top", "bottom", "bypass", "drain", "jacket", "seal", "filter", "vent")
_LIMITS = {"HI": "high", "LO": "low", "HIHI": "very high", "LOLO": "very low"}
_INSTRUMENTS_IN_A_UNIT = 24


@dataclass(frozen=True)
class Alarm:
    """`rate` is how many times a day it comes by itself."""

    source: str
    code: str
    unit: str
    priority: str
    message: str
    rate: float = 0

    @property
    def name(self) -> str:
        return f"{self.source} | {self.code}"


@dataclass(frozen=True)
class Layout:
    by_unit: dict[str, list[Alarm]]

    @staticmethod
    def of(chance: random.Random, size: float) -> Layout:
        instruments = range(max(round(_INSTRUMENTS_IN_A_UNIT * size), 6))
        return Layout({unit: [a for at in instruments for a in _instrument(chance, unit, at)] for unit in PIPES})

    @property
    def alarms(self) -> list[Alarm]:
        return [alarm for alarms in self.by_unit.values() for alarm in alarms]


def _instrument(chance: random.Random, unit: str, number: int) -> list[Alarm]:
    """Rates spread over three orders of magnitude, which gives the long tail of rare alarms."""
    prefix, measure = chance.choice(list(_MEASURES.items()))
    source, what = f"{prefix}-{AREAS[unit] + 101 + number}", f"{unit} {chance.choice(_PLACES)} {measure}"
    alarms = []
    for code, limit in _LIMITS.items():
        is_extreme = len(code) > 2
        priority = chance.choices([LOW, HIGH, URGENT], [55, 41, 4] if is_extreme else [78, 22, 0])[0]
        rate = min(chance.lognormvariate(-4.8 if is_extreme else -3.0, 1.8), 3) / (8 if priority == URGENT else 1)
        alarms.append(Alarm(source, code, unit, priority, f"{what} {limit}", rate))
    return alarms
