"""Excel workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from lossmodel.config import limits
from lossmodel.config.values import suggestion
from lossmodel.findings import InputError
from lossmodel.ingest.table import HEADER_ROWS, Table, find_header


def read_workbook(path: Path, name: str, sheet: str | None, wanted: Sequence[str]) -> Table:
    """The named sheet, or else the only one that holds the wanted columns."""
    try:
        _refuse_oversized(path, name)
        workbook = fastexcel.read_excel(path.read_bytes())
        sheets = workbook.sheet_names
        if sheet is not None:
            sheets = [title for title in sheets if title.strip().casefold() == sheet.strip().casefold()]
        tables = {title: _table(workbook, name, title, wanted) for title in sheets}
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException):  # a damaged archive raises errors of many kinds
        raise InputError(
            f"{name}: cannot be opened as a workbook. Remove any password and save it again as xlsx."
        ) from None
    if not tables:
        hint, known = suggestion(sheet or "", workbook.sheet_names), ", ".join(workbook.sheet_names)
        raise InputError(f"{name}: has no sheet {sheet!r}.{hint} Set claims.sheet to one of {known}.")

    filled = {title: table for title, table in tables.items() if table}
    if not filled:
        raise InputError(f"{name}: is empty. Export the claims again, or set claims.sheet.")
    found = {
        title: sum(bool(table.positions(column)) for column in wanted) for title, table in filled.items()
    }
    complete = [title for title in filled if found[title] == len(wanted)]
    if wanted and len(complete) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(complete)} could each hold the claims. Set claims.sheet."
        )
    heights = {title: table.select([pl.len()]).item() for title, table in filled.items()}
    return filled[max(filled, key=lambda title: (found[title], heights[title]))]


def _refuse_oversized(path: Path, name: str) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name}: unpacks to more than {limits.MAX_UNPACKED_BYTES / 2**30:g} GB. "
                "Save the claims as CSV or Parquet."
            )
        # The reader holds a sheet's whole rectangle in memory, so one stray far cell would exhaust it.
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                _refuse_sprawl(archive.read(member), name)


def _refuse_sprawl(sheet: bytes, name: str) -> None:
    far = set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', sheet))  # columns past Z, in cells with a value
    if not far:
        return
    letters = max(far, key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    end = sheet.rfind(b"</c>")
    last = re.findall(rb' r="[A-Z]+(\d+)"', sheet[max(0, end - 2**17) : end])
    if last and width * int(last[-1]) > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"{name}: a sheet reaches column {letters.decode()} and row {int(last[-1]):,}, more than "
            f"{limits.MAX_SHEET_CELLS:,} cells. Delete the stray cells, or save the claims as CSV."
        )


def _load(
    workbook: fastexcel.ExcelReader, sheet: str, kind: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)


def _text(workbook: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Every cell as text. An error such as #REF! must not pass for an empty cell, which may mean no limit."""
    loaded = _load(workbook, sheet, "string")
    if not loaded.width:
        return pl.DataFrame()
    batch, errors = loaded.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    found = defaultdict(list)
    for error in errors.errors if errors else []:
        row, column = error.offset_position
        found[column, "#N/A" if "Error(NA)" in error.detail else "#ERROR"].append(row)
    for (column, text), rows in found.items():
        columns[column] = columns[column].scatter(rows, text)
    return pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])


def _table(workbook: fastexcel.ExcelReader, name: str, sheet: str, wanted: Sequence[str]) -> Table | None:
    cells = _text(workbook, sheet)
    if cells.is_empty():
        return None
    top = cells.head(HEADER_ROWS).fill_null("").rows()
    above = find_header(top, wanted)
    read_as = cache(lambda kind: _load(workbook, sheet, kind).to_polars())

    def true_numbers(column: str) -> pl.Series:
        # Read as floats, text such as "1.234" is converted too; read as booleans, only true numbers are.
        numeric = read_as("boolean").to_series(int(column)).is_not_null()
        numeric &= ~cells[column].is_in(["true", "false"]).fill_null(False)
        values = pl.when(numeric).then(read_as("float").to_series(int(column)))
        return pl.select(values).to_series().slice(above + 1)

    return Table(
        f"{name}, sheet {sheet}",
        list(top[above]),
        cells.slice(above + 1).lazy(),
        first_row=above + 2,
        sheet=sheet,
        titles=top[:above],
        true_numbers=true_numbers,
    )
