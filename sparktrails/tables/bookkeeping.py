"""What a store knows of its files, its runs and its users' marks."""

import pyarrow as pa

from sparktrails.tables.events import EVENTS
from sparktrails.tables.types import TIMESTAMP

_EXTENT = pa.struct(
    [
        ("size", pa.int64()),
        ("path_values", pa.string()),
        ("starts", pa.list_(pa.int64())),
        ("lacks_line_break", pa.bool_()),
    ]
)

# As `journals.ledger.Entry`. The columns from `content` on are null in store format 1.
FILES = pa.schema(
    [
        ("file_id", pa.string()),
        ("file", pa.string()),
        ("settings", pa.string()),
        ("header", pa.list_(pa.string())),
        ("day_first", pa.bool_()),
        ("rows", pa.int64()),
        ("first_time", pa.int64()),
        ("last_time", pa.int64()),
        ("newest_first", pa.bool_()),
        ("content", pa.string()),
        ("names", pa.list_(pa.string())),
        ("extent", _EXTENT),
        ("completes", pa.list_(pa.string())),
        ("by_episode", pa.bool_()),
        ("began_old", pa.bool_()),
    ]
)

# The rejected rows of each content, from which `rejects` is made.
BAD_ROWS = pa.schema([("content", pa.string()), ("line", pa.int64()), ("reason", pa.string())])
NAMES_OF_CONTENTS = pa.schema([("content", pa.string()), ("file", pa.string())])

# A file with rows on a site's day that is past the limit, and the first of their lines.
CROWDED_DAYS = pa.schema([("site", pa.string()), ("day", pa.date32()), ("file", pa.string()), ("line", pa.int64())])

# A path that was read, with each journal in it: one, or the members of a zip file.
PATHS = pa.schema(
    [
        ("path", pa.string()),
        ("stamp", pa.string()),
        *((name, pa.list_(pa.string())) for name in ("locations", "file_ids")),
    ]
)

# How some of a site's alarms stood before the day `since`, as records of `journals.pairing`.
STANDING = pa.schema([("site", pa.string()), ("since", pa.int64()), ("events", pa.int64()), ("rows", pa.binary())])

# Days that `cause` has changed, and that `step` has yet to follow. A row without a site stands for everything.
PENDING = pa.schema(
    [*((name, pa.string()) for name in ("step", "cause", "site")), ("first", pa.int64()), ("last", pa.int64())]
)

# The span of the episode as it was when it was marked. `reference_marks` has those of the last refit.
# If `episode` is an incident's id, `incident_in` is not null: it has the journal's own episode, or is empty.
MARKS = pa.schema(
    [
        *((name, pa.string()) for name in ("episode", "site", "mark", "note", "source")),
        *((name, TIMESTAMP) for name in ("start", "end", "marked_at")),
        *((name, pa.string()) for name in ("name", "incident_in")),
    ]
)

RUNS = pa.schema(
    [
        ("run", pa.int64()),
        ("status", pa.string()),
        ("rows_read", pa.int64()),
        ("rows_loaded", pa.int64()),
        ("rows_duplicate", pa.int64()),
        ("rows_rejected", pa.int64()),
        ("started", TIMESTAMP),
        ("finished", TIMESTAMP),
        ("command", pa.string()),
        ("format", pa.int64()),
        ("versions", pa.map_(pa.string(), pa.int64())),
        ("fingerprints", pa.map_(pa.string(), pa.string())),
    ]
)

SCHEMAS = {
    "files": FILES,
    "paths": PATHS,
    # Rows that were read and are no events now, but may be after a `forget`. A day may have several of these.
    "spare_rows": EVENTS,
    "bad_rows": BAD_ROWS,
    "crowded_days": CROWDED_DAYS,
    "standing": STANDING,
    "pending": PENDING,
    "marks": MARKS,
    "reference_marks": MARKS,
    "runs": RUNS,
}
DATED = {"spare_rows": "day"}
