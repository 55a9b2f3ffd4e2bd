"""The upsets of each month, the incidents among them, and what makes episodes alike."""

import pyarrow as pa

from sparktrails.tables.types import TIMESTAMP

_TEXTS = pa.list_(pa.string())
# As `incidents.profiles.Profiles`: the alarms' hashes as int64, and their shares as float32.
PROFILE = pa.schema([("profile_alarms", pa.binary()), ("profile_shares", pa.binary())])

# `after` is in seconds since the onset.
_STEP = pa.struct(
    [
        *((name, pa.float64()) for name in ("after", "weight")),
        *((name, pa.string()) for name in ("source", "code", "unit", "priority", "message")),
    ]
)
_ACTION = pa.struct(
    [("after", pa.float64()), *((name, pa.string()) for name in ("source", "code", "message", "value"))]
)

# `last_raised` is when its last new alarm came. `own_episode` is the journal's own episode, or empty.
# `month` is that of the search that found it, on the plant's clock. `alarm_keys` has all its alarms' hashes.
_STORY = pa.schema(
    [
        *((name, pa.string()) for name in ("incident", "site")),
        *((name, TIMESTAMP) for name in ("onset", "end", "last_raised")),
        *((name, pa.string()) for name in ("first_alarm", "first_message", "own_episode")),
        *((name, pa.float64()) for name in ("severity", "sequence_score", "stop_hours", "acknowledged_after")),
        *((name, pa.int64()) for name in ("alarms", "action_count")),
        *((name, _TEXTS) for name in ("sources", "units", "consoles", "episodes", "reasons")),
        ("month", pa.date32()),
        ("alarm_keys", pa.binary()),
        ("steps", pa.list_(_STEP)),
        ("actions", pa.list_(_ACTION)),
    ]
)

# Something that stood out from the site's usual alarms. `stop_severity` is the part
# of the severity that is due to a stop, and `novelty` says from 0 to 1 how unusual its episodes' sequence is.
UPSETS = pa.schema([*_STORY, *((name, pa.float64()) for name in ("stop_severity", "novelty")), *PROFILE])

# `earlier` has the last few incidents of the same name or family, and `differs` compares it with the first of those.
INCIDENTS = pa.schema(
    [
        *_STORY,
        ("score", pa.float64()),
        ("alert", pa.bool_()),
        *((name, pa.string()) for name in ("family", "name", "note")),
        *((name, _TEXTS) for name in ("earlier", "differs")),
    ]
)

EPISODE_PROFILES = pa.schema(
    [
        ("episode", pa.string()),
        ("site", pa.string()),
        ("month", pa.date32()),
        ("start", TIMESTAMP),
        *PROFILE,
        ("alarm_keys", pa.binary()),
    ]
)
# Only the episodes that have a family or a name.
EPISODE_FAMILIES = pa.schema([(name, pa.string()) for name in ("episode", "site", "family", "name")])

# What `score` needs of a site to judge fresh alarms: `incidents.known.Known`, in the bytes of `markov.saving`.
INCIDENT_MODELS = pa.schema([("site", pa.string()), ("model", pa.binary())])

SCHEMAS = {
    "upsets": UPSETS,
    "episode_profiles": EPISODE_PROFILES,
    "incidents": INCIDENTS,
    "episode_families": EPISODE_FAMILIES,
    "incident_models": INCIDENT_MODELS,
}
DATED = {"upsets": "month", "episode_profiles": "month"}
