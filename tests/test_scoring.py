import random
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from sparktrails.config import Scoring
from sparktrails.episodes import count_episodes, state_ids
from sparktrails.markov import saving
from sparktrails.markov.explaining import unusual_steps
from sparktrails.markov.hypotheses import KS
from sparktrails.runtime.frames import to_rows
from sparktrails.scoring import Graph, each_model, fit_models, mark_reference, score_episodes, weigh_hypotheses

import slow
from product import START, alarm, packed, small_batches, spark_settings

NEXT = {"A": "ABB", "B": "CCD", "C": "DDA", "D": "A"}


def walk(chance, length):
    states = [chance.choice("AB")]
    while len(states) < length:
        states.append(chance.choice(NEXT[states[-1]]))
    return states


def fitted(spark, sites, reference_size, settings=None):
    """Each site's episodes are an hour apart."""
    alarms = [
        alarm(3600 * hour + second, state, site=site)
        for site, episodes in sites.items()
        for hour, episode in enumerate(episodes)
        for second, state in enumerate(episode)
    ]
    episodes = count_episodes(packed(spark, alarms), states="source").localCheckpoint()
    marked = mark_reference(episodes, START + timedelta(hours=reference_size))
    models = fit_models(marked, settings).localCheckpoint()
    return models, to_rows(score_episodes(marked, models, settings).orderBy("site", "start"))


@pytest.fixture(scope="module")
def two_sites(spark):
    chance = random.Random(0)
    fresh = [walk(chance, 6), list("DCBADCBA"), list("AXYXB"), ["Q"], list("BABABABABABA")]
    sites = {
        "north": [walk(chance, chance.randint(1, 12)) for _ in range(40)] + fresh,
        "south": [walk(chance, chance.randint(2, 5))[::-1] for _ in range(39)] + [list("AZZA"), *fresh],
    }
    with spark_settings(spark, small_batches(3, 3, 50)):
        return sites, *fitted(spark, sites, 40, Scoring(false_alarm_rate=0.05))


def pooled(episodes):
    return sum(map(slow.steps, episodes), Counter()), sorted({state for e in episodes for state in e})


def test_scores_and_p_values_equal_the_slow_version(two_sites):
    sites, _, scores = two_sites
    for site, rows in slow.grouped(scores, lambda row: row["site"]).items():
        normal, fresh = slow.anomaly_scores(sites[site][:40], sites[site][40:])
        assert [row["score"] for row in rows] == pytest.approx(normal + fresh, abs=1e-6)
        as_high = [sum(other >= score - 1e-7 for other in normal) for score in normal + fresh]
        p_values = [n / 40 for n in as_high[:40]] + [(n + 1) / 41 for n in as_high[40:]]
        assert [row["p_value"] for row in rows] == pytest.approx(p_values)
        assert [row["anomalous"] for row in rows] == [p <= 0.05 for p in p_values]
    assert [row["anomalous"] for row in scores[40:45]] == [False, True, True, True, True]


def test_every_episode_is_weighed_as_a_hypothesis(two_sites):
    sites, _, scores = two_sites
    counts, states = pooled(sites["north"][:40])
    for episode, row in zip(sites["north"], scores, strict=False):
        # Belief in a state that the reference lacks is lost; here it goes to a cell that was never observed.
        spare = {a: next(b for b in states if (a, b) not in counts) for a in states}
        belief = Counter((a, b if b in states else spare[a]) for a, b in slow.steps(episode).elements() if a in states)
        curve = [slow.log_evidence(counts, belief, states, k) for k in (*KS, len(states))]
        assert row["log_evidence"] == pytest.approx(curve[:-1], abs=1e-7)
        assert row["paper_score"] == pytest.approx(curve[0] - curve[-1], abs=1e-7)


def test_hypotheses_equal_the_slow_version_and_rank_as_they_should(two_sites):
    sites, models, _ = two_sites
    edges = {(a, b): 1.0 for a in NEXT for b in NEXT[a]}
    origin, target = (state_ids([*names, "unknown"], "source") for names in zip(*edges, strict=True))
    rows = to_rows(weigh_hypotheses(models, {"topology": Graph(origin, target, np.ones(len(origin)))}))
    found = {(row["site"], row["hypothesis"], row["k"]): row["log_evidence"] for row in rows}
    for site, episodes in sites.items():
        counts, states = pooled(episodes[:40])
        uniform = {(a, b): 1 for a in states for b in states}
        for name, belief in {"data": counts, "uniform": uniform, "topology": edges}.items():
            expected = [slow.log_evidence(counts, belief, states, k) for k in KS]
            assert [found[site, name, k] for k in KS] == pytest.approx(expected, abs=1e-7)
    ranking = sorted(["data", "uniform", "random", "topology"], key=lambda name: -found["north", name, 100])
    assert ranking == ["data", "topology", "uniform", "random"]
    assert found["south", "topology", 100] < found["south", "uniform", 100]


def test_an_explanation_names_the_steps_that_exceed_expectation(two_sites):
    sites, models, _ = two_sites
    totals = next(saving.from_bytes(data).totals for row, data in each_model(models) if row.site == "north")
    counts, _ = pooled(sites["north"][:40])
    a, b, c = state_ids(list("ABC"), "source").tolist()
    steps = unusual_steps(totals, np.array([a, b, c]), np.array([b, a, a]), np.array([6, 5, 9]), False, 3)
    from_c = counts["C", "A"] / (counts["C", "A"] + counts["C", "D"])
    assert [(s.origin, s.target, s.count, s.expected) for s in steps] == [
        (b, a, 5, 0),
        (c, a, 9, pytest.approx(9 * from_c)),
    ]


def test_a_large_reference_is_sampled_and_flags_about_the_stated_share(spark):
    chance = random.Random(1)
    episodes = [walk(chance, chance.randint(3, 20)) for _ in range(9000)]
    models, scores = fitted(spark, {"plant": episodes}, 5000, Scoring(false_alarm_rate=0.02))
    ((row, data),) = each_model(models)
    assert row.episodes == 5000
    assert 1800 < len(saving.from_bytes(data).example_keys) < 2200
    assert 0.01 < np.mean([row["anomalous"] for row in scores[5000:]]) < 0.03


def test_a_model_larger_than_one_row_is_whole(spark):
    chance = random.Random(2)
    episodes = [[f"T{chance.randrange(3000)}" for _ in range(3000)] for _ in range(51)]
    alarms = [alarm(3600 * h + s / 10, tag) for h, e in enumerate(episodes) for s, tag in enumerate(e)]
    marked = mark_reference(count_episodes(packed(spark, alarms), states="source")).localCheckpoint()
    with spark_settings(spark, small_batches(1, 2, 1)):
        models = fit_models(marked).localCheckpoint()
        p_values = [row["p_value"] for row in to_rows(score_episodes(marked, models))]
    assert models.count() > 1
    assert sorted(p_values) == pytest.approx([n / 51 for n in range(1, 52)])
    assert [saving.from_bytes(data).totals.matrix.sum() for _, data in each_model(models)] == [51 * 2999]
