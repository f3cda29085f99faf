"""The table of segments, costliest first, with the book below."""

from dataclasses import dataclass
from typing import Self

from lossmodel.report.headline import Headlines, Line, Slot
from lossmodel.report.table import Cell, Column, Table, given, text
from lossmodel.report.wording import Absent
from lossmodel.results.names import figure_name, period

MOST_LAYERS = 3
MOST_FIRST = 4  # segments on the first screen of a book that has no total
_ORDER = [
    *("annual_mean", "annual_limited_mean", "annual_var", "frequency", "annual_layer"),
    *("mean", "limited_mean", "var", "layer"),
]


@dataclass(frozen=True)
class Heading:
    slot: Slot
    name: str
    shared: bool  # whether every line has the same level, limit or layer here

    @property
    def period(self) -> str:
        return period(self.slot[0])


@dataclass(frozen=True)
class Grid:
    lines: list[Line]
    headings: list[Heading]
    largest: float  # of the segments' stakes

    @classmethod
    def of(cls, lines: list[Line]) -> Self:
        slots = {slot for line in lines for slot in line.figures if slot[1] < MOST_LAYERS}
        headings = []
        for slot in sorted(slots, key=lambda slot: (_ORDER.index(slot[0]), slot[1])):
            names = {line.figures[slot].name for line in lines if slot in line.figures}
            headings.append(
                Heading(slot, min(names) if len(names) == 1 else figure_name(slot[0]), len(names) == 1)
            )
        return cls(lines, headings, max((line.stake for line in lines if line.segment), default=0))

    def share(self, line: Line) -> float | None:
        """Of the costliest segment's money, where there are several and none is infinite."""
        several = len(self.lines) > 1 and 0 < self.largest < float("inf")
        return line.stake / self.largest if several and line.segment else None


def grids(headlines: Headlines) -> list[Grid]:
    """In a book with yearly figures, segments that have only figures per claim get a grid of their own."""
    lines = headlines.ranked + headlines.book if len(headlines.segments) > 1 else headlines.signed_off
    apart = [line for line in lines if line.figures and not line.yearly]
    if not apart or not any(line.yearly for line in lines):
        return [Grid.of(lines)]
    return [Grid.of([line for line in lines if line.yearly or not line.figures]), Grid.of(apart)]


def headline_table(headlines: Headlines) -> Table:
    rows: list[list[Cell]] = []
    for line in headlines.book + headlines.ranked:
        rows += [
            [
                *(line.name, line.claims, one.name, period(one.quantity), one.quoted, one.low, one.high),
                *(one.predictive, one.value, given(one.estimate.mc_error), one.remarks),
            ]
            for one in line.figures.values()
        ] or [[line.name, line.claims, *[Absent.NOT_GIVEN] * 8, line.excuse]]
    columns = [
        *(*text("Segment"), Column("Claims used", "count"), *text("Figure", "Period")),
        *map(Column, ("To quote", "5%", "95%", "Predictive", "Median", "Monte Carlo error")),
        *text("Remarks"),
    ]
    return Table("headline", "Headline figures", columns, rows)
