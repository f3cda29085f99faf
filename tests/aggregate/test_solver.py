from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from lossmodel.aggregate.compound import WHOLE, Independent, ceded, retained
from lossmodel.aggregate.solver import solve
from lossmodel.config.measures import Layer
from lossmodel.reinsurance.aggregate_terms import NetOfTreaty, Recoveries
from tests.portfolio.builders import (
    LEVELS,
    assert_is_mean,
    assert_is_quantile,
    compound_of,
    distribution_of,
    posterior_of,
    simulate,
)
from tests.support import severity_of

ONE = np.arange(1)
EXPONENTIAL = severity_of(("gamma", 1.0, 1.0))


def compound_gamma(rate, mean, shape):
    """The exact survival function and stop-loss premium: n Gamma claims add up to a Gamma."""
    counts = np.arange(max(1, int(rate - 9 * rate**0.5)), int(rate + 9 * rate**0.5 + 20))
    probabilities = stats.poisson.pmf(counts, rate)

    def survival(x):
        return probabilities @ stats.gamma.sf(x, counts * shape, scale=mean / shape)

    def stop_loss(x):
        return probabilities @ (
            counts * mean * stats.gamma.sf(x, counts * shape + 1, scale=mean / shape)
        ) - x * survival(x)

    return survival, stop_loss


def pooled_var(found, level):
    return found.predictive_var([level], np.full(len(found), 1 / len(found)))[0]


def quantile_of(survival, level, high):
    return 0.0 if survival(0) <= 1 - level else optimize.brentq(lambda x: survival(x) - (1 - level), 0, high)


@pytest.mark.parametrize(("rate", "published"), [(10, 1779.2), (100, 5853.1), (1000, 21149)])
def test_poisson_lognormal_meets_the_published_quantiles(rate, published):
    found = distribution_of(severity_of(("lognormal", 1.0, 2.0)), rate)
    assert found.var(0.999)[0] == pytest.approx(published, rel=1e-3)


@pytest.mark.parametrize("rate", [0.5, 9, 2000])
def test_geometric_exponential_meets_its_closed_form(rate):
    found = distribution_of(EXPONENTIAL, rate, contagion=1)
    for level in LEVELS:
        # P(S > x) = rate / (1 + rate) * exp(-x / (1 + rate))
        var = max((1 + rate) * np.log(rate / (1 + rate) / (1 - level)), 0)
        tvar = var + rate * np.exp(-var / (1 + rate)) / (1 - level)
        assert found.var(level)[0] == pytest.approx(var, rel=1e-3)
        assert found.tvar(level, found.var([level]))[0, 0] == pytest.approx(tvar, rel=1e-3)


@pytest.mark.parametrize("rate", [0.1, 5000, 1_000_000])
def test_any_rate_meets_the_exact_series(rate):
    found, (survival, stop_loss) = (
        distribution_of(severity_of(("gamma", 700.0, 0.8)), rate),
        compound_gamma(rate, 700, 0.8),
    )
    sd = 700 * np.sqrt(rate * (1 + 1 / 0.8))
    for level in LEVELS:
        # Against the sd, since 0.1% of a million claims' total would say nothing about its spread.
        var = quantile_of(survival, level, 700 * rate + 100 * sd)
        assert found.var(level)[0] == pytest.approx(var, abs=0.01 * sd)
        assert found.tvar(level, found.var([level]))[0, 0] == pytest.approx(
            var + stop_loss(var) / (1 - level), abs=0.01 * sd
        )


@pytest.mark.parametrize(
    ("severity", "rate", "contagion"),
    [
        (severity_of(("pareto", 1.0, 0.9)), 10, 0),
        (severity_of(("pareto", 5e5, 1.5), floor=1.2e6), 0.1, 0),
        (
            severity_of(("gamma", 2.0, 200.0), ("student_t", 9.0, 4.0, 1.6), weights=[0.9, 0.1], floor=1.0),
            4,
            0.3,
        ),
        (severity_of(("lognormal", 900.0, 1.2), weights=[0.5, 0.3, 0.2], masses=[1128, 1204]), 3, 0.1),
    ],
    ids=["no mean", "rare above a floor", "narrow body", "point masses"],
)
def test_agrees_with_simulation(severity, rate, contagion):
    claims, by_year = simulate(severity, rate, 200_000, np.random.default_rng(1), contagion)
    found, years = distribution_of(severity, rate, contagion), by_year(claims)
    for level in LEVELS:
        assert_is_quantile(found.var(level)[0], level, years)
    assert np.isinf(found.tvar(0.99, found.var([0.99]))[0, 0]) == (not severity.has_mean()[0])


def test_a_quantile_on_an_atom_is_that_atom():
    tariff = severity_of(("gamma", 500.0, 2.0), weights=[1e-9, 1 - 1e-9], masses=[1204.5])
    found = distribution_of(tariff, 2.0)
    for level in LEVELS:
        exact = 1204.5 * stats.poisson.ppf(level, 2.0)
        assert (found.var(level)[0], pooled_var(found, level)) == pytest.approx((exact, exact), rel=1e-12)


def test_predictive_quantile_pools_distributions_and_keeps_a_draw_for_the_whole_year():
    means = np.array([1.0, 1.5, 4.0])
    draws = replace(EXPONENTIAL.take(np.zeros(3, int)), parameters=np.array([[[m, 1.0, 1.0]] for m in means]))
    for rate in (3, 3000):
        found, each = distribution_of(draws, rate), [compound_gamma(rate, mean, 1.0)[0] for mean in means]
        for level in LEVELS:
            pooled = quantile_of(lambda x, each=each: np.mean([one(x) for one in each]), level, 100 * rate)
            assert pooled_var(found, level) == pytest.approx(pooled, rel=1e-3)
            assert found.var(level) == pytest.approx(
                means * quantile_of(each[0], level, 100 * rate), rel=1e-3
            )


def test_wildly_different_draws_each_get_their_own_quantile():
    draws = posterior_of(severity_of(("pareto", 1.0, 1.3)), np.random.default_rng(2), 0.4).thinned(200)
    together = distribution_of(draws, 20).var(0.995)
    for draw in np.argsort(together)[[10, 100, 190, 199]]:
        assert together[draw] == pytest.approx(
            distribution_of(draws.take(np.array([draw])), 20).var(0.995)[0], rel=1e-3
        )


def test_independent_segments_add_their_rates():
    parts = [compound_of(EXPONENTIAL, rate) for rate in (0.3, 1.2, 0.5)]
    found, (survival, _) = solve(Independent(parts), ONE, LEVELS).distribution, compound_gamma(2.0, 1.0, 1.0)
    for level in LEVELS:
        assert found.var(level)[0] == pytest.approx(quantile_of(survival, level, 100), rel=1e-3)


@pytest.mark.parametrize(
    "component", [("lognormal", 1.0, 0.5), ("lognormal", 1.0, 2.2), ("pareto", 1.0, 1.1)]
)
@pytest.mark.parametrize(("rate", "contagion"), [(0.2, 0), (4, 0), (300, 0), (300, 0.3)])
def test_many_like_segments_are_one_large_one(component, rate, contagion):
    """Negative binomials of one shape add up to another, whose contagion is as many times less."""
    severity, count = severity_of(component), 60
    parts = [compound_of(severity, rate, contagion) for _ in range(count)]
    found = solve(Independent(parts), ONE, LEVELS).distribution
    whole = distribution_of(severity, count * rate, contagion / count)
    for level in LEVELS:
        var, expected = found.var([level]), whole.var([level])
        assert var == pytest.approx(expected, rel=1e-3)
        assert found.tvar(level, var) == pytest.approx(whole.tvar(level, expected), rel=1e-3)


@pytest.mark.parametrize(
    ("rate", "contagion", "terms"),
    [
        (8, 0, {}),
        (8, 0, {"aggregate_deductible": 3, "aggregate_limit": 8}),
        (8, 0.2, {"aggregate_deductible": 5}),
        (0.5, 0, {"aggregate_limit": 4}),
        (0.2, 0, {"aggregate_deductible": 0.5, "aggregate_limit": 3}),
        (150, 0, {"aggregate_deductible": 45, "aggregate_limit": 20}),
    ],
)
def test_ceded_and_net_agree_with_simulation(rate, contagion, terms):
    severity = severity_of(("lognormal", 1.0, 1.0), weights=[0.9, 0.1], masses=[3.0])
    layer, gross = Layer(limit=4, attachment=2, **terms), compound_of(severity, rate, contagion)
    claims, by_year = simulate(
        severity, rate, min(300_000, int(2e6 / rate)), np.random.default_rng(3), contagion
    )
    paid = np.clip(by_year(np.clip(claims - 2, 0, 4)) - layer.aggregate_deductible, 0, layer.aggregate_limit)
    losses = solve(replace(gross, slices=ceded(2, 4)), ONE, LEVELS, reach=70).distribution
    kept = NetOfTreaty(gross, layer) if terms else replace(gross, slices=retained(2, 4))
    views = Recoveries(losses, layer), solve(kept, ONE, LEVELS).distribution
    for found, years in zip(views, (paid, by_year(claims) - paid), strict=True):
        for level in LEVELS[:4]:
            var = found.var(level)[0]
            assert_is_quantile(var, level, years)
            assert_is_mean(
                found.tvar(level, np.array([[var]]))[0, 0], var + np.maximum(years - var, 0) / (1 - level)
            )
    assert sum(view.stop_loss(0)[0, 0] for view in views) == pytest.approx(
        rate * severity.mean()[0], rel=1e-3
    )


@pytest.mark.parametrize(
    "terms",
    [
        {"attachment": 0, "limit": 2, "aggregate_limit": 3},
        {"attachment": 0, "limit": 2, "aggregate_deductible": 0.2, "aggregate_limit": 3},
        {"attachment": 1e6, "limit": 1e6, "aggregate_deductible": 1e5, "aggregate_limit": 2e6},
        {"attachment": 1, "limit": 1e9, "aggregate_deductible": 4},
    ],
    ids=["from zero", "from zero with a deductible", "out of reach", "unlimited"],
)
def test_net_of_an_unusual_treaty_agrees_with_simulation(terms):
    severity, layer = severity_of(("pareto", 2.0, 2.5)), Layer(**terms)
    claims, by_year = simulate(severity, 1.5, 300_000, np.random.default_rng(5))
    losses = by_year(np.clip(claims - layer.attachment, 0, layer.limit))
    years = by_year(claims) - np.clip(losses - layer.aggregate_deductible, 0, layer.aggregate_limit)
    found = solve(NetOfTreaty(compound_of(severity, 1.5), layer), ONE, LEVELS).distribution
    for level in LEVELS:
        assert_is_quantile(round(found.var(level)[0], 6), level, years.round(6))


def test_ceded_plus_net_means_equal_the_gross_mean_in_each_draw():
    draws = posterior_of(severity_of(("burr", 3.0, 1.5, 2.5)), np.random.default_rng(4), 0.1).thinned(64)
    gross, paid, kept = (
        distribution_of(draws, 30, slices=part).stop_loss(0)[:, 0]
        for part in (WHOLE, ceded(8, 20), retained(8, 20))
    )
    assert paid + kept == pytest.approx(gross, rel=1e-6)
    assert paid == pytest.approx(30 * draws.layer(8, 28), rel=1e-6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-2, 4), st.floats(-3, 9), st.floats(0.2, 60))
def test_the_stated_error_covers_the_true_one(log_rate, log_mean, shape):
    rate, mean = 10**log_rate, 10**log_mean
    solution = solve(compound_of(severity_of(("gamma", mean, shape)), rate), ONE, LEVELS)
    survival, _ = compound_gamma(rate, 1.0, shape)
    assert solution.error < 1e-3
    for level in LEVELS:
        exact = mean * quantile_of(survival, level, 2 * rate + 200)
        assert solution.distribution.var(level)[0] == pytest.approx(exact, rel=2 * solution.error + 1e-4)


@pytest.mark.parametrize("orders", [1, 3, 6])
def test_draws_of_very_different_sizes_are_each_right(orders):
    means = np.geomspace(1, 10.0**orders, 40)
    severity = replace(
        EXPONENTIAL, parameters=np.column_stack([means, *np.ones((2, 40))])[:, None], weights=np.ones((40, 1))
    )
    found, (survival, _) = distribution_of(severity, 300), compound_gamma(300, 1.0, 1.0)
    for level in LEVELS:
        assert found.var(level) == pytest.approx(means * quantile_of(survival, level, 1000), rel=1e-3)
    pooled = pooled_var(found, 0.9)
    assert np.mean([survival(pooled / mean) for mean in means]) == pytest.approx(0.1, rel=1e-3)
