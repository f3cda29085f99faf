"""What a chart shows: axes, curves and colours. Pages draw it as SVG, and notebooks with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from lossmodel.results.charts import Curve

MOST_TICKS = 6
LEAST_GAP = 0.095  # between two labels, as a share of the axis
# These stay apart for the colour-blind.
COLOURS = {"model": "#14569b", "claims": "#1d2733", "partial": "#a9b4c0"} | {
    f"c{place}": colour
    for place, colour in enumerate(
        ("#e08a00", "#009e73", "#c2609a", "#3aa5dd", "#d5490a", "#6a51a3", "#8c7a1a", "#55616e")
    )
}

type Marks = Literal["number", "percent", "year", "none"]
type Numbers = Sequence[float | None]


def colour(place: int) -> str:
    return f"c{place % 8}"


def named(curve: Curve, name: str) -> Curve:
    return curve.model_copy(update={"name": name})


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
        """How far along the axis a value lies."""
        if self.log:
            return (math.log(value) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        if self.marks == "none":
            return []
        if self.log and self.high > 8 * self.low:
            return self._log_ticks()
        rough = (self.high - self.low) / MOST_TICKS
        if self.marks == "year":
            step: float = next(years for years in (1, 2, 5, 10, 20, 50, 1000) if years >= 0.7 * rough)
            last = math.floor(self.high) if step < 5 else self.high // step * step
            return [last - k * step for k in range(int((last - self.low) / step), -1, -1)]
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(multiple * unit for multiple in (1, 2, 5, 10) if multiple * unit >= rough)
        return [k * step for k in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]

    def _log_ticks(self) -> list[float]:
        """Powers of ten from the top down, where the layers are; then round numbers if there is room."""
        powers = range(math.floor(math.log10(self.high)), math.floor(math.log10(self.low)) - 1, -1)

        def inside(multiples: tuple[int, ...], stride: int = 1) -> list[float]:
            values = (m * 10.0**power for power in powers[::stride] for m in multiples)
            return [value for value in values if self.low <= value <= self.high]

        ticks = inside((1,), math.ceil((len(powers) - 1) / MOST_TICKS) or 1)
        between = inside((5, 2)) if len(powers) <= 3 else inside((3,)) if len(powers) == 4 else []
        for value in [*inside((5, 3, 2, 1))[:1], *between]:
            if all(abs(self.share(value) - self.share(tick)) > LEAST_GAP for tick in ticks):
                ticks.append(value)
        return sorted(ticks)

    def mark(self, value: float) -> str:
        if self.marks == "year":
            return f"{value:.0f}"
        return f"{short(100 * value)}%" if self.marks == "percent" else short(value)


class Series(NamedTuple):
    """A curve's `low` and `high` are a band, but a `range` stands them upright at each x, and a `stack` has
    nothing else. `steps` takes one more x than it has heights."""

    curve: Curve
    shape: Literal["line", "dashed", "dots", "marked", "steps", "bars", "range", "stack"]
    colour: str  # a key of COLOURS


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]
