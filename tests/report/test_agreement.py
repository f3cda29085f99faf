"""HTML, Excel, CSV and JSON hold the same numbers."""

import json
import math

import pandas as pd
import pytest

from lossmodel.report import load_results, write_report
from lossmodel.report.contents import Contents
from lossmodel.report.summary import headline_rows, summary_lines
from tests.report.books import Page, csv_records, number, renamed, rounded, sheet_tables

FIELDS = ("value", "low", "high", "predictive", "plug_in", "mc_error")


def document(folder):
    return json.loads((folder / "results.json").read_bytes())


def test_the_json_reads_back_as_the_same_results(book, written):
    assert load_results(written(book) / "results.json") == load_results(written(book))
    assert load_results(written(book)).model_dump() == book.model_dump()


@pytest.mark.parametrize("which", ["book", "heavy"])
def test_csv_and_workbook_hold_every_estimate_of_the_json(which, request, written):
    folder = written(request.getfixturevalue(which))
    expected = [
        (segment["name"], fit["model"], fit["method"], estimate)
        for segment in document(folder)["segments"]
        for fit in segment["fits"]
        for estimate in sorted(fit["estimates"], key=lambda one: one["quantity"] == "annual_layer")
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
    for place, segment in enumerate(document(written(book))["segments"]):  # the costlier comes first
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


@pytest.mark.parametrize("which", ["book", "reinsured", "immature"])
def test_every_table_of_the_page_is_in_the_workbook_with_the_same_cells(which, request, written):
    book = request.getfixturevalue(which)
    page, sheets, contents = Page(written(book)), sheet_tables(written(book)), Contents.of(book)
    titles = {
        table.key: table.title
        for topics in (contents.book, *contents.segments)
        for tables in topics.values()
        for table in tables
    }
    compared = 0
    for key in page.tables.keys() - {"grid", "bridge"}:
        shown = [row for place in range(len(page.tables[key])) for row in page.records(key, place)]
        if key.endswith("findings"):
            assert {row["Finding"] for row in shown} <= {row["Finding"].value for row in sheets["Findings"]}
            continue
        if key == "gaps":  # the page ranks them
            shown.sort(key=lambda row: row["Segment"])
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
    assert compared > 700


def test_one_figure_has_one_value_wherever_it_stands(book, written):
    page, folder = Page(written(book)), written(book)
    *rows, total = page.records("grid")
    assert [row["Segment"].split("|")[0] for row in (*rows, total)] == ["cars", "vans", "Whole book"]
    for place, (row, segment) in enumerate(zip(rows, document(folder)["segments"], strict=True)):
        stored, reported = segment["money"]["insured"], page.records("what_ifs", place)[0]
        annual = {
            one["Figure per year"]: one for one in page.records("annual", place) if one["View"] == "Insured"
        }
        assert reported["Case"] == "As reported"
        for label, (estimate, field) in {
            "Expected loss": (stored["loss_cost"], "value"),
            "1-in-200 year": (stored["one_in_200"], "predictive"),
            "Layer 200,000 xs 50,000": (stored["layer_costs"][0], "predictive"),
        }.items():
            cell, value = row[f"{label}|per year"], rounded(estimate[field])
            ends = cell.split("|")[-1]
            assert [*map(number, ends.split(" to "))] == [rounded(estimate["low"]), rounded(estimate["high"])]
            assert number(cell) == number(reported[label]) == value
            assert label not in annual or number(annual[label]["To quote"]) == value
            assert f"{label}, per year: {reported[label]} (90%: {ends}" in "\n".join(summary_lines(book))
            key = segment["name"], label
            (artifact,) = (one for one in headline_rows(book) if (one["Segment"], one["Figure"]) == key)
            assert number(artifact["To quote"]) == value
    (cells,) = (
        one
        for one in sheet_tables(folder)["Headline figures"]
        if (one["Segment"].value, one["Figure"].value) == ("Whole book", "1-in-200 year")
    )
    exact = book.capital.figure("gross", "annual_var", 0.995).predictive
    assert cells["To quote"].value == pytest.approx(exact, rel=1e-14)
    assert number(total["1-in-200 year|per year"]) == rounded(exact)


def test_the_csv_has_each_layer_s_yearly_cost_and_the_book_s_net_year(reinsured, written):
    table = pd.read_csv(written(reinsured) / "estimates.csv")
    costs = table.query("selected == 'yes' and quantity == 'annual_layer'").predictive
    assert [*costs] == pytest.approx([one.money.layers[0].per_year.predictive for one in reinsured.segments])
    (net,) = table.query(
        "segment == 'Whole book, net' and quantity == 'annual_var' and at == 0.995"
    ).predictive
    assert net == pytest.approx(reinsured.capital.figure("net", "annual_var", 0.995).predictive)


def test_a_large_book_has_a_page_for_each_segment_and_every_estimate_in_the_csv(heavy, tmp_path):
    names = [f"line {n}" for n in range(11)]
    write_report(renamed(heavy, names), tmp_path)
    links = {attributes["href"] for tag, attributes in Page(tmp_path).tags if tag == "a"}
    for n, name in enumerate(names, 1):
        assert f"segments/{n}.html" in links and name in Page(tmp_path, f"segments/{n}.html").text
    assert {line["segment"] for line in csv_records(tmp_path)} == set(names)
    assert {row["Segment"].value for row in sheet_tables(tmp_path)["Headline figures"]} >= set(names)


def test_pandas_reads_the_csv_as_numbers_with_infinity(heavy, written):
    table = pd.read_csv(written(heavy) / "estimates.csv")
    assert all(table[field].dtype == float for field in FIELDS)
    (mean,) = table.query("segment == 'wild' and selected == 'yes' and quantity == 'mean'").itertuples()
    assert mean.value == math.inf
    assert "value infinite" in mean.remarks
