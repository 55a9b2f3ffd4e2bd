"""The incidents that are planted, and the familiar flood of which one of them is a variation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from sparktrails.simulate.process_plant.everyday import MACHINES, motor_fault
from sparktrails.simulate.process_plant.journal import HOUR, MINUTE, Journal, as_time
from sparktrails.simulate.process_plant.layout import AREAS, CONTROL_SYSTEM, HIGH, LOW, URGENT, Alarm, Layout

_TRIPS = {
    "Blower trip": ("Compressor", "Reactor", "Condenser", "Separator"),
    "Feed pump trip": ("Feed", "Preheater", "Reactor"),
    "Loss of cooling water": ("Cooling", "Condenser", "Reactor", "Flare"),
}
_DAYS_APART = 2
# Before this day, the flood has not come often enough to be familiar.
_FAMILIAR_FROM = 25

# Seconds after the onset, an alarm, and how long it lasts.
Script = list[tuple[float, Alarm, float]]


@dataclass(frozen=True)
class Fault:
    """Those of one `name` have the same cause. `end` is when the last of its alarms was raised."""

    kind: str
    name: str
    start: datetime
    end: datetime
    first_alarm: str


def plant_faults(journal: Journal, layout: Layout, free_days: list[int]) -> list[Fault]:
    """Fifteen, or as many as the days have room for."""
    chance, faults = journal.chance, list[Fault]()
    flood = _some_alarms(journal, layout, ("Feed", "Preheater", "Reactor"), 5)
    for day in range(journal.days):
        if day % 7 in (1, 4):
            _play(journal, _in_turn(journal, _most_of(journal, flood), 25, 5 * MINUTE), journal.some_time(day))

    for kind, name, script in _causes(journal, layout, flood):
        days = [day for day in free_days if kind != "new order" or day >= _FAMILIAR_FROM]
        if days:
            at = journal.some_time(day := chance.choice(days))
            free_days = [other for other in free_days if abs(other - day) >= _DAYS_APART]
            _play(journal, steps := script(), at)
            (_, first, lasts), last = steps[0], max(after for after, _, _ in steps)
            if kind == "long stop":
                journal.stops[first.source].append((at, at + lasts))
            _respond(journal, steps, at)
            faults.append(Fault(kind, name, as_time(at), as_time(at + last), first.name))
    return sorted(faults, key=lambda fault: fault.start)


def _causes(journal: Journal, layout: Layout, flood: list[Alarm]) -> list[tuple[str, str, Callable[[], Script]]]:
    chance = journal.chance
    trips = {name: _trip(journal, layout, name) for name in _TRIPS}
    lost = {unit: _lost_controller(journal, layout, unit) for unit in chance.sample(list(AREAS), 2)}
    causes: list[tuple[str, str, Callable[[], Script]]] = [
        ("new order", "Grade change in the wrong order", partial(_in_turn, journal, flood[::-1], 25, 5 * MINUTE)),
        *(("trip", name, trips[name]) for name in [*trips, "Blower trip", "Blower trip"]),
        *(("communication", f"{unit} controller lost", lost[unit]) for unit in [*lost, min(lost)]),
    ]
    for units in (("Stripper", "Storage"), ("Preheater", "Reactor")):
        alarms = _some_alarms(journal, layout, units, chance.randint(6, 9))
        causes.append(("slow upset", f"{units[0]} fouls", partial(_in_turn, journal, alarms, 4 * MINUTE, HOUR)))
    for unit in chance.sample(list(AREAS), 2):
        alarm = Alarm(f"GD-{AREAS[unit] + 901}", "GAS", unit, URGENT, f"Gas detected at the {unit.lower()}")
        causes.append(
            ("lone urgent", f"Gas at the {unit.lower()}", partial(_in_turn, journal, [alarm], 0, 20 * MINUTE))
        )
    for machine in MACHINES:
        stop = [(0.0, motor_fault(machine), chance.uniform(20, 90) * HOUR)]
        causes.append(("long stop", f"{machine} stands still", stop.copy))
    return causes


def _some_alarms(journal: Journal, layout: Layout, units: Sequence[str], each: int) -> list[Alarm]:
    """They also come by themselves, some of them daily."""
    return [alarm for unit in units for alarm in journal.chance.sample(layout.by_unit[unit], each)]


def _most_of(journal: Journal, alarms: list[Alarm]) -> list[Alarm]:
    return [alarm for alarm in alarms if journal.chance.random() < 0.85]


def _in_turn(journal: Journal, alarms: list[Alarm], pace: float, lasts: float) -> Script:
    script, after = [], 0.0
    for alarm in alarms:
        script.append((after, alarm, journal.around(lasts, 0.7)))
        after += journal.around(pace, 0.6)
    return script


def _trip(journal: Journal, layout: Layout, name: str) -> Callable[[], Script]:
    units = _TRIPS[name]
    first = Alarm(f"XA-{AREAS[units[0]] + 1}", "TRIP", units[0], journal.chance.choice([HIGH, URGENT]), name)
    followers = _some_alarms(journal, layout, units, journal.chance.randint(4, 8))
    return lambda: _in_turn(journal, [first, *_most_of(journal, followers)], 20, 25 * MINUTE)


def _lost_controller(journal: Journal, layout: Layout, unit: str) -> Callable[[], Script]:
    first = Alarm(f"PLC-{AREAS[unit] // 1000}", "COMM FAIL", CONTROL_SYSTEM, HIGH, f"No link to the {unit.lower()} PLC")
    sources = sorted({alarm.source for alarm in layout.by_unit[unit]})
    blind = [Alarm(source, "NO DATA", unit, LOW, f"{source} has no data") for source in sources]

    def script() -> Script:
        lasts = journal.around(15 * MINUTE, 0.7)
        return [(0, first, lasts), *((journal.chance.uniform(2, 6), alarm, lasts) for alarm in blind)]

    return script


def _play(journal: Journal, script: Script, at: float) -> None:
    for after, alarm, lasts in script:
        journal.raise_alarm(alarm, at + after, lasts)


def _respond(journal: Journal, script: Script, at: float) -> None:
    units = [alarm.unit for _, alarm, _ in script if alarm.unit in AREAS]
    for _ in range(min(len(script), 8)):
        at += journal.around(MINUTE, 0.6)
        journal.change(journal.chance.choice(units), at, "Mode", "MANUAL")
