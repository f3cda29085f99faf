"""Splices, averages and insured losses, against SciPy, quadrature and simulation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from lossmodel.posterior import Posterior
from lossmodel.severity.average import averaged
from lossmodel.severity.insured import Cover, Insured
from lossmodel.severity.predictive import Predictive
from lossmodel.severity.splice import Splice
from tests.support import severity_of

BODY = severity_of(("lognormal", 2000.0, 1.0))
TARIFF = severity_of(("lognormal", 2000.0, 1.0), weights=[0.7, 0.3], masses=[1200.0])
quick = settings(max_examples=25, derandomize=True, deadline=None)


def spliced(shape, body=BODY):
    return Splice(body, *(np.array([value]) for value in (6000.0, 0.1, 4000.0, shape)))


def area(survival, low, high, *breaks):
    return integrate.quad(survival, low, high, points=[b for b in breaks if low < b < high], limit=200)[0]


@pytest.mark.parametrize("shape", [-0.4, 0.0, 0.5, 1.0, 1.4])
def test_a_splice_is_its_body_below_and_a_generalised_pareto_above(shape):
    body, tail, splice = stats.lognorm(1, scale=2000), stats.genpareto(shape, 6000, 4000), spliced(shape)

    def survival(x):
        return np.where(x > 6000, 0.1 * tail.sf(x), 1 - 0.9 * body.cdf(x) / body.cdf(6000))

    x = np.array([100, 5999, 6001, 15_000, 1e6])
    assert splice.reaching(x)[0] == pytest.approx(survival(x), rel=1e-9)
    density = np.where(x > 6000, 0.1 * tail.pdf(x), 0.9 * body.pdf(x) / body.cdf(6000))
    assert np.exp(splice.log_density(x))[0] == pytest.approx(density, rel=1e-9)
    assert splice.var(0.99)[0] == pytest.approx(tail.isf(0.1)) and splice.var(0.45)[0] == pytest.approx(
        body.ppf(0.5 * body.cdf(6000))
    )
    for ends in ((0, 3000), (3000, 12_000), (12_000, 90_000), (20_000, 30_000)):
        assert splice.layer(*ends)[0] == pytest.approx(
            area(survival, *ends, 6000, 16_000), abs=1e-6, rel=1e-7
        )
    mean = area(survival, 0, 6000) + 0.1 * (tail.mean() - 6000) if shape < 1 else np.inf
    assert splice.mean()[0] == pytest.approx(mean) and splice.has_mean()[0] == (shape < 1)


@quick
@given(st.floats(0, 9000), st.floats(100, 30_000), st.floats(-0.5, 1.5), st.floats(0.01, 0.999))
def test_the_insured_loss_is_the_payment_for_each_ground_up_loss(deductible, width, shape, level):
    whole, limit = spliced(shape, TARIFF), deductible + width
    paid = Insured.of(Cover(whole, deductible, limit))
    assert paid.mean()[0] == pytest.approx(whole.layer(deductible, limit)[0], abs=1e-8)
    assert paid.var(level)[0] == pytest.approx(np.clip(whole.var(level)[0] - deductible, 0, width), abs=1e-4)
    assert paid.survival(width / 2)[0] == pytest.approx(whole.survival(deductible + width / 2)[0], abs=1e-12)
    assert paid.has_mean()[0] and paid.survival(width * 1.001)[0] == 0


def test_a_mix_of_terms_above_a_threshold_agrees_with_simulation():
    rng, whole = np.random.default_rng(1), severity_of(("pareto", 3000.0, 2.5), floor=1000.0)
    paid = Insured.of(Cover(whole, 250, 5000, 0.3), Cover(whole, 2000, np.inf, 0.7))
    losses, first = 1000 + 3000 * rng.pareto(2.5, 2_000_000), rng.random(2_000_000) < 0.3
    payments = np.where(first, np.minimum(losses, 5000) - 250, np.maximum(losses - 2000, 0))
    assert paid.layer(500, 6000)[0] == pytest.approx((payments.clip(500, 6000) - 500).mean(), rel=0.004)
    for level in (0.2, 0.5, 0.87, 0.99):
        assert paid.var(level)[0] == pytest.approx(np.quantile(payments, level), rel=0.01)


def test_an_average_pools_its_members_distributions_and_keeps_their_draws():
    members = [Posterior(one.take(np.zeros(50, int)), one) for one in (BODY, spliced(0.5))]
    average = averaged(members, np.array([0.25, 0.75]), 400, np.random.default_rng(2))
    x = [500, 8000, 1e5]
    assert Predictive(average).sf(x) == pytest.approx(
        0.25 * BODY.reaching(x)[0] + 0.75 * spliced(0.5).reaching(x)[0]
    )
    rows = np.array([7, 399, 7, 0, 120])
    assert np.array_equal(average.take(rows).draws.var(0.99), average.draws.var(0.99)[rows])
    assert average.point is members[1].point


@pytest.mark.parametrize(
    "severity", [spliced(0.5, TARIFF), spliced(-0.4), severity_of(("student_t", 5, 2, 3), floor=-np.inf)]
)
def test_random_losses_follow_the_predictive_distribution(severity):
    predictive = Predictive(Posterior(severity, severity))
    losses = predictive.rvs(400_000, random_state=3)
    for level in (0.01, 0.2, 0.4, 0.9, 0.999):
        amount = predictive.ppf(level)
        below = predictive.cdf(amount)
        assert (losses <= amount).mean() == pytest.approx(
            below, abs=4 * (below * (1 - below) / 400_000) ** 0.5
        )
    assert (losses == 1200).mean() == pytest.approx(severity.mass_weights.sum(), abs=0.003)
