"""A table's columns of money: one decimal mark for each, or a refusal where that cannot be told."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.ingest.spelling import NO_VALUE, read_both_ways
from lossmodel.ingest.table import NO_MARKS, Table

type Mark = Literal["point", "comma"]

_NO_LIMIT = ["unlimited", "no limit", "inf", "infinity", "\u221e"]
_LARGEST = 1e100  # sums of anything smaller stay finite
_SURELY_POINT = r"^-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})$"


@dataclass(frozen=True)
class MoneyColumn:
    """A cast reads plain numbers during the scan. Only if some cell is not plain is the text fetched."""

    table: Table
    name: str
    decimal: Mark | None
    surely_point: int | None  # the position of a plain cell that shows the decimal mark

    @classmethod
    def of(cls, table: Table, name: str, decimal: Mark | None) -> "MoneyColumn":
        if decimal or table.true_numbers or table.schema[name] != pl.String:
            return cls(table, name, decimal, None)
        first = table.sample[name].str.contains(_SURELY_POINT).arg_true()
        return cls(table, name, decimal, first[0] if len(first) else None)

    def scan(self) -> list[pl.Expr]:
        cell = pl.col(self.name)
        kind = self.table.schema[self.name]
        if kind.is_numeric():
            plain, odd = cell.cast(pl.Float64), pl.repeat(False, pl.len())
        else:
            cell = cell.cast(pl.String)
            plain = cell.cast(pl.Float64, strict=False)
            odd = ~plain.is_finite().fill_null(cell.is_null())
            if self.surely_point is None and self.decimal != "point":
                # Cells whose point may matter: 1.5, and 1.000, which is too long for its value.
                odd |= (plain != plain.floor()) | ((plain.abs() < 1000) & (cell.str.len_bytes() > 4))
        return [plain.alias(f"plain {self.name}"), odd.fill_null(False).alias(f"odd {self.name}")]

    def odd_cells(self, scanned: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame | None]:
        """The plain numbers, and both readings of each other cell, with its `position` and `text`."""
        plain, odd = scanned[f"plain {self.name}"], scanned[f"odd {self.name}"]
        if self.table.true_numbers:
            numbers = self.table.true_numbers(self.name)
            plain, odd = numbers.fill_null(plain), odd & numbers.is_null()
        if not odd.any():
            return plain, None
        text = self.table.text(self.name).filter(odd)
        return plain, read_both_ways(text).with_columns(position=odd.arg_true(), text=text)

    def shown_mark(self, readings: pl.DataFrame | None) -> Mark | None:
        """The decimal mark that some cell can only be read with."""
        point, comma = [] if self.surely_point is None else [self.surely_point], []
        if readings is not None:
            unread = pl.col("point").is_null(), pl.col("comma").is_null()
            point += readings.filter(~unread[0], unread[1])["position"].head(1).to_list()
            comma += readings.filter(unread[0], ~unread[1])["position"].head(1).to_list()
        if point and comma:
            text = self.table.text(self.name)
            raise self.table.refusal(
                pl.Series([point[0], comma[0]]).sort(),
                f"{self.table.title(self.name)} holds {text[point[0]]!r} with a decimal point and "
                f"{text[comma[0]]!r} with a decimal comma. Write all one way; claims.decimal says which.",
            )
        return "point" if point else "comma" if comma else None

    def either_mark(self, readings: pl.DataFrame) -> Mark:
        doubtful = readings.filter(pl.col("point") != pl.col("comma"))
        if doubtful.height:
            first = doubtful.row(0, named=True)
            raise self.table.refusal(
                doubtful["position"],
                f"{first['text']!r} in {self.table.title(self.name)} could be {first['point']:g} or "
                f"{first['comma']:g}, and no other cell tells which. "
                "Set claims.decimal to point for the first or to comma for the second.",
            )
        return "point"


def parse_amounts(
    columns: list[MoneyColumn], scanned: pl.DataFrame, limits: set[str], decimal: Mark | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The values, null for none and NaN for an unreadable one, and the cells that name a currency."""
    parts = [(column, *column.odd_cells(scanned)) for column in columns]
    marks = {column.name: decimal or column.shown_mark(readings) for column, _, readings in parts}
    agreed = set(filter(None, marks.values()))
    # A column that does not show its decimal mark follows the others of its file.
    usual = agreed.pop() if len(agreed) == 1 else None
    values, currencies = [], [NO_MARKS]
    for column, value, readings in parts:
        if readings is not None:
            mark = marks[column.name] or usual or column.either_mark(readings)
            bare = pl.col("cell").str.to_lowercase()
            unread = pl.when(bare.is_in(_NO_LIMIT)).then(np.inf).when(~bare.is_in(NO_VALUE)).then(np.nan)
            read = readings.select(pl.col(mark).fill_null(unread)).to_series()
            value = value.clone().scatter(readings["position"], read)
            named = readings.filter(pl.col(mark).is_not_null(), pl.col("currency").is_not_null())
            currencies.append(named.select(pl.lit(column.name).alias("column"), "position", "currency"))
        if (beyond := ~value.is_between(-_LARGEST, _LARGEST)).any():
            no_limit = value.is_not_nan() & (value > 0) & (column.name in limits)
            replaced = pl.when(beyond & no_limit).then(np.inf).when(beyond).then(np.nan).otherwise(value)
            value = pl.select(replaced).to_series()
        values.append(value.alias(column.name))
    return pl.DataFrame(values), pl.concat(currencies)


def without_dust(total: Floats, gross: Floats) -> Floats:
    """A sum to 13 digits of its terms' size, so that 0.1 + 0.2 reaches 0.3 and a reversal is nil."""
    scale = 10.0 ** np.clip(12 - np.floor(np.log10(np.maximum(gross, 1e-300))), 0, 22)
    return np.where(gross < 1e-9, total, np.rint(total * scale) / scale) + 0.0
