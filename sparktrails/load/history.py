"""Each alarm month by month, as flat rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import ranks_within
from sparktrails.packing import SiteDays, conform, flat
from sparktrails.tables import TIMESTAMP

ALARM_HISTORY = pa.schema(
    [
        ("site", pa.string()),
        ("month", pa.date32()),
        ("rank", pa.int64()),
        *((name, pa.string()) for name in ("source", "code")),
        *((name, pa.int64()) for name in ("alarms", "days", "chatter_days", "fleeting", "ended")),
        ("last", TIMESTAMP),
        *((name, pa.string()) for name in ("message", "priority", "unit", "console")),
    ]
)
_LISTS = {
    "alarms": "activations",
    "days": "days",
    "chatter_days": "chatter_days",
    "fleeting": "short",
    "ended": "ended",
    "last": "last_times",
}
_TEXTS = ("message", "priority", "unit", "console")
HISTORY_COLUMNS = ("site", "month", "events", "sources", "codes", *_LISTS.values(), *_TEXTS)


def flat_months(months: pa.Table) -> pa.Table:
    """From the `HISTORY_COLUMNS` of `alarm_months`. The texts are those of the alarm's `last` activation."""
    if not months:
        return ALARM_HISTORY.empty_table()
    packed = SiteDays(months)
    row, columns = packed.rows(), {name: flat(months[stored]) for name, stored in _LISTS.items()}
    rank = np.empty_like(row)
    rank[np.lexsort([-columns["alarms"], row])] = ranks_within(row) + 1
    texts = {name: packed.text(name).values() for name in _TEXTS}
    texts |= {name: pc.list_flatten(months[f"{name}s"]) for name in ("source", "code")}
    texts |= {name: months[name].take(row) for name in ("site", "month")}
    return conform(columns | texts | {"rank": rank}, ALARM_HISTORY)
