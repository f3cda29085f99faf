"""The report's tables as a workbook: real numbers with formats, and a sheet for each topic."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from lossmodel.report.contents import Contents
from lossmodel.report.table import Cell, Column, Table, stacked, text
from lossmodel.report.tables import STATISTICS

MOST_ROWS = 1_000_000  # Excel's own limit is a little higher, and XlsxWriter drops what lies beyond it
_INK = "#17324d"
_FORMATS = {
    "exact": "General",
    "money": "#,##0.00",
    "count": "#,##0",
    "share": "0.0%",
    "change": "+0.0%;-0.0%;0.0%",
    "score": "#,##0.0",
    "ratio": "0.000",
}


def _number_format(kind: str, number: float) -> str:
    if kind in _FORMATS:
        if kind == "share" and 0 < number < 0.01:
            return "0.0000%"
        return "0.0%" if kind == "change" and abs(number) < 0.0005 else _FORMATS[kind]
    if abs(number) >= 100 or not number or isinstance(number, int):
        return _FORMATS["count"]
    decimals = 2 - math.floor(math.log10(abs(number)))
    return "0.00E+00" if decimals > 8 and kind == "number" else "0." + "0" * min(decimals, 8)


def _sheets(contents: Contents, estimates: Table) -> dict[str, list[Table]]:
    """A large book's statistics are left to its pages, and its every estimate to the CSV."""
    by_topic: dict[str, dict[str, list[tuple[str, Table]]]] = {}
    for segment, topics in zip(contents.results.segments, contents.segments, strict=True):
        for topic, tables in topics.items():
            for table in tables:
                if not (contents.large and (topic in STATISTICS or table.folded)):
                    by_topic.setdefault(topic, {}).setdefault(table.key, []).append((segment.name, table))
    sheets = {"Summary": contents.summary} | contents.book
    run = sheets.pop("Run")
    for topic, versions in by_topic.items():
        tables = list(map(stacked, versions.values()))
        sheets[topic] = [*sheets.get(topic, []), *(map(Table.trimmed, tables) if contents.large else tables)]
    lines = [[line] for line in contents.results.run.config.splitlines()]
    config = Table("config", "Resolved config", text("YAML"), lines)
    return sheets | ({} if contents.large else {"Estimates": [estimates]}) | {"Run": [*run, config]}


class _Writer:
    def __init__(self, book: xlsxwriter.Workbook) -> None:
        self.style = cache(lambda **properties: book.add_format({"valign": "top"} | properties))
        self.number_style = cache(lambda shape: self.style(num_format=shape))

    def words(self, sheet: Worksheet, row: int, place: int, words: str, **style: Any) -> None:
        if words:
            sheet.write_string(row, place, words, self.style(**style))

    def column(self, sheet: Worksheet, top: int, place: int, column: Column, cells: Sequence[Cell]) -> None:
        heading = {"bold": True, "font_color": "white", "bg_color": _INK, "text_wrap": True}
        self.words(sheet, top, place, column.heading, align="right" if column.numeric else "left", **heading)
        plain = (
            self.style(align="right", italic=True)
            if column.numeric
            else self.style(text_wrap=column.kind == "prose")
        )
        for row, cell in enumerate(cells, top + 1):
            if not isinstance(cell, str) and math.isfinite(cell):
                sheet.write_number(row, place, cell, self.number_style(_number_format(column.kind, cell)))
            elif cell:
                sheet.write_string(row, place, str(column.show(cell)), plain)

    def sheet(self, sheet: Worksheet, tables: list[Table]) -> None:
        top = 0
        widths: dict[int, int] = {}
        for table in tables:
            rows, note = table.rows[: MOST_ROWS - top], table.note
            if len(rows) < len(table.rows):
                note = f"Only {len(rows):,} of {len(table.rows):,} rows fit on a sheet. results.json has all."
            self.words(sheet, top, 0, table.title, bold=True, font_size=13, font_color=_INK)
            self.words(sheet, top + 1, 0, note, italic=True, font_color="#55616e")
            for place, (column, cells) in enumerate(
                zip(table.columns, zip(*rows, strict=True), strict=False)
            ):
                self.column(sheet, top + 2, place, column, cells)
                longest = max(len(column.show(cell)) for cell in cells[:: len(cells) // 50 + 1])
                widths[place] = max(
                    widths.get(place, 12), min(longest + 3, 60), *map(len, column.heading.split())
                )
            if len(tables) == 1:
                sheet.freeze_panes(3, 1)
                sheet.autofilter(2, 0, 2 + len(rows), len(table.columns) - 1)
            top += len(rows) + 5
        for place, width in widths.items():
            sheet.set_column(place, place, width)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.fit_to_pages(1, 0)


def write_workbook(contents: Contents, estimates: Table, path: Path) -> None:
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        book.set_properties({"title": contents.results.run.name, "created": contents.results.run.created})
        writer = _Writer(book)
        for topic, tables in _sheets(contents, estimates).items():
            writer.sheet(book.add_worksheet(topic), tables)
