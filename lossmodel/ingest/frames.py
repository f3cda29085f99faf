"""Tables whose columns have types: data frames, Parquet, JSON and the rows of a query."""

import json
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from types import NoneType
from typing import Any

import polars as pl

from lossmodel.findings import InputError
from lossmodel.ingest.packed import Content, opened
from lossmodel.ingest.table import Table

FRAME = "data frame"
_NATIVE: list[tuple[set[type], type[pl.DataType]]] = [
    (set(), pl.Null),
    ({str}, pl.String),
    ({int}, pl.Int128),
    ({int, float}, pl.Float64),
    ({date}, pl.Date),
]


def frame_table(frame: Any) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return typed_table(FRAME, frame.lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(f"expected a polars or pandas data frame, found {type(frame).__name__}.")
    columns = {str(n): _from_pandas(frame.iloc[:, n]) for n in range(frame.shape[1])}
    return typed_table(FRAME, pl.LazyFrame(columns), [str(name) for name in frame.columns])


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, because polars' own conversion refuses a column of numbers and text."""
    column = column.infer_objects()
    values = column.to_numpy()
    if values.dtype.kind == "M":
        return pl.Series(values.astype("datetime64[D]"))
    if values.dtype.kind != "O" and values.dtype == column.dtype:
        return pl.Series(values)
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return python_column([None if missing else cell for cell, missing in cells])


def python_column(cells: Sequence[object]) -> pl.Series:
    """Cells of one plain type keep it. Any others become text."""
    kinds = set(map(type, cells)) - {NoneType}
    for plain, dtype in _NATIVE:
        if kinds <= plain:
            return pl.Series(cells, dtype=dtype)
    return pl.Series([None if cell is None else _spelt(cell) for cell in cells], dtype=pl.String)


def _spelt(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    # A fourth decimal keeps a true number among text from looking like thousands: 1.234 -> 1.2340.
    text = str(cell)
    return f"{text}0" if isinstance(cell, float | Decimal) and text[-4:-3] == "." else text


def parquet_table(content: Content, name: str) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with opened(content) as stream, pq.ParquetFile(stream) as file:
            schema = file.schema_arrow
            if not any(map(_is_foreign, schema)):
                return typed_table(name, pl.scan_parquet(content, glob=False, hive_partitioning=False))
            columns = map(_from_arrow, schema, file.read().columns)
            return typed_table(name, pl.LazyFrame({str(n): x for n, x in enumerate(columns)}), schema.names)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{name}: is not a whole Parquet file. Export it again.") from None


def _extension(field: Any) -> str:
    """Arrow knows the types of pandas only once pandas has been imported."""
    unknown = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return getattr(field.type, "extension_name", unknown)


def _is_foreign(field: Any) -> bool:
    """Polars cannot read wide decimals, time zones such as +05:30, or periods."""
    return any(mark in str(field.type) for mark in ("decimal256", "tz=+", "tz=-")) or bool(_extension(field))


def _from_arrow(field: Any, column: Any) -> pl.Series:
    import pyarrow as pa
    import pyarrow.compute as pc

    if _extension(field) == "pandas.period":
        import pandas as pd

        stated = (field.metadata or {}).get(b"ARROW:extension:metadata")
        frequency = json.loads(stated)["freq"] if stated else field.type.freq
        ordinals = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        return _from_pandas(pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency)))
    column = column.cast(getattr(field.type, "storage_type", field.type))
    if pa.types.is_nested(column.type):
        return pl.select(pl.when(pl.Series(column.is_valid())).then(pl.lit([0]))).to_series()
    if pa.types.is_decimal256(column.type):
        text = pl.Series(column.cast(pa.string()))
        return text.cast(pl.Float64) if column.type.scale else text
    return pl.Series(pc.local_timestamp(column) if pa.types.is_timestamp(column.type) else column)


def json_table(content: Content, name: str, lines: bool) -> Table:
    with opened(content) as file:
        text = file.read().removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n")
    text = re.sub(rb'(": ?)NaN\b', rb"\1null", text)  # as Python writes a missing number
    try:
        return typed_table(
            name, (pl.read_ndjson if lines else pl.read_json)(text, infer_schema_length=None).lazy()
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(
            f"{name}: is not whole JSON with one object for each claim. Export it again."
        ) from None


def typed_table(name: str, cells: pl.LazyFrame, header: list[str] | None = None) -> Table:
    schema = cells.collect_schema()
    table = Table(name, header or schema.names(), cells)
    columns = []
    for position, outer in enumerate(schema.dtypes()):
        column, kind = pl.nth(position), outer
        if isinstance(outer, pl.Extension):
            column, kind = column.ext.storage(), pl.Series(dtype=outer.ext_storage()).dtype
        if kind.is_float():
            # By way of text, a single-precision 0.1 stays 0.1 and reaches a threshold of 0.1.
            column = column if kind == pl.Float64 else column.cast(pl.String).cast(pl.Float64)
            column = column.fill_nan(None)
        elif kind == pl.Datetime:
            column = column.dt.date()
        elif kind == pl.Binary:
            column = _from_binary(column, table.select([column], rows=1000).to_series())
        elif kind.is_nested() or kind in (pl.Object, pl.Duration):
            column = pl.when(column.is_not_null()).then(pl.lit("?"))
            table.faults[str(position)] = InputError(
                f"{name}: {table.title(str(position))} holds values of the type {kind.base_type()}. "
                "Export it as numbers, dates or text."
            )
        elif not kind.is_numeric() and kind != pl.Date:
            column = column.cast(pl.String)
        columns.append(column.alias(str(position)))
    table.cells = cells.select(columns)
    return table


def _from_binary(column: pl.Expr, first: pl.Series) -> pl.Expr:
    """Many programs save text as bytes. Other bytes, such as UUIDs, are spelt in hexadecimal."""
    if not all(
        cell.decode(errors="replace").replace("\ufffd", "\0").isprintable() for cell in first.drop_nulls()
    ):
        return column.bin.encode("hex")
    return column.map_batches(
        lambda cells: python_column(cells.to_list()).cast(pl.String), pl.String, is_elementwise=True
    )
