"""Spliced tails and the average over models, from claims to figures."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import lossmodel as lm
from lossmodel.claims import Claims
from lossmodel.fitting.pareto_tail import Exceedances, natural
from lossmodel.fitting.summary import ClaimSummary
from tests.support import codes, model_of, results_of

SPLICE = {"components": ["lognormal"], "tail": "generalised_pareto"}


def inside(estimate, truth, slack=1.0):
    return (
        estimate.value - slack * (estimate.value - estimate.low)
        < truth
        < estimate.value + slack * (estimate.high - estimate.value)
    )


@pytest.mark.parametrize("shape", [-0.4, 0.1, 0.8])
def test_the_tails_mode_is_scipys_maximum_likelihood(shape):
    losses = stats.genpareto(shape, 0, 1000).rvs(10_000, np.random.default_rng(1))
    claims = Exceedances.ladder(ClaimSummary.of(Claims.of(losses)))[0]
    excess = losses[losses > claims.threshold] - claims.threshold
    best, _, scale = stats.genpareto.fit(excess, shape, floc=0)
    grid = claims.posterior(np.zeros_like)
    assert np.ravel(natural(grid.mode)) == pytest.approx([scale, best], rel=0.004, abs=0.003)
    shapes = grid.draw(4000, np.random.default_rng(2))[:, 0]
    trials, scales = best + np.linspace(-0.12, 0.12, 41), scale * np.exp(np.linspace(-0.12, 0.12, 41))
    logs = stats.genpareto.logpdf(excess, trials[:, None, None], 0, scales[:, None]).sum(axis=2)
    exact = special.softmax(logs).sum(axis=1)
    assert shapes.mean() == pytest.approx(exact @ trials, abs=0.002)
    assert shapes.std() == pytest.approx((exact @ (trials - exact @ trials) ** 2) ** 0.5, rel=0.07)


def test_a_splice_recovers_a_layer_under_deductibles_limits_and_a_point_mass():
    rng, count = np.random.default_rng(3), 60_000
    # Evenly spaced quantiles under each set of terms, so that no luck of the largest claims is in the test.
    body, tail = ((np.arange(size) + 0.5) / size for size in (7500, 500))
    each = np.concatenate(
        [stats.lognorm(0.8, scale=1100).ppf(body), np.full(2000, 900.0), 8000 * tail ** (-1 / 1.8)]
    )
    losses = np.tile(each, 6) * np.where(np.tile(each, 6) == 900, 1, rng.uniform(0.99, 1.01, count))
    deductible, limit = np.repeat([0, 1500, 10_000] * 2, 10_000), np.repeat([60_000, 500_000], 30_000)
    seen = losses > deductible
    terms = {"deductible": deductible[seen], "limit": limit[seen], "layers": [(50_000, 200_000)]}
    fit = lm.fit(np.minimum(losses, limit)[seen], SPLICE, **terms)
    true = 0.05 * 8000**1.8 * (50_000**-0.8 - 250_000**-0.8) / 0.8
    assert inside(fit.estimate("layer", (50_000, 200_000)), true, 1.8) and fit.fits_tail
    assert inside(fit.estimate("tail.shape"), 1 / 1.8, 1.8)
    assert fit.estimate("masses.0.weight").value == pytest.approx(0.2, abs=0.01)


def test_a_bounded_loss_gets_a_negative_shape():
    losses = 50_000 * np.random.default_rng(4).beta(2, 3, 5000)
    fit = lm.fit(losses, levels=[0.9999])
    assert fit.weights["spliced"] > 0.8
    assert fit.estimate("var", 0.9999).value == pytest.approx(50_000 * stats.beta(2, 3).ppf(0.9999), rel=0.08)


def test_a_firm_opinion_and_a_prior_on_the_shape_rule_a_thin_tail():
    losses = np.random.default_rng(5).lognormal(8, 1, 60)
    opinion = {"quantity": "var", "at": 0.995, "between": [95_000, 105_000]}
    for model in (SPLICE, None):
        var = lm.fit(losses, model, opinions=[opinion]).estimate("var", 0.995)
        assert (var.low, var.high) == pytest.approx((95_000, 105_000), rel=0.02)
    shape = lm.fit(losses, SPLICE | {"tail": {"priors": {"shape": {"between": [0.28, 0.32]}}}}).estimate(
        "tail.shape"
    )
    assert (shape.low, shape.high) == pytest.approx((0.28, 0.32), abs=0.004)


def test_the_average_lies_among_its_members_and_carries_every_figure():
    rng = np.random.default_rng(6)
    columns = {"loss": rng.lognormal(8, 1.2, 120), "year": rng.integers(2021, 2027, 120)}
    [segment] = results_of(
        columns, {"date": "year"}, measures={"layers": [{"attachment": 20_000, "limit": 50_000}]}
    ).segments
    average = segment.fit()
    assert (average.model, average.method, sum(average.weights.values())) == (
        "average",
        "bayes",
        pytest.approx(1),
    )
    pooled = sum(weight * segment.fit(name).severity.sf(20_000) for name, weight in average.weights.items())
    assert average.severity.sf(20_000) == pytest.approx(pooled, rel=0.05)
    assert average.estimate("annual_layer", (20_000, 50_000)) == segment.money.layers[0].per_year
    assert (
        average.estimate("insured_annual_var", 0.995).predictive
        == average.estimate("annual_var", 0.995).predictive
    )
    assert {"hill", "threshold_stability"} <= segment.charts.keys() and "largest" in average.reason


def test_insured_figures_agree_with_simulated_years():
    rng = np.random.default_rng(7)
    losses = rng.lognormal(8, 1.5, 6000)
    seen = losses > 1000
    columns = {"loss": np.minimum(losses, 50_000)[seen], "year": rng.integers(2017, 2027, 6000)[seen]}
    terms = {"date": "year", "deductible": 1000, "limit": 50_000, "basis": "ground_up", "trend": {"rate": 0}}
    fit = (
        results_of(columns, terms, models={"one": model_of("lognormal")}, forecast={"frequency": "constant"})
        .segments[0]
        .fit()
    )
    median, sigma = (fit.estimate(f"components.0.{name}").plug_in for name in ("median", "sigma"))
    year = np.repeat(np.arange(10_000), rng.poisson(fit.estimate("frequency").plug_in, 10_000))
    whole = stats.lognorm(sigma, scale=median)
    paid = np.minimum(whole.isf(rng.random(len(year)) * whole.sf(1000)), 50_000) - 1000
    assert fit.estimate("insured_mean").plug_in == pytest.approx(paid.mean(), rel=0.003)
    assert fit.estimate("insured_annual_var", 0.99).plug_in == pytest.approx(
        np.quantile(np.bincount(year, paid), 0.99), rel=0.006
    )
    assert fit.estimate("annual_mean").value > 1.2 * fit.estimate("insured_annual_mean").value


def test_a_mistyped_claim_is_named_with_the_figure_without_it(tmp_path):
    losses = np.random.default_rng(8).lognormal(8, 1, 200).round(2)
    clean = lm.fit(np.delete(losses, 40)).estimate("mean")
    losses[40] *= 1000 * losses.max() / losses[40]
    pl.DataFrame({"paid": losses}).write_csv(tmp_path / "book.csv")
    [segment] = lm.analyse(
        lm.config_from({"claims": {"file": "book.csv", "amount": "paid"}}, tmp_path)
    ).segments
    [finding] = [one for one in segment.findings if one.code == "one_claim_rules"]
    assert "row 42" in finding.message and finding.level == "warning"
    [without] = [one.without_largest for one in segment.sensitivity if one.quantity == "mean"]
    assert without == pytest.approx(clean.value, rel=0.05)


def test_a_figure_that_is_zero_in_every_draw_is_zero():
    losses = np.random.default_rng(9).normal(1000, 50, 300)
    estimate = lm.fit(losses, "normal", layers=[(1e7, 1e6)]).estimate("layer", (1e7, 1e6))
    assert (estimate.low, estimate.value, estimate.high, estimate.predictive) == (0, 0, 0, 0)


def test_a_few_draws_without_a_mean_leave_the_expected_loss_finite():
    losses = stats.lomax(1.4, scale=1000).ppf((np.arange(80) + 0.5) / 80)
    [segment] = results_of(losses, models={"one": model_of("pareto")}).segments
    mean = segment.fit().estimate("insured_mean")
    assert 0 < mean.p_infinite < 0.5 and mean.value and mean.absent["predictive"] == "infinite"
    assert not any(one.code == "infinite_mean" and one.level == "warning" for one in segment.findings)
    [capped] = results_of(losses, {"limit": 1e6}, models={"one": model_of("pareto")}).segments
    assert capped.fit().estimate("insured_mean").p_infinite == 0 and "infinite_mean" not in codes(
        capped.findings
    )
