"""Follow a journal as it is written, and score each episode as it closes."""

import math
import os
import select
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from sparktrails.laptop.alerts import NO_ALERTS, tell_of_alerts
from sparktrails.laptop.growing_journal import GrowingJournal
from sparktrails.laptop.open_episodes import OpenEpisodes
from sparktrails.laptop.scorer import RESULTS, Scorer

# A pause this long means that the writer has nothing more for now.
_PAUSE = 0.2
_MOST_BYTES_AT_ONCE = 64 << 20
_LONGEST_READ = 2.0


def score_stream(
    stream: IO[bytes], model: str | Path, irradiation: str | None = None, incidents: bool = False
) -> Iterator[pa.Table]:
    """Tables of the episodes that have closed, by their start; or of the alerts, each as soon as it is clear."""
    follower, is_over = Follower(Scorer(Path(model), irradiation, needs_alerts=incidents)), False
    while not is_over:
        wait = max(follower.next_due - time.monotonic(), 0)
        data, is_over = _available(stream, wait if math.isfinite(wait) else None)
        episodes = follower.add(data, time.monotonic(), is_over)
        tell_of_alerts(follower.alerts)
        yield follower.alerts if incidents else episodes


def _available(stream: IO[bytes], wait: float | None) -> tuple[bytes, bool]:
    """What comes without a pause, and whether the stream has ended."""
    data, deadline = bytearray(), None
    while len(data) < _MOST_BYTES_AT_ONCE and select.select([stream], [], [], _PAUSE if data else wait)[0]:
        if not (block := os.read(stream.fileno(), 1 << 20)):
            return bytes(data), True
        data += block
        deadline = deadline or time.monotonic() + _LONGEST_READ
        if time.monotonic() > deadline:
            break
    return bytes(data), False


class Follower:
    """All that a stream keeps. `now`, `next_closing` and `next_due` are seconds on any real-time clock."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._journal = scorer, GrowingJournal(scorer.config.input, scorer.file.day_orders)
        self._sites: dict[str, OpenEpisodes] = {}
        self.alerts = NO_ALERTS

    @property
    def next_closing(self) -> float:
        """When an episode may close, if no row comes."""
        return min((site.next_closing for site in self._sites.values()), default=math.inf)

    @property
    def next_due(self) -> float:
        """When an episode may close, or rows that have come are to be searched for an incident."""
        return min((site.next_due for site in self._sites.values()), default=math.inf)

    def add(self, data: bytes, now: float, is_over: bool = False) -> pa.Table:
        """The episodes that these bytes, or the time that has passed, have closed. `alerts` then has the new ones."""
        for site, days in self._scorer.by_site(self._journal.read(data, is_over)):
            if site.name not in self._sites:
                self._sites[site.name] = OpenEpisodes(site, self._scorer.config)
            self._sites[site.name].add(days, now, self._journal.has_states)
        if is_over:
            self._scorer.check_sites()
        due = [site for site in self._sites.values() if is_over or site.next_due <= now]
        results = pa.concat_tables([RESULTS.empty_table(), *(site.close(now, is_over) for site in due)])
        alerts = pa.concat_tables([NO_ALERTS, *filter(None, (site.take_alerts() for site in due))])
        self.alerts = alerts.sort_by([("onset", "ascending"), ("incident", "ascending")])
        return results.sort_by([("start", "ascending"), ("episode", "ascending")])
