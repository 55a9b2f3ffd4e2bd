"""Pack the findings, the scripts and the styles into one page."""

import base64
import gzip
import hashlib
import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.resources import files
from itertools import accumulate, takewhile
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparktrails.markov.calibration import least_reference
from sparktrails.markov.hypotheses import KS
from sparktrails.packing.days import as_date
from sparktrails.report.findings import Findings
from sparktrails.report.headline import Headline
from sparktrails.report.scope import clock_offsets
from sparktrails.report.views.actors.data import worst_of
from sparktrails.report.views.episode.details import MARGIN
from sparktrails.scoring.drift import advice, finding
from sparktrails.subgroups import LEVEL
from sparktrails.tables import DAY, HOUR, SECOND, Row

_LIBRARIES = ("d3", "plot")
# The scripts share one scope. Those of the views come between these and `main`.
_SCRIPTS = ("elements", "words", "data", "state", "time", "commands", "table", "grid", "charts", "search", "omissions")
_STYLES = ("page", "table", "figures", "narrow", "print")
# Each view's folder, its name in the menu if it has one, and its question.
_REPORT_VIEWS = {
    "incidents": ("Incidents", "What mattered?"),
    "incident": ("", "What happened in this incident?"),
    "families": ("Families", "What keeps happening?"),
    "load": ("Load", "How loaded are operators?"),
    "actors": ("Worst alarms", "Which alarms come most, and what would help?"),
    "floods": ("Floods", "When were there floods, and which alarms still stand?"),
    "unusual": ("Episodes", "Which episodes had an unusual sequence?"),
    "episode": ("", "What happened in this episode?"),
    "hypotheses": ("Beliefs", "Does the plant behave as we believe?"),
    "subgroups": ("Groups", "Which episodes behave differently?"),
    "filter": ("Filter", "What did the filter remove, and what did that cost?"),
    "completeness": ("Data", "Is the data complete, and up to when?"),
}
_REVIEW_VIEWS = {name: _REPORT_VIEWS[name] for name in ("load", "actors", "floods", "incidents", "incident")}
# A browser unpacks the details of so many episodes at a time, when one of them is opened.
_BUNDLE = 25
_TAG_BYTES = 100


def render(findings: Findings, has_store: bool = True) -> bytes:
    """If the page would be over `limits.size`, it loses the details of its least wanted episodes.

    `has_store` decides which commands it offers.
    """
    views, headline = (_REVIEW_VIEWS, None) if findings.month else (_REPORT_VIEWS, Headline.of(findings))
    folders = [files("sparktrails.report").joinpath("views", view) for view in views]
    own = [f"views/{folder.name}/{file.name}" for folder in folders for file in folder.iterdir()]
    paths = [*(f"scripts/{name}.js" for name in _SCRIPTS), *sorted(path for path in own if path.endswith(".js"))]
    scripts = [
        *(_asset(f"vendor/{name}.min.js") for name in _LIBRARIES),
        "\n".join(['"use strict";', *map(_asset, paths), _asset("scripts/main.js")]),
    ]
    fill = partial(
        _templates(findings).get_template("templates/page.html").render,
        **vars(findings),
        views=views,
        headline=headline,
        least_reference=least_reference(findings.config.scoring.false_alarm_rate),
        margin=MARGIN,
        level=LEVEL,
        overview=_packed(_overview(findings, headline) | {"has_store": has_store}),
        packed={name: _packed(_columns(rows)) for name, rows in sorted(findings.tables.items())},
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        styles="\n".join(_asset(f"styles/{name}.css") for name in _STYLES),
        licences={name: _asset(f"vendor/{name}.LICENSE") for name in _LIBRARIES},
    )
    bundles = [_packed(findings.details[at : at + _BUNDLE]) for at in range(0, len(findings.details), _BUNDLE)]
    if findings.limits.size:
        room = findings.limits.size - len(fill(bundles=[]).encode())
        sizes = accumulate(len(bundle) + _TAG_BYTES for bundle in bundles)
        bundles = bundles[: len(list(takewhile(lambda size: size <= room, sizes)))]
    return fill(bundles=bundles).encode()


def _templates(findings: Findings) -> Environment:
    pages = Environment(
        loader=PackageLoader("sparktrails.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "plant_time": partial(_plant_time, zone=ZoneInfo(findings.config.input.timezone)),
        "clock_hour": lambda hour: _plant_time(hour * HOUR, ZoneInfo("UTC")),
        "date": as_date,
        "worst_of": worst_of,
        "span": _span,
        "finding": lambda move: finding(move | {"since": as_date(move["since"])}),
        "advice": advice,
        "number": lambda value, decimals=0: f"{value:z,.{decimals}f}".replace("-", "\N{MINUS SIGN}"),
        "address": lambda parts: "#" + urlencode(parts),
    }
    return pages


def _overview(findings: Findings, headline: Headline | None) -> Row:
    config, scope, tables = findings.config, findings.scope, findings.tables
    return {
        "month": findings.month,
        "detailed": [[detail["site"], detail["episode"]] for detail in findings.details],
        "bundle": _BUNDLE,
        "opening": scope.selection.episode,
        "days": {name: getattr(scope, name) for name in ("first", "last", "daily_from", "hourly_from")},
        "end": scope.end,
        # A page that was made for some past days is not out of date.
        "is_current": scope.selection.last is None and not findings.month,
        "timezone": scope.timezone,
        "offsets": clock_offsets(_moments(findings), scope.timezone),
        "lone_count": findings.lone_count,
        "silent": [site["site"] for site in headline.silent] if headline else [],
        "listed": len(tables.get("episodes", ())),
        **{name: sum(cell[name] for cell in tables.get("heat", ())) for name in ("episodes", "anomalous")},
        "least_reference": least_reference(config.scoring.false_alarm_rate),
        "false_alarm_rate": config.scoring.false_alarm_rate,
        "ks": KS,
        "most_states": findings.limits.states,
        "states": config.transitions.states,
        "has_topology": bool(config.plant.topology),
        "filters": findings.filters,
        "rule": {name: at.total_seconds() if isinstance(at, timedelta) else at for name, at in config.alarm_load},
    }


def _moments(findings: Findings) -> Iterator[int]:
    yield from (findings.scope.first * DAY, findings.scope.end)
    for rows in filter(None, findings.tables.values()):
        for name in rows[0].keys() & {"start", "end", "until", "last_row", "time", "onset"}:
            yield from (row[name] for row in rows)
    yield from (row["since"] for row in findings.tables["standing"])


def _columns(rows: list[Row]) -> dict[str, list[Any]]:
    """JSON has no NaN."""
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return {
        name: [None if type(cell) is float and not math.isfinite(cell) else cell for cell in cells]
        for name, cells in columns.items()
    }


def _packed(value: object) -> str:
    """Besides being small, base64 cannot end the element that it is in."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _asset(path: str) -> str:
    return files("sparktrails.report").joinpath(path).read_text(encoding="utf-8")


def _plant_time(micros: int, zone: ZoneInfo) -> str:
    return f"{(datetime.fromtimestamp(0, UTC) + timedelta(seconds=micros // SECOND)).astimezone(zone):%Y-%m-%d %H:%M}"


def _span(span: timedelta) -> str:
    seconds = span.total_seconds()
    size, unit = next((pair for pair in ((3600, "h"), (60, "min")) if seconds % pair[0] == 0), (1, "s"))
    return f"{seconds / size:g} {unit}"
