"""The incidents, and the steps and actions of each."""

import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import owners, ranks_within
from sparktrails.frames.kernels import mapped
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import ordered
from sparktrails.packing import lengths
from sparktrails.tables.incidents import INCIDENTS
from sparktrails.views.texts import in_texts, texts_for

SHOWN = texts_for(
    INCIDENTS,
    *("incident", "site", "onset", "end", "first_alarm", "severity", "score", "alert", "family", "name", "sources"),
    *("episodes", "reasons", "first_message", "units", "alarms", "stop_hours", "sequence_score"),
    *("acknowledged_after", "action_count", "earlier", "note", "differs"),
)


def ranked_incidents(incidents: Frame) -> Frame:
    """The most important first."""
    return ordered(
        mapped(incidents, SHOWN.names, lambda rows: in_texts(rows, SHOWN), SHOWN), "-score", "site", "incident"
    )


def incident_steps(incidents: Frame) -> Frame:
    return _in_turn(incidents, "steps")


def incident_actions(incidents: Frame) -> Frame:
    return _in_turn(incidents, "actions")


def _in_turn(incidents: Frame, column: str) -> Frame:
    described = ["incident", "site", "onset"]
    parts = INCIDENTS.field(column).type.value_type
    schema = pa.schema([*map(INCIDENTS.field, described), ("step", pa.int64()), *parts])

    def kernel(rows: pa.Table) -> pa.Table:
        row, items = owners(lengths(rows[column])), pc.list_flatten(rows[column])
        columns = {name: rows[name].take(row) for name in described} | {"step": ranks_within(row) + 1}
        return pa.table(columns | {part.name: pc.struct_field(items, part.name) for part in parts})

    return ordered(mapped(incidents, [*described, column], kernel, schema), "site", "onset", "incident", "step")
