"""What each step has yet to follow. It is stored, so a run that stops early leaves the rest to the next."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import reduce
from math import ceil
from operator import or_
from threading import Lock

from sparktrails.packing import ALL, NO_DAYS, Days
from sparktrails.runtime.store import Store

STEPS = (
    *("ingest", "census", "outages", "filter", "count", "load", "score", "drift"),
    *("upsets", "incidents", "model", "removals", "report"),
)


class PendingDays:
    def __init__(self, tables: Store) -> None:
        self._tables, rows = tables, defaultdict(list)
        for row in tables.rows("pending"):
            rows[row["step"], row["cause"]].append((row["site"], row["first"], row["last"]))
        self._stored = {key: ALL if spans[0][0] is None else Days.of(spans) for key, spans in rows.items()}
        self._pending, self._begun, self._lock = dict(self._stored), set[str](), Lock()

    def add(self, cause: str, days: Days, after: str = "ingest") -> None:
        """For all later steps, since which of them follow a cause depends on the settings of the run that has them."""
        with self._lock:
            for step in {*STEPS[STEPS.index(after) + 1 :]} - self._begun if days else ():
                self._pending[step, cause] = self._pending.get((step, cause), NO_DAYS) | days

    def take(self, step: str, causes: Iterable[str], lead: timedelta) -> Days:
        """An outage also bears on the `lead` before it."""
        before = {"outages": ceil(lead / timedelta(days=1))}
        with self._lock:
            changes = (self._pending.get((step, cause), NO_DAYS).widened(before.get(cause, 0), 0) for cause in causes)
            days = reduce(or_, changes, NO_DAYS)
            self._pending = {key: value for key, value in self._pending.items() if key[0] != step}
            self._begun.add(step)
        return days

    def save(self) -> None:
        if self._pending != self._stored:
            rows = [
                dict(zip(("step", "cause", "site", "first", "last"), (*key, *span), strict=False))
                for key, days in self._pending.items()
                for span in ([()] if days.is_all else days)
            ]
            self._tables.put("pending", rows)
