"""The commands that make a store, or read one."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sparktrails.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from sparktrails.config import Config
    from sparktrails.runtime.files import File

# On less input, Java's optimising compiler does not pay for itself.
_BRIEF_BYTES = 2e8


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    store = argparse.ArgumentParser(add_help=False)
    add_store_argument(store)

    demo = commands.add_parser(
        "demo", parents=[store], help="simulate a plant, run everything, print the report's path"
    )
    demo.add_argument("--seed", type=int, default=1, metavar="N", help="another seed gives another history")
    demo.set_defaults(command=_demo)

    for name, summary in (
        ("run", "add journals to a store, find its incidents, write the report"),
        ("refit", "run, and take all of the history so far as normal"),
    ):
        run = commands.add_parser(name, parents=[store], help=summary)
        add_journal_arguments(run)
        steps = ["score", "report"] if name == "refit" else ["ingest", "filter", "count", "score", "report"]
        run.add_argument("--until", choices=steps, default="report", help="stop after this step")
        run.add_argument("--part-gb", type=float, metavar="N", help="for a backfill: publish after each N GB of files")
        run.add_argument(
            "--reread",
            action="store_true",
            help="read the files again, after a correction or an upgrade; without INPUT, all that the store has read",
        )
        run.set_defaults(command=_run, refit=name == "refit")
    commands.choices["refit"].description = (
        "Do what `run` does, and renew each site's reference with the marks that have been made. Without "
        "`reference.until`, all of the history so far becomes the reference."
    )

    export = commands.add_parser("export", parents=[store], help="print a table as CSV")
    export.add_argument(
        "table", metavar="TABLE", help="such as scores, episodes or events; a wrong name lists them all"
    )
    export.add_argument("--columns", metavar="LIST", help="print only these, such as onset,first_alarm")
    export.set_defaults(command=_export)


def add_store_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--store", required=True, metavar="DIR", help="the folder of the tables and the report")


def add_journal_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="a file, a folder or a glob; with none, work on the stored events"
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; give the same to every run")


@contextmanager
def session_for(
    options: argparse.Namespace, may_be_brief: bool = False
) -> Iterator[tuple[SparkSession, list[File], Config]]:
    """Spark, with the journals and the config that the options name."""
    from sparktrails.config import load_config

    config = load_config(options.config)

    from sparktrails import pipeline
    from sparktrails.laptop.local_tables import LocalTables
    from sparktrails.runtime.files import needs_hadoop
    from sparktrails.runtime.session import spark_session
    from sparktrails.runtime.store import Store
    from sparktrails.steps.intake.ingest import unread_bytes

    def find(engine: SparkSession | LocalTables) -> list[File]:
        if options.config is None:
            pipeline.check_needs_no_config(Store(engine, options.store))
        own = f"file:{options.config.absolute()}" if options.config else None
        return pipeline.find_journals(options.inputs, options.store, config, own)

    # Look for local files first, so that a wrong path is reported before Spark has spent seconds on starting.
    found = (
        None if any(map(needs_hadoop, [*options.inputs, options.store, *config.side_files])) else find(LocalTables())
    )
    size = sum(file.size for file in found or ())
    if may_be_brief and found and size >= _BRIEF_BYTES and not (options.refit or options.reread):
        # A night is often given the whole folder, of which it reads one file.
        size = unread_bytes(Store(LocalTables(), options.store), found)
    is_brief = may_be_brief and size < _BRIEF_BYTES
    is_whole_run = bool(options.inputs) and getattr(options, "until", None) == "report"
    with spark_session(brief=is_brief, is_whole_run=is_whole_run) as spark:
        yield spark, find(spark) if found is None else found, config


def _run(options: argparse.Namespace) -> None:
    """Add what is new in the journals to a store, and bring its tables, its report and its model file up to date.

    The step `ingest` reads the journals, `filter` sets routine alarms aside, and `count` cuts episodes and counts their
    transitions. `score` finds the scores, the incidents and the alarm load, and writes `DIR/model.npz`. `report` writes
    `DIR/report.html`. The outcome is in `DIR/run.json`.
    """
    from sparktrails import pipeline
    from sparktrails.commands.undo import read_again
    from sparktrails.runtime.files import locate, needs_hadoop
    from sparktrails.runtime.session import spark_session
    from sparktrails.steps import run_json

    if options.part_gb is not None and not options.part_gb > 0:
        raise InputError("--part-gb must be above 0")
    if options.part_gb and options.reread:
        raise InputError("--reread corrects all files in one go, so it takes no --part-gb")
    with (
        spark_session(is_whole_run=options.until == "report") if needs_hadoop(options.store) else nullcontext(),
        run_json.failure_recorded(options.store),
        session_for(options, may_be_brief=True) as (spark, journals, config),
    ):
        part_bytes = options.part_gb and options.part_gb * 1e9
        if options.reread:
            journals, counts = read_again(spark, options.store, journals, config.input)
            parts = [counts]
        else:
            parts = pipeline.backfill(spark, journals, options.store, config, part_bytes) if part_bytes else []
        pipeline.run(spark, journals, options.store, config, options.until, options.refit, parts)
        location = locate(options.store)
    if options.until == "report":
        print(f"{location}/report.html")


def _demo(options: argparse.Namespace) -> None:
    """Simulate a quarter of a chemical plant with planted faults, run everything on it, and print the report's path.

    The journal and its config stay in `DIR/demo`, to try other commands on.
    """
    from sparktrails.commands.demo import run_demo
    from sparktrails.runtime.session import spark_session

    with spark_session(brief=True, is_whole_run=True) as spark:
        print(run_demo(spark, options.store, options.seed))


def _export(options: argparse.Namespace) -> None:
    """Print one of a store's tables as CSV.

    A store on this machine needs no Java for `events`, or for a table whose files take up to 32 MB. For `transitions`,
    `episode_evidence` and `alarm_history` that bound is 8 MB.
    """
    from sparktrails.export import check_table_name, chosen, read_table, write_alone, write_csv
    from sparktrails.runtime.files import needs_hadoop
    from sparktrails.runtime.session import spark_session

    check_table_name(options.table)
    columns = [name.strip() for name in options.columns.split(",")] if options.columns else []
    if needs_hadoop(options.store) or not write_alone(options.store, options.table, sys.stdout.buffer, columns):
        with spark_session() as spark:
            write_csv(chosen(read_table(spark, options.store, options.table), columns), sys.stdout.buffer)
