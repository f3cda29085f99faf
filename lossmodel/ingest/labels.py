"""Columns of few distinct values, cleaned once for each value instead of once for each row."""

import re
import unicodedata

import polars as pl

from lossmodel.config.schema import label_key


def coded(column: pl.Expr) -> pl.Expr:
    return column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))


def distinct(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct texts of a `coded` column, and each cell's position among them."""
    assert isinstance(cells.dtype, pl.Categorical)
    return cells.dtype.categories.to_series(), cells.to_physical()


def tidy_label(text: str) -> str | None:
    """Without stray blanks, with accents composed, and with 12.0 as 12, since spreadsheets write both."""
    visible = re.sub(r"[\x00-\x08\x0e-\x1b\u200b\ufeff]", "", text)
    label = " ".join(unicodedata.normalize("NFC", visible).split())
    return re.sub(r"^(\d+)\.0$", r"\1", label) or None


def parse_labels(cells: pl.Series) -> pl.Series:
    texts, codes = distinct(cells)
    return pl.Series([tidy_label(text) for text in texts], dtype=pl.Categorical).gather(codes)


def parse_ids(stripped: pl.Series) -> pl.Series:
    """Null for an empty id, and 12.0 as 12. Most files have neither, and are spared the copies."""
    if stripped.str.ends_with(".0").any():
        stripped = stripped.str.replace(r"^([0-9]+)\.0$", "${1}")
    return stripped.replace("", None) if (stripped == "").any() else stripped


def among(labels: pl.Series, values: list[str], match_case: bool) -> tuple[pl.Series, list[str]]:
    """Which labels are one of the values, and the values that no label has."""
    wanted = {label_key(value, match_case): value for value in values}
    keys = {label: label_key(label, match_case) for label in labels.unique().drop_nulls()}
    found = labels.is_in([label for label, key in keys.items() if key in wanted]).fill_null(False)
    return found, [value for key, value in wanted.items() if key not in keys.values()]
