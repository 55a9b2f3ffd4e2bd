"""Add what is new in some journal files to the `events` table."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from itertools import chain

from sparktrails.config import Input
from sparktrails.errors import InputError
from sparktrails.frames.collecting import has_rows
from sparktrails.journals.formats.archives import MEMBER
from sparktrails.journals.formats.opening import Opener
from sparktrails.journals.ledger import Entry, entries_of, settings_hash
from sparktrails.journals.loading import Loader
from sparktrails.journals.outcome import Outcome, check_outcomes, collate, without_undecided
from sparktrails.journals.prefixes import prefixes_of
from sparktrails.journals.revision import Given, may_lack_rows, refuse_doubling, revise
from sparktrails.journals.row_counts import RowCounts
from sparktrails.journals.survey import Known, Survey, Unreadable, distinct_journals
from sparktrails.journals.tables_in import copy_delta, copy_query
from sparktrails.journals.telling import tell_of_reading
from sparktrails.journals.together import settle_together
from sparktrails.packing import ALL, NO_DAYS, Days
from sparktrails.runtime.files import File
from sparktrails.runtime.store import Store
from sparktrails.steps.intake.following import Anchors
from sparktrails.steps.intake.rejecting import record_rejects
from sparktrails.steps.intake.storing import store_rows
from sparktrails.tables import Row
from sparktrails.wording import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    """`events` are the days whose rows or kinds changed, and `ends` those on which an alarm's end did too."""

    counts: RowCounts
    events: Days = NO_DAYS
    ends: Days = NO_DAYS
    rejects: Days = NO_DAYS


def ingest(tables: Store, files: Sequence[File], settings: Input, reread: bool = False) -> Intake:
    """With `reread`, the files that the store knows are read again too."""
    copies, files = _copy_tables(tables, files, settings), [file for file in files if not file.is_table]
    loader = Loader(tables, {file.location: file for file in files} | copies, settings)
    files += (File(name, copy.size) for name, copy in copies.items())
    opener = loader.opener
    stored, paths, current = (
        stored_files(tables),
        {row["path"]: row for row in tables.rows("paths")},
        settings_hash(settings),
    )
    looks = _survey(loader, files, settings, [] if reread else stored, paths)
    surveys = _settled(list(chain(*looks)), stored, opener, settings, reread)
    parsed = loader.parse(journals := distinct_journals(surveys))
    outcomes, damaged = collate(journals, parsed.notes)
    outcomes, undecided = without_undecided(outcomes)
    unreadable = [file for file in surveys if isinstance(file, Unreadable)] + damaged + undecided
    # A query for the last hours may well find nothing.
    has_known = any(isinstance(file, Known) for file in surveys) or bool(copies and stored and not unreadable)
    judged = [outcome for outcome in outcomes if not (has_known and _has_just_begun(outcome))]
    check_outcomes(judged, unreadable, settings.max_rejected, has_known=has_known)

    new = [Entry.of(outcome, current, bool(settings.from_path.episode)) for outcome in outcomes]
    read_now = {entry.content: entry.rows for entry in new}
    usable = {file.location for file in surveys if isinstance(file, Known) or getattr(file, "file_id", "") in read_now}
    given, members = _given(files, looks, paths, usable, copies.keys())
    revision = revise(stored, new, given, lambda name, sizes: prefixes_of(opener, name, members[name], sizes), reread)
    refuse_doubling(stored, revision, current, reread)
    tell_of_reading(outcomes, unreadable, settings)
    if revision.read_again:
        why = "" if reread else ", since the [input] settings have changed"
        log.info("Replacing the rows of %s%s", counted(len(revision.read_again), "stored file"), why)
    _tell_of_other_readings(revision.entries, settings, has_new=bool(new))

    anchors = Anchors(tables, revision)
    change = store_rows(tables, stored, revision, outcomes, parsed, bool(settings.from_path.episode))
    anchors.follow()
    if change.set_aside and not has_rows(tables.read("events")):
        raise InputError("no row is left, since every day is past the limit")
    _record_paths(tables, paths, files, looks)
    tried = {at for file in surveys for at in (file.location, file.location.split(MEMBER)[0])}
    has_news = record_rejects(tables, stored, revision.entries, new, parsed.bad_rows, tried, unreadable)

    rows = {entry.content: entry.rows for entry in revision.entries}
    read = sum(rows.get(file.content, 0) for file in given)
    rejected = sum(outcome.rejected for outcome in outcomes) + change.set_aside
    loaded = min(max(change.loaded, 0), read - rejected)
    counts = RowCounts(read, loaded, read - loaded - rejected, rejected)
    shares = (f"{n:,}" for n in astuple(counts)[1:])
    log.info("Read %s: %s loaded, %s duplicate, %s rejected", counted(read, "row"), *shares)
    return Intake(counts, change.events, change.ends, ALL if has_news else NO_DAYS)


def check_stored_events(tables: Store, settings: Input) -> None:
    """For a run without files."""
    if not has_rows(tables.read("events")):
        raise InputError(f"{tables.location} holds no events yet; name some journal files")
    _tell_of_other_readings(stored_files(tables), settings, has_new=False)


def stored_files(tables: Store) -> list[Entry]:
    files = tables.rows("files")
    return entries_of(files, tables.rows("paths") if any(row["content"] is None for row in files) else [])


def unread_bytes(tables: Store, files: Sequence[File]) -> int:
    """The size of the files that a run would open."""
    paths = {row["path"]: row for row in tables.rows("paths")} if tables.is_intact("paths") else {}
    return sum(file.size for file in files if not _untouched(file, paths))


def _copy_tables(tables: Store, files: Sequence[File], settings: Input) -> dict[str, File]:
    copies: dict[str, File] = {}
    for table in (file.location for file in files if file.is_table):
        log.info("Reading the Delta table %s", table)
        copies |= copy_delta(tables.cluster.spark, table, settings, tables.scratch())
    if settings.database:
        log.info("Reading the database")
        copies |= copy_query(tables.cluster.spark, settings.database, tables.scratch(), settings.timezone)
    return copies


def _untouched(file: File, paths: dict[str, Row]) -> list[Known]:
    """What the store read at this path, if nobody has written to it since."""
    seen = paths.get(file.location)
    return (
        list(map(Known, seen["locations"], seen["file_ids"], strict=True))
        if seen and seen["stamp"] == file.stamp
        else []
    )


def _survey(
    loader: Loader, files: Sequence[File], settings: Input, stored: Sequence[Entry], paths: dict[str, Row]
) -> list[list[Survey]]:
    """What each file is. One that nobody has written to since it was read is not opened."""
    current = settings_hash(settings)
    known = {entry.content: entry for entry in stored if entry.settings == current}
    looks: dict[File, Sequence[Survey]] = {
        file: found for file in files if (found := _untouched(file, paths)) and all(f.file_id in known for f in found)
    }
    if fresh := [file for file in files if file not in looks]:
        log.info("Reading %s, %.1f MB", counted(len(fresh), "file"), sum(f.size for f in fresh) / 1e6)
    looks |= zip(fresh, loader.survey([file.location for file in fresh], frozenset(known)), strict=True)
    # A copy may outlast the name of the original, so it must not rely on that name's other versions.
    copies = {
        file: [
            known[f.file_id] for f in looks[file] if isinstance(f, Known) and f.location not in known[f.file_id].names
        ]
        for file in fresh
    }
    if any(copies.values()) and (partial := may_lack_rows(stored, chain(*copies.values()))):
        again = [file for file in fresh if any(entry.content in partial for entry in copies[file])]
        looks |= zip(
            again, loader.survey([file.location for file in again], frozenset(known.keys() - partial)), strict=True
        )
    return [list(looks[file]) for file in files]


def _settled(
    surveys: list[Survey], stored: Sequence[Entry], opener: Opener, settings: Input, reread: bool
) -> list[Survey]:
    """A file that is read again has no say in how."""
    current, given = settings_hash(settings), {file.location for file in surveys} if reread else set()
    alike = (entry for entry in stored if entry.settings == current and given.isdisjoint(entry.names))
    return settle_together(surveys, [(entry.header, entry.day_first) for entry in alike], opener, settings)


def _has_just_begun(outcome: Outcome) -> bool:
    """Half of a first row is no sign of wrong settings."""
    return outcome.rows == outcome.rejected == 1 and outcome.journal.extent.lacks_line_break


def _given(
    files: Sequence[File],
    looks: Sequence[list[Survey]],
    paths: dict[str, Row],
    usable: Collection[str],
    tables: Collection[str],
) -> tuple[list[Given], dict[str, str | None]]:
    """Also the member of a zip file that each name is, if any."""
    given, members = [], {}
    for file, found in zip(files, looks, strict=True):
        former = {known.location: known.file_id for known in _untouched(file, paths)}
        for look in found:
            if not isinstance(look, Unreadable) and look.location in usable:
                given.append(Given(look.location, look.file_id, former.get(look.location), file.location in tables))
                members[look.location] = look.location[len(file.location + MEMBER) :] or None
    return given, members


def _record_paths(tables: Store, paths: dict[str, Row], files: Sequence[File], looks: Sequence[list[Survey]]) -> None:
    seen = dict(paths)
    for file, found in zip(files, looks, strict=True):
        readable = [look for look in found if not isinstance(look, Unreadable)]
        if file.stamp and len(readable) == len(found):
            contents = {"locations": [f.location for f in readable], "file_ids": [f.file_id for f in readable]}
            seen[file.location] = {"path": file.location, "stamp": file.stamp} | contents
    if seen != paths:
        tables.put("paths", list(seen.values()))


def _tell_of_other_readings(entries: Sequence[Entry], settings: Input, has_new: bool) -> None:
    """Not refused: a new export may well need other headers or another zone than the old ones."""
    current = settings_hash(settings)
    if others := [entry.file for entry in entries if entry.settings != current]:
        log.warning(
            "Events that were read with other [input] settings stay as they are, such as those of %s; "
            "if that is not meant, run with --reread",
            min(others),
        )
    elif has_new and (old := [entry.file for entry in entries if entry.is_old]):
        log.info(
            "The rows of %s stay as sparktrails 0.2 read them, such as %s; --reread reads them again",
            counted(len(old), "file"),
            min(old),
        )
