"""What a sheet shows beyond its values, and which sheets are read."""

import io
from contextlib import contextmanager
from datetime import date, datetime

import fastexcel
import openpyxl
import pytest
import xlsxwriter
import xlwt

from lossmodel.ingest.sheet_marks import read_marks
from tests.ingest.test_formats import xlsx


@contextmanager
def sheet_in(content, **options):
    with xlsxwriter.Workbook(content, options) as workbook:
        yield workbook.add_worksheet("A"), workbook.add_format


def test_formulas_with_no_saved_value_are_refused_where_they_are_used(losses, refusal):
    workbook = openpyxl.Workbook()
    for row in [["paid", "reserve"], [100, 5], [200, "=A3"], [300, "=A4"]]:
        workbook.active.append(row)
    workbook.save(content := io.BytesIO())
    assert "rows 3, 4: the formulas in 'reserve'" in refusal(content.getvalue(), amount=["paid", "reserve"])
    assert "no saved value" in refusal(content.getvalue(), amount="paid", segment="reserve")
    assert losses(content.getvalue(), amount="paid") == [100, 200, 300]


@pytest.mark.parametrize(("values", "total"), [((0, 0), None), ((0, 7), 307)])
def test_zeros_that_stand_in_for_formulas_are_not_values(read, refusal, values, total):
    with sheet_in(content := io.BytesIO()) as (sheet, _):
        sheet.write_row("A1", ["paid", "reserve"])
        for row, value in enumerate(values, start=1):
            sheet.write(row, 0, 100 * row)
            sheet.write_formula(row, 1, "=1+1", None, value)
    if total:
        assert read(content.getvalue(), amount=["paid", "reserve"]).reconciliation.total == total
    else:
        assert "no saved value" in refusal(content.getvalue(), amount=["paid", "reserve"])


# First row, last row, column and value, as both writers count them.
MERGED = [(1, 2, 1, "motor"), (3, 5, 1, "fire"), (1, 3, 2, 1.005), (4, 5, 3, 9)]


def merged_xlsx():
    with sheet_in(content := io.BytesIO()) as (sheet, _):
        sheet.write_row("B1", ["line", "cap", "amount"])
        sheet.write_column("D2", [0.5, 1.005, 0.75])
        for first, last, column, value in MERGED:
            sheet.merge_range(first, column, last, column, value)
    return content.getvalue()


def merged_xls():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("A")
    for place in range(3):
        sheet.write(0, place + 1, ["line", "cap", "amount"][place])
        sheet.write(place + 1, 3, [0.5, 1.005, 0.75][place])
    for first, last, column, value in MERGED:
        sheet.write_merge(first, last, column, column, value)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("save", [merged_xlsx, merged_xls])
def test_a_merged_cell_holds_for_each_of_its_rows_but_an_amount_counts_once(read, save):
    fire, motor = read(save(), segment="line", limit="cap").segments
    assert (list(motor.loss), list(motor.censored)) == ([0.5, 1.005], [False, True])
    assert (list(fire.loss), list(fire.limit)) == ([0.75, 9], [1.005, float("inf")])


def test_serial_dates_in_a_workbook_that_counts_from_1904(read):
    with sheet_in(content := io.BytesIO(), date_1904=True) as (sheet, style):
        sheet.write_row("A1", ["day", "amount"])
        sheet.write_datetime("A2", datetime(2020, 3, 24), style({"num_format": "dd/mm/yyyy"}))
        sheet.write("A3", (date(2020, 3, 25) - date(1904, 1, 1)).days)
        sheet.write_column("B2", [5, 7])
    days = read(content.getvalue(), date="day").segments[0].date
    assert days.tolist() == [date(2020, 3, 24), date(2020, 3, 25)]


@pytest.mark.parametrize("cell", ["A1048576", "Z1048576", "XFD1048576"])
def test_a_stray_far_cell_costs_no_memory_and_keeps_its_row(read, cell):
    with sheet_in(content := io.BytesIO()) as (sheet, _):
        sheet.write_row("A3", ["line", "amount"])
        sheet.merge_range("A5:A8", "motor")
        for place, amount in [("B5", 5), ("B7", 0), ("B8", 70)]:
            sheet.write(place, amount)
        sheet.write(cell, "x")
    safe, _ = read_marks(content.getvalue(), "claims.xlsx")
    assert fastexcel.read_excel(safe).load_sheet(0, header_row=None, skip_rows=0).height == 5
    book = read(content.getvalue(), segment="line")
    assert (book.reconciliation.segments, book.reconciliation.total) == ({"motor": 2}, 75)
    assert book.set_aside.select("row", "reason").rows() == [(7, "nil"), (1048576, "empty")]


def test_a_stray_cell_far_beside_a_long_sheet_is_refused(refusal):
    with sheet_in(content := io.BytesIO()) as (sheet, _):
        sheet.write_column("A1", ["amount", *range(1000)])
        sheet.write("XFD3", "x")
    assert "reaches column XFD" in refusal(content.getvalue())


@pytest.mark.parametrize(
    ("formats", "found"),
    [
        (["[$£-809]#,##0.00", "#,##0.00\\ [$€-407]"], "EUR and GBP"),
        (['"$"#,##0', '#,##0 "CHF"'], "CHF and USD"),
        (['"£"#,##0;[Red]-"£"#,##0', '_-[$£-809]* #,##0.00_-;_-[$£-809]* "-"??_-'], None),
        (['"£"#,##0', "[$-409]#,##0_€"], None),
    ],
)
def test_currencies_in_cell_formats(losses, refusal, formats, found):
    with sheet_in(content := io.BytesIO()) as (sheet, style):
        sheet.write_row("A1", ["amount", "fee"])
        for row, (amount, shown) in enumerate(zip([5, 70], formats, strict=True), start=1):
            sheet.write(row, 0, amount, style({"num_format": shown}))
            sheet.write(row, 1, 1, style({"num_format": "[$¥-411]0"}))
    if found:
        assert found in refusal(content.getvalue())
    assert losses(content.getvalue(), one_currency=bool(found)) == [5, 70]


YEARS = {
    "Notes": [["Exported in May"]],
    "2025": [["line", "amount"], ["a", 5], ["b", 0]],
    "2026": [["Listing"], ["amount", "line"], [70, "a"]],
}


@pytest.mark.parametrize("sheet", ["*", [2025, 2026]])
def test_several_sheets(read, sheet):
    book = read(xlsx(**YEARS), sheet=sheet)
    assert (book.reconciliation.total, book.findings) == (75, [])
    assert book.set_aside.select("file", "row").rows() == [("claims.csv, sheet 2025", 3)]
    assert len(book.sources) == 1


def test_no_sheet_with_the_same_columns_is_left_out_in_silence(read, refusal):
    assert "the sheets 2025, 2026" in refusal(xlsx(**YEARS))
    assert "the sheets 2026 have" in read(xlsx(**YEARS), sheet=2025).findings[0].message
    renamed = xlsx(A=[["ref", "line", "amount"], ["x", "a", 5]], B=[["ref", "line", "paid"], ["y", "a", 7]])
    assert "B would need its columns renamed" in refusal(renamed) + refusal(renamed, sheet="*")
    assert "sheet B has no column 'amount'" in refusal(renamed, sheet=["A", "B"])
