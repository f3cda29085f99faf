"""Amounts as ledgers write them: 1,234.50, 1.234,50 EUR, (1 234) or 1'234.-"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.ingest.table import Table

type Mark = Literal["point", "comma"]

NO_VALUE = ["", "-", "--", "---", ".", "n/a", "n.a.", "na", "#n/a", "nan", "null", "none", "nil", "\\n"]
_NO_LIMIT = ["unlimited", "no limit", "inf", "infinity", "\u221e"]
_LARGEST = 1e100  # sums of anything smaller stay finite

# Named one by one, because other letters beside a number (CR, MIO, k) change what it means.
_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES KRW MAD MXN "
    "MYR NGN NOK NZD PEN PHP PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR "
    "euros? kr z\u0142 K\u010d Ft S?Fr Rs lei"
)
_CURRENCY = rf"(?i)((?:US|AU?|CA?|NZ|HK|S|R)?\p{{Sc}}|(?:{_CODES.replace(' ', '|')})\.?)"
_SIGNS = {"\u20ac": "EUR", "EURO": "EUR", "EUROS": "EUR", "\u00a3": "GBP", "$": "USD", "US$": "USD"}
_DIGITS = r"[0-9.,](?:[0-9.,' ]*[0-9.,])?(?:[eE][-+]?[0-9]+)?"
_SURELY_POINT = r"^-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})$"


def _value(digits: pl.Expr, decimal: str, thousands: str) -> pl.Expr:
    """The number if `decimal` is the decimal mark, or null where the digits are not grouped to suit it."""
    plain = rf"\d*(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    fits = digits.str.contains(rf"(?-u)^(?:{plain}|(?:{grouped}|{lakhs})(?:[{decimal}]\d*)?)$")
    bare = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
    return pl.when(fits).then(bare.cast(pl.Float64, strict=False))


def _readings(text: pl.Series) -> pl.DataFrame:
    """Each cell's value under either decimal mark, its currency, and its bare text."""
    cell = pl.col("cell")
    sign = pl.when(cell.str.contains(r"^[-(]|-$")).then(-1.0).otherwise(1.0)
    signed = rf"^(?:[-+]? *{_DIGITS}|{_DIGITS} *-|\( *{_DIGITS} *\))$"
    digits = pl.when(cell.str.contains(signed)).then(cell.str.strip_chars("()+- "))
    dashes = ["\u2212", "\u2013", "\u2014"]
    return (
        text.rename("cell")
        .to_frame()
        .lazy()
        .select(cell.str.normalize("NFKC").str.replace_many([*dashes, "\u2019", "\0"], [*"---'", ""]))
        .select(
            cell.str.replace(_CURRENCY, " ").str.strip_chars().str.replace(r"([0-9])[.,]--?$", "${1}"),
            currency=cell.str.extract(_CURRENCY),
        )
        .with_columns(digits=digits, sign=sign)
        .select(
            "cell",
            "currency",
            point=_value(pl.col("digits"), ".", ",") * pl.col("sign"),
            comma=_value(pl.col("digits"), ",", ".") * pl.col("sign"),
        )
        .collect(engine="streaming")
    )


def share_of_numbers(text: pl.Series) -> float:
    """Of the cells that hold anything, the share that some decimal mark makes a number."""
    filled = _readings(text).filter(~pl.col("cell").str.to_lowercase().is_in(NO_VALUE))
    return filled.select(pl.coalesce("point", "comma").is_not_null().mean()).item() or 0.0


@dataclass(frozen=True)
class _Column:
    """`plain` has every cell that a cast gets right. The rest are in `readings`, with their `position`."""

    plain: pl.Series
    readings: pl.DataFrame | None = None
    surely_point: int | None = None  # the position of a plain cell that shows the decimal mark

    def witness(self, mark: Mark) -> int | None:
        """The position of a cell that can be read only with this decimal mark."""
        if mark == "point" and self.surely_point is not None:
            return self.surely_point
        if self.readings is None:
            return None
        other = "comma" if mark == "point" else "point"
        return self.readings.filter(pl.col(mark).is_not_null(), pl.col(other).is_null())["position"].first()  # type: ignore[return-value]


def _column(cells: pl.Series, true_numbers: pl.Series | None, decimal: Mark | None) -> _Column:
    plain = cells.cast(pl.Float64, strict=False)
    if cells.dtype.is_numeric():
        return _Column(plain)
    text = cells.cast(pl.String)
    if cells.dtype != pl.String:
        plain = plain.clear(len(plain))
    if true_numbers is not None:
        plain = true_numbers.fill_null(plain)
        text = pl.select(pl.when(true_numbers.is_null()).then(text)).to_series()
    surely_point = (
        None if decimal == "comma" else text.head(1000).str.contains(_SURELY_POINT).arg_true().first()
    )
    special = (plain.is_null() | plain.is_nan()) & text.is_not_null()
    if surely_point is None and decimal != "point":
        special |= text.str.contains(".", literal=True)
    positions = special.arg_true()
    readings = _readings(text.gather(positions)).with_columns(position=positions) if len(positions) else None
    return _Column(plain, readings, surely_point)  # type: ignore[arg-type]


def parse_amounts(
    table: Table, cells: pl.DataFrame, limits: set[str], decimal: Mark | None
) -> tuple[pl.DataFrame, set[str]]:
    """A table's columns of money, null for no value and NaN for an unreadable one, and their currencies."""
    columns = {
        column.name: _column(column, table.true_numbers(column.name) if table.true_numbers else None, decimal)
        for column in cells
    }
    marks = {} if decimal else {name: _shown_mark(table, cells[name], columns[name]) for name in columns}
    agreed = set(filter(None, marks.values()))
    # A column that does not show its decimal mark follows the others of its file.
    usual = decimal or (agreed.pop() if len(agreed) == 1 else None)
    values, currencies = [], set()
    for name, column in columns.items():
        value = column.plain
        if (readings := column.readings) is not None:
            mark = marks.get(name) or usual or _either_mark(table, cells[name], readings)
            bare = pl.col("cell").str.to_lowercase()
            unread = pl.when(bare.is_in(_NO_LIMIT)).then(np.inf).when(~bare.is_in(NO_VALUE)).then(np.nan)
            read = readings.select(pl.col(mark).fill_null(unread)).to_series()
            value = value.clone().scatter(readings["position"], read)
            named = readings.filter(pl.col(mark).is_not_null())["currency"].drop_nulls().unique()
            currencies |= set(named.str.to_uppercase().str.strip_chars(".").replace(_SIGNS))
        if max(value.max() or 0.0, -(value.min() or 0.0)) > _LARGEST:  # type: ignore[operator, type-var]
            beyond = (
                pl.when(value.is_not_nan() & (value > 0) & (name in limits)).then(np.inf).otherwise(np.nan)
            )
            value = pl.select(pl.when(value.abs() > _LARGEST).then(beyond).otherwise(value)).to_series()
        values.append(value.alias(name))
    return pl.DataFrame(values), currencies


def _shown_mark(table: Table, cells: pl.Series, column: _Column) -> Mark | None:
    point, comma = column.witness("point"), column.witness("comma")
    if point is not None and comma is not None:
        raise table.refusal(
            pl.Series([point, comma]),
            f"{table.header[int(cells.name)]!r} holds {cells[point]!r} with a decimal point and "
            f"{cells[comma]!r} with a decimal comma. Write them all one way; claims.decimal says which.",
        )
    return "point" if point is not None else "comma" if comma is not None else None


def _either_mark(table: Table, cells: pl.Series, readings: pl.DataFrame) -> Mark:
    doubtful = readings.filter(pl.col("point") != pl.col("comma"))
    if doubtful.height:
        first = doubtful.row(0, named=True)
        raise table.refusal(
            doubtful["position"],
            f"{cells[first['position']]!r} in {table.header[int(cells.name)]!r} could be {first['point']:g} "
            f"or {first['comma']:g}, and no other cell tells which. "
            "Set claims.decimal to point for the first or to comma for the second.",
        )
    return "point"


def without_dust(total: Floats, gross: Floats) -> Floats:
    """A sum to 13 digits of its terms' size, so that 0.1 + 0.2 reaches a limit of 0.3 and a reversal is nil."""
    scale = 10.0 ** np.clip(12 - np.floor(np.log10(np.maximum(gross, 1e-300))), 0, 22)
    return np.where(gross < 1e-9, total, np.rint(total * scale) / scale) + 0.0
