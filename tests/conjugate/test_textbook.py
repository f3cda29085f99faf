"""Worked examples with exact answers, through the product's own functions."""

from dataclasses import astuple

import numpy as np
import pytest

from lossmodel.claims import Claims
from lossmodel.config.baselines import Baseline
from lossmodel.config.measures import Loss
from lossmodel.config.statements import View
from lossmodel.conjugate.baselines import fit_baseline
from lossmodel.conjugate.beta import Beta
from lossmodel.conjugate.discrete import Discrete
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.normal import NormalMean
from lossmodel.conjugate.stated import beta_of, gamma_of
from lossmodel.conjugate.update import Improper, NormalData, RateData, ShareData
from lossmodel.priors.distributions import Prior
from lossmodel.quadrature import SCORES
from lossmodel.risk.beliefs import Exact
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.figures import Figures
from lossmodel.risk.losses import STANDARD, decide
from tests.support import TEXTBOOK

LIFETIMES = TEXTBOOK["exponential_gamma_update"]["input"]["data"]


def belief(distribution, power=1):
    return Exact(Prior((distribution.part,)).at_scores(SCORES) ** power)


def best(of, **loss):
    return decide(of, Loss(**loss)).estimate


def standard(of, names=("mean", "median", "mode")):
    return {name: decide(of, loss).estimate for name, loss in zip(names, STANDARD.values(), strict=True)}


def gamma_summary(posterior):
    of = belief(posterior)
    return {f"posterior_{name}": value for name, value in (vars(posterior) | standard(of)).items()} | {
        "posterior_sd": decide(of, STANDARD["squared"]).expected_loss ** 0.5,
        "equal_tailed_95": [of.quantile(0.025), of.quantile(0.975)],
    }


def two_coin_prior(theta, prior):
    coins, head = Discrete.of(theta, prior), ShareData.bernoulli([1]).log_likelihood
    return {
        "prior_predictive_heads": np.exp(coins.log_marginal_likelihood(head)),
        "posterior_after_one_head": coins.updated(head).probabilities,
    }


def gamma_moment_elicitation(mean, sd):
    return vars(gamma_of(View(mean=mean, sd=sd)))


def exponential_gamma_update(data, prior_shape, prior_rate):
    prior, seen = Gamma(prior_shape, prior_rate), RateData.exponential(Claims.of(data))
    return gamma_summary(prior.updated(seen)) | {
        "sum": seen.exposure,
        "log_marginal_likelihood": prior.log_marginal_likelihood(seen),
    }


def uniform_bernoulli(n, successes, prior):
    return {"posterior": astuple(Beta(*prior).updated(ShareData.bernoulli(np.arange(n) < successes)))}


def exponential_gamma_predictive(shape, rate, threshold):
    baseline = Baseline.model_validate({"priors": {"rate": {"mean": 0.0002, "sd": 0.0001}}})
    fit = fit_baseline("exponential", baseline, Claims.of(LIFETIMES))
    assert fit.facts.posterior.posterior == pytest.approx({"shape": shape, "rate": rate})
    figure = fit.result(estimates_of(fit, Figures([0.5, 0.995, 0.999], [], [], 3509, {}))).estimate
    return {
        "survival_at_3000": fit.posterior.average(fit.posterior.draws.survival(threshold)),
        "predictive_median": figure("var", 0.5).predictive,
        "predictive_mean": figure("mean").predictive,
        "predictive_quantile_995": figure("var", 0.995).predictive,
        "predictive_quantile_999": figure("var", 0.999).predictive,
        "plugin_quantile_995": figure("var", 0.995).plug_in,
        "plugin_quantile_999": figure("var", 0.999).plug_in,
        "predictive_tvar_995": figure("tvar", 0.995).predictive,
    }


def sequential_update(shape, rate, new_data):
    posterior = Gamma(shape, rate).updated(RateData.exponential(Claims.of(new_data)))
    assert posterior == Gamma(4, 20_000).updated(RateData.exponential(Claims.of(LIFETIMES + new_data)))
    return {"posterior_shape": posterior.shape, "posterior_rate": posterior.rate}


def poisson_sample_size(prior_shape, prior_rate, target_variance, sample_means):
    prior = Gamma(prior_shape, prior_rate)
    return {
        "n_if_no_events": prior.exposure_needed(target_variance, 0),
        "n_at_prior_mean_rate": prior.exposure_needed(target_variance, prior.mean),
        "n_by_sample_mean": [prior.exposure_needed(target_variance, mean) for mean in sample_means],
    }


def normal_summary(prior, seen):
    posterior = prior.updated(seen)
    return {
        "sample_mean": seen.mean,
        "posterior_mean": posterior.mean,
        "posterior_variance": posterior.variance,
        "data_weight": prior.credibility(seen),
    }


def normal_known_variance(data, variance, prior_mean, prior_variance):
    seen = NormalData.of(data)
    return normal_summary(NormalMean(prior_mean, prior_variance, variance), seen) | {
        "n": seen.count,
        "sum": seen.count * seen.mean,
    }


def normal_sample_size(variance, prior_variance, target):
    prior = NormalMean(0, prior_variance, variance)
    return {"n_variance_target": prior.claims_needed(target), "n_sd_target": prior.claims_needed(target**2)}


def normal_prior_conflict(data, prior_mean, prior_variance):
    seen = NormalData.of(data)
    prior = NormalMean(prior_mean, prior_variance, seen.squares / (seen.count - 1))
    return normal_summary(prior, seen) | {
        "sample_sd": prior.noise**0.5,
        "prior_data_conflict_z": prior.conflict(seen),
    }


def horse_kicks(counts, frequencies, prior_shape, prior_rate):
    prior = Gamma(prior_shape, prior_rate)
    with pytest.raises(Improper):
        prior.updated(RateData.poisson([0, 0, 0]))
    posterior = prior.updated(RateData.poisson(np.repeat(counts, frequencies)))
    return gamma_summary(posterior) | {"predictive_pmf_0_to_4": posterior.count_chances(counts)}


def beta_median(a, b):
    return standard(belief(Beta(a, b)))


def gamma_loss_estimators(shape, rate):
    names = [f"mean_life_{loss}_loss" for loss in STANDARD]
    return standard(belief(Gamma(shape, rate))) | standard(belief(Gamma(shape, rate), -1), names)


def other_losses(shape, rate, overestimate_weight, underestimate_weight, power):
    of_rate, of_life = belief(Gamma(shape, rate)), belief(Gamma(shape, rate), -1)
    found = {}
    for ending, over, under in (
        ("", overestimate_weight, underestimate_weight),
        ("_weights_swapped", underestimate_weight, overestimate_weight),
    ):
        found[f"asymmetric_squared_rate{ending}"] = best(of_rate, kind="squared", over=over, under=under)
        found[f"asymmetric_linear_rate{ending}"] = best(of_rate, kind="linear", over=over, under=under)
        found[f"asymmetric_squared_mean_life{ending}"] = best(of_life, kind="squared", over=over, under=under)
    for name, exponent in (("theta", 1), ("inverse_theta", -1), ("inverse_theta_squared", -2)):
        found[f"weighted_squared_weight_{name}"] = best(of_rate, kind="weighted_squared", power=exponent)
    return found | {"power_half": float(f"{best(of_rate, kind='power', power=power):.5g}")}


def beta_prior_sensitivity(n, successes, priors):
    seen = ShareData.binomial(successes, n)
    return {f"mean_prior_{a}_{b}": Beta(a, b).updated(seen).mean for a, b in priors} | {
        "sample_mean": seen.best
    }


def function_of_parameter(shape, rate):
    return {
        "mean_of_reciprocal": best(belief(Gamma(shape, rate), -1), kind="squared"),
        "plug_in": 1 / Gamma(shape, rate).mean,
    }


def discrete_prior_proportion(grid, weights, successes, failures):
    prior = Discrete.of(grid, weights)
    posterior = prior.updated(ShareData(successes, failures).log_likelihood)
    return {
        "prior": prior.probabilities,
        "posterior": posterior.probabilities,
        "posterior_mean": posterior.mean,
    }


def beta_quantile_elicitation(probabilities, quantiles, successes, failures):
    prior, seen = (
        beta_of(View(quantiles=dict(zip(probabilities, quantiles, strict=True)))),
        ShareData(successes, failures),
    )
    return vars(prior) | {"sample_proportion": seen.best, "posterior_mean": prior.updated(seen).mean}


def negative_binomial_pmf(r, p, x):
    direct = [np.exp(ShareData.negative_binomial(k, r).log_likelihood(np.array(p))) for k in x]
    return {"pmf": direct, "pmf_by_gamma_mixing": Gamma(r, p / (1 - p)).count_chances(x)}


# The two mixtures are in test_severity.py.
@pytest.mark.parametrize("name", [name for name in TEXTBOOK if not name.endswith("mixture")])
def test_textbook(name):
    found, expected = globals()[name](**TEXTBOOK[name]["input"]), TEXTBOOK[name]["expected"]
    assert found.keys() == expected.keys()
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, rtol=1e-7, err_msg=key)
