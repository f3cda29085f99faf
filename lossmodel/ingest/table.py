"""The cells under a header, whatever kind of file held them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from lossmodel.config.schema import label_key
from lossmodel.findings import Finding, InputError

HEADER_ROWS = 200  # how far down the header is looked for
_SHOWN = 5
SAMPLE_ROWS = 2_000
NO_MARKS = pl.DataFrame(schema={"column": pl.String, "position": pl.UInt32, "currency": pl.String})


def column_key(name: str) -> str:
    """What two spellings of one column name have in common."""
    return label_key(name.replace("_", " ").replace("\ufeff", ""))


def _is_figure(cell: str) -> bool:
    return re.fullmatch(r"[^\w]*\d[\d\W]*", cell) is not None


def find_header(rows: Sequence[Sequence[str]], wanted: Iterable[str]) -> int:
    """The row that names most of the wanted columns; among equals, the first of the widest rows of words."""
    keys = {column_key(name) for name in wanted}
    named = [len(keys.intersection(map(column_key, row))) for row in rows]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    figures = [any(map(_is_figure, row)) for row in rows]
    candidates = range(len(rows))
    if not any(named):
        # Look no further than the first full row of figures: below it are claims, never to be quoted.
        full = (n for n in candidates if figures[n] and widths[n] >= 0.75 * max(widths))
        candidates = range(next(full, len(rows) - 1) + 1)
    return max(candidates, key=lambda n: (named[n], 2 * widths[n] > max(widths), not figures[n], widths[n]))


def name_rows(file: str, rows: Sequence[int] | pl.Series) -> str:
    """The first few of them."""
    shown = ", ".join(str(row) for row in rows[:_SHOWN])
    more = f" and {len(rows) - _SHOWN:,} more" if len(rows) > _SHOWN else ""
    return f"{file}, {'row' if len(rows) == 1 else 'rows'} {shown}{more}"


def refusal(file: str, rows: Sequence[int] | pl.Series, problem: str) -> InputError:
    return InputError(f"{name_rows(file, rows)}: {problem}")


@dataclass(eq=False)
class Table:
    """The columns of `cells` are named by position: "0", "1", ..."""

    name: str
    header: list[str]
    cells: pl.LazyFrame
    first_row: int = 1  # the number that a spreadsheet shows beside the first row of `cells`
    sheet: str | None = None
    titles: Sequence[Sequence[str]] = ()  # the rows above the header
    # For a worksheet, the cells of a column that hold true numbers, which no decimal mark can confuse.
    true_numbers: Callable[[str], pl.Series] | None = None
    # For a worksheet, the cells whose format shows a currency.
    formats: pl.DataFrame = field(default_factory=NO_MARKS.clone)
    from_1904: bool = False  # whether serial dates count from then, as in workbooks from old Macs
    numbers: pl.Series | None = None  # of all rows, where they do not simply follow `first_row`
    cut_short: pl.Series | None = None  # for a text file, the positions of rows that end before the header
    faults: dict[str, InputError] = field(default_factory=dict)  # why a column must not be used
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows, as text."""
        return self.select([pl.all().cast(pl.String)], rows=SAMPLE_ROWS)

    @cached_property
    def schema(self) -> pl.Schema:
        return self.cells.collect_schema()

    @cached_property
    def height(self) -> int:
        return self.select([pl.len()]).item()

    def count(self, columns: Iterable[str]) -> int:
        """How many of them the table has."""
        return sum(bool(self.positions(column)) for column in columns)

    def positions(self, column: str) -> list[str]:
        """The columns that answer to a name; the exact spelling wins."""
        exact = [str(n) for n, name in enumerate(self.header) if name.strip() == column.strip()]
        return exact or [
            str(n) for n, name in enumerate(self.header) if column_key(name) == column_key(column)
        ]

    def column_names(self) -> list[str]:
        """The header for messages, or nothing where it may be a claim in a file that has no header."""
        names = [" ".join(name.split()) for name in self.header if name.strip()]
        figures = [name for name in names if _is_figure(name) and not re.fullmatch(r"(19|20)\d\d", name)]
        return [] if figures or any('":' in name for name in names) else names

    def select(self, columns: Sequence[pl.Expr], rows: int | None = None) -> pl.DataFrame:
        try:
            return self.cells.slice(0, rows).select(columns).collect(engine="streaming")
        except pl.exceptions.PolarsError:
            # The library's own message may quote cells, such as names, that must reach no log.
            raise InputError(f"{self.name}: is damaged and cannot be read. Export it again.") from None

    def text(self, column: str) -> pl.Series:
        return self.select([pl.col(column).cast(pl.String)]).to_series()

    def title(self, column: str) -> str:
        return repr(" ".join(self.header[int(column)].split()))

    def number_of(self, positions: pl.Series) -> pl.Series:
        return positions + self.first_row if self.numbers is None else self.numbers.gather(positions)

    def position_of(self, numbers: pl.Series) -> pl.Series:
        return numbers - self.first_row if self.numbers is None else self.numbers.search_sorted(numbers)

    def refusal(self, positions: pl.Series, problem: str) -> InputError:
        return refusal(self.name, self.number_of(positions), problem)
