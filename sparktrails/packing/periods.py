"""Units of work that are some months of one site, with copies of the days on either side."""

from datetime import timedelta
from math import ceil

import numpy as np
import pyarrow as pa

from sparktrails.arrays import owners, ranks_within
from sparktrails.packing.days import Days, day_numbers, months_of
from sparktrails.packing.lists import beside
from sparktrails.packing.text import Text

UNIT = ("site", "period")


def days_and_months(reach: timedelta) -> tuple[int, int]:
    """The days on either side, and the months of a period. A longer reach has longer periods, to keep copies few."""
    near = ceil(reach / timedelta(days=1))
    return near, ceil(near / 7)


def periods_near(changed: Days, reach: timedelta) -> tuple[Days, Days]:
    """The units that see a changed day, and all the days that those see."""
    near, months = days_and_months(reach)
    own = changed.widened(near, near).in_periods(months)
    return own, own.widened(near, near)


def table_in_periods(days: pa.Table, reach: timedelta, column: str = "day") -> pa.Table:
    """Each unit's rows together and by day. A row is in its `own_period`, and in any other `period` within reach."""
    (near, months), day = days_and_months(reach), day_numbers(days, column)
    first, own, last = (months_of(day + shift) // months for shift in (-near, 0, near))
    row = owners(last - first + 1)
    period = first[row] + ranks_within(row)
    order = np.lexsort([day[row], period, Text.of(days["site"]).ids[row]])
    row, period = row[order], period[order]
    return beside(days.take(row), pa.table({"own_period": own[row], "period": period, "own": own[row] == period}))
