"""A simulated chemical plant whose journal is as messy as those of real ones, with incidents planted in it."""

import random
from datetime import timedelta
from pathlib import Path

from sparktrails.simulate.process_plant.everyday import write_everyday
from sparktrails.simulate.process_plant.faults import Fault, plant_faults
from sparktrails.simulate.process_plant.journal import FIRST_DAY, HEADER, Journal
from sparktrails.simulate.process_plant.layout import CONSOLES, PIPES, RELIEF_LINES, Layout
from sparktrails.simulate.writing import write_table

__all__ = ["FIRST_DAY", "QUIET_WEEK", "Fault", "simulate_plant"]

# The days on which nothing is planted, and no ordinary disturbance comes.
QUIET_WEEK = range(49, 56)

_CONFIG = """\
# Settings for the simulated plant in this folder.

[input]
timezone = "UTC"

[plant]
units = "units.csv"
consoles = "consoles.csv"
topology = "topology.csv"

[transitions]
states = "unit"

[reference]
until = {until}
"""


def simulate_plant(folder: Path, seed: int, days: int = 91, size: float = 1) -> list[Fault]:
    """Write alarms.csv, units.csv, consoles.csv, topology.csv, faults.csv and config.toml.

    At `size` 1 the plant raises about 1,100 alarms a day. The numbers of instruments and of alarms grow with it.
    """
    chance = random.Random(seed)
    layout, journal = Layout.of(chance, size), Journal(chance, days)
    faults = plant_faults(journal, layout, [day for day in range(1, days - 1) if day not in QUIET_WEEK])
    write_everyday(journal, layout, size, QUIET_WEEK)

    pipes = [(unit, after) for unit, downstream in PIPES.items() for after in (unit, *downstream)] + RELIEF_LINES
    planted = ((fault.kind, fault.name, fault.start, fault.end, fault.first_alarm) for fault in faults)
    write_table(folder / "alarms.csv", HEADER, journal.rows())
    write_table(folder / "units.csv", ("source", "unit"), sorted(journal.units.items()))
    write_table(folder / "consoles.csv", ("unit", "console"), CONSOLES.items())
    write_table(folder / "topology.csv", ("from", "to"), pipes)
    write_table(folder / "faults.csv", ("kind", "fault", "start", "end", "first_alarm"), planted)
    until = (FIRST_DAY + timedelta(days=days * 2 // 3)).date()
    (folder / "config.toml").write_text(_CONFIG.format(until=until), encoding="utf-8")
    return faults
