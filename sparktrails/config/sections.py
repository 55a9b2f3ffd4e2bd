"""The sections of a config."""

from datetime import datetime, time, timedelta
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, StrictBool, model_validator

from sparktrails.config.relevancy import MethodName, Relevancy, method_needs
from sparktrails.config.values import (
    Amount,
    Dropped,
    Duration,
    Encoding,
    FilePath,
    GraphName,
    JdbcUrl,
    Moment,
    Pattern,
    Section,
    Share,
    StateKind,
    TimeOfDay,
    TimeUnit,
    Timezone,
    UpToADay,
)

_OUTAGES = "outages, from plant.outages, plant.yields, outages.codes or outages.categories"


_BAD_VALUE = (
    r"(?i)\bbad[ _-]?(pv|value|quality|input|ctl|io)|^bad$|\biop\b|\biof\b|\bpv[ _]?bad|wire ?break|open circuit"
    r"|(sensor|transmitter|signal|input) (fault|fail|error)"
)


class Columns(Section):
    time: str = Field(default="time", min_length=1)
    source: str = "source"
    code: str = "code"
    date: str = "date"
    end_date: str = "end_date"
    milliseconds: str = "milliseconds"
    site: str = "site"
    unit: str = "unit"
    state: str = "state"
    active: str = "active"
    acknowledged: str = "acknowledged"
    end: str = "end"
    priority: str = "priority"
    message: str = "message"
    value: str = "value"
    episode: str = "episode"
    category: str = "category"

    @property
    def required(self) -> set[str]:
        """The three that every journal needs, and any that the user named. An empty name turns a column off."""
        return {name for name in {"time", "source", "code", *self.model_fields_set} if getattr(self, name)}


class FromPath(Section):
    site: Pattern | None = None
    source: Pattern | None = None
    episode: Pattern | None = None


class Extract(Section):
    site: Pattern | None = None
    source: Pattern | None = None
    code: Pattern | None = None


class Database(Section):
    url: JdbcUrl
    query: str
    user: str | None = None
    password_variable: str | None = None
    jar: FilePath | None = None
    driver: str | None = None


class StateWords(Section):
    activation: tuple[str, ...] = ()
    acknowledgement: tuple[str, ...] = ()
    return_: tuple[str, ...] = Field(default=(), alias="return")
    action: tuple[str, ...] = ()
    other: tuple[str, ...] = ()


class NotAlarms(Section):
    """The rows whose cell in `column` passes the one test that is given."""

    column: str = Field(min_length=1)
    values: tuple[str, ...] | None = None
    other_than: tuple[str, ...] | None = None
    pattern: Pattern | None = None
    flag: StrictBool | None = None
    bit: int | None = Field(default=None, ge=0, le=63)
    reason: Literal["journal", "shelved", "suppressed", "system", "message", "action", "other"] = "other"

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if sum(test is not None for test in (self.values, self.other_than, self.pattern, self.flag, self.bit)) != 1:
            raise ValueError("give exactly one of values, other_than, pattern, flag and bit")
        return self


class Input(Section):
    timezone: Timezone = "UTC"
    day_first: StrictBool | None = None
    year_first: StrictBool = False
    time_unit: TimeUnit | None = None
    encoding: Encoding | None = None
    max_rejected: Share = 0.1
    columns: Columns = Columns()
    from_path: FromPath = FromPath()
    extract: Extract = Extract()
    state_words: StateWords = StateWords()
    header: tuple[str, ...] = ()
    flag_columns: tuple[str, ...] = ()
    drop_from_codes: Dropped | None = None
    not_alarms: tuple[NotAlarms, ...] = ()
    # It says where rows come from, and not what they mean. Nothing of it is stored.
    database: Database | None = Field(default=None, exclude=True, repr=False)


class Priorities(Section):
    order: tuple[str, ...] = ()
    most_urgent: Literal["lowest", "highest"] | None = None


class Plant(Section):
    units: FilePath | None = None
    unit_pattern: Pattern | None = None
    consoles: FilePath | None = None
    topology: FilePath | None = None
    outages: FilePath | None = None
    irradiation: FilePath | None = None
    yields: FilePath | None = None
    code_groups: FilePath | None = None
    device_types: FilePath | None = None


class Outages(Section):
    codes: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    lead: Duration = timedelta(minutes=45)
    least_irradiation: Amount = 30


class Episodes(Section):
    by: Literal["gap", "flood", "window", "outage", "column"] = "gap"
    per: Literal["site", "source"] = "site"
    gap: Duration = timedelta(minutes=10)
    max_length: Duration = timedelta(hours=24)
    window: Duration = timedelta(hours=24)
    window_start: TimeOfDay = time()

    @model_validator(mode="after")
    def _windows_fit_days(self) -> Self:
        if timedelta(days=1) % self.window:
            raise ValueError('window must divide a day, as "8h" does')
        return self


class AlarmLoad(Section):
    period: UpToADay = timedelta(minutes=10)
    flood_above: int = Field(default=10, ge=1)
    flood_below: int = Field(default=5, ge=1)
    chatter_count: int = Field(default=3, ge=2)
    chatter_span: UpToADay = timedelta(seconds=60)
    chatter_index: Amount = 0.05
    fleeting: Duration = timedelta(seconds=5)
    stale: Duration = timedelta(hours=24)
    acceptable_rate: Amount = 1
    manageable_rate: Amount = 2
    flood_share: Share = 0.01
    top_ten_share: Share = 0.05
    most_urgent_share: Share = 0.05
    middle_priority_share: Share = 0.15
    most_stale: int = Field(default=5, ge=0)
    bad_value_pattern: Pattern = _BAD_VALUE

    @model_validator(mode="after")
    def _floods_can_last(self) -> Self:
        if self.flood_below > self.flood_above + 1:
            raise ValueError("a flood would end as it starts; lower flood_below")
        return self


class Transitions(Section):
    states: StateKind = "alarm"


class Reference(Section):
    until: Moment | None = None


class Hypotheses(Section):
    graphs: dict[GraphName, FilePath] = Field(default_factory=dict)
    decay: float = Field(default=0.5, gt=0, le=1)
    hops: int = Field(default=3, ge=1, le=10)
    permutations: int = Field(default=999, ge=1, le=100_000)


class Scoring(Section):
    false_alarm_rate: float = Field(default=0.01, ge=0.0001, lt=1)


class Config(Section):
    input: Input = Input()
    priorities: Priorities = Priorities()
    plant: Plant = Plant()
    outages: Outages = Outages()
    relevancy: Relevancy = Relevancy()
    episodes: Episodes = Episodes()
    transitions: Transitions = Transitions()
    alarm_load: AlarmLoad = AlarmLoad()
    reference: Reference = Reference()
    hypotheses: Hypotheses = Hypotheses()
    scoring: Scoring = Scoring()

    @model_validator(mode="after")
    def _inputs_are_given(self) -> Self:
        if self.plant.yields and not self.plant.irradiation:
            raise ValueError("finding outages in plant.yields needs plant.irradiation")
        if self.episodes.by == "outage" and not self.has_outages:
            raise ValueError(f'episodes.by = "outage" needs {_OUTAGES}')
        for method in self.relevancy.methods:
            if lacking := self.lacks(method):
                raise ValueError(method_needs(method, lacking))
        return self

    def lacks(self, method: MethodName) -> str | None:
        """The input that a relevancy method cannot work without, if it is not set."""
        if method in ("statistical", "fleet_statistical") and not self.has_outages:
            return _OUTAGES
        if method == "morning_evening" and not self.plant.irradiation:
            return "plant.irradiation"
        return "relevancy.status_codes" if method == "simultaneous" and not self.relevancy.status_codes else None

    @property
    def is_default(self) -> bool:
        """Also where the defaults are spelt out."""
        return self.model_dump() == Config().model_dump() and not self.input.database

    @property
    def has_outages(self) -> bool:
        return any([self.plant.outages, self.plant.yields, self.outages.codes, self.outages.categories])

    @property
    def side_files(self) -> list[str]:
        return list(
            filter(None, [*self.plant.model_dump(exclude={"unit_pattern"}).values(), *self.hypotheses.graphs.values()])
        )

    @property
    def reference_end(self) -> datetime | None:
        """`reference.until`, in plant time unless it has an offset of its own."""
        until = self.reference.until
        return until if until is None or until.tzinfo else until.replace(tzinfo=ZoneInfo(self.input.timezone))
