import math
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from lossmodel.claims import Claims
from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.report import write_report, write_study
from lossmodel.report.charts import claim_plots
from lossmodel.report.headline import Headlines
from lossmodel.report.history import loss_history
from lossmodel.report.markup import BOTTOM, LEFT, RIGHT, TOP, strokes
from lossmodel.report.plot import Axis, Plot, Series
from lossmodel.results.charts import Curve
from lossmodel.results.methods import StudyResult, StudyRow
from tests.report.books import Page, csv_records, sheet_tables
from tests.support import severity_of


def titles(page):
    return [
        attributes["aria-label"]
        for tag, attributes in page.tags
        if "aria-label" in attributes and tag == "svg"
    ]


def test_a_point_lands_where_the_axes_say():
    curve = Curve(name="c", x=[1, 10, 50, 100], y=[0, 5, None, 10])
    plot = Plot("", "", Axis("", 1, 100, log=True), Axis("", 0, 10), [Series(curve, "line", "model")])
    path = strokes(plot, plot.series[0])["line"]
    assert path.count("M") == 2  # a gap where a value is missing
    middle = [(LEFT + RIGHT) / 2, (TOP + BOTTOM) / 2]
    assert [*map(float, re.findall(r"[\d.]+", path))] == [LEFT, BOTTOM, *middle, RIGHT, TOP]


@pytest.mark.parametrize(
    ("low", "high", "last"), [(50, 600_000, "500k"), (0.5, 1.5e7, "10m"), (1, 2e6, "1m")]
)
def test_a_size_axis_is_labelled_up_where_the_layers_are(low, high, last):
    axis = Axis("", low, high, log=True)
    assert axis.mark(axis.ticks()[-1]) == last


def test_the_first_picture_has_the_book_s_actual_years_and_its_forecast(reinsured):
    (plot,) = loss_history(Headlines.of(reinsured).book[0], reinsured)
    actual, forecast = (series.curve for series in plot.series[:2])
    assert (actual.x, forecast.x) == ([*range(2016, 2025)], [2025])
    # The payments are the claims less deductibles of 250 or 1,000.
    claims = reinsured.claims
    assert claims.total - 1000 * claims.used < sum(actual.y) < claims.total - 250 * claims.used
    assert forecast.y[0] == pytest.approx(
        reinsured.capital.figure("gross", "annual_var", 0.5).predictive, rel=0.01
    )


@given(st.floats(1e-12, 1e15), st.floats(1.001, 1e30), st.booleans())
def test_any_axis_has_a_few_ticks_whose_labels_are_their_values(low, ratio, log):
    axis = Axis.over("", [low, low * ratio], log)
    ticks = axis.ticks()
    assert 2 <= len(ticks) <= 8
    for tick in ticks:
        digits, suffix = re.fullmatch(r"(.*?)(k|m|bn|tn|)", axis.mark(tick)).groups()
        scale = {"": 1, "k": 1e3, "m": 1e6, "bn": 1e9, "tn": 1e12}[suffix]
        assert math.isclose(float(digits) * scale, tick, rel_tol=1e-6)
        assert -1e-6 <= axis.share(tick) <= 1 + 1e-6


def test_the_report_has_every_plot_and_table(book, reinsured, immature, written):
    page = Page(written(book))
    pages = [page, Page(written(reinsured)), Page(written(immature))]
    assert {title for one in pages for title in titles(one)} >= {
        *("Density", "Survival", "QQ", "Mean excess", "Hill", "Threshold stability", "Annual exceedance"),
        *("Which component owns which sizes", "Prior and posterior: VaR 99% per claim"),
        *("Past years and the forecast", "Number of claims", "Typical claim", "Backtest"),
        *("Claims, known and projected", "Money, known and projected", "Delay", "Exposure curves"),
        *("Annual exceedance of the book", "Occurrence exceedance of the book"),
    }
    assert {key for one in pages for key in one.tables} >= {
        *("reconciliation", "tail", "parameters", "point_estimates", "candidates", "baselines", "methods"),
        *("remarks", "scores", "convergence", "statements", "implied", "sources", "versions", "annual"),
        *("ceded", "layers", "limit_factors", "frequency", "periods", "totals", "trends", "backtest"),
        *("completion", "effects", "groups", "bands", "capital", "treaties", "premiums", "allocation"),
    }
    assert "no estimate of reserves" in pages[2].text
    assert {"Without the largest claim", "With no priors (EM)"} <= page.records("sensitivity")[0].keys()
    assert "Estimate, prudent" in page.records("point_estimates")[0]
    assert all(digest in page.text for digest in book.run.sources.values())
    assert " ".join(book.run.config.split()) in page.text


@pytest.fixture
def study():
    rows = [
        StudyRow(
            size=size,
            model="=m",
            method=method,
            seconds=size / 1e3,
            interval_width=size**-0.5,
            converged=converged,
        )
        for size in (100, 10_000)
        for method, converged in (("bayes", 3), ("em", 1))
    ]
    return StudyResult(source="<i>draws</i>", level=0.99, repeats=3, hardware="2 cores", rows=rows)


def test_a_study_is_written_as_page_csv_and_json(study, tmp_path):
    write_study(study, tmp_path)
    assert StudyResult.model_validate_json((tmp_path / "study.json").read_bytes()) == study
    lines, page = csv_records(tmp_path, "study.csv"), Page(tmp_path, "study.html")
    assert [(line["Size"], line["Model"], line["Seconds"]) for line in lines[::2]] == [
        ("100", "'=m", "0.1"),
        ("10000", "'=m", "10.0"),
    ]
    assert [row["Interval width"] for row in page.records("study")] == ["10.0%", "10.0%", "1.0%", "1.0%"]
    assert page.records("study")[1]["Remarks"] == "2 not converged: do not use"
    assert titles(page) == ["Run time", "Width of the 90% interval of the 99% VaR"]
    assert "<i>draws</i>" in page.text and "The smallest sample can be the slowest" in page.text


def test_a_study_is_in_the_main_report_too(study, heavy, tmp_path):
    write_report(heavy.model_copy(update={"study": study}), tmp_path)
    assert len(Page(tmp_path).records("study")) == 4
    assert [row["Size"].value for row in sheet_tables(tmp_path)["Run time and precision by sample size"]] == [
        100,
        100,
        10_000,
        10_000,
    ]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 30), min_size=8, max_size=40),
    st.sampled_from([(0, 1e-6), (0, 1), (0, 1e12), (1e9, 1)]),
    st.booleans(),
    st.sampled_from([1e-3, 1, 1e9]),
)
def test_odd_claims_under_a_poor_model_still_draw(steps, place, with_terms, median):
    loss = place[0] + place[1] * np.array(steps, dtype=float)
    odd = with_terms & (np.arange(len(loss)) % 2 == 1)
    limit = np.where(np.arange(len(loss)) % 5 == 0, loss, np.inf) if with_terms else np.inf
    claims = Claims.of(loss, deductible=np.where(odd, loss - place[1] / 2, 0), limit=limit)
    assume(len(np.unique(loss[~claims.censored])) > 4 and np.unique(loss, return_counts=True)[1].max() < 10)
    model = severity_of(("gamma", median, 50), ("lognormal", median, 0.5))
    charts = claim_charts(ClaimSummary.of(claims), model, model)
    plots = claim_plots(charts, ["gamma", "lognormal"])
    assert len(plots) >= 5
    for plot in plots.values():
        paths = [path for series in plot.series for path in strokes(plot, series).values()]
        assert all(re.fullmatch(r"[MHVhz\d. -]*", path) for path in paths)
        assert all(
            -1e-6 <= axis.share(tick) <= 1 + 1e-6 for axis in (plot.x, plot.y) for tick in axis.ticks()
        )
