"""The unit and the currency of a table's money, as its headers, cells and formats show them."""

import re

import polars as pl

from lossmodel.config.source import Reading
from lossmodel.findings import InputError
from lossmodel.ingest.spelling import CODES, CURRENCY, NO_VALUE, currency_named
from lossmodel.ingest.table import Table, column_key

type Currencies = set[tuple[str, str]]  # what shows each, and the currency

_CODE = "|".join(CODES).lower()
_SIGN = rf"(?:[$£€¥₹]|(?<![a-z])(?:{_CODE}))"
_ZEROS = r"(?<![\d.,])(?<!\d['’ ])['’]?000(?:['’]?s)?(?![\w.,])"  # noqa: RUF001
# For each multiple: its name in full, and the letters that stand for it beside a currency or in brackets.
_MULTIPLES = {
    10**9: (r"billions?|milliarden?|milliards?|mrd|bn", "bn"),
    10**6: (r"millions?|millionen|millones|milioni|mio|mln", "m[mn]?"),
    10**3: (r"thousands?|tausend|tsd|milliers|migliaia|t(?:eur|chf|dkk|sek|nok|usd)|t€", "k"),
}
_CURRENCY_COLUMN = r"\b(?:currency|curr|ccy|devise|moneda|moeda|divisa|valuta|waluta)\b|w(?:ä|ae)hrung"
_NOT_THE_CURRENCY = r"rate|kurs|taux|amount|betrag|montant"


def _multiple(text: str, in_title: bool) -> int:
    """What "Paid (£000)" or "All amounts in EUR millions" multiplies by. "Claims over $1m" names no unit."""
    key = column_key(text)
    for factor, (word, letter) in _MULTIPLES.items():
        beside = rf"(?<![\d.])(?<!\d )(?:{_SIGN} ?'?{letter}\b|\b{letter} ?(?:[$£€¥₹]|{_CODE})(?![a-z]))"
        named = (
            rf"(?:\b(?:in|en) |\(|{_SIGN} ?)(?:{word})(?!\w)" if in_title else rf"(?<!\d )\b(?:{word})(?!\w)"
        )
        if re.search(rf"{beside}|{named}|[(\[]{letter}[)\]]", key):
            return factor
    return 1000 if re.search(rf"{_ZEROS}|(?:\bin |x ?)1[,.' ]?000(?![\d.,])", key) else 1


def multiples(table: Table, columns: list[str]) -> dict[str, int]:
    """Of the columns at these positions, those that the header, or else a title, puts in another unit."""
    found = {}
    titles = [(n, _multiple(cell, True)) for row in table.titles for n, cell in enumerate(row) if cell]
    for column in columns:
        # A title over a column is that column's, and otherwise the table's.
        stated = [factor for n, factor in sorted(titles, key=lambda title: title[0] != int(column))]
        below = table.sample[column].head(1).drop_nulls()  # a header's second row
        factors = [*(_multiple(text, False) for text in [table.header[int(column)], *below]), *stated]
        if factor := next((factor for factor in factors if factor > 1), None):
            found[column] = factor
    return found


def in_stated_units(
    table: Table, values: pl.DataFrame, money: list[str], logged: list[str], settings: Reading
) -> pl.DataFrame:
    """`logged` covariates follow their own headers unasked, so that claims and a policy profile agree."""
    if settings.units == "as_written":
        return values
    found = multiples(table, money)
    if found and settings.units is None:
        column, factor = next(iter(found.items()))
        raise InputError(
            f"{table.name}: {table.title(column)} is headed as in units of {factor:,}. "
            "Set claims.units to ones to multiply it out, or to as_written to leave it."
        )
    own = {column: _multiple(table.header[int(column)], False) for column in logged}
    found = {column: factor for column, factor in own.items() if factor > 1} | found
    # Rounded, so that 1.001 thousand is 1,001 and reaches a limit of that amount.
    return values.with_columns((pl.col(name) * factor).round_sig_figs(15) for name, factor in found.items())


def currencies_shown(table: Table, money: list[str], signs: pl.DataFrame, used: pl.Series) -> Currencies:
    """Those of the `used` rows. `signs` has the `column`, `position` and `currency` of marked cells."""
    marked = pl.concat([signs, table.formats]).filter(pl.col("column").is_in(money))
    marks = marked.filter(used.gather(marked["position"]))["currency"].unique()
    found = {("the cells", currency_named(mark)) for mark in marks}
    found |= {("the headers", currency_named(table.header[int(column)])) for column in money}
    # Beside "Paid in EUR", a column of currencies tells what the amounts were converted from.
    if not currency_named(table.header[int(money[0])]):
        for column in _currency_columns(table, money):
            cells = {cell.strip() for cell in table.text(column).filter(used).unique().drop_nulls()}
            names = {currency_named(cell) or cell.upper() for cell in cells if cell.lower() not in NO_VALUE}
            found |= {(table.title(column), name) for name in names}
    return {(place, currency) for place, currency in found if currency}


def _currency_columns(table: Table, money: list[str]) -> list[str]:
    def holds_currencies(cells: pl.Series) -> bool:
        key = column_key(table.header[int(cells.name)])
        values = cells.drop_nulls().str.strip_chars().unique()
        if re.search(_CURRENCY_COLUMN, key) and not re.search(_NOT_THE_CURRENCY, key):
            return not values.str.contains(r"\d[.,]\d").any()
        return values.str.contains(f"^{CURRENCY}$").sum() > 0.6 * len(values)

    return [cells.name for cells in table.sample if cells.name not in money and holds_currencies(cells)]


def refuse_two_currencies(files: str, found: Currencies) -> None:
    """A bare $ or kr may be any of several, so it is compared only with what the same place shows."""
    groups = {
        place: {"USD" if name == "$" else name for other, name in found if other == place}
        for place, _ in sorted(found)
    }
    groups["the columns"] = {name for _, name in found if name in CODES}
    for place, names in groups.items():
        if len(names) > 1:
            raise InputError(
                f"{files}: amounts are marked {' and '.join(sorted(names)[:6])} by {place}. Convert them "
                "to one currency, or choose one with claims.keep. "
                "If they are in one, set claims.one_currency to true."
            )
