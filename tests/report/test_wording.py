"""A number that is missing or not to be trusted is never shown as a plausible one."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lossmodel.config import config_from
from lossmodel.findings import Finding
from lossmodel.formatting import amount, change, percent, three_figures
from lossmodel.ingest import read_book
from lossmodel.portfolio.basis import basis
from lossmodel.report import write_report
from lossmodel.report.headline import Headlines
from lossmodel.report.reading import Reading
from lossmodel.report.summary import summary_lines, summary_markdown
from lossmodel.report.verdict import concerns
from lossmodel.results import Estimate
from lossmodel.results.annual import Money
from lossmodel.results.names import figure_label
from tests.report.books import Page, csv_records, number, renamed, rounded, sheet_tables, with_segment
from tests.report.runs import QUICK, fleet
from tests.support import codes, model_of, results_of


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (1234567, "1,230,000"),
        (999.6, "1,000"),
        (0.012345, "0.0123"),
        (-45.67, "-45.7"),
        (2.0, "2.00"),
        (3e21, "3.00e+21"),
    ],
)
def test_three_significant_figures(value, shown):
    assert three_figures(value) == shown


@given(st.floats(-1e300, 1e300))
def test_any_number_reads_back_as_itself_rounded(value):
    assert number(three_figures(value)) == rounded(value)


def test_money_has_no_exponent_and_nothing_no_sign():
    assert [*map(amount, (2.62e-10, 0.000262, 3e21))] == ["<0.000001", "0.000262", ">999 trillion"]
    assert [*map(change, (-1e-5, 0.0, -0.123))] == ["0.0%", "0.0%", "-12.3%"]


def test_a_trended_threshold_is_named_as_it_was_stated(immature, written):
    assert "losses from 1,500, or 1,530 after trend" in Page(written(immature)).text


def test_no_probability_is_rounded_to_a_certainty():
    assert [*map(percent, (0, 1e-9, 0.00031, 0.99999, 1))] == [
        "0.0%",
        "<0.0001%",
        "0.031%",
        ">99.9%",
        "100.0%",
    ]


def test_a_claim_is_never_labelled_like_a_year():
    assert figure_label("var", 0.995) == "VaR 99.5% per claim"
    assert figure_label("annual_var", 0.995) == "1-in-200 year"
    assert figure_label("annual_var", 0.997) == "VaR 99.7% per year"
    assert figure_label("layer", (1e6, 4e6)) == "Layer 4,000,000 xs 1,000,000 per claim"


def test_each_null_has_its_own_words():
    mean = Estimate(quantity="mean", value=5, low=4, high=None, p_infinite=0.1)
    assert (Reading.of(mean).high, Reading.of(mean).predictive) == ("infinite", "infinite")
    assert Reading.of(mean, signed=True).predictive == "does not exist"
    assert Reading.of(mean, bayesian=False).predictive == "n/a"
    bounded = Reading.of(Estimate(quantity="layer", at=(1, 2), value=1))
    assert (bounded.low, bounded.high, bounded.predictive) == ("n/a",) * 3


def test_a_mean_is_its_median_and_infinite_only_where_that_is_probable(heavy, written):
    rows = {row["Segment"].split("|")[0]: row for row in Page(written(heavy)).records("grid", 1)}
    tame = next(segment for segment in heavy.segments if segment.name == "tame").fit().estimate("mean")
    assert rows["wild"]["Mean|per claim"].startswith("infinite")
    assert number(rows["tame"]["Mean|per claim"]) == rounded(tame.value)
    (limited,) = (cell for heading, cell in rows["wild"].items() if heading.startswith("Mean limited"))
    assert number(limited) > 0


def test_a_figure_that_is_only_an_order_of_size_is_never_passed_in_silence(tmp_path):
    losses = np.random.default_rng(2).lognormal(8, 1, 300)
    far = {"layers": [{"limit": 1e6, "attachment": 1e6}]}
    results = results_of(losses, models={"lognormal": model_of("lognormal")}, measures=far)
    write_report(results, tmp_path)
    page = Page(tmp_path)
    assert results.status == "ok" and "No check found anything" not in page.text
    assert "cannot be quoted as one number" in page.text
    assert "The claims say little of the layer 1,000,000 xs 1,000,000" in page.text


def test_a_book_without_dates_has_nothing_per_year_and_no_total(heavy, written):
    page = Page(written(heavy))
    headings, *rows = page.tables["grid"][1]
    assert all("per claim" in heading for heading in headings[1:-1])
    assert {row[0].split("|")[0]: row[1] for row in rows if len(row) == 3} == {
        "tiny": "No figures: too few claims",
        "Whole book": "No total: figures per claim do not add up",
    }
    assert "Usable with warnings" in page.text
    assert "There are no figures for tiny." in page.text
    assert "the claims have no dates" in page.text


def test_period_currency_basis_and_identity_lead_the_report(book, written):
    first_screen = Page(written(book)).text.partition("Models and experts Which")[0]
    for words in (
        "1 Jan 2016 to 31 Dec 2023",
        "EUR",
        "Insured",
        "in 2024",
        "seed 1",
        "losses from 250",
    ):
        assert words in first_screen
    assert f"{book.run.created:%Y-%m-%d %H:%M:%S}" in first_screen


def test_a_fit_that_did_not_converge_is_marked_wherever_it_shows(book, tmp_path):
    fits = [fit.model_copy(update={"converged": fit.model != "plain"}) for fit in book.segments[0].fits]
    write_report(with_segment(book, fits=fits), tmp_path)
    tables = Page(tmp_path).tables
    for key in ("candidates", "scores", "convergence"):
        rows = [row for row in tables[key][0] if row[0].startswith("plain|")]
        assert rows
        assert all("do not use" in " ".join(row) for row in rows)
    lines = [line for line in csv_records(tmp_path) if (line["segment"], line["model"]) == ("cars", "plain")]
    assert {(line["converged"], "do not use" in line["remarks"]) for line in lines} == {("no", True)}


def test_a_failed_run_says_do_not_use_in_every_output(failed, written):
    assert "Do not use vans: No candidate converged" in Page(written(failed)).text
    assert "Do not use" in summary_lines(failed)[0] and "Do not use" in summary_markdown(failed)


def test_a_forecast_that_fails_its_backtest_is_not_called_usable(written):
    results = fleet(models=QUICK)  # a lognormal misses the large claims, year after year
    assert "backtest_failed" in codes(results.segments[0].findings)
    first_screen = Page(written(results)).text.partition("Since the last good run")[0]
    assert (
        "Not usable as it stands" in first_screen and "the forecast fails this test in cars" in first_screen
    )
    assert "Not usable" in summary_lines(results)[0]


def test_three_findings_lead_and_the_costliest_is_first(book, tmp_path):
    def warning(code, level="warning"):
        return Finding(code=code, level=level, message=f"About {code}.", remedy=f"Mend {code}.")

    results = renamed(book, ["large", "small"]).model_copy(update={"findings": []})
    results = with_segment(results, 0, findings=[warning("f"), warning("d"), warning("tail_misfit")])
    results = with_segment(
        results, 1, findings=[warning("n", "note"), *map(warning, "ad"), warning("e", "error")]
    )
    found = concerns(results, Headlines.of(results))
    assert [one.finding.code for one in found] == ["e", "tail_misfit", "d", "f", "a", "n"]
    write_report(results, tmp_path)
    first_screen, _, rest = Page(tmp_path).text.partition("Since the last good run")
    assert first_screen.count("What to do:") == summary_markdown(results).count("Mend ") == 3
    assert "large, and likewise 1 other segment : About d. What to do: Mend d." in first_screen
    assert "About n." in rest


def test_layers_that_differ_only_in_aggregate_terms_are_told_apart(tmp_path):
    rng = np.random.default_rng(8)
    columns = {
        "loss": rng.lognormal(8, 1, 300),
        "year": rng.integers(2022, 2025, 300),
        "line": ["a", "b"] * 150,
    }
    layer = {"limit": 20_000, "attachment": 10_000}
    measures = {"layers": [layer, layer | {"aggregate_deductible": 30_000}]}
    models = {"lognormal": model_of("lognormal")}
    write_report(
        results_of(columns, {"date": "year", "segment": "line"}, models=models, measures=measures), tmp_path
    )
    page = Page(tmp_path)
    assert "Losses of 2022 to 2024; no window stated" in page.text
    headings, *rows = page.tables["grid"][0]
    assert [heading.partition("|")[0] for heading in headings[-3:-1]] == [
        "Layer 20,000 xs 10,000",
        "Layer 20,000 xs 10,000, aggregate deductible 30,000",
    ]
    assert len(rows) == 3
    for *_, plain, after_terms, _ in rows:
        assert number(after_terms) < number(plain)


def test_the_basis_says_which_segments_were_trended():
    frame = pl.DataFrame({"loss": [5.0, 6.0], "year": [2020, 2021], "line": ["a", "b"]})
    config = config_from(
        {
            "claims": {"amount": "loss", "date": "year", "segment": "line", "threshold": 1},
            "segments": {"b": {"claims": {"trend": {"to": 2026, "rate": "4%"}}}},
        }
    )
    assert set(basis(config, read_book(config, frame))) == {
        "Trend estimated in 1 of 2 segments.",
        "Trended to 2026 at 4% a year in 1 of 2 segments.",
        "Only losses at or above a threshold.",
    }


def test_a_segment_without_yearly_figures_is_kept_out_of_the_yearly_columns(book, tmp_path):
    no_total = {"totals": [], "capital": None, "opinion_effects": {}}
    write_report(with_segment(book, 1, money=Money()).model_copy(update=no_total), tmp_path)
    *_, yearly, per_claim = Page(tmp_path).tables["grid"]
    assert [row[0].partition("|")[0] for row in (*yearly[1:], *per_claim[1:])] == [
        "cars",
        "Whole book",
        "vans",
    ]
    assert all("per year" in heading for heading in yearly[0][1:-1])
    assert all("per claim" in heading for heading in per_claim[0][1:-1])


def test_a_ratio_that_overflows_is_said_to_be_infinite(book, tmp_path):
    selected = book.segments[0].fit()
    hopeless = selected.tail_tests[0].model_copy(update={"expected": 1e-320})
    changed = selected.model_copy(update={"tail_tests": [hopeless]})
    fits = [changed if fit is selected else fit for fit in book.segments[0].fits]
    write_report(with_segment(book, fits=fits), tmp_path)
    assert Page(tmp_path).records("tail")[0]["Actual over expected"] == "infinite"
    assert (
        sheet_tables(tmp_path)["Actual against expected by layer"][0]["Actual over expected"].value
        == "infinite"
    )
