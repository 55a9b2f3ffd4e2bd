"""The schema of every stored table. `descriptions` says what each holds."""

from sparktrails.tables import analysis, bookkeeping, events, incidents, load
from sparktrails.tables.analysis import (
    EPISODES,
    EVIDENCE,
    EXPLANATIONS,
    FILTERS,
    MODELS,
    OUTAGES,
    SCORES,
    SOURCES,
    STATES,
    SUBGROUPS,
)
from sparktrails.tables.bookkeeping import RUNS, STANDING
from sparktrails.tables.events import EVENTS, REJECTS
from sparktrails.tables.load import (
    ALARM_MONTHS,
    ALARM_SUMS,
    ALARM_TOTALS,
    BAD_ACTORS,
    COVERAGE,
    LOAD,
    OF_WHOLE_SITE,
    OUTAGE_ALARMS,
    REMOVALS,
)
from sparktrails.tables.types import (
    DAY,
    EPISODE,
    HOUR,
    LONGS,
    MINUTE,
    OPTIONAL_LONGS,
    QUIET,
    SECOND,
    TEXT,
    TIMESTAMP,
    Row,
    Rows,
)

SCHEMAS = events.SCHEMAS | bookkeeping.SCHEMAS | analysis.SCHEMAS | load.SCHEMAS | incidents.SCHEMAS
# The tables that grow with time, and the column that dates their rows. These are stored month by month.
DATED = events.DATED | bookkeeping.DATED | analysis.DATED | load.DATED | incidents.DATED
# The driver reads these whole, and so holds them while it works. docs/architecture.md gives their bounds.
SMALL = frozenset(
    {"runs", "pending", "files", "paths", "crowded_days", "marks", "reference_marks", "reference_ends", "refits"}
    | {"row_counts", "priorities", "sources", "outages", "filters", "states", "evidence", "subgroups"}
    | {"bad_actors", "coverage", "drift", "standing_alarms"}
)
# No run can make these from the others.
ORIGINALS = frozenset(
    {"runs", "events", "spare_rows", "files", "rejects", "bad_rows", "crowded_days"}
    | {"marks", "reference_marks", "reference_ends", "refits"}
)

__all__ = [
    "ALARM_MONTHS",
    "ALARM_SUMS",
    "ALARM_TOTALS",
    "BAD_ACTORS",
    "COVERAGE",
    "DATED",
    "DAY",
    "EPISODE",
    "EPISODES",
    "EVENTS",
    "EVIDENCE",
    "EXPLANATIONS",
    "FILTERS",
    "HOUR",
    "LOAD",
    "LONGS",
    "MINUTE",
    "MODELS",
    "OF_WHOLE_SITE",
    "OPTIONAL_LONGS",
    "ORIGINALS",
    "OUTAGES",
    "OUTAGE_ALARMS",
    "QUIET",
    "REJECTS",
    "REMOVALS",
    "RUNS",
    "SCHEMAS",
    "SCORES",
    "SECOND",
    "SMALL",
    "SOURCES",
    "STANDING",
    "STATES",
    "SUBGROUPS",
    "TEXT",
    "TIMESTAMP",
    "Row",
    "Rows",
]
