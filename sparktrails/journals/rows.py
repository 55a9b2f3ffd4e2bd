"""From a sheet's cells to events, and to a reason for each row that is not one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import Mask
from sparktrails.config import Input
from sparktrails.journals.cells import as_text, trimmed
from sparktrails.journals.kinds import UNKNOWN, kinds_of
from sparktrails.journals.sheet import Sheet
from sparktrails.journals.survey import Journal
from sparktrails.journals.times import Times, parse_times
from sparktrails.packing import MISSING, Columns, Text

DEFAULT_SITE = "plant"


@dataclass(frozen=True)
class Rows:
    """Events in file order. In the repeated autumn hour, `later` and `later_end` are their other reading."""

    events: Columns
    rejects: list[tuple[int, str]]
    lacks_offset: bool


def read_rows(sheet: Sheet, journal: Journal, settings: Input) -> Rows:
    cells, size = sheet.cells, len(sheet.lines)

    def times_in(name: str) -> Times:
        return parse_times(cells[name], settings.timezone, journal.spelling.day_first, journal.spelling.unit)

    given = {name: trimmed(cells[name]) for name in cells.column_names if name not in ("time", "end")}
    constants = {"site": DEFAULT_SITE, "state": "", "file": journal.location, "file_id": journal.file_id}
    texts = {name: Text.constant(value, size) for name, value in (constants | journal.constants).items()} | given
    state = texts.pop("state")
    texts["kind"] = kinds_of(state, settings.state_words)
    times = times_in("time")
    numbers = {
        "time": times.utc,
        "line": sheet.lines,
        "later": np.where(times.later > times.utc, times.later, MISSING),
    }
    if "end" in cells.column_names:
        ends = times_in("end")
        # An end in the repeated hour is the first of its readings that is not before the start.
        numbers["end"] = np.where(ends.utc < times.utc, ends.later, ends.utc)
        numbers["later_end"] = np.where(ends.utc < times.later, ends.later, ends.utc)

    rejects, is_event = list(sheet.rejects), np.ones(size, dtype=bool)

    def reject(rows: Mask, reason: Callable[[str], str], shown: pa.ChunkedArray | Text) -> None:
        if len(chosen := np.flatnonzero(rows & is_event)):
            values = shown[chosen].values() if isinstance(shown, Text) else as_text(shown.take(chosen))
            reasons = [reason(value[:80]) for value in values.to_pylist()]
            rejects.extend(zip(sheet.lines[chosen].tolist(), reasons, strict=True))
            is_event[chosen] = False

    if (no_time := times.utc == MISSING).any():
        # A row with nothing in any column that we read is padding, and not a row of the journal.
        blank = np.asarray(pc.equal(as_text(cells["time"]), ""))
        is_event &= ~np.logical_and.reduce([blank, *(text.among([""]) for text in given.values())])
        reject(times.skipped, lambda time: f"the clocks skip {time!r} in {settings.timezone}", cells["time"])
        reject(no_time, lambda time: f"{time!r} is not a time" if time else "no time", cells["time"])
    for name in ("site", "source", "code"):
        reject(texts[name].among([""]), f"no {name}".format, texts[name])
        garbled = texts[name].where(lambda names: pc.match_substring(names, "\ufffd"))
        reject(garbled, f"the {name} {{!r}} is not valid text; set input.encoding".format, texts[name])
    reject(texts["kind"].among([UNKNOWN]), "unknown state {!r}; add it to [input.state_words]".format, state)

    events = Columns(numbers, texts)
    return Rows(events if is_event.all() else events[is_event], rejects, times.lacks_offset)
