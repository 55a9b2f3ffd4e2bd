"""Keep the marks and the references' ends on their rows, when those are read again or go."""

import logging
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import changes
from sparktrails.episodes.counting import episode_ids
from sparktrails.episodes.marks import is_own_id
from sparktrails.frames.collecting import collect
from sparktrails.frames.kernels import map_each
from sparktrails.incidents.stories import incident_id
from sparktrails.journals.holdings import holding
from sparktrails.journals.revision import Revision
from sparktrails.packing import Days, SiteDays, day_numbers
from sparktrails.packing.days import EARLIEST
from sparktrails.runtime.store import Store
from sparktrails.tables import DAY, SECOND, Row
from sparktrails.wording import counted

log = logging.getLogger(__name__)

_EPOCH, _INSTANT = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_MARK_TABLES = ("marks", "reference_marks")
_LINE, _TEXTS = ["file_id", "line"], ("source", "episode", "reason")
_ROWS = pa.schema(
    [*((name, pa.string()) for name in ("site", "file_id", *_TEXTS)), ("time", pa.int64()), ("line", pa.int64())]
)


class Anchors:
    """The rows under each mark and reference end, by file and line. Made before the merge, and followed after it."""

    def __init__(self, tables: Store, revision: Revision) -> None:
        self._tables, self._revision = tables, revision
        self._held: list[tuple[str, Row, pa.Table]] = []
        for name in (*_MARK_TABLES, "reference_ends") if revision.read_again else ():
            self._held += ((name, row, self._under(row)) for row in tables.rows(name))

    def follow(self) -> None:
        if not self._held:
            return
        ids = {entry.content: entry.file_id for entry in self._revision.entries}
        anchors = [self._in_heirs(rows, ids) for *_, rows in self._held]
        found = self._find(pa.concat_tables(lines for lines, _ in anchors))
        moved: dict[str, list[Row]] = {name: [] for name, *_ in self._held}
        for (name, row, _), (lines, others) in zip(self._held, anchors, strict=True):
            rows = found.join(lines.select(_LINE), _LINE, join_type="left semi").select(_ROWS.names)
            rows = pa.concat_tables([rows, others])
            if len(rows) == 0:
                moved[name].append(row)
            else:
                moved[name] += _marks_on(rows, row) if name in _MARK_TABLES else _ends_on(rows, row)
        for name, rows_now in moved.items():
            # Where two come to one place, the later counts.
            latest = sorted(rows_now, key=lambda row: row["marked_at" if name in _MARK_TABLES else "until"])
            self._tables.put(name, list({(row["site"], row.get("episode")): row for row in latest}.values()))
        if marks := sum(name == "marks" for name, *_ in self._held):
            log.info("Moved %s with their rows", counted(marks, "mark"))

    def _under(self, row: Row) -> pa.Table:
        if "until" in row:
            # All of the last day, so that each of several sites that it turns out to hold has an end.
            last = _micros(row["until"]) - 1
            return _rows_between(self._tables, row["site"], last - DAY, last)
        rows = _rows_between(self._tables, row["site"], _micros(row["start"]), _micros(row["end"]))
        if row["source"]:
            rows = rows.filter(pc.field("source") == row["source"])
        if own_episode := _own_episode(row):
            rows = rows.filter(pc.field("episode") == own_episode)
        return rows.filter(pc.field("reason") == "") or rows

    def _in_heirs(self, rows: pa.Table, ids: dict[str, str]) -> tuple[pa.Table, pa.Table]:
        """The rows that keep their lines, under their new ids; and the others, as they are expected to be."""
        by_line, others = [rows[:0]], [rows[:0]]
        for file_id in pc.unique(rows["file_id"]).to_pylist():
            own, heir = rows.filter(pc.field("file_id") == file_id), self._revision.heirs.get(file_id)
            columns = dict(zip(own.column_names, own.columns, strict=True))
            if heir and heir.has_same_lines:
                columns |= {"file_id": pa.repeat(ids[heir.content], len(own))}
                by_line.append(pa.table(columns | {"line": pc.add(own["line"], heir.added_lines)}))
            else:
                others.append(pa.table(columns | {"time": pc.add(own["time"], heir.shift if heir else 0)}))
        return pa.concat_tables(by_line), pa.concat_tables(others)

    def _find(self, lines: pa.Table) -> pa.Table:
        def on_lines(days: pa.Table) -> pa.Table:
            return _flat(days).join(lines.select(_LINE), _LINE, join_type="left semi")

        wanted = set(pc.unique(lines["file_id"]).to_pylist())
        files, found = [entry for entry in self._revision.entries if entry.file_id in wanted], [_ROWS.empty_table()]
        for name in ("events", "spare_rows"):
            days = holding(self._tables, name, files, "time", "line", *_TEXTS)
            found.append(collect(map_each(days, on_lines, _ROWS)))
        return pa.concat_tables(found)


def mend_reference_ends(tables: Store, sites: Collection[str]) -> None:
    """For sites that have lost rows. A reference ends just after the start of its last episode."""
    ends, mended = tables.rows("reference_ends"), []
    for end in ends:
        if (site := end["site"]) not in sites:
            mended.append(end)
            continue
        last, whole_site = _micros(end["until"]) - 1, Days.of_sites([site])
        days = day_numbers(tables.table("events", ["day"], whole_site), "day")
        if days.max(initial=EARLIEST) <= (end.get("last_day") or last // DAY):
            # Nothing has come since, so the next run finds the end as it would have then.
            continue
        if len(_rows_between(tables, site, last, last)):
            mended.append(end)
            continue
        episodes = tables.table("episodes", ["start"], whole_site) if tables.is_intact("episodes") else None
        starts = np.sort(np.asarray(episodes["start"].cast(pa.int64()))) if episodes else np.empty(0, np.int64)
        earlier = starts[(starts < last) & np.isin(starts // DAY, days)][::-1].tolist()
        if start := next((start for start in earlier if len(_rows_between(tables, site, start, start))), None):
            mended.append(end | {"until": _time(start + 1), "last_day": start // DAY})
    if mended != ends:
        tables.put("reference_ends", mended)


def _own_episode(mark: Row) -> str:
    """The journal's own episode that the mark is in, if there is one."""
    return str(mark["episode"] * is_own_id(mark["episode"]) if mark["incident_in"] is None else mark["incident_in"])


def _marks_on(rows: pa.Table, mark: Row) -> Iterator[Row]:
    """One for each site that the rows are at now, and for each stretch where they have come apart."""
    keys = ["site", *["source"] * bool(mark["source"]), *["episode"] * bool(_own_episode(mark))]
    rows = rows.sort_by([(key, "ascending") for key in (*keys, "time")])
    times = np.asarray(rows["time"])
    is_apart = np.diff(times, prepend=times[0]) > _micros(mark["end"]) - _micros(mark["start"]) + 3600 * SECOND
    starts = np.flatnonzero(changes(*(np.asarray(rows[key]) for key in keys)) | is_apart)
    for start, own in zip(starts.tolist(), np.split(times, starts[1:]), strict=True):
        (place,) = rows.select(keys).slice(start, 1).to_pylist()
        if mark["incident_in"] is not None:
            place["incident_in"] = place.get("episode", "")
            place["episode"] = incident_id(place["site"], place["incident_in"], int(own[0]))
        elif not place.get("episode"):
            scope = [pa.array([place[key]]) for key in keys if key != "episode"]
            place["episode"] = episode_ids(scope, own[:1])[0].as_py()
        yield mark | place | {"start": _time(int(own[0])), "end": _time(int(own[-1]))}


def _ends_on(rows: pa.Table, end: Row) -> Iterator[Row]:
    later_days = (end.get("last_day") or 0) and end["last_day"] - (_micros(end["until"]) - 1) // DAY
    for site in rows.group_by("site").aggregate([("time", "max")]).to_pylist():
        last = site["time_max"]
        yield {"site": site["site"], "until": _time(last + 1), "last_day": last // DAY + later_days}


def _rows_between(tables: Store, site: str, first: int, last: int) -> pa.Table:
    days = tables.table(
        "events", ["site", "events", "time", *_LINE, *_TEXTS], Days.of([(site, first // DAY, last // DAY)])
    )
    rows = _flat(days) if days else _ROWS.empty_table()
    return rows.filter((pc.field("time") >= first) & (pc.field("time") <= last))


def _flat(table: pa.Table) -> pa.Table:
    days = SiteDays(table)
    texts = {"site": days.sites[days.rows()]} | {name: days.text(name) for name in ("file_id", *_TEXTS)}
    numbers = {name: days.number(name) for name in ("time", "line")}
    return pa.table({name: text.values() for name, text in texts.items()} | numbers, _ROWS)


def _micros(time: datetime) -> int:
    return (time - _EPOCH) // _INSTANT


def _time(micros: int) -> datetime:
    return _EPOCH + micros * _INSTANT
