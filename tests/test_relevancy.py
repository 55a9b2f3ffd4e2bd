import random
from datetime import timedelta

import pytest

from sparktrails.config import Tfidf
from sparktrails.plant import OUTAGES
from sparktrails.relevancy import label_statistical, label_status, label_tfidf, outage_scores
from sparktrails.runtime.frames import to_dict, to_frame, to_rows
from sparktrails.views import flat_events

import slow
from product import START, alarm, packed, small_batches, spark_settings

DAY = 86_400


def reasons(events):
    return to_dict(flat_events(events).select("line", "reason"))


def key(row):
    return row["site"], row["source"], row["time"].date(), row["code"]


def random_fleet(seed):
    chance = random.Random(seed)
    rates = {"START": 1, "a": 0.9, "b": 0.6, "c": 0.45, "d": 0.1}
    return [
        alarm(day * DAY + chance.randrange(DAY), source, code, site)
        for site, days in (
            ("north", range(100)),
            ("south", [-900, *range(17, 50), *range(62, 80)]),
            ("new", range(90, 95)),
        )
        for day in days
        if chance.random() < 0.9
        for source in "XYZ"
        for code, rate in rates.items()
        if chance.random() < rate
        for _ in range(chance.choices([1, 2, 25], [20, 5, 1])[0])
    ]


@pytest.mark.parametrize(
    ("settings", "layout"),
    [
        (Tfidf(), {}),
        (Tfidf(window_days=9, threshold=0.15), small_batches(2, 3, 40)),
        (Tfidf(corpus="day", threshold=0.05), small_batches(3, 2, 500)),
    ],
)
def test_status_then_tfidf_equal_the_slow_versions(spark, settings, layout):
    alarms = random_fleet(settings.window_days)
    with spark_settings(spark, layout):
        found = reasons(label_tfidf(label_status(packed(spark, alarms), ["START", "a"], ["a"]), settings, ["a"]))
    seen = [row for row in alarms if row["code"] != "START"]
    if settings.corpus == "day":
        dropped = slow.tfidf_same_day(seen, settings.threshold)
    else:
        dropped = slow.tfidf_history(seen, settings.threshold, settings.window_days)
    expected = {
        row["line"]: "status" if row["code"] == "START" else "tfidf" * (key(row) in dropped and row["code"] != "a")
        for row in alarms
    }
    assert set(expected.values()) == {"", "status", "tfidf"}
    assert found == expected


def test_the_default_drops_routine_and_keeps_the_faults_that_the_papers_form_loses(spark):
    devices = [("fleet", "A"), ("fleet", "B"), ("fleet", "C"), ("alone", "A")]
    routine = [alarm(d * DAY + 9, s, code, site) for d in range(30) for site, s in devices for code in ("on", "off")]
    faults = [alarm(20 * DAY, source, "grid fail", site) for site, source in devices]
    faults += [alarm(25 * DAY, "B", "trip", "fleet")]
    chatter = [alarm(25 * DAY + n, "B", "flicker", "fleet") for n in range(1000)]
    events = packed(spark, routine + faults + chatter)
    default, paper = reasons(label_tfidf(events)), reasons(label_tfidf(events, Tfidf(corpus="day")))
    assert {default[row["line"]] for row in routine} == {"tfidf"}
    assert {default[row["line"]] for row in faults} == {""}
    assert {paper[row["line"]] for row in faults} == {"tfidf"}


def test_the_statistical_method_on_a_worked_example(spark):
    # The outage is at noon on day 10, so days 9 and 10 are abnormal; days 0 and 1 are the furthest from it.
    days = {
        0: "nnnn m r",
        1: "nnnn m",
        5: "nnn u",
        9: "ff mm n",
        10: "fff m n",
        12: "n",
    }
    alarms = [alarm(day * DAY, "A", code) for day, codes in days.items() for code in codes.replace(" ", "")]
    alarms += [alarm(0, "A", "n", site="elsewhere")]
    noon = START + timedelta(days=10.5)
    outages = to_frame(spark, [{"site": "plant", "source": "A", "start": noon, "end": noon}], OUTAGES)
    events = packed(spark, alarms)

    scores = {row["code"]: row["score"] for row in to_rows(outage_scores(events, outages, timedelta(days=1)))}
    # Abnormal counts f 5, m 3, n 2, r 0, out of a range of 5; normal counts f 0, m 2, n 8, r 1, out of 8.
    assert scores == pytest.approx({"f": 1, "m": 0.6 / (0.6 + 0.25), "n": 0.4 / (0.4 + 1), "r": 0})
    found = reasons(label_statistical(events, outages, keep_codes=["r"]))
    assert found == {a["line"]: "statistical" * (a["code"] == "n" and a["site"] == "plant") for a in alarms}
