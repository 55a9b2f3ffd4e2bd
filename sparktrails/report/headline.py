"""The answer to "was last night normal?", which the page gives even where scripts cannot run."""

from dataclasses import dataclass

from sparktrails.markov.calibration import least_reference
from sparktrails.report.findings import Findings
from sparktrails.tables import DAY, Row

_HALF_A_DAY = 12 * 3600


@dataclass(frozen=True)
class Headline:
    """Of the last 24 hours, and of the last days. A `silent` site has no row in those hours.

    An incident counts if any of it is in them. A site that has `resumed` after a gap has data for only some of them,
    and an `unjudged` one has too small a reference for its episodes. `later` is an anomaly among the lone rows after
    them, which may be the first of a restart.
    """

    alerts: list[Row]
    weeks_alerts: list[Row]
    lesser_incidents: int
    episodes: int
    anomalous: int
    silent: list[Row]
    resumed: list[Row]
    unjudged: list[Row]
    moved: list[Row]
    later: Row | None

    @staticmethod
    def of(findings: Findings) -> Headline:
        tables, scope = findings.tables, findings.scope
        least = least_reference(findings.config.scoring.false_alarm_rate)
        cells = [cell for cell in tables["heat"] if cell["hour"] >= scope.last_night]
        logging = {row["site"] for row in tables["load"] if row["span"] >= scope.last_night // 24}

        def is_of_last_night(row: Row) -> bool:
            return bool(row["hour"] >= scope.last_night or row["end"] > scope.end - DAY)

        weeks = [row for row in tables["incidents"] if row["hour"] >= 24 * scope.hourly_from or is_of_last_night(row)]
        begun_before = [row for row in tables["episodes"] if row["hour"] < scope.last_night and is_of_last_night(row)]
        ongoing = sum(row["anomalous"] for row in begun_before)
        silent = [
            site for site in tables["coverage"] if site["last_row"] < scope.end - DAY or site["site"] not in logging
        ]
        later = [row for row in tables["flagged_alone"] if row["start"] > scope.end and scope.selection.last is None]
        return Headline(
            alerts=[row for row in weeks if row["alert"] and is_of_last_night(row)],
            weeks_alerts=[row for row in weeks if row["alert"] and not is_of_last_night(row)],
            lesser_incidents=sum(not row["alert"] for row in weeks),
            episodes=sum(cell["episodes"] for cell in cells) + ongoing,
            anomalous=sum(cell["anomalous"] for cell in cells) + ongoing,
            silent=silent,
            resumed=[site for site in _resumed(findings) if site not in silent],
            unjudged=[site for site in tables["references"] if site["episodes"] < least],
            moved=tables["drift"],
            later=min(later, key=lambda row: row["start"], default=None),
        )


def _resumed(findings: Findings) -> list[Row]:
    """The sites whose data begins anew on the last day, and covers little of it. A quiet site's days count as whole."""
    scope = findings.scope
    if scope.last - 1 < scope.daily_from:
        return []
    seconds = {(row["site"], row["span"]): row["seconds"] for row in findings.tables["load"]}
    return [
        site
        for site in findings.tables["coverage"]
        if (site["site"], scope.last - 1) not in seconds
        and 0 < seconds.get((site["site"], scope.last), 0) < _HALF_A_DAY
    ]
