"""A table that HTML, Excel and CSV each render in their own way."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from lossmodel.formatting import amount, change, in_full, percent, three_figures
from lossmodel.report.wording import Absent

type Cell = str | float | int
type Kind = Literal[
    "text",
    "prose",
    "verdict",
    "figure",
    "number",
    "exact",
    "money",
    "count",
    "share",
    "change",
    "score",
    "ratio",
]

_WORDS = ("text", "prose", "verdict")
_FORMATS: dict[str, Callable[[float], str]] = {
    "figure": lambda cell: f"{cell:,}" if type(cell) is int else amount(cell),
    "number": three_figures,
    "exact": in_full,
    "share": percent,
    "change": change,
    "money": "{:z,.2f}".format,
    "count": "{:z,.0f}".format,
    "score": "{:z,.1f}".format,
    "ratio": "{:z.3f}".format,
}


class Column(NamedTuple):
    heading: str
    kind: Kind = "figure"

    @property
    def numeric(self) -> bool:
        return self.kind not in _WORDS

    def show(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        # A ratio of two figures can overflow.
        return _FORMATS[self.kind](cell) if math.isfinite(cell) else three_figures(cell)


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    names: int = 1  # the leading columns that together name a row; the page pins them as one
    folded: bool = False  # long and seldom needed: the page shows it on a click

    def __bool__(self) -> bool:
        return bool(self.rows)

    def fold(self, beyond: int = 0) -> Self:
        return replace(self, folded=len(self.rows) > beyond)

    def trimmed(self) -> Self:
        """Without the columns that say nothing in any row."""
        silent = {Absent.NOT_GIVEN, ""}
        columns = list(zip(*self.rows, strict=True))
        kept = [n for n, cells in enumerate(columns) if n < self.names or not silent.issuperset(cells)]
        if len(kept) == len(columns):
            return self
        rows = list(zip(*(columns[n] for n in kept), strict=True))
        return replace(self, columns=[self.columns[n] for n in kept], rows=rows)


def text(*headings: str) -> list[Column]:
    return [Column(heading, "text") for heading in headings]


def verdict(heading: str) -> Column:
    """A column of the report's own words, which the page colours."""
    return Column(heading, "verdict")


def given(value: Cell | None, otherwise: Absent = Absent.NOT_GIVEN) -> Cell:
    return otherwise if value is None else value


def yes_no(flag: bool) -> str:
    return "yes" if flag else "no"


def stacked(parts: Iterable[tuple[str, Table]]) -> Table:
    """Several segments' versions of one table as one, so that a workbook has no sheet for each segment."""
    named = list(parts)
    columns = list(dict.fromkeys(column for _, table in named for column in table.columns))
    rows: list[list[Cell]] = []
    for name, table in named:
        if table.columns == columns:
            rows += [[name, *row] for row in table.rows]
        else:
            records = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
            rows += [
                [name, *(cells.get(column, Absent.NOT_GIVEN) for column in columns)] for cells in records
            ]
    first = named[0][1]
    # A note about one segment does not hold for the others.
    note = first.note if all(table.note == first.note for _, table in named) else ""
    return replace(first, columns=[*text("Segment"), *columns], rows=rows, note=note, names=first.names + 1)
