"""Which months a site's month is judged by. They lie before it, so that later nights leave it as it is."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparktrails.packing import day_numbers, months_of

MONTHS_REMEMBERED = 3
LEAST_DAYS = 21

BUSY_COLUMNS = ("site", "month", "busy_days")


@dataclass(frozen=True)
class Window:
    """The `months`, counted from 1970, and their `days` with alarms. A site's first months are in their own window."""

    months: tuple[int, ...]
    days: int


def windows_by_site(busy: pa.Table) -> dict[str, dict[int, Window]]:
    """For each month with alarms, from the `BUSY_COLUMNS` of `alarm_months`."""
    days = defaultdict[str, dict[int, int]](dict)
    months = months_of(day_numbers(busy, "month")).tolist()
    for site, month, count in zip(busy["site"].to_pylist(), months, busy["busy_days"].to_pylist(), strict=True):
        days[site][month] = count
    return {site: _windows(own) for site, own in days.items()}


def _windows(days: dict[int, int]) -> dict[int, Window]:
    months = sorted(days)
    before = np.cumsum([0, *map(days.__getitem__, months)])
    first_months = min(int(np.searchsorted(before, LEAST_DAYS)), len(months))
    found = {}
    for at, month in enumerate(months):
        stop = max(at, first_months)
        with_enough_days = int(np.searchsorted(before, before[stop] - LEAST_DAYS, "right")) - 1
        start = 0 if at < first_months else max(min(stop - MONTHS_REMEMBERED, with_enough_days), 0)
        found[month] = Window(tuple(months[start:stop]), int(before[stop] - before[start]))
    return found
