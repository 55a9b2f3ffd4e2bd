"""Where values fall in a chart. The template draws it."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, log10


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float
    ticks: tuple[float, ...]

    @staticmethod
    def rounded(values: Iterable[float], start: float, end: float) -> "Axis":
        """From the pixel `start` to `end`, with about five round ticks that span the values."""
        ordered = sorted(values)
        rough = max(ordered[-1] - ordered[0], 1) / 5
        step = next(
            size * 10 ** floor(log10(rough)) for size in (1, 2, 5, 10) if size * 10 ** floor(log10(rough)) >= rough
        )
        first = floor(ordered[0] / step)
        ticks = tuple(step * n for n in range(first, max(ceil(ordered[-1] / step), first + 1) + 1))
        return Axis(ticks[0], ticks[-1], start, end, ticks)

    @staticmethod
    def even(low: float, high: float, start: float, end: float, ticks: int) -> "Axis":
        high = max(high, low + 1)
        return Axis(low, high, start, end, tuple(low + (high - low) * n / (ticks - 1) for n in range(ticks)))

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)
