"""The alarm load, what the filters took from it, and the sites that have moved from their reference."""

import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.tables.types import INTS, LONGS, TEXT, TIMESTAMP

# A day on the plant's clock. A row is a unit's or a console's, or with neither the whole site's.
LOAD = pa.schema(
    [
        ("site", pa.string()),
        ("unit", pa.string()),
        ("day", pa.date32()),
        *[(name, pa.int64()) for name in ("alarms", "floods", "chattering")],
        ("rate", pa.float64()),
        *[
            (name, pa.int64())
            for name in ("peak", "overloaded_periods", "flood_seconds", "fleeting", "stale", "top_ten")
        ],
        ("priorities", pa.map_(pa.string(), pa.int64())),
        ("last_row", TIMESTAMP),
        ("first_row", TIMESTAMP),
        ("hours", pa.float64()),
        ("unreturned", pa.int64()),
        ("console", pa.string()),
        *[(name, pa.int64()) for name in ("acknowledged", "acknowledged_promptly")],
        ("acknowledge_seconds", pa.float64()),
        *[(name, pa.int64()) for name in ("actions", "shelved", "suppressed")],
    ]
)
OF_WHOLE_SITE = (pc.field("unit") == "") & pc.field("console").is_null()

# A flood of a console, or of the whole site. One that `is_part` has only the alarms of one work unit.
FLOODS = pa.schema(
    [
        *((name, pa.string()) for name in ("site", "console")),
        *((name, TIMESTAMP) for name in ("start", "end")),
        *((name, pa.int64()) for name in ("alarms", "peak")),
        ("first_alarm", pa.string()),
        ("contributors", pa.list_(pa.string())),
        ("counts", LONGS),
        ("day", pa.date32()),
        *((name, pa.bool_()) for name in ("is_part", "is_continued")),
    ]
)

# `removed_times` has those of the removed activations that came after a quiet spell.
ADVICE = pa.schema(
    [
        ("site", pa.string()),
        ("month", pa.date32()),
        ("rank", pa.int64()),
        *((name, pa.string()) for name in ("source", "code")),
        ("alarms", pa.int64()),
        ("advice", pa.string()),
        *((name, pa.int64()) for name in ("seconds", "removed", "ended")),
        *((name, pa.string()) for name in ("partner", "message", "priority", "unit", "console")),
        ("removed_times", LONGS),
    ]
)

STANDING_ALARMS = pa.schema(
    [
        *((name, pa.string()) for name in ("site", "source", "code")),
        ("since", TIMESTAMP),
        *((name, pa.string()) for name in ("message", "priority", "unit", "console")),
    ]
)

# Lists with an element for each alarm. `alarm_months` has the sums of a month, and `alarm_totals` those of all time.
ALARM_SUMS = ("activations", "chatter_days", "pace", "ended", "short", "long")
ALARM_TOTALS = pa.schema(
    [
        ("site", pa.string()),
        ("events", pa.int64()),
        *((name, pa.list_(pa.string())) for name in ("sources", "codes")),
        *((name, LONGS) for name in ALARM_SUMS),
    ]
)
# Lists with an element for each of a month's activations that has no end, and may be stale or become so.
OPEN_LISTS = pa.schema(
    [*((f"open_{name}", pa.list_(pa.string())) for name in ("sources", "codes", "units")), ("open_times", LONGS)]
)
# `hours` and `days` count those in which each alarm came, and the `busy_` ones those in which any did.
# The figures that are `_left` are the month's with the first ten pieces of advice taken.
ALARM_MONTHS = pa.schema(
    [
        *ALARM_TOTALS,
        ("month", pa.date32()),
        *OPEN_LISTS,
        *((name, INTS) for name in ("hours", "days")),
        ("last_times", LONGS),
        *((name, TEXT) for name in ("message", "priority", "unit", "console")),
        *((name, pa.int64()) for name in ("busy_hours", "busy_days")),
        *((name, pa.int64()) for name in ("alarms_left", "floods_left", "overloaded_periods_left")),
    ]
)

COVERAGE = pa.schema(
    [
        ("site", pa.string()),
        ("first_day", pa.date32()),
        ("last_day", pa.date32()),
        ("last_row", TIMESTAMP),
        *((name, pa.int64()) for name in ("days_behind", "days_without_data", "alarms", "alarms_without_unit")),
    ]
)

BAD_ACTORS = pa.schema(
    [
        ("site", pa.string()),
        ("rank", pa.int64()),
        ("source", pa.string()),
        ("code", pa.string()),
        ("alarms", pa.int64()),
        ("share", pa.float64()),
        ("chatter_days", pa.int64()),
        ("chatter_index", pa.float64()),
        ("chatters", pa.bool_()),
        ("fleeting", pa.int64()),
        ("stale", pa.int64()),
    ]
)

# The events of a site's UTC `day` that have one reason and one `plant_day`. The lists have an element for each code.
REMOVALS = pa.schema(
    [
        ("site", pa.string()),
        ("day", pa.date32()),
        ("plant_day", pa.date32()),
        ("reason", pa.string()),
        ("events", pa.int64()),
        ("codes", pa.list_(pa.string())),
        ("counts", LONGS),
        ("top_sources", pa.list_(pa.string())),
        ("top_counts", LONGS),
    ]
)

OUTAGE_ALARMS = pa.schema(
    [
        ("site", pa.string()),
        ("day", pa.date32()),
        ("source", pa.string()),
        ("start", TIMESTAMP),
        ("end", TIMESTAMP),
        ("alarms", pa.int64()),
        ("relevant", pa.int64()),
        ("codes", pa.list_(pa.string())),
    ]
)

# A site at which far more has been flagged than usual, over so many `days` with data from the plant's day `since`.
DRIFT = pa.schema(
    [
        ("site", pa.string()),
        ("since", pa.date32()),
        *((name, pa.int64()) for name in ("days", "episodes", "anomalous")),
        ("usual_share", pa.float64()),
        ("first_alarm", pa.string()),
        ("first_alarm_count", pa.int64()),
        ("own_history", pa.bool_()),
    ]
)

SCHEMAS = {
    "drift": DRIFT,
    "load": LOAD,
    "floods": FLOODS,
    "advice": ADVICE,
    "standing_alarms": STANDING_ALARMS,
    "alarm_months": ALARM_MONTHS,
    "alarm_totals": ALARM_TOTALS,
    "bad_actors": BAD_ACTORS,
    "coverage": COVERAGE,
    "removals": REMOVALS,
    "outage_alarms": OUTAGE_ALARMS,
}
DATED = {
    "load": "day",
    "floods": "day",
    "advice": "month",
    "alarm_months": "month",
    "removals": "day",
    "outage_alarms": "day",
}
