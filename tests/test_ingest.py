import gzip
import io
import random
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparktrails.laptop.local_tables import LocalTables
from sparktrails.runtime.files import find_files
from sparktrails.runtime.store import Store
from sparktrails.steps.intake.ingest import unread_bytes

from product import START, alarm, as_csv, on_spark, spark_settings

HEADER = "time,source,code\n"
COUNTS = ("rows_read", "rows_loaded", "rows_duplicate", "rows_rejected")


def journal(*rows):
    """Rows such as "10:00:00 A", on one day."""
    return HEADER + "".join(f"2024-01-05 {row.replace(' ', ',')},HI\n" for row in rows)


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def by_site(product, *columns):
    sites = {}
    for site, *values in product.export("events", "site", *columns):
        sites.setdefault(site, []).append(" ".join(values))
    return sites


def test_events_are_ordered_by_time_and_then_by_their_place_in_the_journal(product):
    product.write("in/ties.csv", journal("10:00:00 Z", "10:00:00 A", "10:00:05 C"))
    product.write("in/fractions.csv", journal("10:00:00.900 A", "10:00:00.100 B"))
    product.write("in/newest.csv", journal("10:00:09 D", "10:00:05 C", "10:00:00 A", "10:00:00 Z"))
    product.write("in/unsorted.csv", journal("10:00:09 D", "10:00:00 Z", "10:00:00 A", "10:00:05 C"))
    product.write("in/text.csv", journal("10:00:00 NA", "10:00:00 null", "10:00:00 007", "10:00:00 7"))
    with spark_settings(product.spark, {"spark.sparktrails.pieceBytes": 1}):
        product.run(str(product.folder / "in"), config=r"input.from_path.site = '(\w+)\.csv'", until="ingest")
    assert by_site(product, "source") == {
        "ties": ["Z", "A", "C"],
        "fractions": ["B", "A"],
        "newest": ["Z", "A", "C", "D"],
        "unsorted": ["Z", "A", "C", "D"],
        "text": ["NA", "null", "007", "7"],
    }


def test_both_clock_changes(product):
    def night(day, *times):
        return HEADER + "".join(f"{day} {time},{time},HI\n" for time in times)

    product.write("in/autumn.csv", night("2023-10-29", "02:50", "02:10", "02:20"))
    product.write("in/newest.csv", night("2023-10-29", "04:00", "03:10", "02:20", "02:10", "02:50", "01:30"))
    product.write("in/late.csv", night("2023-10-29", "02:20", "03:10"))
    product.write("in/spring.csv", night("2024-03-31", "01:50", "02:30", "03:10"))
    config = "[input]\ntimezone = 'Europe/Berlin'\n" + r"from_path.site = '(\w+)\.csv'"
    with spark_settings(product.spark, {"spark.sparktrails.pieceBytes": 1}):
        product.run(str(product.folder / "in"), config=config, until="ingest")
    assert {site: [time[11:16] for time in times] for site, times in by_site(product, "time").items()} == {
        "autumn": ["00:50", "01:10", "01:20"],
        "newest": ["23:30", "00:50", "01:10", "01:20", "02:10", "03:00"],
        "late": ["01:20", "02:10"],
        "spring": ["00:50", "01:10"],
    }
    assert product.export("rejects", "line", "reason") == [("3", "the clocks skip '2024-03-31 02:30' in Europe/Berlin")]


def test_an_export_wholly_within_the_repeated_hour_is_not_guessed(product):
    rows = [f"2023-10-29 {time},{tag},HI\n" for time, tag in (("02:50", "A"), ("02:10", "B"), ("02:20", "C"))]
    files = product.write("night.csv", HEADER + "".join(rows)), product.write("hour.csv", HEADER + "".join(rows[1:]))
    assert "may be of either pass" in product.run(*files, config="input.timezone = 'Europe/Berlin'", until="ingest").err
    product.run(files[1], config="input.timezone = 'Etc/GMT-1'", until="ingest")
    assert (by_site(product, "source"), product.export("rejects")) == ({"plant": ["A", "B", "C"]}, [])


def test_each_row_is_loaded_or_a_duplicate_or_a_reject(product):
    rows = [
        "2024-1-5 3:04:05,P1,HI,ACT,",
        "2024-02-30 10:00:00,P1,HI,ACT,",
        "",
        ",,,,",
        '2024-01-05 03:04:06,P1,HI,ack,"two\nlines"',
        "2024-01-05 03:04:07,,HI,ACT,",
        "2024-01-05 03:04:08,P1,,ACT,",
        "2024-01-05 03:04:09,P1,HI,weg,=1+1",
        "2024-01-05 03:04",
    ]
    text = "Journal\nEvent Time,Tag,code,state,message\n" + "\n".join(rows)
    first = product.write("a.csv", text)
    second = product.write("b.csv", "Tag,code,Event Time\nP1,HI,2024-01-05 03:04:05\nP2,-5,2024-01-05 03:04:05\n")
    config = "[input]\ncolumns = {time = 'Event Time', source = 'Tag'}\nstate_words.return = ['weg']"
    assert "Rejected 4 of 7 rows" in product.run(first, second, config=config, until="ingest").err
    assert product.export("events", "file", "line", "code", "relevant", "reason", "message") == [
        (first, "3", "HI", "true", "", ""),
        (second, "3", "-5", "true", "", ""),
        (first, "7", "HI", "false", "acknowledgement", "two\nlines"),
        (first, "11", "HI", "false", "return", "'=1+1"),
    ]
    assert product.export("rejects", "file", "line", "reason") == [
        (first, "4", "'2024-02-30 10:00:00' is not a time"),
        (first, "9", "no source"),
        (first, "10", "no code"),
        (first, "12", "1 field, where the header has 5"),
    ]
    assert product.export("runs", *COUNTS) == [("9", "4", "1", "4")]


def test_files_are_known_by_their_content(product):
    first = product.write("a.csv", journal("10:00:00 A", "10:00:01 B", "10:00:01 B"))
    product.run(first, product.write("same.csv", journal("10:00:00 A", "10:00:01 B", "10:00:01 B")), until="ingest")
    product.run(product.write("copy.csv", journal("10:00:00 A", "10:00:01 B", "10:00:01 B")), until="ingest")
    product.run(product.write("a.csv", journal("10:00:01 B", "10:00:01 B", "10:00:02 C")), until="ingest")
    assert by_site(product, "source") == {"plant": ["A", "B", "B", "C"]}
    assert product.export("runs", *COUNTS) == [("6", "3", "3", "0"), ("3", "0", "3", "0"), ("3", "1", "2", "0")]


def test_only_the_files_that_are_new_or_written_to_count_as_unread(product):
    def unread():
        return unread_bytes(Store(LocalTables(), product.store), find_files([str(product.folder / "in")]))

    product.write("in/a.csv", first := journal("10:00:00 A"))
    product.write("in/b.csv", second := journal("11:00:00 A", "11:00:01 B"))
    assert unread() == len(first + second)
    product.run(str(product.folder / "in"), until="ingest")
    assert unread() == 0
    product.write("in/a.csv", grown := journal("10:00:00 A", "10:00:01 B", "10:00:02 C"))
    assert unread() == len(grown)


def test_overlapping_exports_give_the_same_events_in_any_order_of_arrival(product):
    chance = random.Random(0)
    seconds = sorted(chance.randrange(40) * 9000 for _ in range(300))
    alarms = [alarm(second, chance.choice("AB"), site=chance.choice("ns")) for second in seconds]
    starts = {second: seconds.index(second) for second in seconds}
    # Exports start on a whole second, and may stop in the middle of one.
    spans = [(0, 125), (starts[seconds[90]], 210), (starts[seconds[200]], 300), (starts[seconds[20]], 60)]
    files = [product.write(f"{9 - n}.csv", as_csv(alarms[a:b])) for n, (a, b) in enumerate(spans)]
    product.run(*files, until="ingest")
    together = product.export("events")
    product.store += "-2"
    for arrival in ([files[2]], [files[3], files[1]], [files[0]]):
        product.run(*arrival, until="ingest")
    assert product.export("events") == together
    expected = sorted(alarms, key=lambda row: (row["time"], row["site"]))
    assert [(row["site"], row["source"]) for row in together] == [(row["site"], row["source"]) for row in expected]


def test_a_later_export_supplies_the_end_of_an_alarm_that_was_still_active(product):
    header = "time,source,code,end\n2024-01-05 09:00,A,HI,-\n"
    files = (
        product.write(f"{n}.csv", header + f"2024-01-05 10:00,B,HI,{end}\n")
        for n, end in enumerate(["-", "2024-01-06"])
    )
    product.run(*files, until="ingest")
    assert product.export("events", "source", "end") == [("A", ""), ("B", "2024-01-06T00:00:00.000000Z")]


@on_spark
@pytest.mark.slow
def test_a_folder_of_awkward_files(product):
    for name in ("_a.csv", "a [1].csv", "deep/er/100% a:b.txt"):
        product.write(f"in/{name}", HEADER + f"2024-01-05 10:00,{name},HI\n")
    product.write("in/a.csv.gz", gzip.compress(journal("10:00:00 zipped").encode()))
    product.write("in/1.csv", "time;source;code\n05/01/2024 10:00;undecided;HI\n")
    product.write("in/2.csv", "time;source;code\n13/01/2024 10:00;decides;HI\n")
    columns = {
        "time": [START] * 3,
        "source": [7, float("nan"), 12345678901],
        "code": pa.array(["HI"] * 3).dictionary_encode(),
    }
    product.write("in/site=north%201/part-0.parquet", parquet(columns, row_group_size=1))
    product.write("in/_SUCCESS", "")
    product.write("in/_temporary/0/part.csv", journal("10:00:00 unfinished"))
    product.write("in/.ipynb_checkpoints/a.csv", journal("10:00:00 hidden"))
    product.write("in/K\udcfchler.csv", journal("10:00:00 latin"))
    product.write("elsewhere/a.csv", journal("10:00:00 linked"))
    (product.folder / "in" / "link").symlink_to(product.folder / "elsewhere")
    (product.folder / "elsewhere" / "back").symlink_to(product.folder / "in")
    product.write("in/notes.txt", "Exported on Monday\n")
    product.write("in/cut.csv.gz", gzip.compress(journal(*["10:00:00 lost"] * 200_000).encode())[:-200])
    product.write("in/cut.parquet", parquet(columns)[:-20])
    torn = bytearray(parquet({"time": [START] * 2, "source": ["lost", "too"], "code": ["HI"] * 2}, row_group_size=1))
    page = pq.read_metadata(io.BytesIO(torn)).row_group(1).column(1).data_page_offset
    torn[page : page + 8] = b"\xff" * 8
    product.write("in/torn.parquet", bytes(torn))
    product.store = str(product.folder / "in" / "the [store] 1%")
    with spark_settings(product.spark, {"spark.sparktrails.pieceBytes": 1}):
        for _ in range(2):
            assert "Set aside" in product.run(str(product.folder / "in"), until="ingest").err
    assert Counter(product.export("events", "site", "source", "line")) == Counter(
        [("north 1", "7", "1"), ("north 1", "12345678901", "3")]
        + [("plant", name, "2") for name in ("_a.csv", "a [1].csv", "deep/er/100% a:b.txt", "zipped")]
        + [("plant", name, "2") for name in ("undecided", "decides", "latin", "linked")]
    )
    rejects = [(row["file"].split("/")[-1], row["line"], row["reason"][:9]) for row in product.export("rejects")]
    assert rejects == [
        ("cut.csv.gz", "", "damaged: "),
        ("cut.parquet", "", "damaged: "),
        ("notes.txt", "", "no column"),
        ("part-0.parquet", "2", "no source"),
        ("torn.parquet", "", "damaged: "),
    ]


def test_a_corrected_time_zone_moves_the_events_and_never_doubles_them(product):
    first, second = product.write("a.csv", journal("10:00:00 A")), product.write("b.csv", journal("12:00:00 B"))
    assert "taken as UTC" in product.run(first, second, until="ingest").err
    berlin = "input.timezone = 'Europe/Berlin'"
    refused = product.attempt(first, config=berlin)
    assert refused.code == 2
    assert "other [input] settings" in refused.err
    assert "taken as UTC" not in product.run(str(product.folder / "*.csv"), config=berlin, until="ingest").err
    assert [time[11:16] for (time,) in product.export("events", "time")] == ["09:00", "11:00"]


def test_files_are_read_afresh_when_their_paths_come_to_supply_a_column(product):
    files = product.write("n.csv", journal("10:00:00 A")), product.write("s.csv", journal("12:00:00 B"))
    product.run(*files, until="ingest")
    for given, pattern in ((files[:1], r"(\w)\.csv"), (files, r"(n)\.csv")):
        assert product.attempt(*given, config=f"input.from_path.site = '{pattern}'").code == 2
    product.run(*files, config=r"input.from_path.site = '(\w)\.csv'", until="ingest")
    assert by_site(product, "source") == {"n": ["A"], "s": ["B"]}


def test_a_file_adds_its_new_rows_but_no_other_version_under_other_settings(product):
    rows = HEADER + "31/01/2024 10:00,A,HI\nsoon,A,HI\n"
    product.run(product.write("a.csv", rows), until="ingest")
    grown = product.write("a.csv", rows.replace("soon,A,HI", "31/01/2024 11:00,B,HI"))
    refused = product.attempt(grown, config="input.timezone = 'Europe/Berlin'")
    assert (refused.code, "would be stored twice" in refused.err) == (2, True)
    product.run(product.write("a.csv", rows + "31/01/2024 11:00,B,HI\n"), until="ingest")
    # Stored files decide the order of day and month, as they would have in one run.
    product.run(product.write("b.csv", HEADER + "01/02/2024 10:00,C,HI\n"), until="ingest")
    assert [time[:13] for (time,) in product.export("events", "time")] == [
        "2024-01-31T10",
        "2024-01-31T11",
        "2024-02-01T10",
    ]
    assert product.export("rejects", "line") == [("3",)]
    # Each run says so for as long as the store has rows of other settings.
    later = product.write("c.csv", HEADER + "03/01/2024 10:00,D,HI\n")
    for inputs, config in (([], "input.day_first = false"), ([later], "input.day_first = false"), ([], "")):
        assert "other [input] settings" in product.run(*inputs, config=config, until="ingest").err


@on_spark
def test_sparks_own_parquet_holds_instants_and_an_end_follows_its_start(product):
    folder = product.folder / "in" / "state=TX"
    product.spark.sql("SELECT timestamp'2024-01-05 10:00:00Z' time, 'A' source, 'HI' code").write.parquet(str(folder))
    night = "2023-10-29 02:50,B,HI,2023-10-29 02:05\n2023-10-29 02:10,C,HI,2023-10-29 02:20\n"
    product.write("in/night.csv", "time,source,code,end\n" + night)
    product.run(str(folder.parent), config="input = {timezone = 'Europe/Berlin', columns.state = ''}", until="ingest")
    times = [(time[11:16], end[11:16]) for time, end in product.export("events", "time", "end")]
    assert times == [("00:50", "01:05"), ("01:10", "01:20"), ("10:00", "")]


@on_spark
@pytest.mark.slow
def test_journals_and_store_on_a_file_system_that_only_hadoop_reaches(product):
    mount = "fs.viewfs.mounttable.plant.link./data"
    hadoop = product.spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set(mount, product.folder.as_uri())
    product.write("in/_a [1].csv", journal(*(f"10:00:0{n} {n}" for n in range(4))))
    product.write("in/b.csv.gz", gzip.compress(journal("10:00:04 4").encode()))
    product.write("in/c.parquet", parquet({"time": ["2024-01-05 10:00:05"], "source": ["5"], "code": ["HI"]}))
    product.store = "viewfs://plant/data/store"
    with spark_settings(product.spark, {"spark.sparktrails.pieceBytes": 40}):
        result = product.run("viewfs://plant/data/in/*.*")
    assert result.out == "viewfs://plant/data/store/report.html\n"
    assert by_site(product, "source") == {"plant": list("012345")}
    assert "First alarm: <b>0 | HI</b>" in (product.folder / "store" / "report.html").read_text()
    missing = product.attempt("viewfs://plant/data/absent.csv")
    assert (missing.code, missing.err) == (2, "sparktrails: no such file or folder: viewfs://plant/data/absent.csv\n")


def test_a_run_that_has_only_days_past_the_limit_fails(product, monkeypatch):
    monkeypatch.setattr("sparktrails.journals.merging.MAX_EVENTS_PER_DAY", 2)
    result = product.attempt(product.write("a.csv", journal("10:00:00 A", "10:00:01 B", "10:00:02 C")))
    assert result.code == 2
    assert "more than 2 rows, such as 2024-01-05 at 'plant'" in result.err


def test_a_member_that_was_set_aside_is_no_longer_listed_once_its_zip_file_lacks_it(product):
    def night(**members):
        with zipfile.ZipFile(product.folder / "a.zip", "w") as archive:
            for name, text in members.items():
                archive.writestr(f"{name}.csv", text)
        product.run(str(product.folder / "a.zip"), until="ingest")
        return [row["file"].rpartition("/")[2] for row in product.export("rejects")]

    good = "time,source,code\n2024-01-05 10:00,A,HI\n"
    assert night(good=good, notes="Exported on Monday\n") == ["notes.csv"]
    assert night(good=good) == []
