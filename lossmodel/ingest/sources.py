"""The files or the data frame that a config names, as tables."""

import glob
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from lossmodel.config import Config, limits
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.origin import Problem
from lossmodel.config.values import suggestion
from lossmodel.findings import InputError
from lossmodel.ingest.table import Table

FRAME = "data frame"


class Source(BaseModel, frozen=True):
    file: str
    sha256: str


def claim_files(config: Config) -> dict[str, Path]:
    """Each file once, under its path from the folder that holds them all."""
    paths: list[Path] = []
    problems = [] if config.claims.file else ["is required. Add the path of the claims file"]
    for pattern in config.claims.file:
        try:
            paths += _matches(Path(pattern))
        except (InputError, OSError) as error:
            problems.append(str(error))
    paths = list(dict.fromkeys(path.resolve() for path in paths))
    if len(paths) > limits.MAX_FILES:
        problems.append(f"matches {len(paths):,} files; the most is {limits.MAX_FILES:,}. Narrow the pattern")
    if problems:
        raise config.origin.refusal(Problem(("claims", "file"), problem) for problem in problems)
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
    return {"/".join(path.parts[shared:]): path for path in paths}


def _matches(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, or a pattern such as {path.name}/*.csv")
    # Folders that exist are taken as they are, even with brackets in their names.
    root = next((folder for folder in path.parents if folder.is_dir()), path.parent)
    pattern = path.relative_to(root)
    found = [root / match for match in sorted(glob.glob(str(pattern), root_dir=root, recursive=True))]  # noqa: PTH207
    if files := [file for file in found if file.is_file() and not file.name.startswith("~$")]:  # Excel's lock
        return files
    hint = suggestion(pattern.parts[0], (entry.name for entry in root.iterdir()))
    raise InputError(f"found no file {path}.{hint} Paths are relative to the config file")


def open_table(path: Path, name: str, settings: ClaimSettings, wanted: Sequence[str]) -> Table:
    """By its first bytes, since many an export named .xls is text. Each reader is imported when needed."""
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise InputError(
                f"{name}: is larger than {limits.MAX_FILE_BYTES / 2**30:g} GB. "
                "Export only the columns that are needed, or save it as Parquet."
            )
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            return _parquet(path, name)
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from lossmodel.ingest.workbook import read_workbook

            return read_workbook(path, name, settings.sheet, wanted)
        from lossmodel.ingest.delimited import read_delimited

        return read_delimited(path, name, settings, wanted)
    except OSError as error:
        raise InputError(
            f"{name}: {error.strerror}. Close it in other programs and check its access."
        ) from None


def _parquet(path: Path, name: str) -> Table:
    try:
        cells = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        refuse_too_many_rows(name, cells.select(pl.len()).collect().item())
        return _typed_table(name, cells)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{name}: is not a whole Parquet file. Export it again.") from None


def refuse_too_many_rows(name: str, rows: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(
            f"{name}: takes the book to more than {limits.MAX_ROWS:,} rows. Split it into several runs."
        )


def frame_table(frame: Any) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _typed_table(FRAME, frame.lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(f"expected a polars or pandas data frame, found {type(frame).__name__}.")
    columns = {str(n): _from_pandas(frame.iloc[:, n]) for n in range(frame.shape[1])}
    table = _typed_table(FRAME, pl.LazyFrame(columns))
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


def _typed_table(name: str, cells: pl.LazyFrame) -> Table:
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


def file_source(path: Path, name: str) -> Source:
    with path.open("rb") as file:
        return Source(file=name, sha256=hashlib.file_digest(file, "sha256").hexdigest())


def frame_source(rows: pl.DataFrame) -> Source:
    """The hash of what was read from the frame, since the frame has no bytes of its own."""
    return Source(file=FRAME, sha256=hashlib.sha256(rows.write_csv().encode()).hexdigest())
