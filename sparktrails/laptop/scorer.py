"""From packed events to rows like those of `export scores`, by the cluster's own kernels."""

import logging
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import Mask, places_in
from sparktrails.episodes import count_fresh
from sparktrails.episodes.states import StateRule, named_states
from sparktrails.errors import InputError
from sparktrails.incidents.profiles import episode_profiles
from sparktrails.incidents.sight import Rules, Sight
from sparktrails.journals.formats.opening import Opener
from sparktrails.journals.series import series_of_file
from sparktrails.laptop.alerts import NO_ALERTS, Alerts
from sparktrails.markov.calibration import least_reference
from sparktrails.markov.precedents import RECENT
from sparktrails.model_file import ModelFile, Site
from sparktrails.outages.sunlight import site_dim_spans
from sparktrails.packing import SiteDays, Text, conform
from sparktrails.packing.grouping import groups
from sparktrails.relevancy.chain import label_fresh, settings_in_effect
from sparktrails.relevancy.guards import Guards
from sparktrails.runtime.files import find_files
from sparktrails.scoring.batches import episode_keys, fingerprints, to_batch, to_past
from sparktrails.scoring.explanations import ALWAYS_EXPLAINED, explained
from sparktrails.scoring.scores import scored
from sparktrails.tables import SCORES
from sparktrails.views.texts import BETWEEN_ITEMS
from sparktrails.wording import counted

log = logging.getLogger(__name__)

RESULTS = pa.schema(
    [
        *(field for field in SCORES if field.name != "log_evidence"),
        *((name, pa.string()) for name in ("reasons", "similar", "family", "name")),
    ]
)

# Episodes do not close in the order of their starts, and the model's own anomalies may be later than the input's.
_ANOMALIES_KEPT = 2 * RECENT
_NO_MODEL = "the run had no episode there, because the site is new or all its alarms were routine"


class Scorer:
    def __init__(self, model: Path, irradiation: str | None = None, needs_alerts: bool = False) -> None:
        self.file, self.needs_alerts = ModelFile(model), needs_alerts
        self.config, self.relevancy = self.file.config, settings_in_effect(self.file.config)
        self.rule = StateRule(self.config.transitions.states, self.file.units)
        if self.config.episodes.by == "outage":
            raise InputError("this model's episodes are cut by outage, which only `sparktrails run` can do")
        self._sites: dict[str, SiteScorer | None] = {}
        self.light: pa.Table | None = None
        if "morning_evening" in self.relevancy.methods:
            if irradiation is None:
                raise InputError("this model filters by morning_evening; give the same days' --irradiation FILE")
            locations = [file.location for file in find_files([irradiation])]
            read = (series_of_file(Opener(), at, "irradiation", self.config.input) for at in locations)
            self.light = pa.concat_tables(read)

    def by_site(self, events: pa.Table) -> Iterator[tuple[SiteScorer, pa.Table]]:
        """The sites that have a model, each with its days. Each of the others is named once."""
        for days in groups(events, ["site"]):
            name = days["site"][0].as_py()
            if name not in self._sites:
                self._sites[name] = SiteScorer(self, name, self.file.site(name)) if name in self.file.sites else None
                if self._sites[name] is None:
                    log.warning("The alarms of %r are not scored: %s", name, _NO_MODEL)
            if site := self._sites[name]:
                yield site, days

    def check_sites(self) -> None:
        if self._sites and not any(self._sites.values()):
            known = ", ".join(map(repr, self.file.sites[:5])) or "none"
            raise InputError(
                f"none of the input's sites, such as {min(self._sites)!r}, can be scored: "
                f"{_NO_MODEL}. The model has {known}"
            )


class SiteScorer:
    """It remembers the latest anomalies that it has scored, as precedents for later ones."""

    def __init__(self, scorer: Scorer, name: str, site: Site) -> None:
        self.name, self._scorer, self._site = name, scorer, site
        self._routines, self._anomalies = scorer.file.routines(name), site.anomalies
        self._known, self._rules = scorer.file.known(name), Rules.of(scorer.config, scorer.file.units)
        self._alerts = self._known and Alerts(self._known, self._rules)
        if self._known is None and scorer.needs_alerts:
            raise InputError("this model is of an earlier release, and knows no incidents; take that of the next run")
        self._names = dict(zip(site.model.totals.states.tolist(), site.names, strict=True))
        if len(site.reference) < (needed := least_reference(scorer.config.scoring.false_alarm_rate)):
            log.warning(
                "%r has too small a reference to flag anything: %s, and %d are needed",
                name,
                counted(len(site.reference), "episode"),
                needed,
            )

    def label(self, days: pa.Table) -> pa.Table:
        file = self._scorer.file
        guards = Guards.of_fresh(days, file.config, file.priorities.get(self.name, {}))
        return label_fresh(self._with_light(days), self._scorer.relevancy, file.learnt, self._routines, guards)

    def _with_light(self, days: pa.Table) -> pa.Table:
        scorer = self._scorer
        if scorer.light is not None:
            light = scorer.light.filter(pc.field("site").isin(["", self.name]))
            spans = site_dim_spans(light, scorer.config.outages.least_irradiation) if light else None
            if spans is None or (rows := pc.index_in(days["day"], spans["day"])).null_count == len(days):
                raise InputError(f"--irradiation covers none of the days of {self.name!r}")
            days = days.append_column("dim", spans["dim"].take(rows))
        return days

    def episodes(self, labelled: pa.Table) -> pa.Table:
        if self._scorer.config.episodes.by == "column" and SiteDays(labelled).text("episode").among([""]).all():
            raise InputError(f"this model's episodes are named in a column, and no row of {self.name!r} has one")
        return count_fresh(labelled, self._scorer.config, self._scorer.rule)

    def results(self, episodes: pa.Table, labelled: pa.Table, highest: int = ALWAYS_EXPLAINED) -> pa.Table:
        """For episodes of the `labelled` days. Anomalous ones are explained, and so are the `highest` scores."""
        if len(episodes) == 0:
            return RESULTS.empty_table()
        site, ids = self._site, Text.of(episodes["episode"])
        rows = episodes.append_column("key", [episode_keys(episodes)])
        batch = to_batch(rows.append_column("in_reference", [np.zeros(len(rows), dtype=bool)]))
        rows = rows.append_column("in_reference", [places_in(site.reference, fingerprints(batch)) >= 0])
        scores = scored(rows, site.model, self._scorer.config.scoring.false_alarm_rate)

        anomalous: Mask = np.asarray(scores["anomalous"])
        chosen = anomalous.copy()
        chosen[np.lexsort([ids.ids, -np.asarray(scores["score"])])[:highest]] = True
        columns = dict(zip(scores.column_names, scores.columns, strict=True))
        if chosen.any():
            rows = rows.append_column("anomalous", [anomalous]).filter(chosen)
            states = named_states(labelled, self._scorer.rule)
            fresh_names = dict(zip(states["state"].to_pylist(), states["name"].to_pylist(), strict=True))
            told = explained(rows, site.model, ChainMap(fresh_names, self._names), site.sample, self._anomalies)
            places = pa.array(np.cumsum(chosen) - 1, mask=~chosen)
            columns |= {name: pc.binary_join(told[name], BETWEEN_ITEMS).take(places) for name in ("reasons", "similar")}
            found = to_past(rows, to_batch(rows))[np.flatnonzero(anomalous[chosen])]
            self._anomalies = (self._anomalies + found).latest(_ANOMALIES_KEPT)
        return conform(columns | self._families(episodes, labelled), RESULTS)

    def alerts(self, labelled: pa.Table, episodes: pa.Table, since: float = -np.inf) -> pa.Table:
        return self._alerts.find(labelled, episodes, since) if self._alerts else NO_ALERTS

    def _families(self, episodes: pa.Table, labelled: pa.Table) -> dict[str, pa.Array]:
        if self._known is None:
            return {}
        profiles = episode_profiles(Sight(labelled, episodes, self._rules, {}), np.ones(len(episodes), dtype=bool))
        places = pc.index_in(episodes["episode"], profiles["episode"].combine_chunks())
        return {
            name: pa.array(words, pa.string()).take(places) for name, words in self._known.of_episodes(profiles).items()
        }
