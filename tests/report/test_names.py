"""Whatever a user calls a segment stays text."""

import re
import zipfile

from markdown_it import MarkdownIt

from lossmodel.findings import Finding
from lossmodel.report.summary import headline_rows, summary_lines, summary_markdown
from tests.report.books import HOSTILE, Page, csv_records, renamed, sheet_tables, with_segment


def test_in_the_page(hostile, written):
    page = Page(written(hostile))
    assert sorted(row[0].partition("|losses")[0] for row in page.tables["grid"][0][1:-1]) == sorted(HOSTILE)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "r"}
    links = [attributes["href"] for tag, attributes in page.tags if tag == "a" and "#" in attributes["href"]]
    assert {link.removeprefix("#") for link in links} <= {attributes.get("id") for _, attributes in page.tags}
    assert page.records("statements")[0]["Who, when and why"] == "<b>Ana</b>; =market()"


def test_in_the_workbook(hostile, written):
    cells = [row["Segment"] for row in sheet_tables(written(hostile))["Claims by segment"]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in HOSTILE]
    with zipfile.ZipFile(written(hostile) / "report.xlsx") as book:
        sheets = [book.read(name).decode() for name in book.namelist() if "worksheets/" in name]
    assert not any(re.search("<f[ >]|<hyperlink", sheet) for sheet in sheets)


def test_in_the_csv_a_formula_gets_an_apostrophe_and_a_negative_number_none(hostile, written):
    names = list(dict.fromkeys(line["segment"] for line in csv_records(written(hostile))))
    assert names[: len(HOSTILE)] == ["'=1+1" if name == "=1+1" else name for name in HOSTILE]
    assert not any(line["value"].startswith("'") for line in csv_records(written(hostile)))


def test_no_file_is_named_after_a_segment(hostile, written):
    names = {path.name for path in written(hostile).rglob("*")}
    assert names == {"report.html", "report.xlsx", "estimates.csv", "results.json"}


def test_in_the_artifacts(book, hostile):
    assert {row["Segment"] for row in headline_rows(hostile)} == {"Whole book", *HOSTILE}
    for name in HOSTILE:
        finding = Finding(code="thin_segment", level="error", message=f"{name}\n# thin", remedy="Wait.")
        markdown = summary_markdown(with_segment(renamed(book, [name]), findings=[finding]))
        parts = [part for block in MarkdownIt("commonmark").parse(markdown) for part in block.children or []]
        assert {part.type for part in parts} == {"text", "strong_open", "strong_close"}
        assert f"Error. {name} # thin" in "".join(part.content for part in parts).replace("\u2060", "")
        assert "://" not in markdown


def test_a_terminal_gets_no_control_characters(book):
    lines = summary_lines(renamed(book, ["red\x1b[31m\nline"]))
    assert lines[1].startswith("red [31m line (")
    assert all(line.isprintable() for line in lines)
