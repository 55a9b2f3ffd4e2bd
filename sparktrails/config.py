"""The settings, as read from a TOML file. docs/configuration.md describes each."""

import codecs
import difflib
import re
import tomllib
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from sparktrails.errors import InputError

_SECONDS_IN = {"ms": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600, "d": 86_400}
_LONGEST = timedelta(days=36_500)


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*", str(value))
    if not match or match[2] not in _SECONDS_IN:
        raise ValueError('expected a duration such as "30s", "10min", "24h" or "7d"')
    seconds = float(match[1]) * _SECONDS_IN[match[2]]
    if not 0 < seconds <= _LONGEST.total_seconds():
        raise ValueError(f"expected a duration above zero and up to {_LONGEST.days}d")
    return timedelta(seconds=seconds)


def _moment(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, time())
    return datetime.fromisoformat(str(value))


def _timezone(name: str) -> str:
    # "localtime" is listed on some machines, and would make results depend on the machine.
    if name == "localtime" or name not in available_timezones():
        raise ValueError('expected a time zone such as "Europe/Berlin" or "UTC"')
    return name


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError('expected an encoding such as "utf-8" or "cp1251"') from None


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _beside_config(path: str, info: ValidationInfo) -> str:
    # The config is on the driver's own disk, and so are the files that it names without a scheme.
    return path if ":/" in path or not info.context else f"file:{info.context['folder'] / path}"


Duration = Annotated[timedelta, BeforeValidator(_duration)]
Pattern = Annotated[str, AfterValidator(_pattern)]
FilePath = Annotated[str, AfterValidator(_beside_config)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
TimeUnit = Literal["s", "ms", "us", "ns", "days"]
StateKind = Literal["alarm", "code", "source", "unit"]


class Section(BaseModel):
    # Codes are often numbers, and people write them without quotes.
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Columns(Section):
    time: str = Field(default="time", min_length=1)
    source: str = Field(default="source", min_length=1)
    code: str = Field(default="code", min_length=1)
    site: str = "site"
    unit: str = "unit"
    state: str = "state"
    end: str = "end"
    priority: str = "priority"
    message: str = "message"
    episode: str = "episode"

    @property
    def required(self) -> set[str]:
        """The three that every journal needs, and any that the user named. An empty name turns a column off."""
        return {"time", "source", "code"} | {name for name in self.model_fields_set if getattr(self, name)}


class FromPath(Section):
    site: Pattern | None = None
    source: Pattern | None = None
    episode: Pattern | None = None


class StateWords(Section):
    activation: tuple[str, ...] = ()
    acknowledgement: tuple[str, ...] = ()
    return_: tuple[str, ...] = Field(default=(), alias="return")
    other: tuple[str, ...] = ()


class Input(Section):
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    day_first: StrictBool | None = None
    time_unit: TimeUnit | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    max_rejected: Share = 0.1
    columns: Columns = Columns()
    from_path: FromPath = FromPath()
    state_words: StateWords = StateWords()


class Plant(Section):
    units: FilePath | None = None
    topology: FilePath | None = None
    outages: FilePath | None = None


class Tfidf(Section):
    corpus: Literal["history", "day"] = "history"
    threshold: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    window_days: int = Field(default=28, ge=7, le=366)


class Statistical(Section):
    threshold: Share = 0.3
    lead: Duration = timedelta(hours=24)


class Relevancy(Section):
    methods: tuple[Literal["status", "tfidf", "statistical"], ...] = ("status", "tfidf")
    status_codes: tuple[str, ...] = ()
    keep_codes: tuple[str, ...] = ()
    tfidf: Tfidf = Tfidf()
    statistical: Statistical = Statistical()


class Episodes(Section):
    by: Literal["gap", "column"] = "gap"
    per: Literal["site", "source"] = "site"
    gap: Duration = timedelta(minutes=10)
    max_length: Duration = timedelta(hours=24)


class Transitions(Section):
    states: StateKind = "alarm"


class Reference(Section):
    until: Annotated[datetime, BeforeValidator(_moment)] | None = None


class Scoring(Section):
    false_alarm_rate: float = Field(default=0.01, ge=0.0001, lt=1)


class Config(Section):
    input: Input = Input()
    plant: Plant = Plant()
    relevancy: Relevancy = Relevancy()
    episodes: Episodes = Episodes()
    transitions: Transitions = Transitions()
    reference: Reference = Reference()
    scoring: Scoring = Scoring()

    @model_validator(mode="after")
    def _statistical_has_outages(self) -> Self:
        if "statistical" in self.relevancy.methods and self.plant.outages is None:
            raise ValueError('the relevancy method "statistical" needs a file of outages in plant.outages')
        return self

    @property
    def reference_end(self) -> datetime | None:
        """`reference.until`, in plant time unless it has an offset of its own."""
        until = self.reference.until
        return until if until is None or until.tzinfo else until.replace(tzinfo=ZoneInfo(self.input.timezone))


def load_config(path: Path | None) -> Config:
    """Read a config file, and report all that is wrong with it at once."""
    if path is None:
        return Config()
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Config.model_validate(settings, context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise InputError(f"{path}: " + "\n  ".join(map(_explain, error.errors()))) from None


def _explain(error: ErrorDetails) -> str:
    keys = [key for key in error["loc"] if isinstance(key, str)]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        section: Any = Config
        for key in keys[:-1]:
            section = section.model_fields[key].annotation
        known = [field.alias or name for name, field in section.model_fields.items()]
        close = difflib.get_close_matches(keys[-1], known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
        return f"{'.'.join(keys)} is not a setting; {hint}"
    message = {"tuple_type": "expected a list", "model_type": "expected a [section]"}.get(error["type"], message)
    return f"{'.'.join(keys)} = {error['input']!r}: {message}" if keys else message
