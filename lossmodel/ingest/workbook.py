"""Excel workbooks."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.schema import label_key
from lossmodel.config.values import suggestion
from lossmodel.findings import Finding, InputError
from lossmodel.ingest.packed import Content, opened
from lossmodel.ingest.sheet_marks import Marks, read_marks
from lossmodel.ingest.table import HEADER_ROWS, Table, find_header

EVERY_SHEET = "*"


def read_workbook(content: Content, name: str, settings: ClaimSettings, wanted: Sequence[str]) -> list[Table]:
    """The sheets that the settings name, or else the only one that holds the wanted columns."""
    with opened(content) as file:
        saved = file.read()
    try:
        saved, marks = read_marks(saved, name)
        workbook = fastexcel.read_excel(saved)
        tables = {
            title: _table(workbook, name, title, marks.get(title, Marks()), wanted, settings.summed)
            for title in workbook.sheet_names
        }
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException):  # a damaged archive raises errors of many kinds
        raise InputError(
            f"{name}: cannot be opened as a workbook. Remove any password and save it again as xlsx."
        ) from None
    filled = [table for table in tables.values() if table]
    listed = settings.sheet not in ([], [EVERY_SHEET])
    candidates = _named(tables, name, settings.sheet) if listed else filled
    if not candidates:
        raise InputError(f"{name}: is empty. Export the claims again, or set claims.sheet.")
    chosen = [table for table in candidates if listed or table.count(wanted) == len(wanted)]
    if not chosen:  # the nearest, whose columns the refusal will show
        return [max(filled, key=lambda table: (table.count(wanted), table.height))]
    left = [table for table in filled if table not in chosen and resembles(table, chosen[0])]
    # A sheet that is as wide, and lacks a column, has most likely renamed it.
    renamed = [table for table in left if len(table.column_names()) >= len(chosen[0].column_names())]
    if not listed and (renamed or (len(chosen) > 1 and not settings.sheet)):
        lacking = f", though {_titles(renamed)} would need its columns renamed" if renamed else ""
        raise InputError(
            f"{name}: the sheets {_titles(chosen + renamed)} could each hold claims{lacking}. "
            'Set claims.sheet to one of them, to a list, or to "*" for all.'
        )
    if left:
        message = f"{name}: the sheets {_titles(left)} have much the same columns, and were not read."
        remedy = "If they hold claims of this book, add them to claims.sheet."
        chosen[0].findings.append(
            Finding(code="sheets_left_out", level="warning", message=message, remedy=remedy)
        )
    return chosen


def resembles(table: Table, model: Table) -> bool:
    """Whether it has rows, and most of the model's columns."""
    names = model.column_names()
    return table.height > 0 and 2 * table.count(names) > len(names)


def _titles(tables: list[Table]) -> str:
    return ", ".join(str(table.sheet) for table in tables)


def _named(tables: dict[str, Table | None], name: str, sheets: list[str]) -> list[Table]:
    titles = {label_key(title): title for title in tables}
    for sheet in sheets:
        if label_key(sheet) not in titles:
            hint, known = suggestion(sheet, tables), ", ".join(tables)
            raise InputError(f"{name}: has no sheet {sheet!r}.{hint} Set claims.sheet to one of {known}.")
    return [table for key in dict.fromkeys(map(label_key, sheets)) if (table := tables[titles[key]])]


def _load(
    workbook: fastexcel.ExcelReader, sheet: str, kind: Literal["string", "float", "boolean"]
) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind)


def _text(loaded: fastexcel.ExcelSheet) -> pl.DataFrame:
    """Every cell as text. An error such as #REF! must not pass for an empty cell, which may mean no limit."""
    batch, errors = loaded.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    found = defaultdict(list)
    for error in errors.errors if errors else []:
        row, column = error.offset_position
        found[column, "#N/A" if "Error(NA)" in error.detail else "#ERROR"].append(row)
    for (column, text), rows in found.items():
        columns[column] = columns[column].scatter(rows, text)
    return pl.DataFrame([column.alias(str(position)) for position, column in enumerate(columns)])


def _table(
    workbook: fastexcel.ExcelReader,
    name: str,
    sheet: str,
    marks: Marks,
    wanted: Sequence[str],
    summed: list[str],
) -> Table | None:
    loaded = _load(workbook, sheet, "string")
    if not loaded.width or (cells := _text(loaded)).is_empty():
        return None
    # The position of each column that holds anything, by its place in the sheet.
    first = loaded.selected_columns[0].absolute_index
    used = [int(column.name) for column in cells if column.null_count() < cells.height] or [0]
    places = {first + column: str(position) for position, column in enumerate(used)}
    cells = cells.select(pl.nth(column).alias(places[first + column]) for column in used)
    top = cells.head(HEADER_ROWS).fill_null("").rows()
    above = find_header(top, wanted)
    body, start = cells.slice(above + 1), above + 1
    table = Table(f"{name}, sheet {sheet}", list(top[above]), body.lazy(), start + 1, sheet, top[:above])
    table.from_1904 = marks.from_1904
    if marks.numbers:
        table.numbers = pl.Series(marks.numbers[start:], dtype=pl.UInt32)

    # A merged cell holds for each of its rows, but an amount counts once.
    amounts = {position for column in summed for position in table.positions(column)}
    origins: dict[str, np.ndarray] = defaultdict(lambda: np.arange(body.height))
    for column, low, high in marks.merged:
        if low >= start and column in places and places[column] not in amounts:
            origins[places[column]][low - start : high - start + 1] = low - start
    table.cells = body.with_columns(body[column].gather(rows) for column, rows in origins.items()).lazy()
    read_as = cache(lambda kind: _load(workbook, sheet, kind).to_polars().slice(start)[:, used])

    def true_numbers(column: str) -> pl.Series:
        # Read as floats, text such as "1.234" is converted too; read as booleans, only true numbers are.
        numeric = read_as("boolean").to_series(int(column)).is_not_null()
        numeric &= ~body[column].is_in(["true", "false"]).fill_null(False)
        values = pl.select(pl.when(numeric).then(read_as("float").to_series(int(column)))).to_series()
        return values.gather(origins[column]) if column in origins else values

    def under_header(found: pl.DataFrame) -> pl.DataFrame:
        return found.filter(pl.col("row") >= start, pl.col("column").is_in(list(places))).with_columns(
            pl.col("column").replace_strict(places, return_dtype=pl.String),
            position=(pl.col("row") - start).cast(pl.UInt32),
        )

    table.true_numbers = true_numbers
    formats = under_header(marks.currencies).filter(pl.col("position") < body.height)
    table.formats = formats.select(table.formats.columns)
    for (column,), formulas in under_header(marks.unsaved).group_by("column"):
        table.faults[column] = table.refusal(
            formulas["position"],
            f"the formulas in {table.title(column)} have no saved value. Open it in Excel and save it.",
        )
    return table
