import json
import random
import shutil
from contextlib import nullcontext
from html.parser import HTMLParser

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from sparktrails.runtime.store import Store
from sparktrails.runtime.transaction import Transaction
from sparktrails.tables import SCHEMAS

from arrow_engine import ArrowEngine
from product import alarm, as_csv, on_spark, small_batches, spark_settings

HEADER = "time,source,code\n"
TWO_ALARMS = HEADER + "2024-01-05 23:50,A,HI\n2024-01-06 00:06,C,HI\n"
BY_SOURCE = "transitions.states = 'source'\n"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_data(self, data):
        self.text += "" if self.cdata_elem else data


def report(product):
    return Page((product.folder / "store" / "report.html").read_text(encoding="utf-8"))


def test_a_late_event_joins_two_episodes_and_steps_rerun_only_when_they_must(product):
    first = product.write("a.csv", TWO_ALARMS)
    product.run(first, config=BY_SOURCE, until="count")
    assert product.export("episodes", "episode", "events") == [
        ("plant/2024-01-05T23:50:00Z", "1"),
        ("plant/2024-01-06T00:06:00Z", "1"),
    ]
    assert "has no scores yet" in product.call("export", "scores").err

    late = product.write("b.csv", HEADER + "2024-01-05 23:58,<script>B</script>,HI\n")
    assert "too small a reference" in product.run(late, config=BY_SOURCE).err
    assert product.export("transitions", "from_state", "to_state", "count") == [
        ("<script>B</script>", "C", "1"),
        ("A", "<script>B</script>", "1"),
    ]
    page = report(product)
    assert "Never in normal episodes: " in page.text
    assert "<script>B</script>" in page.text
    assert "No episode can be flagged at plant" in page.text

    before = product.snapshot()
    assert product.run(first, late, config=BY_SOURCE).err.count("is up to date") == 11
    changed = {path for path, content in product.snapshot().items() if before.get(path) != content}
    assert changed
    assert all("/tables/runs/" in str(path) for path in changed)

    # What was lost, or left half done, is made again.
    tables = product.folder / "store" / "tables"
    shutil.rmtree(tables / "scores")
    (tables / "report.html.pending").touch()
    assert "was published; `sparktrails run` makes it anew" in product.call("export", "scores").err
    assert product.run(config=BY_SOURCE).err.count("is up to date") == 5
    assert len(product.export("scores")) == 1
    assert not (tables / "report.html.pending").exists()

    # A changed setting works from the stored events.
    assert product.run(config=BY_SOURCE + "episodes.gap = '5min'", until="count").err.count("is up to date") == 2
    assert product.export("episodes", "events") == [("1",), ("1",), ("1",)]


def test_the_history_that_a_run_took_as_normal_stays_until_a_refit(product):
    def night(name, hours):
        alarms = [alarm(3600 * hour + at, tag) for hour in hours for at, tag in enumerate("ABCAB"[: 2 + hour % 4])]
        product.run(product.write(name, as_csv(alarms)), config="scoring.false_alarm_rate = 0.1", until="score")
        return product.export("references", "episodes", "own_history")

    assert night("too short.csv", range(5)) == [("5", "true")]
    assert night("enough.csv", range(5, 30)) == [("30", "true")]
    before = set(product.export("scores", "episode", "score", "p_value"))
    assert night("later.csv", range(30, 50)) == [("30", "true")]
    assert before < set(product.export("scores", "episode", "score", "p_value"))
    for rate in (0.001, 0.1):
        product.run(config=f"scoring.false_alarm_rate = {rate}", until="score")
    assert product.export("references", "episodes") == [("30",)]
    assert product.call("refit", "--config", str(product.folder / "config.toml")).code == 0
    assert product.export("references", "until", "episodes") == [("2024-01-03T01:00:00.000001Z", "50")]


def test_a_journal_without_a_relevant_alarm_gets_a_report_that_says_so(product):
    result = product.run(product.write("a.csv", TWO_ALARMS), config="relevancy.status_codes = ['HI']")
    assert "No alarm is relevant" in result.err
    assert product.export("scores") == []
    assert "There are no episodes" in report(product).text
    product.run(config="relevancy.methods = []", until="filter")
    assert product.export("events", "relevant") == [("true",), ("true",)]


def test_the_default_filter_spares_episodes_that_the_journal_names(product):
    alarms = [alarm(day * 86_400, "A", episode=f"batch {day % 2}") for day in range(10)]
    product.run(product.write("a.csv", as_csv(alarms)), until="filter")
    assert set(product.export("events", "reason")) == {("tfidf",)}
    product.run(config="episodes.by = 'column'", until="count")
    assert product.export("episodes", "episode", "events") == [("batch 0", "5"), ("batch 1", "5")]


@on_spark
@pytest.mark.slow
def test_results_do_not_depend_on_partitions_batches_or_pieces(product, monkeypatch):
    chance = random.Random(0)
    alarms = [
        alarm(start + 40 * step, chance.choice("ABCD"), chance.choice(["HI", "HI", "LO", "ON", f"E{start % 9}"]), site)
        for site in ("north", "south")
        for start in sorted(chance.randrange(40 * 86_400) for _ in range(120))
        for step in range(chance.randint(1, 9))
    ]
    journal = product.write("a.csv", as_csv(alarms))
    product.write("pipes.csv", "from,to\nA,B\nB,C\nC,X\n")
    product.write("outages.csv", "source,start,end\nA,2024-01-20,2024-01-21\nB,2024-02-02,2024-02-03\n")
    config = BY_SOURCE + (
        "plant = {topology = 'pipes.csv', outages = 'outages.csv'}\nreference.until = 2024-02-01\n"
        "relevancy = {methods = ['status', 'tfidf', 'consecutive'], status_codes = ['ON']}"
    )
    tables = (
        "events",
        "episodes",
        "transitions",
        "scores",
        "evidence",
        "contributions",
        "episode_evidence",
        "alarm_load",
        "unit_load",
        "references",
    )
    results = []
    # Without Spark and all at once; and on Spark, where batches, partitions, calls and pieces end in awkward places.
    for engine, rows, partitions, events in ((ArrowEngine(), 10_000, 1, 10**6), (product.spark, 3, 3, 37)):
        monkeypatch.setattr("sparktrails.runtime.session.spark_session", lambda own=engine, **_: nullcontext(own))
        for module in ("export", "cli.reporting"):
            monkeypatch.setattr(f"sparktrails.{module}.MOST_BYTES_ALONE", 0 if rows == 3 else 10**9)
        product.store = str(product.folder / f"store-{rows}")
        layout = small_batches(rows, partitions, events) | {"spark.sparktrails.pieceBytes": 1000 * rows}
        with spark_settings(engine, layout):
            assert "such as 'X'" in product.run(journal, config=config).err
        page = (product.folder / f"store-{rows}" / "report.html").read_text(encoding="utf-8")
        results.append([page, *(product.call("export", table).out for table in tables)])
        in_full = product.folder / f"full-{rows}.html"
        assert product.call("report", "--output", str(in_full)).code == 0
        results[-1].insert(2, in_full.read_text(encoding="utf-8"))
    assert all(text.count("\n") > 40 for text in results[0][:-2])
    assert all(f",false,{reason}," in results[0][1] for reason in ("status", "tfidf", "consecutive"))
    assert results[1] == results[0]


def test_mistakes_get_a_short_message_and_leave_the_store_as_it_was(product):
    product.run(product.write("good.csv", TWO_ALARMS), until="ingest")
    new = product.write("new.csv", HEADER + "2024-01-07 10:00,B,HI\n")
    product.write("pipes.csv", "from,to\nA,C\n")
    mistakes = [
        (str(product.folder / "absent.csv"), "", "no such file or folder"),
        (str(product.folder / "*.tsv"), "", "no such file or folder"),
        (
            product.write("tags.csv", "time,who,code\n2024-01-07,A,HI\n"),
            "",
            "no column 'source', which the other journals have",
        ),
        (new, "input.columns.site = 'Area'", "no column 'Area'"),
        (product.write("void.csv", ""), "", "void.csv: the file is empty"),
        (product.write("header.csv", HEADER), "", "header.csv: the log is empty"),
        (product.write("us.csv", HEADER + "05/01/2024,A,HI\n"), "", "input.day_first"),
        (product.write("bad.csv", HEADER + "soon,A,HI\n"), "", "bad.csv, line 2: 'soon' is not a time"),
        (product.write("cst.csv", HEADER + "2024-01-05 11:00 CST,A,HI\n"), "", "input.timezone to a zone that has CST"),
        (product.write("half.csv", TWO_ALARMS + "soon,A,HI\n" * 101), "", "101 of 103 rows were rejected"),
        (new, "episodes.gap = 'long'", "episodes.gap = 'long': expected a duration"),
        (new, "plant.units = 'absent.csv'", "absent.csv: cannot be opened"),
        (new, "episodes.by = 'column'", "input.columns.episode"),
        (new, "transitions.states = 'unit'", "plant.units"),
        (new, "plant.topology = 'pipes.csv'", "a state is named like 'A | HI'"),
        (new, "reference.until = 2020-01-01", "no episode starts before reference.until"),
    ]
    before = product.snapshot()
    for journal, config, message in mistakes:
        result = product.attempt(journal, config=config)
        assert (result.code, result.out) == (2, ""), message
        assert message in result.err.partition("sparktrails: ")[2].splitlines()[0]
        assert product.snapshot() == before, message


@on_spark
def test_mistakes_that_spark_finds_get_a_short_message_and_make_no_store(product):
    journal = product.write("a.csv", TWO_ALARMS)
    product.write("delta/_delta_log/0.json", "{}")
    product.write("outages.csv", "source,start,end\nQ,2024-01-01,2024-01-02\n")
    product.write("sun.csv", "time,irradiation\n2024-01-05 10:00,bright\n")
    for given, config, message in [
        (str(product.folder / "delta"), "", "delta: "),
        (journal, "plant.outages = 'outages.csv'\nrelevancy.methods = ['statistical']", "needs outages to learn from"),
        (journal, "plant.irradiation = 'sun.csv'\nrelevancy.methods = ['morning_evening']", "sun.csv: line 2: the irr"),
    ]:
        result = product.attempt(given, config=config, until="filter")
        assert (result.code, message in result.err.splitlines()[-1]) == (2, True), result.err
        assert not (product.folder / "store").exists()


def test_a_store_that_was_made_with_settings_is_not_used_without_them(product):
    first, new = product.write("a.csv", TWO_ALARMS), product.write("b.csv", HEADER + "2024-01-07 10:00,B,HI\n")
    product.run(first, config=BY_SOURCE, until="ingest")
    assert product.call("maintain").code == 0
    before = product.snapshot()
    for command in (["run", new], ["run", new, "--part-gb", "1"], ["run"], ["refit"], ["compare"]):
        result = product.call(*command)
        assert (result.code, "give its config with --config" in result.err) == (2, True), command
    assert product.snapshot() == before
    for defaults in ("", "input.timezone = 'UTC'"):
        product.run(config=defaults, until="ingest")
        product.run(new, until="ingest")


def test_too_many_states_are_refused_before_they_are_counted(product, monkeypatch):
    monkeypatch.setattr("sparktrails.steps.count.MAX_STATES", 1)
    result = product.attempt(product.write("a.csv", TWO_ALARMS))
    assert (result.code, "has 2 states, such as 'A | HI'" in result.err, "Counted" in result.err) == (2, True, False)


def test_a_failed_first_run_makes_no_store(product):
    assert product.attempt(product.write("header.csv", HEADER)).code == 2
    assert "holds no events yet" in product.attempt().err
    assert "no run has published" in product.call("export", "events").err
    assert not (product.folder / "store").exists()
    product.store = product.write("file", "")
    assert "not a writable folder" in product.attempt(product.write("a.csv", TWO_ALARMS)).err


@on_spark
@pytest.mark.slow
def test_the_demo_finds_its_faults_and_leaves_files_that_others_can_read(product):
    result = product.call("demo")
    store = product.folder / "store"
    assert (result.code, result.out) == (0, f"{store}/report.html\n")
    assert result.err.count(", at rank ") == 15
    assert "Blower trip (XA-6001 | TRIP)" in report(product).text

    # Most steps of so messy a plant are between unrelated alarms, so the topology holds only as a weak belief.
    evidence = {row["hypothesis"]: float(row["log_evidence"]) for row in product.export("evidence") if row["k"] == "10"}
    assert max(evidence, key=evidence.get) == "data"
    assert max(evidence["random"], evidence["uniform"]) < evidence["topology"]
    scores = product.export("scores")
    elsewhere = pa.table(
        QueryBuilder().register("s", DeltaTable(store / "tables" / "scores")).execute("SELECT * FROM s")
    ).to_pylist()
    assert {row["episode"]: row["score"] for row in elsewhere} == {r["episode"]: float(r["score"]) for r in scores}
    model = np.load(store / "model.npz", allow_pickle=False)
    settings = json.loads(model["settings"].tobytes())
    assert (settings["sites"], settings["config"]["transitions"]) == (["plant"], {"states": "unit"})
    assert all(model[name].dtype != object for name in model)
    assert model["0/model.totals.starts"].sum() == sum(row["in_reference"] == "true" for row in scores)

    # As a store whose record does not say that it had a config.
    with Transaction(product.spark, product.store) as older:
        older.fingerprints.clear()
        older.publish()
    assert "give its config" in product.attempt().err

    refused = product.call("demo", "--seed", "8")
    assert refused.code == 2
    assert "holds other data" in refused.err


def test_a_step_is_redone_when_the_schema_of_its_table_has_changed(product, monkeypatch):
    product.run(product.write("a.csv", TWO_ALARMS), until="ingest")
    assert "The census step is up to date" in product.run(until="ingest").err
    monkeypatch.setitem(SCHEMAS, "priorities", SCHEMAS["priorities"].append(pa.field("colour", pa.string())))
    assert "In all there are 2 rows" in product.run(until="ingest").err
    assert "colour" in Store(product.spark, product.store).table("priorities").column_names
