"""HTML, Excel, CSV and JSON hold the same numbers."""

import json
import math

import pandas as pd
import pytest

from lossmodel.report import load_results
from lossmodel.report.contents import Contents
from lossmodel.report.summary import headline_rows, summary_lines
from tests.report.books import Page, csv_records, number, rounded, sheet_tables

FIELDS = ("value", "low", "high", "predictive", "plug_in", "mc_error")


def document(folder):
    return json.loads((folder / "results.json").read_bytes())


def test_the_json_reads_back_as_the_same_results(book, written):
    assert load_results(written(book) / "results.json") == load_results(written(book)) == book


@pytest.mark.parametrize("which", ["book", "heavy"])
def test_csv_and_workbook_hold_every_estimate_of_the_json(which, request, written):
    folder = written(request.getfixturevalue(which))
    expected = [
        (segment["name"], fit["model"], fit["method"], estimate)
        for segment in document(folder)["segments"]
        for fit in segment["fits"]
        for estimate in fit["estimates"]
    ]
    lines = [line for line in csv_records(folder) if line["model"] != "total"]
    rows = [
        row for row in sheet_tables(folder)["Every estimate of every fit"] if row["model"].value != "total"
    ]
    assert len(expected) > 50
    for (*owner, estimate), line, row in zip(expected, lines, rows, strict=True):
        names = ("segment", "model", "method", "quantity")
        assert (
            [line[name] for name in names]
            == [row[name].value for name in names]
            == [*owner, estimate["quantity"]]
        )
        at = estimate["at"] if isinstance(estimate["at"], list) else [estimate["at"], None]
        wanted = {field: estimate[field] for field in FIELDS} | dict(
            zip(("at", "layer_limit"), at, strict=True)
        )
        wanted |= {f"point_estimates.{loss}": best for loss, best in estimate["point_estimates"].items()}
        for field, value in wanted.items():
            if value is None:
                assert (line[field], row[field].value) in {
                    ("inf", "infinite"),
                    ("NaN", "does not exist"),
                    ("NA", "n/a"),
                }
            else:
                assert float(line[field]) == value
                assert row[field].value == pytest.approx(value, rel=1e-14)


def test_the_page_shows_the_selected_fit_to_three_figures(book, written):
    page = Page(written(book))
    for place, segment in enumerate(document(written(book))["segments"]):
        (fit,) = (
            fit for fit in segment["fits"] if (fit["model"], fit["method"]) == (segment["selected"], "bayes")
        )
        shown = {row["Figure per claim"]: row for row in page.records("figures", place)}
        for label, key in {
            "VaR 99.5%": ("var", 0.995),
            "Mean limited to 100,000": ("limited_mean", 100_000),
            "Layer 200,000 xs 50,000": ("layer", [50_000, 200_000]),
        }.items():
            (estimate,) = (one for one in fit["estimates"] if (one["quantity"], one["at"]) == key)
            for heading, field in {
                "Predictive": "predictive",
                "Median": "value",
                "5%": "low",
                "95%": "high",
            }.items():
                assert number(shown[label][heading]) == rounded(estimate[field])


def test_every_table_of_the_page_is_in_the_workbook_with_the_same_cells(book, written):
    page, sheets, contents = Page(written(book)), sheet_tables(written(book)), Contents.of(book)
    titles = {
        table.key: table.title
        for topics in (contents.book, *contents.segments)
        for tables in topics.values()
        for table in tables
    }
    compared = 0
    for key in page.tables.keys() - {"grid"}:
        shown = [row for place in range(len(page.tables[key])) for row in page.records(key, place)]
        if key.endswith("findings"):
            assert {row["Finding"] for row in shown} <= {row["Finding"].value for row in sheets["Findings"]}
            continue
        for row, cells in zip(shown, sheets[titles[key]], strict=True):
            for heading, words in row.items():
                cell = cells[heading]
                if cell.data_type != "n" or cell.value is None:
                    assert words == (cell.value or "")
                elif words[0] not in "<>":
                    scale = 100 if words.endswith("%") else 1
                    last_place = 10.0 ** -len(words.rstrip("%").partition(".")[2])
                    assert number(words.rstrip("%")) == pytest.approx(
                        scale * cell.value, rel=0.0051, abs=0.51 * last_place * ("e" not in words)
                    )
                    assert ("%" in cell.number_format) == (scale == 100)
                    compared += 1
    assert compared > 1000


def test_the_first_screen_has_each_segment_and_total_per_year(book, written):
    stored, rows = document(written(book)), Page(written(book)).records("grid")
    headlines = [one["money"]["headline"] for one in stored["segments"]] + [
        one["headline"] for one in stored["totals"]
    ]
    assert [row["Segment"].split("|")[0] for row in rows] == [
        "cars",
        "vans",
        "Total, independent",
        "Total, moving together",
    ]
    assert [number(row["Claims used"]) for row in rows[:3]] == [
        *stored["claims"]["segments"].values(),
        stored["claims"]["used"],
    ]
    for row, headline in zip(rows, headlines, strict=True):
        for label, estimate in {
            "Frequency": headline["frequency"],
            "1-in-200 year": headline["one_in_200"],
            "Layer 200,000 xs 50,000": headline["layer_costs"][0],
        }.items():
            cell = row[f"{label}|per year, predictive"]
            assert number(cell) == rounded(estimate["predictive"])
            assert [*map(number, cell.split("|")[-1].split(" to "))] == [
                rounded(estimate["low"]),
                rounded(estimate["high"]),
            ]


def test_the_artifact_the_terminal_and_the_summary_sheet_agree_with_the_json(book, written):
    estimate = book.segments[0].money.headline.one_in_200
    (row,) = (
        row for row in headline_rows(book) if (row["Segment"], row["Figure"]) == ("cars", "1-in-200 year")
    )
    assert (row["Period"], number(row["Predictive"])) == ("per year", rounded(estimate.predictive))
    assert (
        f"1-in-200 year, per year: predictive {row['Predictive']} (90%: {row['5%']} to {row['95%']}"
        in "\n".join(summary_lines(book))
    )
    cells = next(
        one
        for one in sheet_tables(written(book))["Headline figures"]
        if one["Figure"].value == "1-in-200 year"
    )
    assert cells["Predictive"].value == pytest.approx(estimate.predictive, rel=1e-14)


def test_pandas_reads_the_csv_as_numbers_with_infinity(heavy, written):
    table = pd.read_csv(written(heavy) / "estimates.csv")
    assert all(table[field].dtype == float for field in FIELDS)
    (mean,) = table.query("segment == 'wild' and selected == 'yes' and quantity == 'mean'").itertuples()
    assert mean.value == math.inf
    assert "value infinite" in mean.remarks
