"""Add what is new in some journal files to the `events` table."""

import logging
from collections.abc import Sequence
from dataclasses import astuple
from posixpath import basename
from typing import Any

import numpy as np
import xxhash
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparktrails.config import Input
from sparktrails.errors import InputError
from sparktrails.journals import parse
from sparktrails.journals.merge import Origin, merge_days
from sparktrails.journals.outcome import Outcome, check_outcomes, collate
from sparktrails.journals.survey import Journal, Known, Survey, Unreadable, survey
from sparktrails.runtime.files import File
from sparktrails.runtime.frames import to_dict, to_frame, to_rows
from sparktrails.runtime.store import Draft, RowCounts
from sparktrails.tables import FILES, REJECTS

log = logging.getLogger(__name__)

# A site's day is one row of the table, and one task must hold it.
MAX_EVENTS_PER_DAY = 10_000_000

Row = dict[str, Any]


def ingest(draft: Draft, files: Sequence[File], settings: Input) -> bool:
    """Returns whether a table changed. Collects a row for each file that the store has ever read."""
    reading = xxhash.xxh3_64_hexdigest(
        settings.model_dump_json(exclude={"max_rejected"}, exclude_defaults=True).encode()
    )
    stored = {row["file_id"]: row for row in to_rows(draft.read("files"))} if draft.has("files") else {}
    surveys = survey(
        draft.spark, files, settings, frozenset(key for key in stored if stored[key]["settings"] == reading)
    )
    if _must_reload(surveys, stored):
        log.info("The [input] settings changed, so every file is read afresh")
        draft.forget("events", "files", "rejects")
        stored, surveys = {}, survey(draft.spark, files, settings, frozenset())

    # Of several copies of one content, the first by name is read.
    journals = list({j.file_id: j for j in reversed(surveys) if isinstance(j, Journal)}.values())[::-1]
    parsed = draft.keep(parse.parse(draft.spark, journals, settings)) if any(j.pieces for j in journals) else None
    outcomes, damaged = collate(journals, parse.notes(parsed) if parsed else [])
    unreadable = [file for file in surveys if isinstance(file, Unreadable)] + damaged
    check_outcomes(outcomes, unreadable, settings.max_rejected, has_known=any(isinstance(f, Known) for f in surveys))
    _tell_of_doubts(outcomes, unreadable, settings)

    new = {outcome.journal.file_id: _file_row(outcome, reading) for outcome in outcomes}
    known = stored | new
    loaded = _merge(draft, parsed, outcomes, known) if parsed and any(o.events for o in outcomes) else 0
    read = sum(known[f.file_id]["rows"] for f in surveys if not isinstance(f, Unreadable) and f.file_id in known)
    rejected = sum(outcome.rejected for outcome in outcomes)
    draft.counts = RowCounts(read, loaded, read - loaded - rejected, rejected)
    log.info("Read %s rows: %s loaded, %s duplicate, %s rejected", *(f"{n:,}" for n in astuple(draft.counts)))
    if new:
        draft.replace("files", to_frame(draft.spark, list(known.values()), FILES))
    return _record_rejects(draft, parsed if rejected else None, files, unreadable) or bool(new)


def _must_reload(surveys: Sequence[Survey], stored: dict[str, Row]) -> bool:
    """Under a corrected time zone, say, a stored file's events would otherwise be there twice."""
    changed = [file for file in surveys if isinstance(file, Journal) and file.file_id in stored]
    given = {file.file_id for file in surveys if not isinstance(file, Unreadable)}
    if changed and (absent := [row["file"] for key, row in stored.items() if key not in given]):
        raise InputError(
            f"{changed[0].location} is in the store, but was read with other [input] settings. To read it afresh, "
            f"give all of the store's files (such as {absent[0]}) or use a new store; to keep it, leave it out"
        )
    return bool(changed)


def _tell_of_doubts(outcomes: Sequence[Outcome], unreadable: Sequence[Unreadable], settings: Input) -> None:
    if "timezone" not in settings.model_fields_set and any(outcome.lacks_offset for outcome in outcomes):
        log.info("Times without an offset are taken as UTC; input.timezone says otherwise")
    problems = [f"Set aside {file.location}: {file.reason}" for file in unreadable]
    problems += [f"Rejected {o.rejected:,} of {o.rows:,} rows, first {o.first_reject}" for o in outcomes if o.rejected]
    for problem in problems[:5]:
        log.warning("%s", problem)
    if problems:
        log.warning("`sparktrails export rejects` lists all that was not read")


def _file_row(outcome: Outcome, reading: str) -> Row:
    return {
        "file_id": outcome.journal.file_id,
        "file": outcome.journal.location,
        "settings": reading,
        "rows": outcome.rows,
        "first_time": outcome.order.first_time if outcome.order else 0,
        "newest_first": bool(outcome.order and outcome.order.newest_first),
    }


def _merge(draft: Draft, parsed: DataFrame, outcomes: Sequence[Outcome], files: dict[str, Row]) -> int:
    """Returns the number of events added."""
    later = {outcome.journal.file_id: outcome.order.later_lines for outcome in outcomes if outcome.order}
    # A rank that the files decide, and not the order of their arrival.
    ranked = sorted(files, key=lambda key: (files[key]["first_time"], basename(files[key]["file"]), key))
    origins = {
        key: Origin(rank, files[key]["newest_first"], key in later, later.get(key, np.empty(0, dtype=np.int64)))
        for rank, key in enumerate(ranked)
    }
    fragments, before, untouched = parse.fragments(parsed), 0, None
    if draft.has("events"):
        stored, days = draft.read("events"), F.broadcast(fragments.select("site", "day").distinct())
        fragments = fragments.unionByName(stored.join(days, ["site", "day"], "semi"), allowMissingColumns=True)
        before, untouched = _total(stored), stored.join(days, ["site", "day"], "anti")
    if before + sum(outcome.events for outcome in outcomes) > MAX_EVENTS_PER_DAY:
        _refuse_crowded_days(fragments)
    merged = merge_days(fragments, origins)
    return _total(draft.replace("events", merged.unionByName(untouched) if untouched else merged)) - before


def _total(events: DataFrame) -> int:
    return int(events.agg(F.sum("events")).collect()[0][0])


def _refuse_crowded_days(fragments: DataFrame) -> None:
    days = fragments.groupBy("site", "day").agg(F.sum("events").alias("events"))
    for day in days.where(F.col("events") > MAX_EVENTS_PER_DAY).take(1):
        raise InputError(f"{day.site} has {day.events:,} rows on {day.day}; the limit is {MAX_EVENTS_PER_DAY:,}")


def _record_rejects(
    draft: Draft, parsed: DataFrame | None, files: Sequence[File], unreadable: Sequence[Unreadable]
) -> bool:
    """A file that was set aside is tried again by each run, and is listed only while it stays unreadable."""
    rejects, whole_file = draft.read("rejects"), F.col("line").isNull()
    before = to_dict(rejects.where(whole_file).select("file", "reason")) if draft.has("rejects") else {}
    tried = {file.location for file in files}
    after = {at: reason for at, reason in before.items() if at not in tried} | {
        f.location: f.reason for f in unreadable
    }
    if draft.has("rejects") and parsed is None and after == before:
        return False
    set_aside = to_frame(draft.spark, [{"file": at, "reason": reason} for at, reason in after.items()], REJECTS)
    rejects = rejects.where(~whole_file).unionByName(set_aside)
    if parsed:
        rejects = rejects.unionByName(parse.rejects(parsed).join(set_aside.select("file"), "file", "anti"))
    draft.replace("rejects", rejects)
    return True
