"""Score whole files."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sparktrails.journals.formats.opening import Opener
from sparktrails.journals.local import local_journals, read_locally
from sparktrails.journals.outcome import check_outcomes, problems_of
from sparktrails.laptop.alerts import NO_ALERTS
from sparktrails.laptop.scorer import RESULTS, Scorer

log = logging.getLogger(__name__)


def score_files(
    inputs: Sequence[str], model: str | Path, irradiation: str | None = None, incidents: bool = False
) -> pa.Table:
    """The episodes in some files, folders and globs on this machine, the most anomalous first; or their alerts."""
    scorer = Scorer(Path(model), irradiation, needs_alerts=incidents)
    locations, settings = local_journals(inputs), scorer.config.input
    intake = read_locally(locations, Opener(), settings, scorer.file.day_orders, is_whole=True)
    check_outcomes(intake.outcomes, intake.unreadable, settings.max_rejected, has_known=False)
    for problem in problems_of(intake.outcomes, intake.unreadable):
        log.warning("%s", problem)
    labelled = ((site, site.label(days)) for site, days in scorer.by_site(intake.events))
    if incidents:
        results = [NO_ALERTS, *(site.alerts(days, site.episodes(days)) for site, days in labelled)]
    else:
        results = [RESULTS.empty_table(), *(site.results(site.episodes(days), days) for site, days in labelled)]
    scorer.check_sites()
    order = [("score", "descending"), ("site", "ascending"), ("incident" if incidents else "episode", "ascending")]
    return pa.concat_tables(results).sort_by(order)
