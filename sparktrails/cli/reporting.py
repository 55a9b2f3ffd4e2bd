"""The commands that make a page, or look further into a store than its report does."""

import argparse
import logging
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, time
from pathlib import Path
from typing import TYPE_CHECKING

from sparktrails.cli.stores import add_store_argument
from sparktrails.errors import InputError
from sparktrails.subgroups import LEVEL, PERMUTATIONS, SHIFTS

if TYPE_CHECKING:
    from sparktrails.laptop.analysis import Analysis
    from sparktrails.report import Selection
    from sparktrails.runtime.store import Store

log = logging.getLogger(__name__)

_MOST_PERMUTATIONS = 9_999
# A page of a store whose tables are larger is left to Spark.
MOST_BYTES_ALONE = 256 << 20


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    report = commands.add_parser(
        "report", help="write the report of some journals, without Java; or a store's site, period or episode in full"
    )
    review = commands.add_parser("review", help="write a month's alarm review, of a store or of some journals")
    for page in (report, review):
        page.add_argument("inputs", nargs="*", metavar="INPUT", help="a file, a folder or a glob; or else give --store")
        page.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML, for INPUT")
        page.add_argument("--store", metavar="DIR", help="the folder of a run's tables")
        page.add_argument("--output", required=True, metavar="FILE", help="the page to write")
        page.add_argument("--site", action="append", default=[], metavar="NAME", help="only this site; may be repeated")
    review.add_argument("--month", required=True, type=_month, metavar="MONTH", help="such as 2024-05, in plant time")
    review.set_defaults(command=_review)
    subgroups = commands.add_parser("subgroups", help="find the groups of episodes that behave differently")
    add_store_argument(subgroups)

    report.add_argument("--from", dest="first", type=_date, metavar="DATE", help="the first day, in plant time")
    report.add_argument("--to", dest="last", type=_date, metavar="DATE", help="the last day")
    report.add_argument("--episode", metavar="ID", help="open on this episode, with all its rows")
    report.set_defaults(command=_report)

    usual = ",".join(f"{start:%H:%M}" for start in SHIFTS)
    subgroups.add_argument(
        "--shifts", type=_shifts, default=SHIFTS, metavar="LIST", help=f"when the shifts begin ({usual})"
    )
    subgroups.add_argument(
        "--permutations",
        type=int,
        default=PERMUTATIONS,
        metavar="N",
        help=f"how many shuffled searches give the p-value ({PERMUTATIONS})",
    )
    subgroups.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives other shuffles")
    subgroups.set_defaults(command=_subgroups)


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a date such as 2024-07-01, not {text!r}") from None


def _month(text: str) -> date:
    if not re.fullmatch(r"[12]\d{3}-(0?[1-9]|1[0-2])", text):
        raise argparse.ArgumentTypeError(f"expected a month such as 2024-05, not {text!r}")
    year, month = map(int, text.split("-"))
    return date(year, month, 1)


def _shifts(text: str) -> list[time]:
    try:
        return [time(*map(int, start.split(":", 1))) for start in text.split(",")]  # type: ignore[arg-type]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected times such as 07:00,19:00, not {text!r}") from None


def _report(options: argparse.Namespace) -> None:
    """Write the report of some journals, or a part of a store's report in full.

    With INPUT, this does the work of a first run in memory, and needs no Java. That takes 400 bytes a row, so 8 GB are
    enough for 20 million rows. Use `run` for more than fits, for journals on HDFS, in a Delta table or in a database,
    and for the relevancy methods `pattern`, `statistical` and `fleet_statistical`.

    With `--store`, it takes the settings of the last run, and changes nothing in the store. It needs no Java for a
    store on this machine whose tables take up to 256 MB. For an episode, the table of events does not count.
    """
    if options.episode is not None and (options.first or options.last):
        raise InputError("give either --episode or a period")
    if options.first and options.last and options.first > options.last:
        raise InputError("--from is after --to")
    _check_source(options)

    from sparktrails.report import Selection

    selection = Selection(tuple(options.site), options.first, options.last, options.episode)
    print((_report_on_store if options.store else _report_on_journals)(options, selection))


def _review(options: argparse.Namespace) -> None:
    """Write one month's alarm review as a page to print or to mail.

    It needs no Java, unless the store or the output is on a cluster's file system.
    """
    _check_source(options)
    if options.inputs:
        analysis, output = _analysed(options)
        _write(analysis.review(options.month, options.site), output)
    else:
        output = _review_of_store(options)
    print(output)


def _review_of_store(options: argparse.Namespace) -> str:
    """A review reads no events, so a store on this machine needs no Java."""
    from sparktrails.report import gather_review, render
    from sparktrails.steps.report import stored_settings

    with _opened_store(options, weighed=()) as store:
        output = _writable(options.output)
        _write(render(gather_review(store, *stored_settings(store), options.month, options.site)), output)
    return output


@contextmanager
def _opened_store(options: argparse.Namespace, weighed: Iterable[str]) -> Iterator[Store]:
    """Without Spark if all files are on this machine, and the `weighed` tables are small."""
    from sparktrails.laptop.local_tables import LocalTables, stored_bytes
    from sparktrails.runtime.files import needs_hadoop
    from sparktrails.runtime.store import Store

    if not (needs_hadoop(options.store) or needs_hadoop(options.output)):
        store = Store(LocalTables(), options.store)
        if stored_bytes(store, weighed) <= MOST_BYTES_ALONE:
            yield store
            return

    from sparktrails.runtime.session import spark_session

    with spark_session(brief=True) as spark, Store(spark, options.store) as store:
        yield store


def _check_source(options: argparse.Namespace) -> None:
    if bool(options.inputs) == bool(options.store):
        raise InputError("name some journals, or else a --store")
    if options.store and options.config:
        raise InputError("a store's report has the settings of its last run, so it takes no --config")


def _report_on_journals(options: argparse.Namespace, selection: Selection) -> str:
    from sparktrails.report import Selection

    analysis, output = _analysed(options)
    _write(analysis.report(None if selection == Selection() else selection), output)
    return output


def _analysed(options: argparse.Namespace) -> tuple[Analysis, str]:
    """The analysis of the inputs, and the path of the page to write. That path is checked first."""
    from sparktrails.laptop.analysis import analyse
    from sparktrails.runtime.files import needs_hadoop

    if needs_hadoop(options.output):
        raise InputError(f"{options.output} needs Hadoop, and so Java; name a file on this machine")
    output = _writable(options.output)
    if (old := Path(output)).exists() and not _is_page(old):
        raise InputError(f"{output} exists and is no web page, so it may be a journal; name another file to write")
    return analyse(options.inputs, options.config, excluding=[output]), output


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<!doctype html>".startswith(file.read(15).lower())


def _report_on_store(options: argparse.Namespace, selection: Selection) -> str:
    from sparktrails.report import IN_FULL, gather, render
    from sparktrails.steps.report import stored_settings
    from sparktrails.tables import SCHEMAS

    # An episode needs the events of its own days alone.
    with _opened_store(options, SCHEMAS.keys() - ({"events"} if options.episode else set())) as store:
        output = _writable(options.output)
        findings = gather(store, *stored_settings(store), selection, IN_FULL)
        _write(render(findings), output)
    if len(findings.details) < findings.episode_count and options.episode is None:
        counts = f"{len(findings.details):,} of {findings.episode_count:,}"
        log.warning("One page can hold the rows of only %s episodes; choose a shorter period for the rest", counts)
    return output


def _writable(path: str) -> str:
    from sparktrails.runtime.files import file_system, locate

    files = file_system(output := locate(path))
    if files.isdir(output) or not files.isdir(output.rpartition("/")[0] or "/"):
        raise InputError(f"cannot write {output}: name a file in a folder that exists")
    return output


def _write(page: bytes, output: str) -> None:
    from sparktrails.runtime.files import file_system, put_whole

    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch, "page.html")).write_bytes(page)
        try:
            put_whole(file_system(output), copy, output)
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror or error}") from None


def _subgroups(options: argparse.Namespace) -> None:
    """Find the groups of a site's episodes whose transitions differ most from those of the whole site.

    The groups are printed as CSV and stored, and the report is written again to show them.
    """
    least = round(1 / LEVEL) - 1
    if not least <= options.permutations <= _MOST_PERMUTATIONS:
        raise InputError(f"--permutations must be from {least} to {_MOST_PERMUTATIONS}")
    if options.seed < 0:
        raise InputError("--seed must not be negative")

    from sparktrails.commands.subgroups import search_store, stored_subgroups
    from sparktrails.export import write_csv
    from sparktrails.runtime.session import spark_session

    with spark_session(brief=True) as spark:
        search_store(spark, options.store, options.shifts, options.permutations, options.seed)
        write_csv(stored_subgroups(spark, options.store), sys.stdout.buffer)
