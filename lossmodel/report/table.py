"""A table that HTML, Excel and CSV each render in their own way."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from lossmodel.report.wording import Absent, in_full, percent, three_figures

type Cell = str | float | int
type Kind = Literal[
    "text", "prose", "verdict", "figure", "exact", "money", "count", "share", "change", "score", "ratio"
]

_BAD = re.compile("do not use|fails|error|beyond noise")
_FORMATS = {"money": ",.2f", "count": ",.0f", "change": "+,.1%", "score": ",.1f", "ratio": ".3f"}


@dataclass(frozen=True)
class Column:
    heading: str
    kind: Kind = "figure"

    @property
    def numeric(self) -> bool:
        return self.kind not in ("text", "prose", "verdict")

    def show(self, cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        if not math.isfinite(cell):  # a ratio of two figures can overflow
            return Absent.UNDEFINED if math.isnan(cell) else Absent.INFINITE
        if self.kind in ("share", "change") and abs(cell) >= 1e6:
            return f"{100 * cell:.2e}%"
        if self.kind in _FORMATS:
            return format(cell, _FORMATS[self.kind])
        if isinstance(cell, int) and self.kind == "figure":
            return f"{cell:,}"
        return {"share": percent, "exact": in_full}.get(self.kind, three_figures)(cell)

    def classes(self, cell: Cell) -> str:
        if self.numeric:
            return "absent" if isinstance(cell, str) else ""
        if self.kind == "verdict":
            return "t w bad" if _BAD.search(str(cell)) else "t good" if cell == "selected" else "t w"
        return "p" if self.kind == "prose" else "t w" if len(str(cell)) > 16 else "t"


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False  # long and seldom needed: the page shows it on a click

    def __bool__(self) -> bool:
        return bool(self.rows)

    def fold(self, beyond: int = 0) -> Self:
        return replace(self, folded=len(self.rows) > beyond)

    def shown(self) -> list[list[tuple[str, str]]]:
        """Each cell's words, with its classes in the page's style sheet."""
        return [
            [
                (column.show(cell), column.classes(cell))
                for column, cell in zip(self.columns, row, strict=True)
            ]
            for row in self.rows
        ]

    def trimmed(self) -> Self:
        """Without the columns that say nothing in any row."""
        kept = [
            place
            for place in range(len(self.columns))
            if any(row[place] not in (Absent.NOT_GIVEN, "") for row in self.rows)
        ]
        rows = [[row[place] for place in kept] for row in self.rows]
        return replace(self, columns=[self.columns[place] for place in kept], rows=rows)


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
    rows = []
    for name, table in named:
        for row in table.rows:
            cells = dict(zip(table.columns, row, strict=True))
            rows.append([name, *(cells.get(column, Absent.NOT_GIVEN) for column in columns)])
    return replace(named[0][1], columns=[*text("Segment"), *columns], rows=rows)
