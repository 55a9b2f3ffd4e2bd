"""One site's floods and advice beside its incidents, which are found later than they are."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from sparktrails.load.advice import BAD_VALUE, CONSEQUENTIAL, DUPLICATE, LEAST_ALARMS, OFF_DELAY, ON_DELAY
from sparktrails.load.floods import whole_floods
from sparktrails.packing.alarms import alarm_name
from sparktrails.tables import Row
from sparktrails.tables.load import ADVICE, FLOODS

INCIDENT_COLUMNS = ("site", "incident", "onset", "last_raised", "month", "score", "first_alarm", "consoles")
FLOODS_WITH_INCIDENTS = FLOODS.append(pa.field("incident", pa.string()))
# `later` is by how many seconds the remaining activations would have come later.
EXPLAINED_ADVICE = pa.schema(
    [
        *(field for field in ADVICE if field.name not in ("removed_times", "ended")),
        ("later", pa.int64()),
        *((name, pa.string()) for name in ("explanation", "caution")),
        ("incidents", pa.list_(pa.string())),
    ]
)


def floods_with_incidents(pieces: pa.Table, incidents: pa.Table) -> pa.Table:
    """The whole floods, each with the highest-scoring incident whose alarms came during it, at its console."""
    floods = whole_floods(pieces).sort_by("start")
    start, end = (np.asarray(floods[name].cast(pa.int64())) for name in ("start", "end"))
    console, found = np.asarray(floods["console"].fill_null(""), dtype=object), np.full(len(floods), "", dtype=object)
    latest_end = np.maximum.accumulate(end)
    incidents = incidents.sort_by([("score", "ascending"), ("incident", "descending")])
    spans = zip(*(incidents[name].cast(pa.int64()).to_pylist() for name in ("onset", "last_raised")), strict=True)
    for (first, last), row in zip(spans, incidents.select(["incident", "consoles"]).to_pylist(), strict=True):
        for at in range(np.searchsorted(latest_end, first), np.searchsorted(start, last, "right")):
            if end[at] >= first and console[at] in ("", *row["consoles"]):
                found[at] = row["incident"]
    return floods.append_column("incident", pa.array(found, pa.string()))


def explained_advice(advice: pa.Table, incidents: pa.Table) -> pa.Table:
    begun_by = defaultdict(list)
    incidents = incidents.sort_by([("onset", "ascending"), ("incident", "ascending")])
    for onset, row in zip(incidents["onset"].cast(pa.int64()).to_pylist(), incidents.to_pylist(), strict=True):
        begun_by[row["month"], row["first_alarm"]].append((onset, row["incident"]))
    rows = []
    for row in advice.to_pylist():
        own, gone = begun_by[row["month"], alarm_name(row["source"], row["code"])], row["removed_times"] or ()
        hidden = [incident for onset, incident in own if onset in gone]
        delayed = [incident for onset, incident in own if onset not in gone and row["advice"] == ON_DELAY]
        effects = {"hidden": hidden, "delayed": delayed}
        cautions = (
            f"It would have {what} the first-out alarm of {', '.join(ids)}." for what, ids in effects.items() if ids
        )
        later = {ON_DELAY: row["seconds"], "": None}.get(row["advice"], 0)
        told = {"explanation": _explanation(row), "caution": " ".join(cautions), "incidents": hidden + delayed}
        rows.append(row | told | {"later": later})
    return pa.Table.from_pylist(rows, EXPLAINED_ADVICE)


def _explanation(row: Row) -> str:
    seconds, partner = row["seconds"], row["partner"]
    share = row["removed"] / row["alarms"]
    part = f"{row['removed']:,} of its {row['alarms']:,} activations ({share:.0%})"
    removed = f"would have removed {part if row['alarms'] > 1 else 'its one activation'}"
    the_rest = f" The rest would have come {seconds} s later." if share < 1 else ""
    words = {
        ON_DELAY: f"An on-delay of {seconds} s {removed}.{the_rest}",
        OFF_DELAY: f"An off-delay of {seconds} s {removed}. None would have come later.",
        DUPLICATE: f"It comes together with {partner}. Keeping only that alarm {removed}.",
        CONSEQUENTIAL: f"It follows {partner} within {seconds} s. Suppressing it by that alarm {removed}.",
        BAD_VALUE: f"It reports a faulty instrument, which is work for maintenance. A repair {removed}.",
    }
    if row["advice"]:
        return words[row["advice"]]
    if row["alarms"] < LEAST_ALARMS:
        return "It came too seldom to show a pattern."
    if not row["ended"]:
        return "The journal has no returns for it, so what a delay would remove cannot be known."
    return (
        "No short delay would have removed most of it, and it follows no other alarm. Review its limit and its purpose."
    )
