"""The rows that a control system would log. Times are seconds since the first day began."""

import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import inf

from sparktrails.simulate.process_plant.layout import AREAS, HIGH, LOW, URGENT, Alarm

FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)
MINUTE, HOUR, DAY = 60, 3600, 86_400
HEADER = ("time", "source", "code", "state", "priority", "message", "value")

_USUAL_SECONDS_TO_ACKNOWLEDGE = {URGENT: 10, HIGH: 25, LOW: 60}


def as_time(second: float) -> datetime:
    return FIRST_DAY + timedelta(milliseconds=round(second * 1000))


class Journal:
    def __init__(self, chance: random.Random, days: int) -> None:
        self.chance, self.days = chance, days
        self.units: dict[str, str] = {}
        # While a machine stands still, it logs nothing by itself.
        self.stops: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._raised: dict[Alarm, list[tuple[float, float]]] = defaultdict(list)
        self._others: list[tuple[float, tuple[str, ...]]] = []

    def some_time(self, day: int) -> float:
        return (day + self.chance.random()) * DAY

    def around(self, median: float, spread: float = 1) -> float:
        return median * self.chance.lognormvariate(0, spread)

    def raise_alarm(self, alarm: Alarm, at: float, lasts: float) -> None:
        self.units[alarm.source] = alarm.unit
        self._raised[alarm].append((at, at + lasts))

    def change(self, unit: str, at: float, what: str = "Set point", value: str = "") -> None:
        """An operator's change to one of the unit's controllers."""
        source = f"FC-{AREAS[unit] + self.chance.randint(1, 9)}"
        self.units[source] = unit
        self._others.append((at, (source, "CHANGE", "Change", "", what, value or f"{self.chance.uniform(5, 95):.1f}")))

    def shelve(self, alarm: Alarm, at: float) -> None:
        self._others.append((at, (alarm.source, alarm.code, "Shelve", alarm.priority, alarm.message, "")))

    def rows(self) -> Iterator[tuple[str, ...]]:
        rows = self._others + [row for alarm in self._raised for row in self._rows_of(alarm)]
        for at, cells in sorted(rows, key=lambda row: row[0]):
            if 0 <= at < self.days * DAY:
                yield as_time(at).isoformat(" ", "milliseconds")[:-6], *cells

    def _rows_of(self, alarm: Alarm) -> Iterator[tuple[float, tuple[str, ...]]]:
        """An alarm that is due again while it is active returns just before."""
        spans = sorted(self._raised[alarm])
        raised, acknowledged, returned = (
            (alarm.source, alarm.code, state, alarm.priority, alarm.message, "") for state in ("ACT", "ACK", "RTN")
        )
        for (start, end), (again, _) in zip(spans, [*spans[1:], (inf, inf)], strict=True):
            if (end := min(end, again - 0.01)) > start:
                yield start, raised
                yield end, returned
                if (seen := start + self.around(_USUAL_SECONDS_TO_ACKNOWLEDGE[alarm.priority])) < min(end + 5, again):
                    yield seen, acknowledged
