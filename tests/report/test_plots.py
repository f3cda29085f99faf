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
from lossmodel.report.plot import BOTTOM, HEIGHT, LEFT, RIGHT, TOP, WIDTH, Axis, Plot, Series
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
    (stroke,) = plot.strokes
    assert stroke.path.count("M") == 2  # a gap where a value is missing
    middle = [(LEFT + RIGHT) / 2, (TOP + BOTTOM) / 2]
    assert [*map(float, re.findall(r"[\d.]+", stroke.path))] == [LEFT, BOTTOM, *middle, RIGHT, TOP]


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


def test_the_report_has_every_plot_and_table(book, written):
    page = Page(written(book))
    assert set(titles(page)) >= {
        *(
            "Density",
            "Survival",
            "QQ",
            "Mean excess",
            "Which component owns which sizes",
            "Annual exceedance",
        ),
        *("Annual exceedance of the book", "pareto [1] alpha"),
    }
    assert page.tables.keys() >= {
        *("reconciliation", "tail", "parameters", "point_estimates", "candidates", "baselines", "methods"),
        *("remarks", "scores", "convergence", "statements", "implied", "sources", "versions", "annual"),
        *("ceded", "layers", "limit_factors", "frequency", "periods", "totals"),
    }
    assert {"Without the largest claim", "Owed to the prior"} <= page.records("sensitivity")[0].keys()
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
    assert "<i>draws</i>" in page.text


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
def test_odd_claims_under_a_poor_model_still_draw(book, steps, place, with_terms, median):
    loss = place[0] + place[1] * np.array(steps, dtype=float)
    odd = with_terms & (np.arange(len(loss)) % 2 == 1)
    limit = np.where(np.arange(len(loss)) % 5 == 0, loss, np.inf) if with_terms else np.inf
    claims = Claims.of(loss, deductible=np.where(odd, loss - place[1] / 2, 0), limit=limit)
    assume(len(np.unique(loss[~claims.censored])) > 4 and np.unique(loss, return_counts=True)[1].max() < 10)
    charts = claim_charts(
        ClaimSummary.of(claims), severity_of(("gamma", median, 50), ("lognormal", median, 0.5))
    )
    plots = claim_plots(book.segments[0].model_copy(update={"charts": charts}), None)
    assert len(plots) == 5
    for plot in plots:
        assert all(re.fullmatch(r"[Mhz\d. -]+", stroke.path) for stroke in plot.strokes)
        assert all(0 <= plot.across(tick) <= WIDTH for tick in plot.x.ticks())
        assert all(0 <= plot.up(tick) <= HEIGHT for tick in plot.y.ticks())
