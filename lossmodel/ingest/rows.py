"""One table's cells as typed rows, each with the reason why it is no claim, if it is none.

A frame of rows has `source`, `row`, `reason` and `amount`; `first` and `last` (days of the loss), `as_of`,
`reported`, `settled` and `id` where the config names them; and a column for each term and label, named by
`term` and `label`.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from lossmodel.config import Config
from lossmodel.config.claims import ClaimSettings
from lossmodel.findings import InputError
from lossmodel.ingest.amounts import MoneyColumn, parse_amounts, without_dust
from lossmodel.ingest.columns import Columns, evident_id
from lossmodel.ingest.dates import parse_dates
from lossmodel.ingest.labels import among, coded, parse_ids, parse_labels
from lossmodel.ingest.money import Currencies, currencies_shown, in_stated_units
from lossmodel.ingest.table import Table, column_key, refusal
from lossmodel.ingest.totals import total_rows
from lossmodel.reconciliation import REASONS

Reason = pl.Enum(list(REASONS))
LIVE = pl.col("reason").is_null()
_RARE, _FEW = 50, 10  # claims with an empty last cell: one in so many, and so many in all


def term(column: str) -> str:
    return f"term:{column}"


def label(column: str) -> str:
    return f"label:{column}"


def set_aside(rows: pl.DataFrame, where: pl.Expr | pl.Series, reason: str) -> pl.DataFrame:
    """A row keeps the first reason that it was given."""
    chosen = where if isinstance(where, pl.Series) else rows.select(where).to_series()
    if not chosen.any():
        return rows
    return rows.with_columns(pl.col("reason").fill_null(pl.when(chosen).then(pl.lit(reason, Reason))))


def refuse_rows(files: list[str], rows: pl.DataFrame, problem: str) -> InputError:
    """Names the rows at fault in the first file that has any."""
    source = rows["source"][0]
    return refusal(files[source], rows.filter(source=source)["row"], problem)


def _matching(rows: pl.DataFrame, lists: dict[str, list[str]], settings: ClaimSettings) -> pl.Series:
    """The rows that have a listed value in any of the columns."""
    found = pl.repeat(False, rows.height, eager=True)
    for column, values in lists.items():
        found |= among(rows[label(column)], values, settings.match_case)[0]
    return found


def filtered_out(rows: pl.DataFrame, settings: ClaimSettings) -> pl.Series:
    out = _matching(rows, settings.drop, settings)
    for column, values in settings.keep.items():
        out |= ~_matching(rows, {column: values}, settings)
    return out


@dataclass(frozen=True)
class TableRows:
    table: Table
    rows: pl.DataFrame
    currencies: Currencies
    parsed: set[str]  # the positions of the columns of numbers and dates
    evident_id: str | None  # the column behind `id_hash`, where the config names no id


def read_rows(table: Table, source: int, config: Config, columns: Columns) -> TableRows:
    settings = config.claims
    at = columns.locate(table, config)
    unnamed_id = None if settings.id or settings.rows else evident_id(table)
    positions = dict.fromkeys(at[name] for name in [*settings.summed, *columns.terms])
    of_money = [MoneyColumn.of(table, position, settings.decimal) for position in positions]
    scan = [part for column in of_money for part in column.scan()]
    cells = table.select(scan + _projection(table, settings, columns, at, unnamed_id))
    filled = pl.DataFrame([cells[f"filled {n}"].alias(str(n)) for n in range(len(table.header))])
    money, signs = parse_amounts(of_money, cells, {at[name] for name in columns.limits}, settings.decimal)
    in_currency = [at[name] for name in columns.money]
    logged = [at[name] for name, kind in settings.covariates.items() if kind == "log"]
    money = in_stated_units(table, money, in_currency, logged, settings)
    signed = {at[name]: pl.col(at[name]) for name in settings.summed}
    signed |= {at[name]: -pl.col(at[name]) for name in settings.subtract}
    numbers = table.number_of(pl.int_range(cells.height, dtype=pl.UInt32, eager=True))
    rows = pl.DataFrame(
        [
            pl.repeat(source, cells.height, dtype=pl.UInt16, eager=True).alias("source"),
            numbers.alias("row"),
            pl.Series("reason", dtype=Reason).clear(cells.height),
            _sum(money.select(signed.values())),
            *(money[at[name]].alias(term(name)) for name in columns.terms),
            *(parse_labels(cells[f"coded {at[name]}"]).alias(label(name)) for name in columns.labels),
            *([parse_ids(cells["id"])] if settings.id else []),
            *([cells["id_hash"]] if unnamed_id else []),
        ]
    )

    rows = set_aside(rows, _repeated_headers(table, rows["amount"], at[settings.summed[0]], at), "header")
    if settings.negate:
        sign = 1 - 2 * _matching(rows, settings.negate, settings).cast(pl.Int8)
        rows = rows.with_columns(pl.col("amount", *map(term, settings.lines)) * sign + 0.0)
    if settings.total_rows:
        totals = total_rows(table, rows["amount"], filled, set(positions))
        if len(totals):
            rows = set_aside(rows, pl.int_range(pl.len()).is_in(totals.implode()), "total")
    if (settings.keep or settings.drop) and settings.rows != "snapshots":
        rows = set_aside(rows, filtered_out(rows, settings), "filtered")
    if settings.exclude:
        excluded = [claim for group in settings.exclude for claim in group.ids]
        rows = set_aside(rows, pl.col("id").is_in(excluded), "excluded")

    needed = rows.select(LIVE & ~_holds_nothing(settings)).to_series()
    _refuse_short_rows(table, needed, filled[:, -1])
    _refuse_unreadable(table, money, needed, settings)
    _refuse_negative_recoveries(table, money, [at[name] for name in settings.subtract])
    dates = {role: cells[f"coded {at[name]}"].alias(at[name]) for role, name in _dates(settings).items()}
    spans = parse_dates(table, dates, needed, settings.date_order)
    _refuse_dates_out_of_order(table, spans, needed, settings)
    rows = rows.with_columns(
        *spans.pop("date", ()), *(span["last"].alias(role) for role, span in spans.items())
    )
    currencies: Currencies = set()
    if in_currency and not settings.one_currency:
        currencies = currencies_shown(table, in_currency, signs, needed & ~filtered_out(rows, settings))
    rows = _without_blanks(rows, table, filled, settings)
    parsed = {*positions, *(days.name for days in dates.values())}
    return TableRows(table, rows, currencies, parsed, unnamed_id)


def _dates(settings: ClaimSettings) -> dict[str, str]:
    named = {
        "date": settings.date,
        "as_of": settings.as_of,
        "reported": settings.report_date,
        "settled": settings.settle_date,
    }
    return {role: name for role, name in named.items() if name}


def _refuse_dates_out_of_order(
    table: Table, spans: dict[str, pl.DataFrame], needed: pl.Series, settings: ClaimSettings
) -> None:
    """A loss comes before its report, and both before its settlement."""
    names = _dates(settings)
    for early, late in combinations([role for role in ("date", "reported", "settled") if role in spans], 2):
        if len(positions := ((spans[late]["last"] < spans[early]["first"]) & needed).arg_true()):
            raise table.refusal(
                positions,
                f"{names[late]!r} is before {names[early]!r}. Correct the dates, check that the config names "
                "the columns the right way round, or leave the rows out with claims.exclude.",
            )


def _refuse_negative_recoveries(table: Table, money: pl.DataFrame, subtracted: list[str]) -> None:
    for column in subtracted:
        if (values := money[column].fill_nan(None)).lt(0).any() and not values.gt(0).any():
            raise table.refusal(
                values.lt(0).arg_true(),
                f"{table.title(column)} is negative already, so claims.subtract would add it. "
                "List it under claims.amount.",
            )


def _holds_nothing(settings: ClaimSettings) -> pl.Expr:
    """A row with no amount, unless it is a transaction, which may still give its claim's terms or status."""
    no_amount = pl.col("amount").is_null()
    return no_amount & pl.col("id").is_null() if settings.rows == "transactions" else no_amount


def _projection(
    table: Table, settings: ClaimSettings, columns: Columns, at: dict[str, str], unnamed_id: str | None
) -> list[pl.Expr]:
    """Of the columns that the config does not name, only whether a cell is filled is kept."""
    wanted = {}
    for name, kind in table.schema.items():
        cell = pl.col(name)
        wanted[f"filled {name}"] = (cell != "").fill_null(False) if kind == pl.String else cell.is_not_null()
    for name in [*columns.labels, *_dates(settings).values()]:
        wanted[f"coded {at[name]}"] = coded(pl.col(at[name]))
    if settings.id:
        wanted["id"] = pl.col(at[settings.id]).cast(pl.String).str.strip_chars()
    elif unnamed_id:
        ids = pl.col(table.positions(unnamed_id)[0]).cast(pl.String)
        wanted["id_hash"] = ids.str.strip_chars().fill_null("").hash()
    return [column.alias(name) for name, column in wanted.items()]


def _sum(parts: pl.DataFrame) -> pl.Series:
    """Empty parts count as 0, unless all are empty."""
    if parts.width == 1:
        return parts.to_series().rechunk().alias("amount")
    values = parts.fill_null(0.0).to_numpy()
    total = pl.Series(without_dust(values.sum(axis=1), np.abs(values).sum(axis=1)))
    return parts.select(amount=pl.when(pl.any_horizontal(pl.all().is_not_null())).then(total)).to_series()


def _repeated_headers(table: Table, amounts: pl.Series, amount: str, at: dict[str, str]) -> pl.Series:
    """Rows that repeat the header, or a title above it, in every named column."""
    unread = amounts.is_nan().fill_null(False)
    if not unread.any():
        return unread
    named = list(dict.fromkeys([amount, *at.values()]))
    positions = unread.arg_true()
    found = table.select([pl.col(name).cast(pl.String).fill_null("") for name in named])[positions]
    headings = {
        tuple(column_key(row[int(name)]) if int(name) < len(row) else "" for name in named)
        for row in [table.header, *table.titles]
    }
    first_cells = {heading[0] for heading in headings}
    spellings = [cell for cell in found[amount].unique().head(10_000) if column_key(cell) in first_cells]
    alike = found.with_columns(position=positions).filter(pl.col(amount).is_in(spellings))
    repeats = [row[-1] for row in alike.iter_rows() if tuple(map(column_key, row[:-1])) in headings]
    return pl.int_range(len(amounts), eager=True).is_in(repeats)


def _refuse_short_rows(table: Table, needed: pl.Series, last_filled: pl.Series) -> None:
    """Some programs leave out empty last cells. Where hardly any is empty, a short row has lost a cell."""
    unfilled = needed & ~last_filled
    rare = 0 < unfilled.sum() <= min(needed.sum() / _RARE, _FEW)
    short = table.cut_short
    if rare and short is not None and len(positions := short.filter(unfilled.gather(short))):
        raise table.refusal(
            positions,
            f"fewer cells than the header's {len(table.header)}, so the file may be cut off or an amount may "
            "stand in the wrong column. Export it again, or give every empty cell its delimiter.",
        )


def _refuse_unreadable(table: Table, money: pl.DataFrame, needed: pl.Series, settings: ClaimSettings) -> None:
    for column in money:
        if len(positions := (column.is_nan() & needed).arg_true()):
            mark = f" with a decimal {settings.decimal} (claims.decimal)" if settings.decimal else ""
            raise table.refusal(
                positions,
                f"{table.text(column.name)[positions[0]]!r:.60} in {table.title(column.name)} is not an "
                f"amount{mark}. Correct the cell or empty it, or leave the row out with claims.drop "
                "or claims.exclude.",
            )


def _without_blanks(
    rows: pl.DataFrame, table: Table, filled: pl.DataFrame, settings: ClaimSettings
) -> pl.DataFrame:
    """Drops blank rows and sets aside the others that have no amount."""
    if rows["reason"].null_count() < rows.height:
        rows = rows.with_columns(pl.col("amount").fill_nan(None))
    if not rows["amount"].has_nulls():
        return rows
    no_amount = pl.col("amount").is_null()
    empty = _holds_nothing(settings)
    if settings.rows == "snapshots":
        empty &= pl.col("as_of").is_null()  # an empty snapshot is still its claim's latest state
    rows = set_aside(rows, empty, "empty")
    count = filled.select(pl.sum_horizontal(pl.all())).to_series()
    if (rows["amount"].is_null() & (count > 0)).any():
        visible = pl.all().cast(pl.String).str.strip_chars(" \t\r\u00a0\x1a") != ""
        count = table.select([pl.sum_horizontal(visible)]).to_series()
    # A note under the table may stand in the segment's column, but names no segment.
    labels = [label(name) for name in settings.segment]
    rows = rows.with_columns(
        pl.when(~no_amount | (count > 1)).then(pl.col(name)).alias(name) for name in labels
    )
    return rows.filter(count > 0)
