import bz2
import gzip
import hashlib
import io
import lzma
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt

from lossmodel.config import config_from, limits
from lossmodel.findings import InputError
from lossmodel.ingest import read_book

ROWS = [
    ["Claims listing"],
    [],
    ["Loss\ndate", "Line", "Amount"],
    [datetime(2020, 3, 4), 7, 1.234],
    [datetime(2021, 4, 3), 7, 2.345],
    [44000, "7 ", "n/a"],
    ["Total", None, 3.579],
]


def xlsx(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return content.getvalue()


def xls(**sheets):
    content, workbook = io.BytesIO(), xlwt.Workbook()
    styles = {datetime: xlwt.easyxf(num_format_str="dd/mm/yyyy")}
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for number, row in enumerate(rows):
            for position, cell in enumerate(row):
                sheet.write(number, position, cell, styles.get(type(cell), xlwt.Style.default_style))
    workbook.save(content)
    return content.getvalue()


@pytest.mark.parametrize("save", [xlsx, xls])
def test_a_workbook(read, save):
    book = read(save(Cover=[["Notes"]], Empty=[], Claims=ROWS), date="loss date", segment="line")
    assert list(book.segments[0].loss) == [1.234, 2.345]
    assert book.segments[0].date.tolist() == [date(2020, 3, 4), date(2021, 4, 3)]
    assert book.set_aside.select("row", "reason").rows() == [(6, "empty"), (7, "total")]


def test_text_in_a_workbook_has_its_own_decimal_mark(losses, refusal):
    assert losses(xlsx(A=[["amount"], [1.234], ["1.234,5"], [1e-12]])) == [1.234, 1234.5, 1e-12]
    assert "claims.decimal" in refusal(xlsx(A=[["amount"], [2.5], ["1.234"]]))


@pytest.mark.parametrize("cell", [True, datetime(2020, 1, 1)])
def test_a_truth_value_or_a_date_is_no_amount(refusal, cell):
    assert "sheet A, row 3" in refusal(xlsx(A=[["amount"], [2.5], [cell]]))


def test_an_error_in_a_formula_is_not_an_empty_cell(refusal):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("C2", ["amount", "cap"])
        sheet.write_column("C3", [5, 7])
        sheet.write_formula("D4", "=1/0", None, "#DIV/0!")
    assert "row 4: '#ERROR' in 'cap'" in refusal(content.getvalue(), limit="cap")


def test_of_two_fitting_sheets_the_config_must_choose(losses, refusal):
    content = xlsx(Gross=[["amount"], [5]], Net=[["amount"], [3]])
    assert "claims.sheet" in refusal(content)
    assert losses(content, sheet="net") == [3]
    assert "Did you mean 'Gross'?" in refusal(content, sheet="Gros")


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for name, content in members.items():
            files.writestr(name, content)
    return archive.getvalue()


CSV = b"ref,amount\nA,5.5\nB,70\n"
JSON_LINES = b'{"ref": "A", "amount": 5.5, "tags": [1]}\n\n{"amount": "70", "ref": 2}\n'
ODS = {
    "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    "META-INF/manifest.xml": "<manifest:manifest/>",
    "content.xml": '<office:document-content><table:table table:name="A">'
    + "".join(
        f"<table:table-row><table:table-cell office:{cell}/></table:table-row>"
        for cell in ('string-value="amount"', 'value="5.5"', 'value="70"')
    )
    + "</table:table></office:document-content>",
}
PACKED = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "gzip of UTF-16": gzip.compress(CSV.decode().encode("utf-16")),
    "zip": zipped(**{"2020/claims.csv": CSV, "__MACOSX/2020/._claims.csv": b"x"}),
    "zip of a workbook": zipped(claims=xlsx(A=[["amount"], [5.5], [70]])),
    "ods": zipped(**ODS),
    "JSON lines": JSON_LINES,
    "gzip of JSON lines": gzip.compress(b"\xef\xbb\xbf" + JSON_LINES),
    "JSON lines from Python": JSON_LINES + b'{"amount": NaN}',
    "JSON list": b'[\n {"amount": 5.5},\n {"amount": 70}]',
}


@pytest.mark.parametrize("kind", PACKED)
def test_packed_files_and_json(losses, kind):
    assert losses(PACKED[kind]) == [5.5, 70]


def test_damaged_files_are_refused(refusal):
    assert "holds 2 files" in refusal(zipped(a=CSV, b=CSV))
    assert "not a whole" in refusal(gzip.compress(CSV)[:-9])
    assert "not whole JSON" in refusal(JSON_LINES[:-9])
    assert "workbook" in refusal(xlsx(A=ROWS)[:900])
    assert "Parquet" in refusal(b"PAR1 and no more")


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("MAX_ROWS", "line,amount\na,1\nb,2\nc,4\n", "more than 2 rows"),
        ("MAX_SEGMENTS", "line,amount\na,1\nb,2\nc,4\n", "3 segments; the most is 2"),
        ("MAX_FILE_BYTES", "line,amount\na,1\n", "is larger than"),
        ("MAX_UNPACKED_BYTES", xlsx(A=ROWS), "unpacks to more than"),
        ("MAX_UNPACKED_BYTES", PACKED["gzip"], "unpacks to more than"),
    ],
    ids=lambda value: str(value)[:18],
)
def test_limits(refusal, monkeypatch, limit, content, cause):
    monkeypatch.setattr(limits, limit, 2)
    assert cause in refusal(content, segment="line")


TYPED = {
    "day": [datetime(2020, 3, 4, 23), datetime(2021, 4, 3), None],
    "line": ["a", "a", None],
    "amount": [1.234, 2.345, float("nan")],
    "tags": [[1], [2], [3]],
}
FRAMES = {
    "polars": lambda: pl.DataFrame(TYPED),
    "lazy": lambda: pl.LazyFrame(TYPED).with_columns(pl.col("line").cast(pl.Categorical)),
    "single precision": lambda: pl.DataFrame(TYPED).cast({"amount": pl.Float32}),
    "decimal": lambda: pl.DataFrame(TYPED | {"amount": [Decimal("1.234"), Decimal("2.345"), None]}),
    "pandas": lambda: pd.DataFrame(TYPED),
    "pandas nullable": lambda: pd.DataFrame(TYPED).astype({"amount": "Float64", "line": "category"}),
    "pandas mixed": lambda: pd.DataFrame(TYPED | {"amount": [1.234, 2.345, "n/a"]}),
    "pandas zoned": lambda: pd.DataFrame(TYPED).assign(
        day=lambda rows: rows.day.dt.tz_localize("US/Pacific")
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_data_frame(kind):
    config = config_from({"claims": {"amount": "amount", "date": "day", "segment": "line"}})
    book = read_book(config, FRAMES[kind]())
    assert list(book.segments[0].loss) == [1.234, 2.345]
    assert book.segments[0].date.tolist() == [date(2020, 3, 4), date(2021, 4, 3)]
    assert book.reconciliation.set_aside == {"empty": 1}


def test_a_frames_hash_follows_its_claims():
    config = config_from({"claims": {"amount": "x"}})
    first, again, other = (read_book(config, pl.DataFrame({"x": [5, x]})).sources for x in (7, 7, 8))
    assert first == again != other


def test_a_pattern_over_files_of_several_kinds(tmp_path):
    folder = tmp_path / "claims [copy]"
    folder.mkdir()
    (folder / "2020.csv").write_text("line;amount\na;1,5\na;0\n")
    (folder / "2021.xlsx").write_bytes(xlsx(A=[["Amount", "Line"], [2.5, "a"]]))
    (folder / "~$2021.xlsx").write_text("lock")
    pl.DataFrame({"amount": [4], "line": ["b"]}).write_parquet(folder / "2022.parquet")
    book = read_book(
        config_from({"claims": {"file": ["*", "2020.csv"], "amount": "amount", "segment": "line"}}, folder)
    )
    assert [list(part.loss) for part in book.segments] == [[1.5, 2.5], [4]]
    assert book.set_aside.select("file", "row").rows() == [("2020.csv", 3)]
    assert [(source.file, source.sha256) for source in book.sources] == [
        (name, hashlib.sha256((folder / name).read_bytes()).hexdigest())
        for name in ("2020.csv", "2021.xlsx", "2022.parquet")
    ]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("*.csv", "is a copy of"),
        ("claim.csv", "Did you mean 'claims.csv'"),
        (".", "is a folder"),
        ([], "required"),
    ],
)
def test_files_that_cannot_be_meant(tmp_path, file, cause):
    for name in ("claims.csv", "claims (1).csv"):
        (tmp_path / name).write_text("amount\n5\n")
    with pytest.raises(InputError, match=cause):
        read_book(config_from({"claims": {"file": file, "amount": "amount"}}, tmp_path))


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([b"C1", b"C2", b"C1"]),
        pa.array([b"\xff\x01", b"\xff\x02", b"\xff\x01"], pa.binary(2)),
        pa.array([bytes(range(16)), bytes(range(200, 216)), bytes(range(16))], pa.uuid()),
        pa.array([Decimal(10**45 + n) for n in (1, 2, 1)], pa.decimal256(50, 0)),
    ],
    ids=lambda ids: str(ids.type),
)
def test_binary_and_wide_ids_stay_apart(losses, ids):
    assert losses(parquet(id=ids, amount=[5, 70, 1]), id="id", rows="transactions") == [6, 70]


def test_text_saved_as_bytes_is_text(read):
    book = read(parquet(line=["Zürich".encode()], amount=[b"5.5"]), segment="line")
    assert (book.reconciliation.segments, book.reconciliation.total) == ({"Zürich": 1}, 5.5)


def test_periods_wide_decimals_and_offset_time_zones(read, refusal):
    months = pd.DataFrame({"month": pd.PeriodIndex(["2020-12", "2021-01"], freq="M")})
    content = parquet(
        month=pa.Table.from_pandas(months)["month"],
        amount=pa.array([Decimal("1.234"), Decimal("70")], pa.decimal256(76, 38)),
        at=pa.array([datetime(2020, 12, 31, hour) for hour in (18, 19)], pa.timestamp("us", "+05:30")),
        tags=[[1], None],
    )
    by_month, by_day = (read(content, date=column).segments[0] for column in ("month", "at"))
    assert list(by_month.loss) == [1.234, 70]
    assert by_month.date.tolist() == [date(2020, 12, 16), date(2021, 1, 16)]
    assert by_day.date.tolist() == [date(2020, 12, 31), date(2021, 1, 1)]
    assert "'tags' holds values of the type List" in refusal(content, id="tags")
