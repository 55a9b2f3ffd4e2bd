"""What the plant logs when nothing is the matter."""

from collections.abc import Container, Iterator
from itertools import accumulate

from sparktrails.simulate.process_plant.journal import DAY, HOUR, MINUTE, Journal
from sparktrails.simulate.process_plant.layout import AREAS, CONTROL_SYSTEM, HIGH, LOW, PIPES, URGENT, Alarm, Layout

MACHINES = {"K-6001": "Compressor", "P-9001": "Cooling"}
_MACHINE_ROUTINE = ("LOADED", "UNLOADED", "LUBE PUMP ON", "DRAIN OPEN")
_DISTURBED_FIRST = ["Feed", "Feed", "Preheater", "Cooling", "Cooling", "Reactor", "Separator"]


def motor_fault(machine: str) -> Alarm:
    return Alarm(machine, "MOTOR FAULT", MACHINES[machine], HIGH, f"{MACHINES[machine]} motor protection")


def write_everyday(journal: Journal, layout: Layout, size: float, quiet_days: Container[int]) -> None:
    _lone_alarms(journal, layout)
    _disturbances(journal, layout, size, quiet_days)
    _chatter(journal, size)
    _routine_urgent_alarms(journal)
    _duplicates_and_consequences(journal, size)
    _standing_alarms(journal, layout, size)
    _machines(journal)
    for at in _arrivals(journal, 850 * size):
        journal.change(journal.chance.choice(list(PIPES)), at)


def _arrivals(journal: Journal, a_day: float, first: float = 0, last: float | None = None) -> Iterator[float]:
    at, end = first * DAY, (journal.days if last is None else last) * DAY
    while (at := at + journal.chance.expovariate(a_day / DAY)) < end:
        yield at


def _repeated(journal: Journal, alarm: Alarm, at: float) -> None:
    """A value that has crossed its limit often crosses it again."""
    while True:
        journal.raise_alarm(alarm, at, lasts := journal.around(2 * MINUTE, 1.5))
        if journal.chance.random() < 0.6:
            return
        at += lasts + journal.around(2 * MINUTE)


def _lone_alarms(journal: Journal, layout: Layout) -> None:
    for alarm in layout.alarms:
        for at in _arrivals(journal, alarm.rate):
            _repeated(journal, alarm, at)


def _disturbances(journal: Journal, layout: Layout, size: float, quiet_days: Container[int]) -> None:
    """They die out on their way downstream. One or two a week are large enough to raise alarms that seldom come."""
    chance = journal.chance
    mild = {unit: [alarm for alarm in own if alarm.priority != URGENT] for unit, own in layout.by_unit.items()}
    weights = {unit: list(accumulate(alarm.rate for alarm in alarms)) for unit, alarms in mild.items()}
    starts = [
        (at, is_large) for is_large, a_day in ((False, 6 * size), (True, 0.2)) for at in _arrivals(journal, a_day)
    ]
    for at, is_large in (start for start in starts if start[0] // DAY not in quiet_days):
        unit = chance.choice(_DISTURBED_FIRST)
        while True:
            usual = chance.choices(mild[unit], cum_weights=weights[unit], k=chance.randint(1, 3))
            for alarm in usual + chance.sample(mild[unit], int(is_large)):
                _repeated(journal, alarm, at)
                at += chance.uniform(5, 90)
            if not PIPES[unit] or chance.random() < 0.3:
                break
            unit = chance.choice(PIPES[unit])


def _chatter(journal: Journal, size: float) -> None:
    """Each bad actor has its weeks, in which it chatters for hours at a time. Some are faulty instruments."""
    chance = journal.chance
    for number in range(round(20 * size**0.5) * -(-journal.days // 91)):
        unit, is_faulty = chance.choice(list(PIPES)), number % 3 == 1
        code, what = ("BAD PV", "analyser bad value") if is_faulty else ("HI", "analyser high")
        priority = HIGH if number % 5 == 2 else LOW
        alarm = Alarm(f"AI-{AREAS[unit] + 501 + number}", code, unit, priority, f"{unit} {what}")
        first = chance.uniform(-20, journal.days - 15)
        weeks = chance.uniform(4, 12)
        lasts, pause = (40, 8) if number % 4 == 3 else (5, chance.choice([15, 60, 120]))
        a_day = 230 * size**0.5 / (1 + number % 20) ** 0.55
        for at in _arrivals(journal, a_day / 100, first, first + 7 * weeks):
            for _ in range(chance.randint(20, 180)):
                journal.raise_alarm(alarm, at, active := journal.around(lasts, 0.8))
                at += active + journal.around(pause, 0.8)
            if chance.random() < 0.1:
                journal.shelve(alarm, at)


def _routine_urgent_alarms(journal: Journal) -> None:
    acid = Alarm("AI-8001", "LOLO", "Storage", URGENT, "Effluent pH very low")
    clocks = [Alarm(f"C300-{n}", "TIME SYNC", CONTROL_SYSTEM, HIGH, "Clock not synchronised") for n in range(1, 10)]
    for day in range(journal.days):
        if journal.chance.random() < 0.8:
            for _ in range(journal.chance.randint(2, 8)):
                _repeated(journal, acid, journal.some_time(day))
        if journal.chance.random() < 0.75:
            at = journal.some_time(day)
            for alarm in clocks:
                journal.raise_alarm(alarm, at + journal.chance.random(), 90)


def _duplicates_and_consequences(journal: Journal, size: float) -> None:
    """Instruments that are three tags each, from very frequent to rare; and a pump whose flow follows it."""
    chance = journal.chance
    for number in range(round(12 * size)):
        unit, priority = chance.choice(list(PIPES)), HIGH if number % 4 == 3 else LOW
        tags = [f"TT-{AREAS[unit] + 701 + number}{copy}" for copy in "ABC"]
        alarms = [Alarm(tag, "HI", unit, priority, f"{unit} bearing temperature high") for tag in tags]
        for at in _arrivals(journal, 14 / (1 + number) ** 2.5):
            lasts = journal.around(5 * MINUTE)
            for alarm in alarms:
                journal.raise_alarm(alarm, at + 0.5 * chance.random(), lasts)
    pump = Alarm("P-1001", "STOPPED", "Feed", LOW, "Dosing pump stopped")
    flow = Alarm("FI-1002", "LO", "Feed", LOW, "Dosing flow low")
    for at in _arrivals(journal, 12):
        journal.raise_alarm(pump, at, lasts := journal.around(8 * MINUTE, 0.5))
        journal.raise_alarm(flow, at + chance.uniform(8, 30), lasts)


def _standing_alarms(journal: Journal, layout: Layout, size: float) -> None:
    """Instruments fail and wait for repair, some of them beyond the journal's end."""
    for at in _arrivals(journal, 0.5 * size):
        like = journal.chance.choice(layout.alarms)
        alarm = Alarm(like.source, "BAD PV", like.unit, LOW, f"{like.source} bad value")
        journal.raise_alarm(alarm, at, journal.around(20 * DAY, 1.5))


def _machines(journal: Journal) -> None:
    """Each logs its cycle several times a day, and now and then a fault that is reset within minutes."""
    for machine, unit in MACHINES.items():
        routine = [Alarm(machine, code, unit, LOW, f"{unit} machine {code.lower()}") for code in _MACHINE_ROUTINE]
        for alarm, a_day in [*((alarm, 4.0) for alarm in routine), (motor_fault(machine), 0.1)]:
            for at in _arrivals(journal, a_day):
                if not any(start - HOUR < at < end for start, end in journal.stops[machine]):
                    journal.raise_alarm(alarm, at, journal.around(4 * MINUTE, 0.7))
