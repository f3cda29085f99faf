"""The library as a notebook uses it."""

import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import lossmodel as lm
from tests.support import model_of, results_of

matplotlib.use("agg")
LOSSES = np.random.default_rng(1).lognormal(8, 1.2, 400)


@pytest.fixture(scope="module")
def results():
    columns = {"loss": LOSSES, "year": np.arange(400) % 6 + 2021, "line": np.repeat(["<b>$x$", "fire"], 200)}
    models = {"lognormal": model_of("lognormal"), "pareto": model_of("pareto")}
    return results_of(columns, {"date": "year", "segment": "line"}, models=models)


def test_the_predictive_distribution_is_the_conjugate_student_t():
    severity, logs = lm.fit(LOSSES, "lognormal").severity, np.log(LOSSES)
    exact = stats.t(399, logs.mean(), logs.std(ddof=1) * (1 + 1 / 400) ** 0.5)
    x = np.array([[100.0, 3000], [3e4, 2e5]])
    assert severity.sf(x) == pytest.approx(exact.sf(np.log(x)), rel=0.05)
    assert severity.cdf(severity.ppf([0.1, 0.99])) == pytest.approx([0.1, 0.99])
    assert (severity.sf(-5), severity.sf(np.inf), severity.pdf(-1)) == (pytest.approx(1), 0, 0)
    assert stats.kstest(np.log(severity.rvs(20_000, random_state=2)), exact.cdf).statistic < 0.012
    assert np.array_equal(severity.rvs((2, 3), 5), severity.rvs((2, 3), 5))


def test_arrays_and_series_give_one_fit_and_em_gives_maximum_likelihood():
    kept, limits = LOSSES[LOSSES >= 1000], np.where(np.arange(400) % 2, 20_000, np.nan)
    fits = [
        lm.fit(kind(LOSSES), ["lognormal"], threshold=1000, limit=kind(limits), method="em")
        for kind in (np.asarray, pd.Series, pl.Series, list)
    ]
    assert all(fit.estimates == fits[0].estimates for fit in fits)
    scale, alpha = (
        lm.fit(kept, "pareto", threshold=1000, method="em").estimate(f"components.0.{name}").value
        for name in ("scale", "alpha")
    )
    shape, _, spread = stats.genpareto.fit(kept, floc=1000)
    assert (1 / alpha, scale / alpha) == pytest.approx((shape, spread), rel=1e-3)


@pytest.mark.parametrize(
    ("amounts", "options", "words"),
    [
        (LOSSES, {"model": "gama"}, "did you mean gamma"),
        (LOSSES, {"limit": [1, 2]}, "one value for each claim"),
        (LOSSES[:3], {}, "at least 5 claims"),
        (LOSSES, {"method": "em"}, "name its families"),
        (LOSSES, {"deductible": 5000}, "deductible"),
        (None, {"model": "gamma"}, "must be fixed"),
    ],
)
def test_bad_input_is_refused_in_words(amounts, options, words):
    with pytest.raises(lm.InputError, match=words):
        lm.fit(amounts, **options)


def test_a_known_curve_is_priced_with_no_claims():
    curve = {"family": "pareto", "priors": {"scale": {"fixed": 5000}, "alpha": {"fixed": 2}}}
    fit = lm.fit(None, curve, layers=[(5000, 10_000)])
    assert fit.estimate("layer", (5000, 10_000)).value == pytest.approx(5000**2 * (1 / 10_000 - 1 / 20_000))
    assert fit.severity.ppf(0.99) == pytest.approx(stats.lomax(2, scale=5000).ppf(0.99))
    assert len(fit.plot().axes) == 1


def test_compare_ranks_the_true_family_first():
    table = lm.compare(LOSSES, ["gamma", "lognormal"])
    assert list(table.index) == ["lognormal", "gamma"] and table["weight"].sum() == pytest.approx(1)
    fits = [lm.fit(LOSSES, name) for name in ("gamma", "lognormal")]
    assert lm.compare(*fits).equals(table) and lm.compare(fits).equals(table)
    best = stats.lognorm.logpdf(LOSSES, *stats.lognorm.fit(LOSSES, floc=0)).sum()
    assert table.loc["lognormal", "elpd"] == pytest.approx(best - 2, abs=0.5)  # as Akaike has it
    with pytest.raises(lm.InputError, match="different claims"):
        lm.compare(fits[0], lm.fit(LOSSES[1:], "gamma"))


def test_every_fit_of_a_run_has_its_severity(results):
    for fit in results.segments[0].fits:
        figure = fit.estimate("var", 0.9)
        assert fit.severity.ppf(0.9) == pytest.approx(figure.predictive or figure.value, rel=0.03)


def test_results_give_frames_and_show_themselves(results, tmp_path):
    segment = results.segments[0]
    assert results.summary().loc["fire", "expected_loss"] == results.segments[1].money.insured.loss_cost.value
    assert len(results.to_frame()) == sum(len(fit.estimates) for one in results.segments for fit in one.fits)
    assert segment.summary()["weight"].sum() == pytest.approx(1)
    assert (
        segment.fit().summary().query("quantity == 'mean'")["value"].item()
        == segment.fit().estimate("mean").value
    )
    for shown in (results, segment, segment.fit(), segment.fit("pareto", "em")):
        assert "<table" in (page := shown._repr_html_()) and "<b>$x" not in page.replace("<p><b>", "")
        shown.plot().savefig(tmp_path / "figure.png", dpi=30)
    [axes] = segment.plot("survival").axes
    assert list(axes.lines[0].get_ydata()) == segment.charts["survival"][1].y


def test_results_survive_pickling_and_stored_ones_say_that_they_have_no_draws(results, tmp_path):
    copy = pickle.loads(pickle.dumps(results))
    assert copy.segments[0].fit().severity.sf(1e4) == results.segments[0].fit().severity.sf(1e4)
    lm.write_report(results, tmp_path)
    stored = lm.load_results(tmp_path)
    assert stored == results
    with pytest.raises(ValueError, match="figures only"):
        stored.segments[0].fit().severity.sf(1)


def test_an_infinite_limit_overrules_a_heap():
    capped = np.minimum(LOSSES, 10_000)
    found = [lm.fit(capped, "lognormal", limit=limit, method="em") for limit in (None, np.inf)]
    assert ["limit_assumed" in [one.code for one in fit.findings] for fit in found] == [True, False]
    below = np.log(capped[capped < 10_000])  # the heap is then a point mass
    assert found[1].estimate("components.0.sigma").value == pytest.approx(below.std(), rel=1e-3)


def test_a_frame_of_one_column_and_limits_with_gaps_are_taken():
    limits = [None, 20_000] * 200
    given = lm.fit(pd.DataFrame({"loss": LOSSES}), "lognormal", limit=limits, method="em")
    assert (
        given.estimates == lm.fit(LOSSES, "lognormal", limit=np.array(limits, float), method="em").estimates
    )


@pytest.mark.parametrize(
    ("amounts", "options", "advice"),
    [(LOSSES - 3000, {}, "signed=True"), (LOSSES, {"threshold": LOSSES / 2}, "deductible")],
)
def test_what_cannot_be_meant_is_refused(amounts, options, advice):
    with pytest.raises(lm.InputError, match=advice):
        lm.fit(amounts, "student_t", **options)
