"""Rows that were exported twice, where no column of claim ids would show it."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from lossmodel.config.claims import ClaimSettings
from lossmodel.ingest.rows import LIVE, TableRows, refuse_rows, set_aside
from lossmodel.ingest.table import Table, column_key

_UNLIKELY = 1e-3
_KEY = pl.col("key")
_REMEDY = (
    "Set claims.duplicates to drop if identical rows are one, or to keep if all are different claims. "
    "If a column identifies claims, name it in claims.id."
)


def settle_overlaps(
    rows: pl.DataFrame, read: list[TableRows], settings: ClaimSettings, has_id: bool
) -> pl.DataFrame:
    """Sets repeated rows aside if the config says so, and otherwise refuses more than chance gives."""
    if settings.duplicates == "drop":
        keys = _keys(read, _shared_columns(read))
        # A row that one export holds twice is two claims. A single table has no such excuse.
        turn = pl.int_range(pl.len()).over("source", "key") * (len(read) > 1)
        return set_aside(
            rows, keys.select(~pl.struct("key", turn=turn).is_first_distinct()).to_series(), "duplicate"
        )
    settled = settings.duplicates or (settings.rows != "transactions" and (settings.rows or has_id))
    if settled or (len(read) == 1 and settings.rows):
        return rows
    live, files = rows.select(LIVE & pl.col("amount").is_not_null()).to_series(), [p.table.name for p in read]
    search = _across_tables(read, live, settings) if len(read) > 1 else _within_table(read[0], live)
    for what, repeats in search:
        first = repeats.filter(key=repeats["key"][0]).row(-1, named=True)
        raise refuse_rows(
            files,
            repeats.filter(_KEY.is_first_distinct()),
            f"{what} again, the first in row {first['row']} of {files[first['source']]}, "
            f"so exports seem to overlap. {_REMEDY}",
        )
    return rows


def _cells(table: Table, name: str) -> pl.Series:
    return table.sample[table.positions(name)[0]].drop_nulls()


def _shared_columns(read: list[TableRows]) -> list[str]:
    """Those of every table, but for what was parsed, and for a count of rows that each table starts anew."""
    first = read[0].table
    names = [name for n, name in enumerate(first.header) if str(n) not in read[0].parsed and name.strip()]
    shared = [name for name in names if all(part.table.positions(name) for part in read)]

    def restarts(name: str) -> bool:
        counts = [
            _cells(part.table, name).str.extract(r"(\d{1,15})$").cast(pl.Int64, strict=False) for part in read
        ]
        counts = [count.drop_nulls() for count in counts]
        starts = {count.first() for count in counts}
        return len(starts) == 1 and None not in starts and all((count.diff() == 1).all() for count in counts)

    return [name for name in shared if len(read) == 1 or not restarts(name)]


def _keys(read: list[TableRows], names: list[str], parsed: list[str] | None = None) -> pl.DataFrame:
    """For each row a hash of the named cells and of `parsed` values: by default its amounts and dates."""
    parts = []
    for part in read:
        table, rows = part.table, part.rows
        texts = [pl.col(table.positions(name)[0]).cast(pl.String).str.strip_chars() for name in names]
        values = rows.select(pl.selectors.by_dtype(pl.Float64, pl.Date) if parsed is None else parsed)
        if texts:
            hashed = table.select(
                [pl.struct(text.fill_null("").alias(str(n)) for n, text in enumerate(texts)).hash()]
            )
            values = pl.DataFrame(
                [*values, hashed.to_series().gather(table.position_of(rows["row"])).alias("text")]
            )
        parts.append(rows.select("source", "row", key=values.hash_rows()))
    return pl.concat(parts)


def _may_identify(cells: pl.Series, share: float) -> bool:
    """Mostly distinct, with digits, and neither a measurement nor a date."""
    odd = cells.str.contains(r"^\D*$|^-?[\d,.]*[.,]\d+$|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b|^\d+ \w{3,9} \d+$")
    return len(cells) > 1 and odd.sum() <= len(cells) / 10 and cells.n_unique() >= share * len(cells)


def _across_tables(
    read: list[TableRows], live: pl.Series, settings: ClaimSettings
) -> Iterator[tuple[str, pl.DataFrame]]:
    shared = _shared_columns(read)
    if (
        repeats := _beyond_chance(_keys(read, shared).filter(live), len(shared) + len(read[0].parsed))
    ).height:
        yield "these rows come", repeats
    # A later export may have revalued its claims, but they keep their number and their date.
    for name in [] if settings.rows else shared:
        if all(_may_identify(_cells(part.table, name), 0.99) for part in read):
            keys = _keys(read, [name], ["first"] if settings.date else []).filter(live)
            if (repeats := _beyond_chance(keys, 1 + bool(settings.date))).height:
                yield f"their {column_key(name)!r} comes", repeats


def _beyond_chance(keys: pl.DataFrame, columns: int) -> pl.DataFrame:
    """The keys that two tables share, if there are too many. Repeats within tables show what chance gives.

    Of the m keys that occur twice, each lies in two tables with probability p = 1 - sum(share of a table)^2.
    The bound on the binomial tail is exp(-m KL(k / m, p)).
    """
    repeats = keys.filter(_KEY.is_duplicated())
    tables = repeats.group_by("key").agg(pl.len(), tables=pl.col("source").n_unique())
    pairs = tables.filter((pl.col("len") == 2) | (pl.col("len") == pl.col("tables")) & (columns > 2))
    crossing = pairs.filter(pl.col("tables") > 1)
    k, m = crossing.height, pairs.height
    p = 1 - float(np.square(np.bincount(keys["source"]) / max(keys.height, 1)).sum())
    if k <= p * m:
        return repeats.clear()
    surprise = k * math.log(k / (m * p)) + (m - k) * math.log(max(m - k, 1) / (m * (1 - p)))
    # Where no table repeats a row of several cells, even a few shared ones are no accident.
    if surprise > -math.log(_UNLIKELY) or (k == m and columns > 1 and k * columns >= 3):
        return repeats.join(crossing, on="key", how="semi", maintain_order="left")
    return repeats.clear()


def _within_table(part: TableRows, live: pl.Series) -> Iterator[tuple[str, pl.DataFrame]]:
    """A column that identifies claims, since it repeats only in rows that are the same throughout."""
    shared = _shared_columns([part])
    for name in [name for name in shared if _may_identify(_cells(part.table, name), 0.5)][:2]:
        keys = _keys([part], [name], []).filter(live)
        ordered = np.sort(keys["key"].to_numpy())
        if len(np.unique(repeated := ordered[1:][ordered[1:] == ordered[:-1]])) >= 3:
            whole = _keys([part], shared).filter(live)
            if whole.height - whole["key"].n_unique() >= 0.9 * len(repeated):
                yield "these rows come", whole.filter(_KEY.is_duplicated())
