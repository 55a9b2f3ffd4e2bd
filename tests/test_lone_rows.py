"""A row that lies far from all others is kept and named, and moves neither end of the data."""

import json
from datetime import datetime

import pytest

from bad_nights import CHAINS, TRIP, burst, normal, trips, write
from browser import Reader, chromium

CONFIG = """
input.timezone = "Europe/Berlin"
reference.until = 2024-01-20
relevancy.methods = []
scoring.false_alarm_rate = 0.02
"""


def at_site(site, rows):
    return [(*row[:-1], site) for row in rows]


@pytest.fixture
def night(product):
    """Runs with some more rows. Gives the run's messages, its record and its report."""
    readers = []

    def run(name, rows):
        write(product.folder / name, rows)
        log = product.run(str(product.folder / name), config=CONFIG).err
        readers.append(Reader(browser, product.folder / "store" / "report.html"))
        return log, json.loads((product.folder / "store" / "run.json").read_text()), readers[-1]

    with chromium() as browser:
        yield run
    assert [reader.troubles for reader in readers] == [[]] * len(readers)


def test_wild_years_move_nothing(product, night):
    def ends(told, reader):
        parts = {"incidents": "#headline .week", "unusual": "#heatmap thead", "load": "#load .answer"}
        texts = [reader.open(view).text(part) for view, part in parts.items()] + reader.tips("#load rect")
        texts += map(reader.open("completeness").text, (".subtitle", "#period", "#completeness .answer"))
        return (
            [told["latest_event"], told["sites_behind"], *texts],
            product.export("coverage", "site", "first_day", "last_day", "last_row", "days_behind", "days_without_data"),
        )

    fleet = normal(range(30)) + trips([29]) + at_site("south", normal(range(5, 26)))
    _, told, reader = night("usual.csv", fleet)
    shown, coverage = ends(told, reader)
    assert (told["latest_event"][:13], told["lone_rows"]) == ("2024-01-30T21", [])
    assert [(site["site"], site["days_behind"]) for site in told["sites_behind"]] == [("south", 4)]

    wild = [("north", 2026), ("south", 2025), ("typo", 2023), ("south", 2004), ("north", 1971)]
    rows = [
        row
        for site, year in wild
        for row in at_site(site, burst(datetime.fromisoformat(f"{year}-02-03 00:30"), CHAINS[0][:1]))
    ]
    log, told, reader = night("wild.csv", rows)
    assert ends(told, reader)[0] == shown
    assert ends(told, reader)[1] == [*coverage, ("typo", "", "", "", "", "")]
    assert "2024-01-30 03:10, north" in reader.open("incidents").text("#headline.alert")
    assert "no data for the last days at 1 site, such as 'south' after 2024-01-26" in log
    assert (told["lone_row_count"], len(product.export("events"))) == (5, len(fleet) + 5)
    assert [(row["site"], row["time"], row["line"]) for row in told["lone_rows"]] == [
        (site, f"{year}-02-02T23:30:00Z", 6 - place) for place, (site, year) in enumerate(wild)
    ]
    assert "5 rows far from all others, such as at 2026-02-03 00:30" in reader.text("#headline")
    assert [(row["Site"], row["Time"]) for row in reader.open("completeness").table("lone-rows")] == [
        (site, f"{year}-02-03 00:30:00") for site, year in wild
    ]

    page = product.folder / "lone.html"
    options = reader.text("#completeness code").split()[4:-2]
    assert product.call("report", *options, "--output", str(page)).code == 0
    lone = Reader(reader.page.context.browser, page, "#unusual")
    assert ([row["Began"][:19] for row in lone.table("episodes")], lone.troubles) == (["2026-02-03 00:30:00"], [])


def test_a_few_rows_after_a_silence_never_make_the_headline_calm(night):
    assert "No alert in the last 24 hours" in night("usual.csv", normal(range(29)))[2].text("#headline.calm")

    _, told, reader = night("restart.csv", burst(datetime.fromisoformat("2024-06-01 03:00"), TRIP, "Critical"))
    assert told["lone_row_count"] == len(TRIP)
    assert "north/2024-06-01T01:00:00Z of 2024-06-01 03:00 is anomalous" in reader.text("#headline.unsure")

    # Too near to be lone. The last 24 hours then hold next to nothing.
    _, told, reader = night("near.csv", normal([40])[:6])
    assert told["latest_event"].startswith("2024-02-09T23")
    assert "The data from north covers only a part of that time" in reader.text("#headline:not(.calm)")
