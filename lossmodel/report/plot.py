"""A chart's geometry, for a template to draw as SVG. Loading matplotlib takes longer than a whole report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, Self

from lossmodel.results.charts import Curve

WIDTH, HEIGHT = 360, 236
LEFT, RIGHT, TOP, BOTTOM = 50, 346, 8, 198  # the edges of the plotting area
MOST_TICKS = 6

type Marks = Literal["number", "percent", "none"]
type Numbers = Sequence[float | None]


def short(number: float) -> str:
    """A tick's label."""
    for size, suffix in ((1e12, "tn"), (1e9, "bn"), (1e6, "m"), (1e3, "k"), (1e-4, "")):
        if size <= abs(number) < 1e15:
            return f"{number / max(size, 1):.6g}{suffix}"
    return f"{number:.6g}".replace("e-0", "e-").replace("e+", "e")


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = False
    marks: Marks = "number"

    @classmethod
    def over(
        cls, label: str, values: Numbers, log: bool = False, marks: Marks = "number", margin: float = 0.03
    ) -> Self:
        """Wide enough for all the values that can be drawn, with a margin except at zero."""
        drawn = [value for value in values if value is not None and (value > 0 or not log)] or [1.0]
        low, high = min(drawn), max(drawn)
        if log:
            factor = math.exp(margin * (math.log(high) - math.log(low))) if high > low else 2.0
            return cls(label, low / factor, high * factor, log, marks)
        gap = margin * (high - low) if high > low else abs(high) / 2 or 1.0
        return cls(label, low - gap if low else 0.0, high + gap, log, marks)

    def share(self, value: float) -> float:
        """How far along the axis a value lies. What lies far outside is drawn nearer, and clipped."""
        if not self.log:
            along = (value - self.low) / (self.high - self.low)
        elif value > 0:
            along = (math.log(value) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        else:
            along = -math.inf
        return min(max(along, -3.0), 4.0)

    def ticks(self) -> list[float]:
        if self.marks == "none":
            return []
        if self.log and self.high > 8 * self.low:
            first, last = math.floor(math.log10(self.low)), math.floor(math.log10(self.high))
            stride = math.ceil((last - first) / MOST_TICKS) or 1
            for multiples in ((1, 2, 5), (1, 3), (1,)):
                values = [
                    m * 10.0**power
                    for power in range(first, last + 1)
                    if not power % stride
                    for m in multiples
                ]
                if len(inside := [value for value in values if self.low <= value <= self.high]) <= MOST_TICKS:
                    break
            return inside
        rough = (self.high - self.low) / MOST_TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(multiple * unit for multiple in (1, 2, 5, 10) if multiple * unit >= rough)
        return [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]

    def mark(self, value: float) -> str:
        return f"{short(100 * value)}%" if self.marks == "percent" else short(value)


class Series(NamedTuple):
    """`steps` takes one more x than it has heights; `stack` fills between a curve's low and high."""

    curve: Curve
    shape: Literal["line", "dashed", "dots", "steps", "stack", "marked"]
    colour: str  # a class of the style sheet


class Stroke(NamedTuple):
    path: str
    classes: str


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]

    def across(self, value: float) -> float:
        return round(LEFT + self.x.share(value) * (RIGHT - LEFT), 1)

    def up(self, value: float) -> float:
        return round(BOTTOM - self.y.share(value) * (BOTTOM - TOP), 1)

    def _points(self, xs: Sequence[float], ys: Numbers) -> list[str | None]:
        return [
            None if y is None else f"{self.across(x):g} {self.up(y):g}" for x, y in zip(xs, ys, strict=True)
        ]

    def _line(self, xs: Sequence[float], ys: Numbers) -> str:
        runs = groupby(self._points(xs, ys), key=lambda point: point is not None)
        return "".join("M" + " ".join(filter(None, points)) for drawn, points in runs if drawn)

    def _area(self, xs: Sequence[float], lows: Numbers, highs: Numbers) -> str:
        # An infinite end runs off the top of the plot.
        ends = [[math.inf if y is None else y for y in side] for side in (lows, highs)]
        return self._line([*xs, *reversed(xs)], [*ends[0], *reversed(ends[1])]) + "z"

    @cached_property
    def strokes(self) -> list[Stroke]:
        """In the order of painting: areas first, so that none hides a line."""
        areas, lines = [], []
        for curve, shape, colour in self.series:
            if curve.low and curve.high:
                area = self._area(curve.x, curve.low, curve.high)
                areas.append(Stroke(area, f"{'stack' if shape == 'stack' else 'band'} {colour}"))
            if shape == "steps":
                edges = [edge for edge in curve.x for _ in range(2)]
                heights = [0.0, *(height or 0.0 for height in curve.y[:-1] for _ in range(2)), 0.0]
                areas.insert(0, Stroke(self._line(edges, heights) + "z", f"steps {colour}"))
            if shape in ("line", "dashed", "marked"):
                lines.append(
                    Stroke(
                        self._line(curve.x, curve.y), f"{'dashed' if shape == 'dashed' else 'line'} {colour}"
                    )
                )
            if shape in ("dots", "marked"):
                dots = "".join(f"M{point}h0" for point in self._points(curve.x, curve.y) if point)
                lines.append(Stroke(dots, f"dots {colour}"))
        return [stroke for stroke in (*areas, *lines) if stroke.path]
