"""Where things go in a chart. Places are percentages, so a chart fits any width and its text keeps its size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log, log10
from typing import NamedTuple

from evalkit._util.text import percent

_MOST_STEPS = 5
_LEAST_ROOM = 9
_LINE = 7.5
"""The height of a label, as a percentage of a plot's."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    title: str = ""
    logarithmic: bool = False

    def place(self, value: float) -> float:
        """From 0 to 100."""
        low, high, at = (log(each) if self.logarithmic else each for each in (self.low, self.high, value))
        return round(100 * (at - low) / (high - low), 2) if high > low else 50.0

    def ticked(self, numbers: Sequence[int]) -> Axis:
        """With a tick at each of these that has room, the largest first."""
        ticks: list[tuple[float, str]] = []
        for number in sorted(numbers, reverse=True):
            if not ticks or self.place(ticks[-1][0]) - self.place(number) >= _LEAST_ROOM:
                ticks.append((number, f"{number:,}"))
        return replace(self, ticks=ticks)


def round_axis(values: Iterable[float], label: Callable[[float], str], title: str = "", least: float = 0) -> Axis:
    """An axis that holds the values, with round ticks that are at least `least` apart."""
    low, high = min(given := list(values)), max(given)
    rough = max((high - low) / _MOST_STEPS, least) or abs(high) / _MOST_STEPS or 1
    unit = 10 ** floor(log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * 0.999)
    first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
    if first == last:
        first, last = (first - 1, last) if first > 0 else (first, last + 1)
    ticks = [round(number * step, 12) for number in range(first, last + 1)]
    return Axis(ticks[0], ticks[-1], [(tick, label(tick)) for tick in ticks], title)


def rate_axis(rates: Iterable[float]) -> Axis:
    return round_axis(rates, percent, least=0.02)


class Dot(NamedTuple):
    x: float
    y: float
    hint: str
    """Shown under the pointer."""
    tone: str = "accent"
    interval: tuple[float, float] | None = None
    label: str = ""


class Mark(NamedTuple):
    """An upright line across a plot."""

    x: float
    hint: str
    tone: str
    label: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    dots: Sequence[Dot]
    lines: Sequence[Sequence[tuple[float, float]]] = ()
    marks: Sequence[Mark] = ()
    legend: Sequence[tuple[str, str]] = ()
    """A tone, and what its marks mean."""

    def path(self, line: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{self.x.place(x)},{100 - self.y.place(y):.2f}" for x, y in line)

    @property
    def labels(self) -> list[tuple[Dot, float]]:
        """Each labelled dot, and its label's place from the top: its own, or the nearest that is clear of others."""
        dots = sorted((dot for dot in self.dots if dot.label), key=lambda dot: -dot.y)
        tops: list[float] = []
        for dot in dots:
            tops.append(max(100 - self.y.place(dot.y), tops[-1] + _LINE if tops else 0))
        # Those that were pushed below the plot push the others back up.
        lowest = [100 - _LINE * below for below in reversed(range(len(dots)))]
        return [(dot, round(min(top, most), 2)) for dot, top, most in zip(dots, tops, lowest, strict=True)]


class Bar(NamedTuple):
    label: str
    text: str
    value: float
    interval: tuple[float, float]
    tone: str


@dataclass(frozen=True)
class Bars:
    """Differences with their intervals, on one axis through 0."""

    bars: Sequence[Bar]

    @property
    def axis(self) -> Axis:
        ends = [0, *(end for bar in self.bars for end in bar.interval)]
        return round_axis(ends, lambda value: f"{value * 100:+.0f}" if value else "0", least=0.01)


@dataclass(frozen=True)
class Spark:
    """Rates in order, as a small line from 0 to 100%. None leaves a hole."""

    rates: Sequence[float | None]

    @property
    def path(self) -> str:
        steps, pen_down, width = [], False, max(1, len(self.rates) - 1)
        for index, rate in enumerate(self.rates):
            if rate is not None:
                steps.append(f"{'L' if pen_down else 'M'}{100 * index / width:.1f} {100 - 100 * rate:.0f}h0")
            pen_down = rate is not None
        return "".join(steps)
