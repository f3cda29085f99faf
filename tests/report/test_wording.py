"""A number that is missing or not to be trusted is never shown as a plausible one."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lossmodel.config import config_from
from lossmodel.findings import Finding
from lossmodel.ingest import read_book
from lossmodel.portfolio.basis import basis
from lossmodel.report import write_report
from lossmodel.report.reading import Reading
from lossmodel.report.summary import summary_lines, summary_markdown
from lossmodel.report.verdict import concerns
from lossmodel.report.wording import figure_label, percent, three_figures
from lossmodel.results import Estimate
from lossmodel.results.annual import Money
from tests.report.books import Page, csv_records, number, renamed, rounded, sheet_tables, with_segment
from tests.support import model_of, results_of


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


def test_no_probability_is_rounded_to_a_certainty():
    assert [*map(percent, (0, 1e-9, 0.00031, 0.99999, 1))] == [
        "0.0%",
        "<0.0001%",
        "0.031%",
        ">99.9%",
        "100.0%",
    ]


def test_a_claim_is_never_labelled_like_a_year():
    assert figure_label("var", 0.995) == "VaR 99.5%, per claim"
    assert figure_label("annual_var", 0.995) == "1-in-200 year, per year"
    assert figure_label("annual_var", 0.997) == "VaR 99.7%, per year"
    assert figure_label("layer", (1e6, 4e6)) == "Layer 4,000,000 xs 1,000,000, per claim"


def test_each_null_has_its_own_words():
    mean = Estimate(quantity="mean", value=5, low=4, high=None, p_infinite=0.1)
    assert (Reading.of(mean).high, Reading.of(mean).predictive) == ("infinite", "infinite")
    assert Reading.of(mean, signed=True).predictive == "does not exist"
    assert Reading.of(mean, bayesian=False).predictive == "n/a"
    bounded = Reading.of(Estimate(quantity="layer", at=(1, 2), value=1))
    assert (bounded.low, bounded.high, bounded.predictive) == ("n/a",) * 3


def test_an_infinite_mean_keeps_medians_in_a_column_of_their_own(heavy, written):
    rows = {row["Segment"]: row for row in Page(written(heavy)).records("grid")}
    tame = next(segment for segment in heavy.segments if segment.name == "tame").fit().estimate("mean")
    assert rows["wild"]["Mean|per claim, predictive"] == "infinite|100.0% probability of no mean"
    assert number(rows["tame"]["Mean|per claim, predictive"]) == rounded(tame.predictive)
    assert number(rows["tame"]["Mean|per claim, median"]) == rounded(tame.value)
    (limited,) = (cell for heading, cell in rows["wild"].items() if heading.startswith("Limited mean"))
    assert number(limited) > 0


def test_a_book_without_dates_has_nothing_per_year_and_no_total(heavy, written):
    page = Page(written(heavy))
    headings, *rows = page.tables["grid"][0]
    assert all("per claim" in heading for heading in headings[2:])
    assert {row[0]: row[2] for row in rows if len(row) == 3} == {
        "tiny": "No figures: too few claims",
        "Total": "No total: figures per claim do not add up",
    }
    assert "Usable with warnings" in page.text
    assert "There are no figures for tiny." in page.text
    assert "the claims have no dates" in page.text


def test_period_currency_basis_and_identity_lead_the_report(book, written):
    first_screen = Page(written(book)).text.partition("Since the last good run")[0]
    for words in (
        "1 Jan 2020 to 31 Dec 2024",
        "EUR",
        "Ground-up",
        "Not trended",
        "seed 1",
        "losses from 250",
    ):
        assert words in first_screen
    assert f"{book.run.created:%Y-%m-%d %H:%M:%S}" in first_screen


def test_a_fit_that_did_not_converge_is_marked_wherever_it_shows(book, tmp_path):
    fits = [fit.model_copy(update={"converged": fit.model != "plain"}) for fit in book.segments[0].fits]
    write_report(with_segment(book, fits=fits), tmp_path)
    tables = Page(tmp_path).tables
    for key in ("candidates", "scores", "other_methods", "convergence"):
        rows = [row for row in tables[key][0] if row[0] == "plain"]
        assert rows
        assert all("do not use" in " ".join(row) for row in rows)
    lines = [line for line in csv_records(tmp_path) if (line["segment"], line["model"]) == ("cars", "plain")]
    assert {(line["converged"], "do not use" in line["remarks"]) for line in lines} == {("no", True)}


def test_a_failed_run_says_do_not_use_and_shows_no_total(book, tmp_path):
    error = Finding(code="no_fit", level="error", message="No candidate converged.", remedy="Simplify.")
    failed = with_segment(book, selected=None, findings=[error], money=Money())
    failed = failed.model_copy(update={"status": "failed", "totals": []})
    write_report(failed, tmp_path)
    page = Page(tmp_path)
    assert "Do not use cars: No candidate converged." in page.text
    assert page.tables["grid"][0][-1][2] == "No total: it would lack cars"
    assert "Do not use" in summary_lines(failed)[0]


def test_at_most_five_findings_lead_and_the_costliest_is_first(book, tmp_path):
    def warning(code, level="warning"):
        return Finding(code=code, level=level, message=f"About {code}.", remedy=f"Mend {code}.")

    results = renamed(book, ["small", "large", "other"]).model_copy(update={"findings": []})
    results = with_segment(
        results, 0, claims=10, findings=[warning("n", "note"), *map(warning, "abcd"), warning("e", "error")]
    )
    results = with_segment(results, 1, claims=10_000, findings=[warning("f"), warning("tail_misfit")])
    results = with_segment(results, 2, claims=20, findings=[warning("d")])
    assert [one.finding.code for one in concerns(results)] == [
        "e",
        "tail_misfit",
        "f",
        "d",
        "a",
        "b",
        "c",
        "n",
    ]
    write_report(results, tmp_path)
    page = Page(tmp_path)
    assert page.text.count("What to do:") == summary_markdown(results).count("Mend ") == 5
    assert "other, and likewise 1 other segment : About d. What to do: Mend d." in page.text
    assert "About n." in page.text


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
    assert [heading.partition("|")[0] for heading in headings[-2:]] == [
        "Layer 20,000 xs 10,000",
        "Layer 20,000 xs 10,000, aggregate deductible 30,000",
    ]
    assert len(rows) == 4
    for *_, plain, after_terms in rows:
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
        "Not trended in 1 of 2 segments.",
        "Trended to 2026 at 4% a year in 1 of 2 segments.",
        "Only losses at or above a threshold.",
    }


def test_a_segment_without_yearly_figures_is_kept_out_of_the_yearly_columns(book, tmp_path):
    write_report(with_segment(book, 1, money=Money()).model_copy(update={"totals": []}), tmp_path)
    yearly, per_claim = Page(tmp_path).tables["grid"]
    assert [row[0].partition("|")[0] for row in (*yearly[1:], *per_claim[1:])] == ["cars", "Total", "vans"]
    assert all("per year" in heading for heading in yearly[0][2:])
    assert all("per claim" in heading for heading in per_claim[0][2:])


def test_a_ratio_that_overflows_is_said_to_be_infinite(book, tmp_path):
    selected = book.segments[0].fit()
    hopeless = selected.tail_tests[0].model_copy(update={"expected": 1e-320})
    write_report(with_segment(book, fits=[selected.model_copy(update={"tail_tests": [hopeless]})]), tmp_path)
    assert Page(tmp_path).records("tail")[0]["Actual over expected"] == "infinite"
    assert (
        sheet_tables(tmp_path)["Actual against expected by layer"][0]["Actual over expected"].value
        == "infinite"
    )
