"""The paper's documents and terms: a document is one source's day, and its terms are the codes."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparktrails.arrays import Floats, Ints, Mask, changes, densify, sum_by
from sparktrails.packing import Alarms, SiteDays


@dataclass(frozen=True)
class Terms:
    """One entry for each alarm on each day, among the relevant events, sorted by row, source and code."""

    days: SiteDays
    relevant: Mask
    alarms: Alarms
    of_event: Ints
    row: Ints
    alarm: Ints
    count: Ints

    @staticmethod
    def of(table: pa.Table) -> "Terms":
        days = SiteDays(table)
        relevant = days.relevant()
        chosen = slice(None) if relevant.all() else relevant
        alarms = Alarms.of(days.text("source")[chosen], days.text("code")[chosen])
        width = max(len(alarms.code), 1)
        keys, of_event = densify(days.rows()[chosen] * width + alarms.ids, len(days) * width)
        row, alarm = np.divmod(keys, width)
        return Terms(days, relevant, alarms, of_event, row, alarm, np.bincount(of_event))

    def starts_document(self) -> Mask:
        return changes(self.row, self.alarms.source.ids[self.alarm])

    def frequency(self) -> Floats:
        """TF: each term's share of the events of its document."""
        document = np.cumsum(self.starts_document()) - 1
        return np.asarray(self.count / sum_by(document, self.count, 0)[document])

    def labelled(self, irrelevant: Mask, reason: str, keep_codes: Collection[str]) -> pa.Table:
        """The table, with every event of the chosen terms labelled."""
        events = np.zeros(len(self.relevant), dtype=bool)
        events[self.relevant] = (irrelevant & ~self.alarms.code.among(keep_codes)[self.alarm])[self.of_event]
        return self.days.labelled(events, reason)
