"""`run.json`: what a scheduler wants to know of the last run. docs/operations.md lists its keys."""

import json
import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.census.freshness import Freshness
from sparktrails.errors import BusyError, SparktrailsError
from sparktrails.journals.row_counts import RowCounts
from sparktrails.load.coverage import behind
from sparktrails.packing.grouping import places_of
from sparktrails.runtime.files import file_system, locate, put_whole
from sparktrails.runtime.transaction import Transaction
from sparktrails.scoring.drift import advice, finding
from sparktrails.tables import SCHEMAS, Rows
from sparktrails.wording import counted

log = logging.getLogger(__name__)

DOCUMENT = "run.json"
MOST_LISTED = 100

_MOST_TOLD = 3
_UNTOLD = "untold.json"


@dataclass(frozen=True)
class _News:
    """The rows of a `table` that have the `flag`. The first three `columns` are the site, the id and the time."""

    table: str
    flag: str
    columns: tuple[str, ...]
    count: str
    listed: str


_ANOMALIES = _News(
    "explanations",
    "anomalous",
    ("site", "episode", "start", "score", "p_value", "reasons"),
    "new_anomaly_count",
    "new_anomalies",
)
_INCIDENTS = _News(
    "incidents",
    "alert",
    ("site", "incident", "onset", "score", "first_alarm", "name", "reasons"),
    "new_incident_count",
    "new_incidents",
)


class Summary:
    def __init__(self, run: Transaction) -> None:
        self._run, self._seconds = run, dict[str, float]()
        self._before = {news: self._flagged(news) for news in (_ANOMALIES, _INCIDENTS)}
        # A run that died just after publishing has its news told by the next that succeeds.
        with suppress(FileNotFoundError, ValueError):
            started = datetime.fromisoformat(json.loads(run.files.cat_file(run.pending(DOCUMENT)))["started"])
            if {"started": started} in run.rows("runs", ["started"]):
                run.files.mv(run.pending(DOCUMENT), run.pending(_UNTOLD))

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[step] = round(time.perf_counter() - started, 3)

    def publish(self, counts: RowCounts, with_parts: RowCounts) -> None:
        """The run's record has its own counts. `run.json` has them with those of a backfill's parts."""
        self._stage(with_parts)
        self._run.publish(asdict(counts))
        if self._run.files.exists(self._run.pending(_UNTOLD)):
            self._run.files.rm(self._run.pending(_UNTOLD))

    def _stage(self, counts: RowCounts) -> None:
        run, now, freshness = self._run, datetime.now(UTC), Freshness(self._run)
        latest, (lone_count, lone_rows) = freshness.latest_event(), freshness.lone_rows(MOST_LISTED)
        late = behind(run.table("coverage", ["site", "last_row", "days_behind"])) if run.is_intact("coverage") else None
        moves = run.rows("drift") if run.is_intact("drift") else []
        _tell_of_moves(moves)
        told = {
            "run": run.record.run + 1,
            "status": "succeeded",
            "error": None,
            "exit_code": 0,
            "started": run.started,
            "finished": now,
            "seconds": dict(self._seconds),
            **asdict(counts),
            "latest_event": latest,
            "hours_since_latest_event": latest and round((now - latest).total_seconds() / 3600, 2),
            "sites_behind": late.to_pylist() if late else [],
            "lone_row_count": lone_count,
            "lone_rows": lone_rows.to_pylist(),
            "sites_moved": [move | {"message": f"The site {finding(move)}. {advice(move)}."} for move in moves],
            **self._news(_ANOMALIES),
            **self._news(_INCIDENTS),
        }
        run.document(DOCUMENT).write_text(_as_json(told), encoding="utf-8")

    def _flagged(self, news: _News) -> pa.Table:
        if not self._run.is_intact(news.table):
            return SCHEMAS[news.table].empty_table().select(news.columns)
        return self._run.table(news.table, [*news.columns, news.flag]).filter(pc.field(news.flag)).select(news.columns)

    def _news(self, news: _News) -> dict[str, Any]:
        """The latest first."""
        flagged, (site, name, time) = self._flagged(news), news.columns[:3]
        new = flagged.filter(places_of(flagged, self._before[news], [site, name]) < 0)
        listed = new.sort_by([(time, "descending"), (site, "ascending"), (name, "ascending")])[:MOST_LISTED]
        untold: dict[str, Any] = {}
        with suppress(FileNotFoundError):
            untold = json.loads(self._run.files.cat_file(self._run.pending(_UNTOLD)))
        return {
            news.count: len(new) + untold.get(news.count, 0),
            news.listed: [*listed.to_pylist(), *untold.get(news.listed, [])][:MOST_LISTED],
        }


def _tell_of_moves(moves: Rows) -> None:
    """Every run does, also one that has found nothing new."""
    for move in moves[:_MOST_TOLD]:
        log.warning("The site %r %s", move["site"], finding(move))
    if rest := moves[_MOST_TOLD:]:
        log.warning("The same holds for %s, which %s lists", counted(len(rest), "more site"), DOCUMENT)
    for words in sorted(set(map(advice, moves))):
        log.warning("%s", words)


@contextmanager
def failure_recorded(store: str) -> Iterator[None]:
    """YARN loses exit codes and messages. A store that does not exist yet, or that is another run's, is left alone."""
    started = datetime.now(UTC)
    try:
        yield
    except BusyError:
        raise
    except Exception as error:
        told: dict[str, Any] = {
            "run": None,
            "status": "failed",
            "error": str(error).strip(),
            "exit_code": error.exit_code if isinstance(error, SparktrailsError) else 1,
            "started": started,
            "finished": datetime.now(UTC),
            **{key: value for news in (_ANOMALIES, _INCIDENTS) for key, value in ((news.count, 0), (news.listed, []))},
        }
        # The failure itself matters more than one to record it.
        with suppress(Exception), tempfile.TemporaryDirectory() as scratch:
            files = file_system(location := locate(store))
            if files.isdir(f"{location}/tables"):
                Path(scratch, DOCUMENT).write_text(_as_json(told), encoding="utf-8")
                put_whole(files, Path(scratch, DOCUMENT), f"{location}/{DOCUMENT}")
        raise


def _as_json(told: dict[str, Any]) -> str:
    return json.dumps(told, indent=2, default=lambda time: time.isoformat().replace("+00:00", "Z")) + "\n"
