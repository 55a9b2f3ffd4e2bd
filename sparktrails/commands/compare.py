"""Try relevancy methods on the user's own events: the paper's Table 2. Nothing is published."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import pyarrow as pa
lazy from pyspark.sql import DataFrame, SparkSession

from sparktrails.config import Config, MethodName, Relevancy, method_needs
from sparktrails.errors import InputError
from sparktrails.frames.collecting import to_rows
from sparktrails.frames.kinds import to_frame
from sparktrails.outages import count_explained
from sparktrails.packing import ALL
from sparktrails.plant import load_plant
from sparktrails.relevancy import METHODS, clear_labels, count_reasons, label_events, rank_codes, score_terms
from sparktrails.relevancy.chain import settings_in_effect
from sparktrails.runtime.files import File
from sparktrails.runtime.store import Store
from sparktrails.steps import census, filter, outages
from sparktrails.steps.intake.ingest import check_stored_events, ingest
from sparktrails.steps.references import Calendar, mend_ends
from sparktrails.views.texts import BETWEEN_ITEMS

log = logging.getLogger(__name__)

Chain = tuple[MethodName, ...]

CODES_SHOWN = 5

_TABLE = pa.schema(
    [
        ("method", pa.string()),
        ("alarms", pa.int64()),
        ("removed", pa.int64()),
        ("share_removed", pa.float64()),
        ("outages", pa.int64()),
        ("outages_lost", pa.int64()),
        ("share_lost", pa.float64()),
        ("seconds", pa.float64()),
        ("most_removed", pa.string()),
        ("note", pa.string()),
    ]
)


def parse_chains(text: str | None) -> list[Chain]:
    """`a,b+c` is a alone, and b followed by c. By default: every method, and the paper's two chains."""
    text = ",".join([*METHODS, "status+tfidf", "status+compression"]) if text is None else text
    chains = [tuple(name.strip() for name in chain.split("+")) for chain in text.split(",")]
    for chain in chains:
        if unknown := [name for name in chain if name not in METHODS]:
            raise InputError(f"there is no method {unknown[0]!r}; choose from {', '.join(METHODS)}")
        if len(set(chain)) < len(chain):
            raise InputError(f"{'+'.join(chain)} has a method twice")
    return cast("list[Chain]", chains)


class Trial(Store):
    """A store's events and those of more journals, without labels."""

    def __init__(self, spark: SparkSession, journals: Sequence[File], store: str, config: Config) -> None:
        super().__init__(spark, store)
        try:
            self._prepare(journals, config)
        except BaseException:
            self.__exit__()
            raise

    def _prepare(self, journals: Sequence[File], config: Config) -> None:
        self._config, self._plant = config, load_plant(config)
        if journals or config.input.database:
            ingest(self, journals, config.input)
        else:
            check_stored_events(self, config.input)
        self._events = clear_labels(self.read("events"))
        census.run(self, config, self._plant, ALL)
        outages.run(self, config, self._plant, ALL)
        calendar = Calendar.of(self)
        mend_ends(self, config, calendar)
        self._context = filter.context_of(self, config, self._plant, METHODS, calendar)

    def compared(self, chains: Sequence[Chain]) -> DataFrame:
        if not self._config.has_outages:
            log.info("Without outages, what the methods cost in explanations cannot be measured")
        return to_frame(
            self.cluster.spark, [{"method": "+".join(chain)} | self._measure(chain) for chain in chains], _TABLE
        )

    def scores(self, chain: Chain, ranked: bool) -> DataFrame:
        """By the chain's last method, of what the others leave it."""
        settings, timezone = self._settings(chain), self._config.input.timezone
        events = label_events(self._events, settings.model_copy(update={"methods": chain[:-1]}), self._context)
        scores = score_terms(self.keep(events), chain[-1], settings, self._context, "UTC" if ranked else timezone)
        return rank_codes(scores) if ranked else scores.orderBy("site", "day", "source", "code")

    def _settings(self, chain: Chain) -> Relevancy:
        for method in chain:
            if lacking := self._config.lacks(method):
                raise InputError(method_needs(method, lacking))
        if chain == ("status",) and not self._config.relevancy.status_codes:
            raise InputError(method_needs("status", "relevancy.status_codes"))
        settings = self._config.relevancy.model_copy(update={"methods": chain, "invert": False})
        in_effect = settings_in_effect(self._config.model_copy(update={"relevancy": settings})).methods
        if left_out := [method for method in chain if method not in in_effect]:
            raise InputError(f'a run leaves "{left_out[0]}" out where episodes.by is "column"')
        return settings

    @contextmanager
    def _own_scratch(self) -> Iterator[None]:
        """Each chain keeps a copy of the events, and frees it for the next."""
        outer = self.cleanup
        try:
            with ExitStack() as self.cleanup:
                yield
        finally:
            self.cleanup = outer

    def _measure(self, chain: Chain) -> dict[str, Any]:
        log.info("Trying %s", "+".join(chain))
        started = time.perf_counter()
        try:
            with self._own_scratch():
                labelled = self.keep(label_events(self._events, self._settings(chain), self._context))
                counts = to_rows(count_reasons(labelled, by_code=True))
                row = {"seconds": round(time.perf_counter() - started, 1)} | _removed(counts, chain)
                if known := self._context.outages:
                    ((found, lost),) = count_explained(labelled, known, self._config.outages.lead).collect()
                    row |= {"outages": found, "outages_lost": lost, "share_lost": lost / found if found else None}
        except InputError as error:
            return {"note": str(error)}
        return row


def _removed(counts: list[dict[str, Any]], chain: Chain) -> dict[str, Any]:
    by_code: Counter[str] = Counter()
    for row in sorted(counts, key=lambda row: row["code"]):
        by_code[row["code"]] += row["events"] * (row["reason"] in chain)
    removed = by_code.total()
    alarms = removed + sum(row["events"] for row in counts if row["reason"] == "")
    most = BETWEEN_ITEMS.join(f"{code} ({count:,})" for code, count in by_code.most_common(CODES_SHOWN) if count)
    return {
        "alarms": alarms,
        "removed": removed,
        "share_removed": removed / alarms if alarms else None,
        "most_removed": most,
    }
