"""The alarm load by day and by month, the floods, and the advice."""

import pyarrow.compute as pc

from sparktrails.frames.groups import map_groups
from sparktrails.frames.kernels import mapped
from sparktrails.frames.kinds import Frame
from sparktrails.frames.relations import ordered, project
from sparktrails.load.history import ALARM_HISTORY, HISTORY_COLUMNS, flat_months
from sparktrails.load.totals import MONTH_COLUMNS, MONTHLY_LOAD, sum_months
from sparktrails.load.with_incidents import (
    EXPLAINED_ADVICE,
    FLOODS_WITH_INCIDENTS,
    INCIDENT_COLUMNS,
    explained_advice,
    floods_with_incidents,
)
from sparktrails.tables import LOAD, OF_WHOLE_SITE
from sparktrails.tables.types import names_but
from sparktrails.views.texts import in_texts, texts_for

_DAILY = (
    *("day", "alarms", "floods", "chattering", "rate", "peak", "overloaded_periods", "flood_seconds"),
    *("fleeting", "stale", "top_ten", "priorities", "hours", "unreturned"),
    *("acknowledged", "acknowledged_promptly", "acknowledge_seconds", "actions", "shelved", "suppressed"),
)
_FLOODS = texts_for(FLOODS_WITH_INCIDENTS, *names_but(FLOODS_WITH_INCIDENTS, "day", "is_part", "is_continued"))
_ADVICE = texts_for(EXPLAINED_ADVICE, *EXPLAINED_ADVICE.names)


def site_load(load: Frame) -> Frame:
    """A day without any row in the journals has no row here: nothing says that it was calm."""
    return _daily(load, OF_WHOLE_SITE)


def unit_load(load: Frame) -> Frame:
    return _daily(load, pc.field("unit") != "", "unit")


def console_load(load: Frame) -> Frame:
    return _daily(load, pc.field("console").is_valid(), "console")


def _daily(load: Frame, is_shown: pc.Expression, *level: str) -> Frame:
    schema = texts_for(LOAD, "site", *level, *_DAILY)
    rows = mapped(load, LOAD.names, lambda rows: in_texts(rows.filter(is_shown), schema), schema)
    return ordered(rows, "site", *level, "day")


def monthly_load(load: Frame, months: Frame) -> Frame:
    """For each site, and each of its consoles and units."""
    schema = texts_for(MONTHLY_LOAD, *MONTHLY_LOAD.names)
    rows = map_groups(
        [load, project(months, *MONTH_COLUMNS)], lambda *site: in_texts(sum_months(*site), schema), schema
    )
    return ordered(rows, "site", "unit", "console", "month")


def alarm_history(months: Frame) -> Frame:
    schema = texts_for(ALARM_HISTORY, *ALARM_HISTORY.names)
    rows = mapped(months, HISTORY_COLUMNS, lambda some: in_texts(flat_months(some), schema), schema)
    return ordered(rows, "site", "month", "rank")


def listed_floods(floods: Frame, incidents: Frame) -> Frame:
    frames = [floods, project(incidents, *INCIDENT_COLUMNS)]
    rows = map_groups(frames, lambda *site: in_texts(floods_with_incidents(*site), _FLOODS), _FLOODS)
    return ordered(rows, "site", "start", "console")


def listed_advice(advice: Frame, incidents: Frame) -> Frame:
    frames = [advice, project(incidents, *INCIDENT_COLUMNS)]
    rows = map_groups(frames, lambda *site: in_texts(explained_advice(*site), _ADVICE), _ADVICE)
    return ordered(rows, "site", "month", "rank")
