"""`score -` on simulated journals: what it prints, against scoring the file, and how much it keeps."""

import gzip
import json
import random
from datetime import timedelta
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from sparktrails import pipeline
from sparktrails.config import Config
from sparktrails.errors import InputError
from sparktrails.laptop import growing_journal, open_episodes, score_files, scorer
from sparktrails.laptop.stream import Follower

from arrow_engine import ArrowEngine
from bad_nights import CHAINS, at, burst, normal, write

HEADER = b"time,source,code,priority,site\n"
SITES = ("north", "south", "west")


def at_site(site, rows):
    return [(*row[:-1], site) for row in rows]


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("stream"), Config(relevancy={"methods": ["consecutive"]})
    write(folder / "a.csv", [row for site in SITES for row in at_site(site, normal(range(60)))])
    pipeline.run(
        ArrowEngine(), pipeline.find_journals([str(folder / "a.csv")], "", config), str(folder / "s"), config, "score"
    )
    with np.load(folder / "s" / "model.npz") as arrays:
        return dict(arrays)


class Stream:
    """A follower with a model of the plant's normal days. `sections` change the model's settings."""

    def __init__(self, learnt, folder, **sections):
        settings = json.loads(learnt["settings"].tobytes())
        for name, section in sections.items():
            settings["config"].setdefault(name, {}).update(section)
        self.model, self.file = folder / "model.npz", folder / "whole"
        np.savez(self.model, **learnt | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)})
        self.follower = Follower(scorer.Scorer(self.model))
        self.parts, self.printed, self.sizes = [], [], []

    def add(self, part, now=0, is_over=False):
        self.parts.append(part)
        self.printed += (rows := self.follower.add(part, now, is_over).to_pylist())
        self.sizes.append(size_of(self.follower, set()))
        return rows

    def feed(self, parts):
        for part in parts:
            self.add(part)
        return self

    def check_against_file(self, left_open=3):
        """Every episode is printed once, as the file's is, and only a few wait for the end."""
        assert len(self.add(b"", is_over=True)) <= left_open < len(self.printed)
        self.file.write_bytes(b"".join(self.parts))
        assert comparable(self.printed) == comparable(score_files([str(self.file)], self.model).to_pylist())

    def check_steady(self):
        """It keeps hardly more in its last third than in its second, where a leak of any speed would add half."""
        first, second, third = (max(sizes) for sizes in np.array_split(self.sizes[:-1], 3))
        assert third - second < 0.15 * (max(first, second) - self.sizes[1]), (self.sizes[1], first, second, third)


@pytest.fixture
def stream(learnt, tmp_path, monkeypatch):
    # Both of these fill up early, so that they do not hide what else grows.
    monkeypatch.setattr(growing_journal, "HEAD_LINES", 100)
    monkeypatch.setattr(scorer, "_ANOMALIES_KEPT", 10)
    return lambda **sections: Stream(learnt, tmp_path, **sections)


def comparable(rows):
    """Only anomalous episodes have reasons in a stream."""
    rows = (row | {"similar": None, "reasons": row["anomalous"] and row["reasons"]} for row in rows)
    return sorted(rows, key=lambda row: row["episode"])


def size_of(value, seen):
    """About its bytes, with all that it holds. A chunk of an Arrow table counts, however empty."""
    if id(value) in seen:
        return 0
    if isinstance(value, pa.Table):
        return value.nbytes + sum(100 * column.num_chunks for column in value.columns)
    if isinstance(value, np.ndarray | pa.Array):
        return value.nbytes
    if isinstance(value, bytes | bytearray | str):
        return len(value)
    if not isinstance(value, dict | list | tuple | set) and not type(value).__module__.startswith(("sparkt", "scipy")):
        return 8
    seen.add(id(value))
    held = vars(value) if hasattr(value, "__dict__") else value
    return sum(size_of(item, seen) for item in (held.values() if isinstance(held, dict) else held))


def line(row):
    return (",".join(map(str, row)) + "\n").encode()


def by_day(rows, header=HEADER):
    return [header, *(b"".join(map(line, day)) for _, day in groupby(sorted(rows), lambda row: row[0].date()))]


def by_row(rows, header=HEADER):
    return [header, *map(line, sorted(rows))]


def chatter(days, every=240):
    return [(at(days[0], 5, second), "LOOSE", "HI", "Low", "north") for second in range(0, len(days) * 86400, every)]


@pytest.mark.release
def test_a_year_fed_by_the_day_scores_as_its_file_in_steady_memory(stream):
    year = stream().feed(by_day(normal(range(60, 425))))
    year.check_against_file()
    year.check_steady()


def test_precedents_are_those_of_the_file(learnt, tmp_path):
    faults = [row for day in range(60, 66) for row in burst(at(day, 1), [("K1", "TRIP"), ("FLARE", "HI")] * 2)]
    fed = Stream(learnt, tmp_path).feed(by_day(normal(range(60, 66)) + faults))
    fed.check_against_file()
    expected = score_files([str(fed.file)], fed.model).to_pylist()
    similar = [{row["episode"]: row["similar"] for row in rows if row["anomalous"]} for rows in (fed.printed, expected)]
    assert similar[0] == similar[1]
    assert "2024-03-05T01" in similar[0]["north/2024-03-06T01:00:00Z"]


def test_row_by_row_and_at_any_byte(stream):
    rows = normal([60, 61]) + burst(at(60, 23, 3500), [("K1", "TRIP")] * 9)
    stream(relevancy={"methods": []}).feed(by_row(rows)).check_against_file()
    # Each message has a line break, and one a quote that is never closed.
    text = b"".join(by_row([(*row, '"one\ntwo"') for row in rows], HEADER[:-1] + b",message\n"))
    text = text.replace(b'"one\ntwo"', b'"5 pipe', 1)
    cuts = [0, *sorted(random.Random(1).sample(range(len(text)), 60)), len(text)]
    stream(relevancy={"methods": []}).feed(text[a:b] for a, b in pairwise(cuts)).check_against_file()


@pytest.mark.parametrize(
    "episodes",
    [
        {},
        {"per": "source", "max_length": "7h"},
        {"by": "window", "window": "8h"},
        {"by": "flood", "max_length": "7h"},
    ],
    ids=str,
)
def test_a_tag_that_never_stops_is_cut_as_in_the_file_also_at_a_months_end(stream, episodes):
    days = range(82, 100)
    rows = normal(days) + chatter(days, every=50 if episodes.get("by") == "flood" else 240)
    fed = stream(episodes=episodes, relevancy={"methods": []}).feed(by_day(rows))
    fed.check_against_file()
    fed.check_steady()
    assert episodes.get("by") == "window" or any("2024-04-01T00:00" in row["episode"] for row in fed.printed)


def test_new_names_and_anomalies_every_day_leave_nothing_behind(stream):
    days = range(60, 84)
    novel = [
        row
        for day in days
        for hour in range(1, 24, 4)
        for row in burst(at(day, hour), [(f"NEW-{day}-{hour}-{tag}", f"CODE-{day}-{tag}") for tag in range(30)])
    ]
    fed = stream().feed(by_day(normal(days) + novel))
    fed.check_against_file()
    fed.check_steady()
    assert sum(row["anomalous"] for row in fed.printed) >= 6 * len(days)


def test_a_silent_site_holds_up_no_other_and_closes_by_the_real_clock(stream):
    days = range(60, 78)
    rows = normal(days) + at_site("south", normal(days)) + at_site("west", normal([60])) + at_site("new", normal(days))
    fed = stream().feed(by_day(rows))
    fed.check_steady()
    assert 0 < fed.follower.next_closing <= 601
    assert sorted(row["site"] for row in fed.add(b"", now=601)) == list(SITES)
    fed.check_against_file(left_open=0)


def test_episodes_that_a_column_names_stay_open_until_the_stream_ends(stream):
    rows = [(*row, f"run {row[0].hour % 4}") for row in normal([60, 61])]
    fed = stream(episodes={"by": "column"}).feed(by_day(rows, HEADER.replace(b"\n", b",episode\n")))
    assert not fed.add(b"", now=10**6)
    assert len(fed.add(b"", is_over=True)) == 2
    fed.file.write_bytes(b"".join(fed.parts))
    assert comparable(fed.printed) == comparable(score_files([str(fed.file)], fed.model).to_pylist())


@pytest.mark.parametrize(("off", "times"), [(-9000, 1), (-30, 4), (30, 1), (400, 4)])
def test_wild_times_close_nothing_and_move_nothing(stream, off, times):
    rows = sorted(normal(range(60, 66)))
    parts = by_day(rows)
    # They come in the middle of an episode.
    day, wild = parts[3].splitlines(keepends=True), burst(at(62 + off), CHAINS[0][:times])
    parts[3:4] = [*day[:2], b"".join(map(line, wild)), day[2], b"".join(day[3:])]
    stream().feed(parts).check_against_file()


def test_a_device_whose_clock_is_ahead_does_not_fill_the_memory(stream, monkeypatch):
    monkeypatch.setattr(open_episodes, "MOST_ROWS_AHEAD", 50)
    parts = [HEADER]
    for day in range(60, 78):
        ahead = burst(at(day + 365, 3), [("AHEAD", "HI"), ("AHEAD", "LO")] * 30)
        parts.append(b"".join(map(line, ahead + sorted(normal([day])))))
    fed = stream().feed(parts)
    fed.check_against_file()
    fed.check_steady()


def test_the_clock_follows_a_site_across_a_shutdown(stream):
    fed = stream().feed([*by_day(normal([60])), *by_row(normal([90]))[1:20]])
    assert max(row["start"] for row in fed.printed).day == 31
    fed.check_against_file()


def test_an_alarm_that_stands_for_weeks_is_raised_once(stream):
    def row(day, hour, source, state):
        return at(day, hour), source, "HI", state, "north"

    rows = [(*alarm[:3], "Active", "north") for alarm in normal(range(60, 84))]
    rows += [(time + timedelta(seconds=1), source, code, "Inactive", site) for time, source, code, _, site in rows]
    rows += [row(60, 1, "STANDS", "Active"), row(70, 1, "STANDS", "Act/Ack"), row(80, 1, "STANDS", "Act/Ack")]
    rows += [row(61, 1, "COMES", "Active"), row(62, 1, "COMES", "Inactive"), row(75, 1, "COMES", "Act/Ack")]
    fed = stream().feed(by_day(rows, b"time,source,code,state,site\n"))
    fed.check_against_file()
    fed.check_steady()
    raised = [(row["first_alarm"], row["start"].day) for row in fed.printed if row["start"].hour == 1]
    assert raised == [("STANDS | HI", 1), ("COMES | HI", 2), ("COMES | HI", 16)]


def test_the_repeated_hour_is_settled_row_by_row(stream):
    times = [at(299, 22, 660 * step).replace(tzinfo=ZoneInfo("UTC")) for step in range(36)]
    local = [time.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None) for time in times]
    fed = stream(input={"timezone": "Europe/Berlin"}).feed(by_day(normal(range(296, 299))))
    fed.feed(line((time, "K1", time.minute, "Low", "north")) for time in local).check_against_file()
    assert [row["start"] for row in fed.printed[-len(times) :]] == times


def test_rejects_are_told_once_by_their_lines_and_not_kept(stream, caplog):
    days, junk = by_day(normal(range(60, 64))), b"soon,A,HI,Low,north\n"
    fed = stream().feed([*days[:4], junk, *[junk * 500] * 9, days[4]])
    first = b"".join(days[:4]).count(b"\n") + 1
    assert caplog.messages == [
        f"Rejected 1 row, first line {first}: 'soon' is not a time",
        *(f"Rejected 500 rows, first line {first + 1 + 500 * part}: 'soon' is not a time" for part in range(9)),
    ]
    assert fed.sizes[-2] == fed.sizes[-9]
    assert len(fed.add(b"", is_over=True)) == 1
    with pytest.raises(InputError, match="no row could be read"):
        stream().feed([HEADER, junk * 5000])


def test_a_date_written_the_other_way_round_is_one_bad_row(stream, caplog):
    parts = by_day(normal(range(72, 75)))
    parts[1:] = [
        b"".join(b"%s/%s/%s%s" % (row[8:10], row[5:7], row[:4], row[10:]) for row in part.splitlines(keepends=True))
        for part in parts[1:]
    ]
    fed = stream().feed([*parts[:3], b"03/14/2024 23:00:00,A,HI,Low,north\n", parts[3]])
    assert max(row["start"] for row in fed.printed).day == 15
    assert [message[:14] for message in caplog.messages] == ["Rejected 1 row"]


def test_json_lines_are_followed_and_other_forms_are_read_at_their_end(stream):
    rows, names = sorted(normal(range(60, 63))), HEADER.decode().strip().split(",")
    objects = [json.dumps(dict(zip(names, map(str, row), strict=True))).encode() + b"\n" for row in rows]
    stream().feed([b"".join(objects[:70]), b"".join(objects[70:])]).check_against_file()
    text = b"".join(by_day(rows))
    for whole in (gzip.compress(text), text.decode().encode("utf-16"), HEADER + b"".join(map(line, rows[::-1]))):
        fed = stream().feed([whole[:500], whole[500:]])
        assert not fed.printed
        fed.add(b"", is_over=True)
        fed.file.write_bytes(text)
        assert comparable(fed.printed) == comparable(score_files([str(fed.file)], fed.model).to_pylist())
