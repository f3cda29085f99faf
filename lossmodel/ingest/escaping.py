"""Text that stays text when a spreadsheet opens a CSV file."""

import polars as pl


def defuse_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that looks like a formula. Columns of numbers are left alone."""
    text = pl.selectors.by_dtype(pl.String) | pl.selectors.categorical() | pl.selectors.enum()
    return table.with_columns(text.cast(pl.String).str.replace(r"^(\s*[=+\-@＝＋－＠]|[\t\r])", "'${1}"))  # noqa: RUF001
