"""The floods, and the alarms that stand."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.frames.collecting import reduced
from sparktrails.frames.groups import map_groups
from sparktrails.frames.relations import project
from sparktrails.load.with_incidents import FLOODS_WITH_INCIDENTS, INCIDENT_COLUMNS, floods_with_incidents
from sparktrails.packing import conform, with_columns
from sparktrails.packing.grouping import aggregated, first_rows
from sparktrails.report.reading import Extract, Tables, in_order, ones

_SHOWN = pa.schema(
    map(
        FLOODS_WITH_INCIDENTS.field,
        ("site", "console", "start", "end", "alarms", "peak", "first_alarm", "contributors", "counts", "incident"),
    )
)
_LARGEST = ("-alarms", "site", "console", "start")


def gather(extract: Extract) -> Tables:
    """The largest floods of all time and of the last month, and the alarms that have stood longest."""
    scope, most = extract.scope, extract.limits.floods

    def largest(rows: pa.Table) -> pa.Table:
        rows = rows.append_column("row", [np.arange(len(rows))])
        spans = (rows, scope.starting(rows, scope.last_month))
        chosen = pa.concat_tables(first_rows(own.select(["row", *_SHOWN.names[:5]]), most, *_LARGEST) for own in spans)
        return rows.drop_columns("row").take(pc.unique(chosen["row"]))

    def of_site(pieces: pa.Table, incidents: pa.Table) -> pa.Table:
        floods = scope.starting(conform(floods_with_incidents(pieces, incidents), _SHOWN))
        return largest(with_columns(floods, {"console": floods["console"].fill_null("")}))

    floods = map_groups(
        [extract.dated("floods"), project(extract.at_sites("incidents"), *INCIDENT_COLUMNS)], of_site, _SHOWN
    )
    floods, standing = reduced(floods, _SHOWN.names, pa.table, largest), extract.small("standing_alarms")
    counts = aggregated(
        standing.select(["site", "console", "unit"]).append_column("alarms", ones(standing)), {"alarms": "sum"}
    )
    return {
        "floods": in_order(floods.append_column("hour", [scope.hours(floods)])),
        "standing": in_order(first_rows(standing, most, "since", "site", "source", "code")),
        "standing_counts": in_order(counts),
    }
