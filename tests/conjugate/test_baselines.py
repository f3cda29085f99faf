"""Baselines as a config asks for them, against closed forms and numerical integration."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from lossmodel.claims import Claims
from lossmodel.config.baselines import Baselines
from lossmodel.config.measures import Loss
from lossmodel.config.statements import View
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.beta import Beta
from lossmodel.conjugate.normal import NormalInverseGamma, NormalMean
from lossmodel.conjugate.stated import precision_of
from lossmodel.conjugate.update import Improper, NormalData, ShareData
from lossmodel.risk.beliefs import Draws
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.figures import Figures
from lossmodel.risk.losses import decide
from tests.support import codes, model_of, results_of

LOSSES = np.random.default_rng(1).lognormal(7, 0.8, 12)
INTERVAL = [0.05, 0.5, 0.95]


def baseline(name, claims, **settings):
    fit = fit_baseline(name, Baselines.model_validate({name: settings}).chosen[name], claims)
    return fit.result(estimates_of(fit, Figures([0.99], [5000], [], 1e4, {})))


def interval(estimate):
    return [estimate.low, estimate.value, estimate.high]


def test_pareto_under_deductibles_and_limits():
    deductible = np.tile([200, 300], 6)
    claims = Claims.of(LOSSES + deductible, deductible=deductible, limit=2000)
    found = baseline("pareto", claims, priors={"alpha": {"mean": 1, "sd": 0.5}})

    def joint(alpha):
        each = np.where(
            claims.censored,
            stats.pareto.sf(2000, alpha, scale=deductible),
            stats.pareto.pdf(claims.loss, alpha, scale=deductible),
        )
        return each.prod() * stats.gamma.pdf(alpha, 4, scale=0.25)

    def below(alpha):
        return integrate.quad(joint, 0, alpha, epsabs=0)[0]

    assert claims.censored.any()
    assert found.log_marginal_likelihood == pytest.approx(np.log(below(10)))
    alphas = interval(found.estimate("parameters.alpha"))
    assert [below(alpha) / below(10) for alpha in alphas] == pytest.approx(INTERVAL)
    assert interval(found.estimate("var", 0.99)) == pytest.approx(200 * 100 ** (1 / np.array(alphas[::-1])))
    assert found.estimate("mean").p_infinite == pytest.approx(below(1) / below(10))
    assert interval(found.estimate("mean")) == [None] * 3
    shape, rate = found.posterior.posterior.values()
    assert found.estimate("var", 0.99).predictive == pytest.approx(
        200 * np.exp(rate * (100 ** (1 / shape) - 1))
    )


def test_exponential_above_a_threshold():
    found = baseline(
        "exponential",
        Claims.of(LOSSES + 1e6, threshold=1e6),
        priors={"rate": {"gamma": {"shape": 0, "rate": 0}}},
    )
    assert interval(found.estimate("mean")) == pytest.approx(
        1e6 + stats.invgamma.ppf(INTERVAL, 12, scale=LOSSES.sum()), rel=1e-9
    )
    assert found.log_marginal_likelihood is None and found.posterior.credibility == 1
    assert found.posterior.claims_needed == 400
    with pytest.raises(Improper):
        baseline(
            "exponential", Claims.of([5, 6], limit=5), priors={"rate": {"gamma": {"shape": 0, "rate": 0}}}
        )


def test_gamma_with_known_shape_and_pooled_experts():
    experts = [{"mean": 0.001, "sd": 0.0002, "weight": 3}, {"mean": 0.003, "sd": 0.001}]
    found = baseline("gamma", Claims.of(LOSSES), priors={"shape": {"fixed": 2}, "rate": {"experts": experts}})

    def joint(rate):
        prior = 0.75 * stats.gamma.pdf(rate, 25, scale=4e-5) + 0.25 * stats.gamma.pdf(rate, 9, scale=1 / 3000)
        return prior * stats.gamma.pdf(LOSSES, 2, scale=1 / rate).prod()

    total = integrate.quad(joint, 0, 0.01, epsabs=0)[0]
    assert found.log_marginal_likelihood == pytest.approx(np.log(total))
    assert [
        integrate.quad(joint, 0, rate, epsabs=0)[0] / total
        for rate in interval(found.estimate("parameters.rate"))
    ] == pytest.approx(INTERVAL)


def test_lognormal_with_both_unknown():
    found = baseline(
        "lognormal",
        Claims.of(LOSSES),
        priors={"median": {"between": [500, 2000]}, "sigma": {"between": [0.5, 1.5]}},
    )
    before, (mean, weight, shape, rate) = found.posterior.prior, found.posterior.posterior.values()
    spread = before["rate"] / before["shape"] * (np.eye(12) + 1 / before["weight"])
    evidence = stats.multivariate_t.logpdf(
        np.log(LOSSES), np.full(12, before["mean"]), spread, 2 * before["shape"]
    )
    assert found.log_marginal_likelihood == pytest.approx(evidence - np.log(LOSSES).sum())
    scale, var = np.sqrt(rate / shape), found.estimate("var", 0.99)
    assert np.log(var.predictive) == pytest.approx(
        stats.t.ppf(0.99, 2 * shape, mean, scale * np.sqrt(1 + 1 / weight)), rel=1e-8
    )
    # mu + z sigma is a noncentral Student-t.
    exact = mean + scale / np.sqrt(weight) * stats.nct.ppf(
        INTERVAL, 2 * shape, stats.norm.ppf(0.99) * np.sqrt(weight)
    )
    assert interval(var) == pytest.approx(np.exp(exact), rel=1e-5)


def test_normal_with_known_sd():
    found = baseline(
        "normal",
        Claims.of(LOSSES - 900, signed=True),
        priors={"mean": {"mean": -9000, "sd": 300}, "sd": {"fixed": 1000}},
    )
    evidence = stats.multivariate_normal.logpdf(LOSSES - 900, np.full(12, -9000), 1e6 * np.eye(12) + 300**2)
    assert found.log_marginal_likelihood == pytest.approx(evidence)
    mean, variance, _ = found.posterior.posterior.values()
    assert found.estimate("var", 0.99).predictive == pytest.approx(
        stats.norm.ppf(0.99, mean, np.sqrt(variance + 1e6))
    )
    assert codes(found.findings) == {"prior_conflict"}


def test_a_table_of_rates():
    found = baseline("exponential", Claims.of(LOSSES), priors={"rate": {"table": {0.0005: 1, 0.001: 3}}})
    joint = np.array([0.25, 0.75]) * [stats.expon.pdf(LOSSES, scale=scale).prod() for scale in (2000, 1000)]
    assert found.posterior.posterior["probabilities"] == pytest.approx(joint / joint.sum())
    assert found.estimate("mean").point_estimates["squared"] == pytest.approx(
        joint @ [2000, 1000] / joint.sum()
    )


def test_shares_of_nil_and_large_claims():
    baselines = {
        "nil_share": {"priors": {"share": {"beta": {"a": 2, "b": 8}}}},
        "large_share": {"above": 1500},
        "lognormal": None,
    }
    [segment] = results_of(
        [*np.minimum(LOSSES, 2000), 0, 0, 0],
        {"limit": 2000},
        models={"one": model_of("lognormal")},
        baselines=baselines,
    ).segments
    large = (LOSSES > 1500).sum()
    for name, a, b in (("nil_share", 5, 20), ("large_share", large + 0.5, 12.5 - large)):
        assert interval(segment.fit(name, "conjugate").estimate("parameters.share")) == pytest.approx(
            stats.beta.ppf(INTERVAL, a, b)
        )
    assert "baseline_skipped" in codes(segment.findings)
    assert Beta(2, 8).count_chances([0, 3], 10) == pytest.approx(stats.betabinom.pmf([0, 3], 10, 2, 8))


@pytest.mark.parametrize(
    ("name", "terms"), [("pareto", {}), ("lognormal", {"threshold": 10}), ("normal", {"limit": 1000})]
)
def test_a_baseline_that_is_not_exact_is_skipped(name, terms):
    with pytest.raises(NotExact):
        baseline(name, Claims.of(LOSSES, **terms))


def test_a_stated_sd_is_met():
    shape, rate = vars(precision_of(View(mean=2, sd=0.5))).values()
    mean = stats.gamma(shape, scale=1 / rate).expect(lambda precision: precision**-0.5)
    assert (mean, rate / (shape - 1) - mean**2) == pytest.approx((2, 0.25))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(-100, 100), min_size=2, max_size=30), st.integers(1, 29))
def test_updating_in_steps_equals_updating_at_once(values, cut):
    cut = min(cut, len(values) - 1)
    for prior, data in (
        (NormalMean(1, 4, 9), NormalData.of),
        (NormalInverseGamma(1, 2, 3, 4), NormalData.of),
        (Beta(1, 2), lambda x: ShareData.bernoulli(np.array(x) > 0)),
    ):
        first, second, both = data(values[:cut]), data(values[cut:]), data(values)
        assert vars(prior.updated(first).updated(second)) == pytest.approx(vars(prior.updated(both)))
        in_steps = prior.log_marginal_likelihood(first) + prior.updated(first).log_marginal_likelihood(second)
        assert in_steps == pytest.approx(prior.log_marginal_likelihood(both))


@pytest.mark.parametrize(
    ("loss", "cost"),
    [
        (Loss(kind="squared", under=3), lambda error, truth: np.where(error < 0, 3, 1) * error**2),
        (Loss(kind="linear", over=4), lambda error, truth: np.where(error > 0, 4, 1) * np.abs(error)),
        (Loss(kind="power", power=3), lambda error, truth: np.abs(error) ** 3),
        (Loss(kind="weighted_squared", power=-2), lambda error, truth: (error / truth) ** 2),
    ],
)
def test_no_number_has_a_lower_loss_on_the_draws(loss, cost):
    draws = np.random.default_rng(2).gamma(30, 1, 4096)
    estimate, expected = decide(Draws(draws), loss)
    assert expected == pytest.approx(cost(estimate - draws, draws).mean())
    assert expected <= min(cost(trial - draws, draws).mean() for trial in np.linspace(20, 40, 400))


def test_the_mode_of_draws_and_averages_that_do_not_exist():
    rng = np.random.default_rng(3)
    assert decide(Draws(rng.lognormal(0, 0.5, 4096)), Loss(kind="zero_one")).estimate == pytest.approx(
        np.exp(-0.25), abs=0.08
    )
    heavy = Draws(rng.pareto(0.7, 4096))
    assert np.isnan(decide(heavy, Loss(kind="squared")).estimate)
    assert decide(heavy, Loss(kind="linear")) == pytest.approx((2 ** (1 / 0.7) - 1, np.inf), rel=0.1)
