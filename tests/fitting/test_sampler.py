import arviz as az
import numpy as np
import pytest
from scipy import integrate, special, stats

from benchmarks import calibration
from lossmodel.claims import Claims
from lossmodel.fitting import sampler
from lossmodel.fitting.convergence import CHAINS, KEPT, precision
from lossmodel.fitting.posterior_file import posterior_netcdf, posterior_tree
from tests.support import TEXTBOOK, codes, fit, model_of

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def assert_follows(draws, cdf, ess=1000):
    """The distribution function at the draws' quantiles is right to four standard errors."""
    assert np.all(np.abs(cdf(np.quantile(draws, LEVELS)) - LEVELS) < 4 * np.sqrt(LEVELS * (1 - LEVELS) / ess))


@pytest.fixture(scope="module")
def censored_pareto():
    rng = np.random.default_rng(1)
    deductible = rng.choice([1000, 3000], 60)
    claims = Claims.of(deductible * (1 + rng.pareto(1.3, 60)), deductible=deductible, limit=10_000)
    model = model_of(("pareto", {"scale": {"fixed": 1000}, "alpha": {"gamma": {"shape": 3, "rate": 2}}}))
    return claims, fit(claims, model), (~claims.censored).sum(), np.log(claims.loss / deductible)


def test_the_exact_posterior_of_censored_pareto_claims(censored_pareto):
    _, found, events, exposures = censored_pareto
    assert found.facts.converged
    assert_follows(
        found.posterior.draws.parameters[:, 0, 1],
        stats.gamma(3 + events, scale=1 / (2 + exposures.sum())).cdf,
    )


def test_the_score_is_the_exact_leave_one_out_density(censored_pareto):
    claims, found, events, exposures = censored_pareto
    exact = ~claims.censored
    shape, rate = 3 + events - exact, 2 + exposures.sum() - exposures
    each = shape * np.log(rate / (rate + exposures)) + np.where(
        exact, np.log(shape / (rate + exposures) / claims.loss), 0
    )
    assert found.facts.score == pytest.approx(each.sum(), abs=0.15)


def test_a_fit_is_stored_and_opens_in_arviz(censored_pareto, tmp_path):
    found = censored_pareto[1]
    (tmp_path / "fit.nc").write_bytes(posterior_netcdf(found))
    tree = az.from_netcdf(tmp_path / "fit.nc")
    assert tree.identical(posterior_tree(found))
    assert np.array_equal(
        tree.posterior["components.0.alpha"].values.ravel(), found.posterior.draws.parameters[:, 0, 1]
    )
    summary = az.summary(tree, round_to="none")
    assert list(summary.index) == ["components.0.alpha"]
    assert summary["ess_bulk"].iloc[0] == pytest.approx(
        precision(found.posterior.draws.parameters[:, 0, 1]).ess, rel=0.35
    )


def test_two_unequal_modes_are_weighed_as_integration_weighs_them():
    """One free component may explain either of two clusters, and the tighter one has less room."""
    rng = np.random.default_rng(2)
    x = np.concatenate([rng.normal(0, 10, 150), rng.normal(-12, 1, 24), rng.normal(11, 1, 25)])
    broad, free = (
        {"mean": {"fixed": 0}, "sd": {"fixed": 10}},
        {"mean": {"mean": 0, "sd": 20}, "sd": {"between": [1, 3], "probability": 1}},
    )
    found = fit(
        Claims.of(x, signed=True), model_of(("normal", broad), ("normal", free), weights=[0.88, 0.12])
    )
    means, sds = np.linspace(-30, 30, 1201), np.linspace(1, 3, 41)
    narrow = stats.norm.pdf(x, means[:, None, None], sds[:, None])
    logs = (
        np.log(0.88 * stats.norm.pdf(x, 0, 10) + 0.12 * narrow).sum(axis=2)
        + stats.norm.logpdf(means, 0, 20)[:, None]
    )
    density = integrate.simpson(np.exp(logs - logs.max()), axis=1)
    below = integrate.cumulative_trapezoid(density, initial=0) / integrate.trapezoid(density)
    left = below[600]
    assert found.facts.converged
    assert 0.01 < min(left, 1 - left) < 0.4
    assert (found.posterior.draws.parameters[:, 1, 0] < 0).mean() == pytest.approx(
        left, abs=4 * np.sqrt(left * (1 - left) / 1000)
    )
    assert_follows(found.posterior.draws.parameters[:, 1, 0], lambda mean: np.interp(mean, means, below))


def test_a_claim_too_influential_to_reweight_gets_its_exact_leave_one_out_density():
    losses = np.append(np.random.default_rng(3).exponential(1000, 30), 60_000)
    found = fit(
        Claims.of(losses), model_of(("gamma", {"shape": {"fixed": 1}, "mean": {"between": [100, 1e4]}}))
    )
    means = np.geomspace(100, 1e5, 4000)
    prior = stats.norm.logpdf(np.log(means), np.log(1000), np.log(10) / stats.norm.ppf(0.95))
    each = stats.expon.logpdf(losses[:, None], scale=means)
    exact = special.logsumexp(prior + each.sum(axis=0)) - special.logsumexp(
        prior + each.sum(axis=0) - each, axis=1
    )
    assert found.facts.pareto_k > 0.7
    assert found.facts.score == pytest.approx(exact.sum(), abs=1)


def test_point_masses_have_their_exact_posterior():
    losses = np.concatenate([np.random.default_rng(4).lognormal(7, 1, 300), [1204] * 150, [500] * 20])
    found = fit(Claims.of(losses), model_of("lognormal"))
    assert list(found.posterior.draws.masses) == [500, 1204]
    assert_follows(found.posterior.draws.mass_weights[:, 0], stats.beta(21, 452).cdf)
    assert_follows(found.posterior.draws.mass_weights[:, 1], stats.beta(151, 322).cdf)


def test_superfluous_components_converge_to_the_same_figures():
    losses = np.random.default_rng(5).gamma(2, 500, 1500)
    found = fit(Claims.of(losses), model_of("gamma", "gamma", "gamma"))
    assert found.facts.converged
    assert (np.diff(found.posterior.draws.parameters[:, :, 0]) >= 0).all()
    low, high = np.quantile(found.posterior.draws.var(0.9), [0.005, 0.995])
    assert low < stats.gamma.ppf(0.9, 2, scale=500) < high < 1.2 * low


@pytest.mark.parametrize("method", ["bayes", "em"])
@pytest.mark.parametrize("name", ["student_t", "normal"])
def test_the_textbook_mixtures_are_recovered(name, method):
    given, rng = TEXTBOOK[f"{name}_mixture"]["input"], np.random.default_rng(6)
    if name == "student_t":
        truth = np.array([given["location"], given["scale"], given["df"]]).T
        x = [location + scale * rng.standard_t(df, 1000) for location, scale, df in truth]
        model = model_of(
            *[(name, {"df": {"between": given["df_prior_range"]}})] * 2, weights=given["weights"]
        )
    else:
        truth = np.array([given["mean"], given["sd"]]).T
        x, model = (
            [rng.normal(*values, n) for values, n in zip(truth, given["n_per_component"], strict=True)],
            model_of(name, name),
        )
    found = fit(Claims.of(np.concatenate(x), signed=True), model, method)
    draws = found.posterior.draws.parameters[:, :, : truth.shape[1]]
    assert found.facts.converged
    assert np.all(
        np.abs(found.posterior.point.parameters[0, :, : truth.shape[1]] - truth) < 3.5 * draws.std(axis=0)
    )
    assert np.all(draws[:, :, :2].std(axis=0) < truth[:, 1:2] / 3)  # sharp, next to each component's width
    assert np.all(
        np.abs(found.posterior.point.weights[0] - given["weights"])
        <= 3.5 * found.posterior.draws.weights.std(axis=0)
    )


def test_precision_knows_the_effective_size_of_correlated_chains():
    rng, rho = np.random.default_rng(7), 0.6
    covariance = rho ** np.abs(np.subtract.outer(np.arange(KEPT), np.arange(KEPT)))
    draws = rng.multivariate_normal(np.zeros(KEPT), covariance, CHAINS)
    assert precision(draws.ravel()).ess == pytest.approx(CHAINS / covariance.mean(), rel=0.3)
    assert precision(draws.ravel()).passes
    assert not precision(
        (draws + 0.5 * (np.arange(CHAINS) < CHAINS // 4)[:, None]).ravel()
    ).passes  # one run apart
    assert not precision((draws + np.linspace(0, 1, KEPT)).ravel()).passes  # a drift that all share
    assert not precision(np.repeat(special.ndtri(rng.random(CHAINS)), KEPT)).passes  # no movement


def test_a_fit_that_runs_out_of_rounds_is_marked(monkeypatch):
    monkeypatch.setattr(sampler, "THINNING", (1,))
    found = fit(
        Claims.of(np.random.default_rng(8).gamma(2, 500, 5000)),
        model_of("gamma", "gamma", "student_t", "student_t"),
    )
    assert not found.facts.converged
    assert "not_converged" in codes(found.facts.findings)


@pytest.mark.slow
def test_simulation_based_calibration():
    found = calibration.calibrate(60)
    assert found["converged"] == 60
    assert found["coverage"].min() >= stats.binom.ppf(0.001, 60, 0.9) / 60
    assert min(found["uniformity"]) > 0.001
    assert found["narrowing"].max() < 0.4


@pytest.mark.slow
def test_stated_errors_match_the_scatter_over_seeds():
    ratios = calibration.errors("burr", 30)
    assert 1 / 1.5 < ratios.min() <= ratios.max() < 1.5
