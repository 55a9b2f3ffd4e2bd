"""An alarm is a source and a code together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.arrays import Ints, densify
from sparktrails.packing.text import Text

_BETWEEN = " | "
# In a name, a code's own bars are broken, so that the last whole one is what parts it from the source.
# Those that were broken already are doubled. The page's `alarmName` does the same.
_BAR, _BROKEN_BAR = "|", "¦"
_IN_A_NAME = ((_BROKEN_BAR, 2 * _BROKEN_BAR), (f"{_BAR} ", f"{_BROKEN_BAR} "))
_ODD_MULTIPLIER = np.int64(0x2545F4914F6CDD1D)


@dataclass(frozen=True)
class Alarms:
    """The distinct alarms of some events, and in `ids` the alarm of each event.

    It also serves for the distinct pairs of any two text columns, with the first as `source` and the second as `code`.
    """

    ids: Ints
    source: Text
    code: Text

    @staticmethod
    def of(source: Text, code: Text) -> Alarms:
        width = len(code.names)
        keys, ids = densify(source.ids * np.int64(width) + code.ids, len(source.names) * width)
        return Alarms(ids, Text(keys // width, source.names), Text(keys % width, code.names))

    @staticmethod
    def named(names: list[str]) -> Alarms:
        """
        >>> codes = ["a | b", "a ¦ b", "¦| ¦¦"]
        >>> found = Alarms.named([alarm_name("P1", code) for code in codes])
        >>> found.code[found.ids].values().to_pylist() == codes
        True
        """
        sources, _, codes = zip(*(name.rpartition(_BETWEEN) for name in names), strict=True)
        return Alarms.of(Text.of(pa.array(sources)), Text.of(pa.array(codes)).mapped(_as_in_the_journal))

    @property
    def names(self) -> pa.Array:
        codes = reduce(lambda codes, change: pc.replace_substring(codes, *change), _IN_A_NAME, self.code.values())
        return pc.binary_join_element_wise(self.source.values(), codes, _BETWEEN)

    def as_tuples(self) -> Iterator[tuple[str, str]]:
        """The source and the code of each distinct alarm."""
        return zip(self.source.values().to_pylist(), self.code.values().to_pylist(), strict=True)

    def names_at(self, places: Ints) -> pa.Array:
        return Alarms(places, self.source[places], self.code[places]).names

    def name_hashes(self) -> Ints:
        return combined(self.source.name_hashes()[self.source.ids], self.code.name_hashes()[self.code.ids])


def alarm_name(source: str, code: str) -> str:
    """One of `Alarms.names`.

    >>> alarm_name("P1", "HI"), alarm_name("P1", "Fault | low")
    ('P1 | HI', 'P1 | Fault ¦ low')
    """
    return source + _BETWEEN + reduce(lambda code, change: code.replace(*change), _IN_A_NAME, code)


def _as_in_the_journal(code: str) -> str:
    return _BROKEN_BAR.join(part.replace(f"{_BROKEN_BAR} ", f"{_BAR} ") for part in code.split(2 * _BROKEN_BAR))


def source_of(alarm: str) -> str:
    """The source in an alarm's name: all before the last separator."""
    return alarm.rpartition(_BETWEEN)[0]


def combined(first: Ints, second: Ints) -> Ints:
    """One 64-bit hash from two."""
    return first * _ODD_MULTIPLIER + second
