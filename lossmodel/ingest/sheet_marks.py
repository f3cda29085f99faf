"""What a worksheet says beyond its values, which the reader of values does not give.

Rows and columns count from 0, at cell A1.
"""

import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

import polars as pl

from lossmodel.config import limits
from lossmodel.findings import InputError
from lossmodel.ingest.packed import ZIP, refuse_oversized
from lossmodel.ingest.spelling import currency_named

_CELL = r"<(?:\w+:)?c [^>]*"
_FORMULA = rf"{_CELL}><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)(?:<(?:\w+:)?v>[^<]*)?"
_SPARSE = 10_000  # blank rows beyond one for each cell, from which the gaps in a sheet are closed


def _no_cells() -> pl.DataFrame:
    return pl.DataFrame(schema={"row": pl.Int64, "column": pl.Int64, "currency": pl.String})


@dataclass
class Marks:
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # column, first row and last row
    unsaved: pl.DataFrame = field(default_factory=_no_cells)  # formulas that have no saved value
    currencies: pl.DataFrame = field(default_factory=_no_cells)  # cells whose format shows a currency
    numbers: list[int] | None = None  # where gaps were closed, the number that each row had
    from_1904: bool = False  # the year in which serial dates begin, in place of 1900


def read_marks(content: bytes, name: str) -> tuple[bytes, dict[str, Marks]]:
    """The workbook, safe to load, and the marks of its sheets by title."""
    if not content.startswith(ZIP):
        return content, _of_xls(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        refuse_oversized(name, sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():  # xlsb or ods
            return content, {}
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        settings = {key: value in ("1", "true") for part in book for key, value in part.items()}
        styles, marks, closed = _currency_styles(archive), {}, dict[str, str]()
        for title, member in _sheet_members(archive, book).items():
            xml, numbers = _without_gaps(
                archive.read(member).decode(errors="replace"), f"{name}, sheet {title}"
            )
            closed |= {member: xml} if numbers else {}
            marks[title] = Marks(
                merged=_merged(xml),
                unsaved=_unsaved(xml, never_calculated=settings.get("fullCalcOnLoad", False)),
                currencies=_styled(xml, styles),
                numbers=numbers,
                from_1904=settings.get("date1904", False),
            )
        if closed:
            with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
                for member in archive.namelist():
                    rewritten.writestr(member, closed.get(member) or archive.read(member))
            content = copy.getvalue()
    return content, marks


def _sheet_members(archive: zipfile.ZipFile, book: ElementTree.Element) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.get("Id"): str(PurePosixPath("/xl", link.attrib["Target"]))[1:] for link in links}
    return {
        sheet.attrib["name"]: members[link]
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and members.get(link) in archive.namelist()
    }


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _cells(xml: str, pattern: str) -> pl.DataFrame:
    """The `row`, `column` and `xml` of each match that begins at a cell's tag."""
    found = pl.Series("xml", [xml]).str.extract_all(pattern).explode().to_frame()
    place = pl.col("xml").str.extract_groups(r' r="(?<column>[A-Z]+)(?<row>\d+)"')
    found = found.with_columns(place.struct.unnest()).drop_nulls()
    columns = {letters: _column(letters) for letters in found["column"].unique()}
    return found.with_columns(
        pl.col("row").cast(pl.Int64) - 1, pl.col("column").replace_strict(columns).cast(pl.Int64)
    )


def _without_gaps(xml: str, name: str) -> tuple[str, list[int] | None]:
    """The reader holds a sheet's whole rectangle in memory, so one stray far cell would exhaust it."""
    cells = _cells(xml, rf"{_CELL}[^/]>")
    if cells.is_empty():
        return xml, None
    height, width = cells.select(pl.col("row", "column").max() + 1).row(0)
    numbers = None
    if height > cells.height + _SPARSE:
        numbers = (cells["row"].unique().sort() + 1).to_list()
        order = pl.Series(numbers)

        def moved(tag: re.Match[str]) -> str:
            first = re.sub(
                r'(?<=["A-Z])\d+(?=:)', lambda row: str(order.search_sorted(int(row[0])) + 1), tag[0]
            )
            return re.sub(
                r'\d+(?="$)', lambda row: str(order.search_sorted(int(row[0]), "right") or 1), first
            )

        xml, height = re.sub(r' (?:r|ref)="[A-Z]*\d+(?::[A-Z]+\d+)?"', moved, xml), len(numbers)
    if width * height > max(limits.MAX_SHEET_CELLS, 4 * cells.height):
        far = cells.sort("column")["xml"][-1].partition(' r="')[2].partition('"')[0].rstrip("0123456789")
        raise InputError(
            f"{name}: reaches column {far} and has {height:,} rows, but most of its cells are empty. "
            "Delete the stray cells, or save the claims as CSV."
        )
    return xml, numbers


def _merged(xml: str) -> list[tuple[int, int, int]]:
    ranges = re.findall(r'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml)
    return [(_column(letters), int(first) - 1, int(last) - 1) for letters, first, last in ranges]


def _unsaved(xml: str, never_calculated: bool) -> pl.DataFrame:
    """Programs that write formulas leave out the value, or write 0 and ask Excel to calculate on opening."""
    cell = pl.col("xml")
    value = cell.str.extract(r"v>([^<]+)$")
    missing = value.is_null() & ~cell.str.contains(r'^[^>]* t="(?:str|inlineStr)"')
    all_zero = (value == "0").all().over("column") & never_calculated
    return _cells(xml, _FORMULA).filter(missing | all_zero)


def _currency_of(number_format: str) -> str | None:
    """[$€-407] shows a currency, while [$-409] and [Red] do not."""
    return currency_named(re.sub(r"\[(?:\$([^\]-]*))?[^\]]*\]|_.", r" \1 ", number_format).replace("\\", ""))


def _currency_styles(archive: zipfile.ZipFile) -> dict[str, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    shown = {
        one.get("numFmtId"): _currency_of(one.get("formatCode", ""))
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    found = (shown.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): currency for number, currency in enumerate(found) if currency}


def _styled(xml: str, styles: dict[str, str]) -> pl.DataFrame:
    if not styles:
        return _no_cells()
    cells = _cells(xml, rf'{_CELL}\bs="(?:{"|".join(styles)})"(?:[^>]*[^/])?>')
    currency = pl.col("xml").str.extract(r'\bs="(\d+)"').replace(styles)
    return cells.select("row", "column", currency=currency)


def _of_xls(content: bytes) -> dict[str, Marks]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, logfile=io.StringIO(), ignore_workbook_corruption=True
    )
    shown = {key: _currency_of(one.format_str or "") for key, one in book.format_map.items()}
    marks = {}
    for sheet in book.sheets():
        styled = [
            (row, column, currency)
            for row in range(sheet.nrows)
            for column, cell in enumerate(sheet.row(row))
            if cell.value != "" and (currency := shown.get(book.xf_list[cell.xf_index].format_key))
        ]
        marks[sheet.name] = Marks(
            merged=[(column, first, end - 1) for first, end, column, _ in sheet.merged_cells],
            currencies=pl.DataFrame(styled, schema=_no_cells().schema, orient="row"),
            from_1904=bool(book.datemode),
        )
    return marks
