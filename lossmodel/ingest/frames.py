"""Tables whose columns have types: data frames, Parquet files and the rows of a query."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from lossmodel.findings import InputError
from lossmodel.ingest.table import Table

FRAME = "data frame"


def frame_table(frame: Any) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return typed_table(FRAME, frame.lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(f"expected a polars or pandas data frame, found {type(frame).__name__}.")
    columns = {str(n): _from_pandas(frame.iloc[:, n]) for n in range(frame.shape[1])}
    table = typed_table(FRAME, pl.LazyFrame(columns))
    table.header = [str(name) for name in frame.columns]
    return table


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, because polars' own conversion refuses a column of numbers and text."""
    column = column.infer_objects()
    values = column.to_numpy()
    if values.dtype.kind == "M":
        return pl.Series(values.astype("datetime64[D]"))
    if values.dtype.kind != "O" and values.dtype == column.dtype:
        return pl.Series(values)
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series([None if missing else _spelt(cell) for cell, missing in cells], dtype=pl.String)


def _spelt(cell: object) -> str:
    # A fourth decimal keeps a true number among text from looking like thousands: 1.234 -> 1.2340.
    text = str(cell)
    return text if isinstance(cell, str) or text[-4:-3] != "." else f"{text}0"


def typed_table(name: str, cells: pl.LazyFrame) -> Table:
    schema = cells.collect_schema()
    columns = []
    for position, kind in enumerate(schema.dtypes()):
        column = pl.nth(position)
        if kind.is_float():
            # By way of text, a single-precision 0.1 stays 0.1 and reaches a threshold of 0.1.
            column = column if kind == pl.Float64 else column.cast(pl.String).cast(pl.Float64)
            column = column.fill_nan(None)
        elif kind == pl.Datetime:
            column = column.dt.date()
        elif kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            column = pl.when(column.is_not_null()).then(pl.lit(f"<{kind.base_type()}>"))
        elif not kind.is_numeric() and kind != pl.Date:
            column = column.cast(pl.String)
        columns.append(column.alias(str(position)))
    return Table(name, schema.names(), cells.select(columns))


def python_column(cells: Sequence[object]) -> pl.Series:
    return pl.Series(cells, strict=False)
