"""One run's report, clicked through in Chromium and compared with plain loops over the journal."""

import csv
import io
import re
import shlex
from collections import Counter
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from typing import get_args
from unittest.mock import patch

import pytest

from sparktrails import cli
from sparktrails.config import NotAlarms
from sparktrails.frames.collecting import to_rows
from sparktrails.report import IN_FULL, NIGHTLY, Selection, gather, render
from sparktrails.runtime.store import Store
from sparktrails.steps.report import stored_settings

from arrow_engine import ArrowEngine
from browser import Reader, chromium
from product import START, alarm, as_csv
from small_fleet import ALARMS, FAULT, FAULT_PATH, FORMULA, JOURNAL, MARKUP, ODD_SITE, UNITS, local, write_files

FAULT_START = START + timedelta(seconds=FAULT)
FAULT_ID = f"north/{FAULT_START:%Y-%m-%dT%H:%M:%SZ}"
NORTH = "#site=north"


def command(*arguments, engine=None):
    with (
        redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as output,
        patch("sparktrails.runtime.session.spark_session", lambda **_: nullcontext(engine or ArrowEngine())),
    ):
        assert cli.main(list(map(str, arguments))) == 0
    return output.buffer.getvalue().decode()


def slow_episodes(site):
    episodes = []
    for row in (row for row in ALARMS if row["site"] == site and row["code"] != "ON"):
        if not episodes or row["time"] - episodes[-1][-1]["time"] > timedelta(minutes=10):
            episodes.append([])
        episodes[-1].append(row)
    return episodes


def steps_of(episodes):
    return Counter(step for episode in episodes for step in pairwise(row["source"] for row in episode))


NORMAL = [episode for episode in slow_episodes("north") if local(episode[0]["time"]) < "2024-03-29"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def folder(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_files(folder)
    command("run", folder / "alarms.csv", "--store", folder / "store", "--config", folder / "config.toml")
    (folder / "report.html").write_bytes((folder / "store" / "report.html").read_bytes())
    return folder


@pytest.fixture(scope="module")
def store(folder):
    return Store(ArrowEngine(), str(folder / "store"))


@pytest.fixture(scope="module")
def scores(store):
    return sorted(to_rows(store.read("scores")), key=lambda row: (not row["anomalous"], -row["score"], row["episode"]))


@pytest.fixture
def read(browser, folder):
    """Opens a page. Whatever a test does with it, there must be no error, no request and no element from a journal."""
    readers = []

    def open_page(address="", name="report.html", **options):
        readers.append(Reader(browser, folder / name, address, **options))
        return readers[-1]

    yield open_page
    for reader in readers:
        assert reader.troubles == []
        assert reader.page.locator("img, i").count() == 0
        reader.page.close()


def test_from_the_headline_to_the_incident_and_its_rows(read, scores):
    reader = read()
    last = JOURNAL[-1]["time"]
    since = last.replace(minute=0, second=0) - timedelta(hours=23)
    recent = [row for row in scores if row["start"] >= since]
    assert f"up to {local(last, '%Y-%m-%d %H:%M')}" in reader.text(".subtitle")
    assert reader.text("#headline").startswith(f"1 alert in the last 24 hours of data. {local(FAULT_START, '%F %R')}")
    anomalous = sum(row["anomalous"] for row in recent)
    assert f"{anomalous} anomalous episode" in reader.text("#headline")
    assert f"{len(recent)} episodes since {local(since, '%Y-%m-%d %H:%M')}" in reader.text("#headline")
    assert f"No data from {ODD_SITE} in that time" in reader.text("#headline")

    reader.click("#headline a")
    assert [(row["Source"], row["Unit"]) for row in reader.table("incident-alarms")] == [
        (source, UNITS[source]) for source in dict.fromkeys(FAULT_PATH)
    ]
    assert "No earlier incident is like it" in reader.text("#incident")
    reader.click(f"#incident a:text-is('{local(FAULT_START)}')")
    assert (
        reader.text("#episode .facts")
        == f"First alarm D | LO {MARKUP} Alarms 12 Lasted 2.8 min Score {scores[0]['score']:,.1f}"
    )
    assert reader.page.evaluate("document.activeElement.id") == "episode"
    reader.click("#episode-rows >> text=Returns and other rows (1)")
    near = [row for row in JOURNAL if row["site"] == "north" and abs(row["time"] - FAULT_START) < timedelta(minutes=7)]
    rows = sorted(reader.download("rows"), key=lambda row: int(row["Line"]))
    assert [(row["Time (Europe/Berlin)"], row["Source"], row["Unit"], int(row["Line"])) for row in rows] == [
        (local(row["time"]), row["source"], UNITS.get(row["source"], ""), JOURNAL.index(row) + 2) for row in near
    ]
    assert {row["Message"] for row in rows} == {MARKUP, f"'{FORMULA}"}
    shown = reader.table("rows")
    assert (shown[0]["Role"], shown[1]["Source"], shown[1]["Message"]) == ("First alarm", MARKUP, FORMULA)
    reader.click("[data-name=rows] >> text=Show more")
    assert reader.page.locator("[data-name=rows] .dimmed td:nth-last-child(2)").all_inner_texts() == [
        "Filtered: a status message (status)",
        "Return to normal",
    ]
    second = local(FAULT_START + timedelta(seconds=15))
    assert (
        reader.tooltip("#episode-rows svg [data-tip^='<img']") == f"{MARKUP} | LO\n{second}\n{FORMULA}\nIn the episode"
    )


def test_an_incident_that_ran_into_the_last_24_hours_is_in_the_headline(read, folder, store):
    findings = gather(store, *stored_settings(store), Selection(("north",)), replace(NIGHTLY, detailed=1))
    # The fault begins 90 s before a full hour, and lasts 165 s.
    for seconds, is_told in {30: True, 600: False}.items():
        end = round((FAULT_START + timedelta(1, seconds)).timestamp()) * 10**6
        (folder / "later.html").write_bytes(render(replace(findings, scope=replace(findings.scope, end=end))))
        reader = read(name="later.html", java_script_enabled=False)
        assert reader.text("#headline").startswith("1 alert" if is_told else "No alert")
        assert local(FAULT_START, "%F %R") in reader.text("#headline .last-night" if is_told else "#headline ul.week")


def test_a_column_of_words_and_empty_cells_sorts_both_ways(read):
    reader = read(NORTH).open("load")
    verdicts = [row["Verdict"] for row in reader.table("load")]
    assert "" in verdicts
    for descending in (False, True):
        reader.click("[data-name=load] th >> text=Verdict")
        assert [row["Verdict"] for row in reader.table("load")] == sorted(verdicts, reverse=descending)


def test_silent_sites_missing_days_and_rejected_rows_are_plain_to_see(read):
    reader = read("#completeness")
    days = {
        site: {local(row["time"], "%F") for row in JOURNAL if row["site"] == site}
        for site in ("north", "south", ODD_SITE)
    }
    missing = {site: len(days["north"] - found) for site, found in days.items()}
    gaps = sum(missing.values())
    assert reader.text("#completeness .answer").startswith(
        f"Gaps 1 of 3 sites silent, for up to 26 days; {gaps} site-days without data; 1 row rejected."
    )
    sites = reader.table("sites")
    assert {row["Site"]: int(row["Days without data"]) for row in sites} == missing
    assert (
        sites[0]["Last row"]
        == local(max(row["time"] for row in JOURNAL if row["site"] == ODD_SITE)) + " silent for 26 days"
    )
    assert [row["Which"] for row in sites] == ["2024-03-10 to 2024-04-03", "2024-03-05", ""]
    assert "south\nTue 2024-03-05: no data" in reader.tips("#completeness td.gap")
    reader.click("text=What could not be read")
    (reject,) = reader.table("rejects")
    assert (int(reject["Line"]), "'soon' is not a time" in reject["Reason"]) == (len(JOURNAL) + 2, True)

    reader.open("unusual").choose("#site", ODD_SITE)
    assert "None can be flagged: that takes 99 normal ones, and there are 9." in reader.text("#heatmap")
    assert "Too few normal episodes to judge it" in reader.text("[data-name=episodes]")
    assert "Nothing stands out" not in {row["Why"] for row in reader.download("episodes")}
    reader.choose("#period", "Last 7 days")
    for name in ("incidents", "unusual", "load", "floods", "filter"):
        assert "There is no data for this period" in reader.open(name).text(f"#{name}")


def test_the_heatmap_has_each_units_episodes_and_its_cells_lead_to_them(read, scores):
    reader = read(NORTH).open("unusual")
    own = [row for row in scores if row["site"] == "north"]
    cells = {}
    for row in own:
        cells.setdefault(f"{UNITS[row['first_alarm'][0]]}\n{local(row['start'], '%a %F')}", []).append(row)
    found = {
        tip.rpartition("\n")[0]: re.findall(r"[\d.]+", tip.rpartition("\n")[2].replace(",", ""))
        for tip in reader.tips("#heatmap .pickable")
    }
    assert {cell: list(map(float, figures)) for cell, figures in found.items()} == {
        cell: [len(rows), sum(row["anomalous"] for row in rows), pytest.approx(abs(rows[0]["score"]), abs=0.051)]
        for cell, rows in cells.items()
    }
    assert [(row["Episode"], float(row["Score"])) for row in reader.download("episodes")] == [
        (row["episode"], row["score"]) for row in own
    ]

    # The day on which the clocks go forward.
    reader.click("#heatmap [data-tip^='Feed'][data-tip*='2024-03-31']")
    assert [row["Began"][:19] for row in reader.table("episodes")] == [
        local(row["start"]) for row in cells["Feed\nSun 2024-03-31"]
    ]
    reader.click("[data-name=episodes] td a")
    assert cells["Feed\nSun 2024-03-31"][0]["episode"] in reader.text("#episode .answer")
    reader.back()

    reader.click("#ranking >> text=Show all")
    reader.type("#search", "hyperlink")
    assert [row["Began"] for row in reader.table("episodes")] == [f"{local(FAULT_START)} anomalous"]
    reader.type("#search", "")
    reader.click("[data-name=episodes] th >> text=Alarms")
    assert [int(row["Alarms"]) for row in reader.table("episodes")] == sorted(
        (row["events"] for row in own), reverse=True
    )[:8]


def test_the_keyboard_reaches_last_nights_episode(read):
    reader = read("#unusual")
    reader.choose("#period", "Last 2 days")
    reader.page.focus("#heatmap td[tabindex='0']")
    for key in ("ArrowDown", "End", "ArrowUp", "Home", *["ArrowRight"] * 25):
        reader.page.keyboard.press(key)
    assert reader.text("#tooltip").startswith("north Wed 2024-04-03, 01:00 to 02:00 1 episode, 1 anomalous")
    reader.page.keyboard.press("Enter")
    reader.settle()
    for _ in range(20):
        reader.page.keyboard.press("Tab")
        if reader.text(":focus") == local(FAULT_START):
            break
    reader.page.keyboard.press("Enter")
    reader.settle()
    assert FAULT_ID in reader.text("#episode:focus .answer")


def test_the_networks_and_matrices_have_the_episodes_steps_and_the_normal_ones(read):
    reader = read(f"#episode={FAULT_ID}")
    sides = Counter(pairwise(FAULT_PATH)), steps_of(NORMAL)
    layouts = []
    for number, steps in enumerate(sides):
        network = reader.page.locator(".network").nth(number)
        moves = {step: count for step, count in steps.items() if step[0] != step[1]}
        arrows = network.locator(".edge").evaluate_all(
            "all => all.map(edge => [edge.dataset.tip, edge.matches('.new')])"
        )
        assert {tip.split("\n")[0]: is_new for tip, is_new in arrows} == {
            " → ".join(step): step not in sides[1] for step in moves
        }
        circles = network.locator(".node").evaluate_all(
            "all => all.map(({dataset, firstChild: {cx, cy, r}}) => "
            "[dataset.tip.split('\\n')[0], ...[cx, cy, r].map(length => length.baseVal.value)])"
        )
        layouts.append([circle[:3] for circle in circles])
        shares = {
            name: sum(count for step, count in moves.items() if step[0] == name) / sum(moves.values())
            for name, *_ in circles
        }
        areas = {name: radius**2 for name, *_, radius in circles if shares[name]}
        assert {name: area / sum(areas.values()) for name, area in areas.items()} == pytest.approx(
            {name: shares[name] for name in areas}
        )

        rows = reader.page.locator(".matrix tbody").nth(number).locator("tr")
        cells = rows.evaluate_all("all => all.map(row => [...row.cells].map(cell => cell.textContent))")
        assert {
            (row[0], other[0]): int(count)
            for row in cells
            for other, count in zip(cells, row[1:], strict=True)
            if count
        } == steps
    assert layouts[0] == layouts[1]
    tooltip = reader.tooltip(".network [data-tip^='<img'].node circle")
    assert tooltip.startswith(f"{MARKUP}\n{FORMULA}\n<i>Relief</i>\n20% of")

    reader.click("#episode-network label:has-text('Feed')")
    assert {tip.split("\n")[0] for tip in reader.tips(".network .node")} == {"C", "D", MARKUP}


def test_a_normal_episode_is_compared_with_the_others_and_not_with_itself(read):
    episode, *others = NORMAL
    reader = read(f"#at=north&episode=north/{episode[0]['time']:%Y-%m-%dT%H:%M:%SZ}")
    reader.click("text=The steps as a table")
    rows = reader.download("steps")
    for title, steps in {"This episode": steps_of([episode]), "Normal episodes": steps_of(others)}.items():
        assert +Counter({(row["From"], row["To"]): int(row[title]) for row in rows}) == steps


def test_the_evidence_is_the_stored_one_at_each_k(read, store, scores):
    reader = read("#hypotheses")
    assert "better than chance at 3 of 3 sites" in reader.text("#hypotheses .answer")
    reader.click("[data-name=beliefs] >> text=north")
    assert reader.text("#hypotheses .answer").startswith("Yes The plant's connections explain")
    evidence = [row for row in store.rows("evidence") if row["site"] == "north"]
    for place, k in ((1, 1), (4, 30)):
        reader.page.fill("#trust", str(place))
        expected = sorted((row for row in evidence if row["k"] == k), key=lambda row: -row["log_evidence"])
        assert [
            (
                row["Belief, the best first"],
                float(row["Lead"]),
                row["Reading"],
                float(row["Match"]) if row["Match"] else None,
            )
            for row in reader.download("hypotheses")
        ] == [(row["hypothesis"], row["log_bayes_factor"], row["reading"], row["qap_correlation"]) for row in expected]

    reader = read(f"#episode={FAULT_ID}")

    def at_100(name):
        (tip,) = reader.tips(f"#episode-evidence [data-tip^='{name}'][data-tip*='k = 100']")
        return pytest.approx(float(tip.rpartition(" ")[2].replace("\N{MINUS SIGN}", "-")), abs=0.51)

    flat = scores[0]["log_evidence"][0]
    curves = {row["hypothesis"]: row["log_evidence"] - flat for row in evidence if row["k"] == 100}
    assert at_100("This episode") == scores[0]["log_evidence"][-1] - flat < 0
    assert (at_100("Yardstick: the normal"), at_100("Yardstick: a random")) == (curves["data"], curves["random"])


def test_load_and_filter_follow_the_site_and_the_period(read):
    reader = read(NORTH).open("actors")
    own = [row for row in ALARMS if row["site"] == "north"]
    ((source, code), most), *_ = Counter((row["source"], row["code"]) for row in own).most_common()
    worst = reader.download("bad-actors")[0]
    assert (worst["Source"], worst["Code"], int(worst["Alarms"])) == (source, code, most)
    assert "1 of 2 outages lost every alarm" in reader.open("filter").text("#filter .answer")
    assert [(row["Began"], row["Source"], row["Their codes"]) for row in reader.table("lost-outages")] == [
        ("2024-03-11 08:30", "P", "ON")
    ]
    assert reader.text("#filter .setting") == '[relevancy] keep_codes = ["ON"]'
    removed = sum(row["code"] == "ON" for row in own)
    assert [(row["Code"], row["Removed"], row["Busiest source"]) for row in reader.table("removed-codes")] == [
        ("ON", str(removed), "P")
    ]

    reader.page.fill("#from", "2024-04-03")
    reader.settle()
    today = [row for row in own if local(row["time"]) >= "2024-04-03"]
    measures = {row["Measure"]: row for row in reader.open("load").download("load")}
    assert float(measures["Alarms in 10 min, on average"]["Here"]) == len(today) / 144
    assert [measures["Most alarms in any 10 min"][name] for name in ("Here", "Guidance", "Verdict")] == [
        "13",
        "up to 10",
        "above",
    ]
    assert [(row["Began"], row["Alarms"]) for row in reader.open("floods").table("floods")] == [
        (local(FAULT_START), "13")
    ]
    assert "so they are of 2024-04-01 to 2024-04-03" in reader.open("filter").text("#filter")
    in_april = sum(row["code"] == "ON" and local(row["time"]) >= "2024-04" for row in own)
    assert [int(row["Removed"]) for row in reader.table("removed-codes")] == [in_april]
    assert [(row["The journal's rows"], int(row["Rows"])) for row in reader.table("journal-rows")] == [
        ("Kept: relevant alarms", len(today) - 2),
        ("Removed: a status message (status)", 2),
        ("Return to normal", 1),
    ]
    assert "0 of 1 outage lost" in reader.text("#filter .answer")


@pytest.mark.slow
def test_the_subgroup_search_finds_the_night_shift_and_adds_only_that_to_the_report(read, folder, spark):
    before = read("#subgroups")
    assert "No search has been run" in before.text("#subgroups")
    found = list(
        csv.DictReader(
            io.StringIO(command("subgroups", "--store", folder / "store", "--permutations", 199, engine=spark))
        )
    )
    nights = [episode for episode in slow_episodes("south") if not "06" <= local(episode[0]["time"], "%H") < "22"]
    significant = [row for row in found if row["significant"] == "true"]
    assert {row["site"] for row in significant} == {"south"}
    assert [
        significant[0][name] for name in ("unit", "source", "shift", "weekday", "month", "episodes", "p_value")
    ] == [
        *("", "", "22:00-06:00", "", ""),
        *(str(len(nights)), "0.005"),
    ]

    reader = read("#subgroups", name="store/report.html")
    assert "most of all the episodes in the shift 22:00-06:00 at south" in reader.text("#subgroups .answer")
    assert (
        f"up to {local(max(slow_episodes(site)[-1][0]['time'] for site in ('north', 'south')), '%F %R')}"
        in reader.text("#subgroups")
    )
    assert reader.table("subgroups")[0]["Episodes with steps"].startswith(f"{len(nights)} on ")
    assert "An episode of one alarm has no step" in reader.text("#subgroups")
    reader.click("[data-name=subgroups] td a")
    assert sorted(row["Began (Europe/Berlin)"] for row in reader.download("episodes")) == [
        local(episode[0]["time"]) for episode in nights
    ]
    reader.back()
    for name in ("incidents", "unusual", "load", "filter"):
        assert reader.open(name).text(f"#{name}") == before.open(name).text(f"#{name}")
    reader.open("subgroups")
    for site, words in {"north": "Nowhere in particular", ODD_SITE: "too few"}.items():
        reader.choose("#site", site)
        assert words in reader.text("#subgroups")


def test_a_page_within_tight_limits_says_what_it_lacks_and_its_commands_render_that(read, folder, scores):
    command("mark", FAULT_ID, "--as", "maintenance", "--note", MARKUP, "--store", folder / "store")
    store = Store(ArrowEngine(), str(folder / "store"))
    limits = replace(NIGHTLY, lanes=1, cells=1, listed=30, recent=5, detailed=3, rows_of_one=4, states=3)
    findings = gather(
        store,
        *stored_settings(store),
        Selection(("north", ODD_SITE), first=date(2024, 3, 2)),
        limits,
    )
    (folder / "tight.html").write_bytes(page := render(findings))
    (folder / "tighter.html").write_bytes(
        smaller := render(replace(findings, limits=replace(limits, size=len(page) - 1)))
    )
    assert len(smaller) < len(page)
    assert "Its rows and its network are left out" in read(f"#episode={FAULT_ID}", "tighter.html").text("#episode")

    reader = read(NORTH, name="tight.html").open("unusual")
    reader.click("#left-out summary")
    chosen = [row for row in scores if row["site"] != "south" and local(row["start"]) >= "2024-03-02"]
    listed = {
        row["episode"] for row in chosen[:30] + [row for row in chosen if local(row["start"]) >= "2024-03-28"][:5]
    }
    assert f"It lists {len(listed)} of {len(chosen)} episodes" in reader.text("#omissions")
    assert "the rows and networks of 3." in reader.text("#omissions")
    assert reader.page.locator("#heatmap tbody th").all_inner_texts()[1:] == ["All others"]
    reader.click("[data-name=episodes] td a")
    assert "marked maintenance" in reader.text("#episode .answer")
    assert f"Note: {MARKUP}" in reader.text("#episode-summary")
    assert "--as maintenance" in reader.text("#episode-mark code")
    assert "This file has 8 of these 14 rows, with 8 of the episode's 12 alarms" in reader.text("#episode-rows")

    def follow(selector):
        _, *words = shlex.split(reader.page.text_content(f"{selector} code"))
        places = {"DIR": folder / "store", "full.html": folder / "full.html"}
        assert command(*(places.get(word, word) for word in words)) == f"{folder}/full.html\n"
        return read(name="full.html")

    full = follow("#episode-rows")
    assert FAULT_ID in full.text("#episode:focus .answer")
    assert len(full.download("rows")) == 13
    (similar,) = (row for row in store.rows("explanations") if row["episode"] == FAULT_ID)
    assert [row["Episode"] for row in full.download("similar-episodes")] == similar["similar"]
    full.click("[data-name=similar-episodes] a")
    assert similar["similar"][0] in full.text("#episode .answer")

    reader.choose("#site", ODD_SITE)
    full = follow("#full-command")
    full.click("#left-out summary")
    assert "It lists all 8 episodes, and has the rows and networks of 8." in full.text("#omissions")
    assert full.text("#headline").startswith("No data for the last 24 hours.")
    full.open("unusual").click("[data-name=episodes] td a")
    full.page.fill("#episode-note", "-it's; `fine`")
    assert shlex.split(full.page.text_content("#episode-mark code"))[1:] == [
        *("mark", "--as", "real", "--store", "DIR", f"--site={ODD_SITE}", "--note=-it's; `fine`", "--"),
        next(row["episode"] for row in chosen if row["site"] == ODD_SITE),
    ]


def test_old_days_are_kept_by_the_month(read, folder, store, monkeypatch):
    monkeypatch.setattr("sparktrails.report.scope._LEAST_DAILY", 3)
    monkeypatch.setattr("sparktrails.report.scope.RECENT_DAYS", 2)
    limits = replace(NIGHTLY, cells=1, detailed=1)
    (folder / "months.html").write_bytes(render(gather(store, *stored_settings(store), limits=limits)))
    by_month, by_day = read("#from=2024-03-10&to=2024-03-12", name="months.html"), read("#to=2024-03-31")
    assert [by_month.page.input_value(end) for end in ("#from", "#to")] == ["2024-03-01", "2024-03-31"]
    assert "Before 2024-04-01, all figures are by the month" in by_month.page.text_content("#omissions")
    for name in ("completeness", "unusual", "load", "filter"):
        assert by_month.open(name).text(f"#{name} .answer") == by_day.open(name).text(f"#{name} .answer")


def test_batches_that_overlap_keep_their_own_rows_and_a_store_without_episodes_says_why(read, product):
    rows = [
        alarm(
            second, f"{'KP'[second % 2]}-{second % 3}", f"E{second % 4}", episode=f"batch {second % 2}", priority="high"
        )
        for second in range(10)
    ]
    config = "episodes.by = 'column'\ntransitions.states = 'code'\nplant.unit_pattern = '^(.)-'\n"
    product.run(product.write("a.csv", as_csv(rows)), config=config)
    reader = read("#at=plant&episode=batch+1", product.folder / "store" / "report.html")
    assert [(row["Source"], row["Unit"]) for row in reader.table("rows")] == [
        (row["source"], "P") for row in rows[1::2]
    ]
    assert "States are codes here" in reader.text("#episode-network")
    assert sorted(reader.open("unusual").page.locator("#heatmap tbody th").all_inner_texts()) == ["K", "P"]
    assert reader.open("load").table("priorities") == [{"Priority": "high", "Alarms": "10", "Share": "100%"}]
    assert "It removed none of 10 alarms" in reader.open("filter").text("#filter")

    product.run(config=config + "relevancy.status_codes = ['E0', 'E1', 'E2', 'E3']")
    reader = read(name=product.folder / "store" / "report.html")
    assert "no row is a relevant alarm" in reader.text("#headline")
    reasons = {
        "#unusual": "No relevant alarm began an episode",
        "#hypotheses": "no normal episodes",
        "#filter": "no outages are configured",
    }
    assert all(why in reader.open(part[1:]).text(part) for part, why in reasons.items())


def test_only_alarms_make_the_load_and_it_is_averaged_over_the_time_that_has_data(read, product):
    """From 18:00 to 06:00 on the day after next, each ten minutes have 12 alarms and a row of each other kind."""
    kinds = get_args(NotAlarms.model_fields["reason"].annotation)
    mix = ["Low"] * 3 + ["Medium"] * 2 + ["Critical"] + ["High"] * 6
    rows = []
    for start in range(18 * 3600, 54 * 3600, 600):
        for step, priority in enumerate(mix):
            end = START + timedelta(seconds=start + 50 * step + (60 if step else 1))
            rows.append(alarm(start + 50 * step, f"T{step}", priority=priority, sort="", end=end))
        rows += [alarm(start + 599, "T0", kind, priority="High", sort=kind, end=None) for kind in kinds]
    rules = "".join(f"[[input.not_alarms]]\ncolumn = 'sort'\nvalues = ['{k}']\nreason = '{k}'\n" for k in kinds)
    product.run(product.write("a.csv", as_csv(rows)), config=f"relevancy.methods = []\n{rules}")
    reader = read("#load", product.folder / "store" / "report.html")
    for first in ("2024-01-01", "2024-01-03"):
        reader.page.fill("#from", first)
        reader.settle()
        measures = {row["Measure"]: float(row["Here"] or "nan") for row in reader.download("load")}
        assert measures["Alarms in 10 min, on average"] == 12
        assert measures["Periods of 10 min with over 10 alarms"] == measures["Time in floods"] == 100
        assert measures["Fleeting alarms a day"] == measures["Alarms raised while shelved, a day"] == 144
    reader.choose("#period", "All days")
    assert [tip.split("\n")[1] for tip in reader.tips("#load rect")[:3]] == [
        f"12.00 in 10 min; {72 * hours:,} alarms in {hours} h of data" for hours in (6, 24, 6)
    ]
    assert [(row["Priority"], int(row["Alarms"])) for row in reader.download("priorities")] == [
        (word, 216 * mix.count(word)) for word in ("Critical", "High", "Medium", "Low")
    ]
    assert "It removed none of 2,592 alarms" in reader.open("filter").text("#filter .answer")
    kept, *others = reader.table("journal-rows")
    assert (kept["Rows"], [row["Rows"] for row in others]) == ("2,592", ["216"] * len(kinds))
    assert reader.page.locator("[data-name=journal-rows] .dimmed").count() == len(kinds)


def test_it_fits_a_phone_prints_without_controls_and_answers_without_scripts(read):
    phone = read(NORTH, viewport={"width": 375, "height": 700})
    for name in phone.page.eval_on_selector_all("nav a", "links => links.map(link => link.dataset.view)"):
        assert phone.open(name).page.evaluate("document.documentElement.scrollWidth") == 375, name
    phone.page.emulate_media(media="print")
    assert phone.page.locator("section:visible").count() == 1
    assert phone.page.locator("nav:visible, #search:visible, button:text('Download CSV'):visible").count() == 0
    assert phone.text("#printed-scope:visible") == "north, 2024-03-01 to 2024-04-03 (Europe/Berlin)"

    plain = read(java_script_enabled=False)
    assert "anomalous episode" in plain.text("#headline")
    assert f"Never in normal episodes: {MARKUP}" in plain.text("#plain:visible")


def test_a_small_local_store_gives_an_episode_without_spark(folder, product, monkeypatch):
    monkeypatch.delattr("sparktrails.runtime.session.spark_session")
    page = product.folder / "one.html"
    result = product.command("report", "--store", str(folder / "store"), "--episode", FAULT_ID, "--output", str(page))
    assert result.code == 0, result.err
    # Other tests add to the store, so it is opened anew.
    store = Store(ArrowEngine(), str(folder / "store"))
    assert page.read_bytes() == render(gather(store, *stored_settings(store), Selection(episode=FAULT_ID), IN_FULL))


def test_mistakes_get_a_short_message(folder, product):
    store, output = ("--store", str(folder / "store")), ("--output", str(folder / "absent.html"))
    mistakes = {
        "there is no site 'east'": ("report", *store, *output, "--site", "east"),
        "there is no episode 'x'": ("report", *store, *output, "--episode", "x"),
        "runs from 2024-03-01 to 2024-04-03": ("report", *store, *output, "--from", "2025-01-01"),
        "--from is after --to": ("report", *store, *output, "--from", "2024-03-05", "--to", "2024-03-04"),
        "cannot write": ("report", *store, "--output", str(folder)),
        "no run has published": ("subgroups", "--store", str(folder / "elsewhere")),
        "has no report yet": ("report", *output, "--store", str(folder / "elsewhere")),
        "--permutations must be": ("subgroups", *store, "--permutations", "5"),
    }
    for message, arguments in mistakes.items():
        result = product.command(*arguments)
        assert (result.code, message in result.err) == (2, True)
    assert not (folder / "absent.html").exists()
