"""Slow, obvious versions of the product's computations. They import nothing from it."""

from collections import Counter, defaultdict
from datetime import timedelta
from itertools import pairwise
from math import lgamma, log, sqrt
from statistics import fmean, pstdev


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def gap_episodes(alarms, gap, max_length, per="site"):
    """(events, is cut) for each episode, of alarms in journal order. Holds for a max_length of up to six days."""
    episodes = []
    for stream in grouped(alarms, lambda a: (a["site"], a[per])).values():
        stretches = []
        for event in sorted(stream, key=lambda a: a["time"]):
            if not stretches or event["time"] - stretches[-1][-1]["time"] > gap:
                stretches.append([])
            stretches[-1].append(event)
        for stretch in stretches:
            parts = [[stretch[0]]]
            for before, event in pairwise(stretch):
                time = event["time"]
                new_month = time.strftime("%Y%m") != before["time"].strftime("%Y%m")
                if time - parts[-1][0]["time"] > max_length or (new_month and time - stretch[0]["time"] > max_length):
                    parts.append([])
                parts[-1].append(event)
            episodes += [(part, len(parts) > 1) for part in parts]
    return episodes


def steps(states):
    return Counter(pairwise(states))


def log_evidence(counts, hypothesis, states, k):
    """Counts and weights by (from, to)."""
    total = 0
    for i in states:
        weight = sum(hypothesis.get((i, j), 0) for j in states)
        prior = [1 + (k * hypothesis.get((i, j), 0) / weight if weight else 0) for j in states]
        seen = [counts.get((i, j), 0) for j in states]
        total += lgamma(sum(prior)) - lgamma(sum(prior) + sum(seen))
        total += sum(lgamma(a + c) - lgamma(a) for a, c in zip(prior, seen, strict=True))
    return total


def anomaly_terms(episode, others, n):
    """The mix and order terms of a list of states, against other such lists with n states in the reference."""
    own = Counter(episode)
    overlap = max(
        (sum(sqrt(own[s] / len(episode) * other.count(s) / len(other)) for s in own) for other in others), default=0
    )
    pooled = sum((steps([None, *other, None]) for other in others), Counter())
    surprises = []
    for a, b in pairwise([None, *episode, None]):
        frequency = (sum(c for (_, to), c in pooled.items() if to == b) + 1) / (pooled.total() + n + 2)
        leaving = sum(c for (origin, _), c in pooled.items() if origin == a)
        surprises.append(log(frequency / ((pooled[a, b] + frequency) / (leaving + 1))))
    return sqrt(max(1 - round(overlap, 9), 0)), fmean(surprises)


def anomaly_scores(reference, fresh):
    """The scores of the reference episodes, each left out, and those of the fresh ones."""
    n = len({state for episode in reference for state in episode})
    normal = [anomaly_terms(e, reference[:at] + reference[at + 1 :], n) for at, e in enumerate(reference)]
    scales = [(fmean(term), max(pstdev(term), 0.01)) for term in zip(*normal, strict=True)]

    def score(terms):
        return max((term - mean) / spread for term, (mean, spread) in zip(terms, scales, strict=True))

    return [score(terms) for terms in normal], [score(anomaly_terms(e, reference, n)) for e in fresh]


def documents(alarms):
    """Code counts by (site, source, day)."""
    by_document = grouped(alarms, lambda a: (a["site"], a["source"], a["time"].date()))
    return {key: Counter(a["code"] for a in rows) for key, rows in by_document.items()}


def tfidf_same_day(alarms, threshold):
    """The irrelevant (site, source, day, code)."""
    texts, dropped = documents(alarms), set()
    for (site, source, day), codes in texts.items():
        corpus = [text for key, text in texts.items() if (key[0], key[2]) == (site, day)]
        for code, count in codes.items():
            if count / codes.total() * log(len(corpus) / sum(code in text for text in corpus)) < threshold:
                dropped.add((site, source, day, code))
    return dropped


def tfidf_history(alarms, threshold, window):
    texts, dropped = documents(alarms), set()
    logged = {site: {key[2] for key in keys} for site, keys in grouped(texts, lambda key: key[0]).items()}
    for (site, source, day), codes in texts.items():
        starts = [d for d in logged[site] if not any(d - timedelta(window) < other < d for other in logged[site])]
        last = max(day, max(start for start in starts if start <= day) + timedelta(window - 1))
        days = [d for d in logged[site] if last - timedelta(window) < d <= last]
        for code, count in codes.items():
            elsewhere = [texts.get((site, source, d), {}).get(code, 0) for d in days if d != day]
            elsewhere = [c for c in elsewhere if c]
            seen = len(elsewhere) + 1
            is_usual = len(days) >= 7 and seen >= len(days) / 2 and count < 10 * fmean(elsewhere)
            if is_usual and count / codes.total() * log(len(days) / seen) < threshold:
                dropped.add((site, source, day, code))
    return dropped
