import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

from lossmodel.claims import Claims
from lossmodel.pymc import LossMixture
from tests.support import scipy_log_likelihood, severity_of

pytestmark = pytest.mark.filterwarnings("ignore:Numba will use object mode")
PLAIN = "FAST_COMPILE"  # compiles nothing; the slow tests sample the compiled graph
VALUES = np.array([4000, 2, 9000, 30_000, 2.2, 0.6, 0.3, 0.1])


def mixture(values, **terms):
    components = [
        ("gamma", {"mean": values[0], "shape": values[1]}),
        ("student_t", {"location": values[2], "scale": values[3], "df": values[4]}),
    ]
    return LossMixture.dist(components, values[5:], threshold=500, masses=[2000], **terms)


def in_scipy(values, claims):
    components = ("gamma", *values[:2]), ("student_t", *values[2:5])
    return scipy_log_likelihood(
        severity_of(*components, weights=[*values[5:]], floor=500.0, masses=[2000]), claims
    )


def test_the_log_density_and_its_gradient_are_scipys():
    loss, deductible = (
        np.array([500, 2000, 2000, 3000, 7000, 20_000, 9e5]),
        np.array([0, 0, 600, 2000, 0, 900, 0]),
    )
    limit, counts = np.array([np.inf, np.inf, 2000, 5000, np.inf, 20_000, np.inf]), np.arange(1, 8)
    claims = Claims.of(loss, threshold=500, deductible=deductible, limit=limit).take(
        np.repeat(range(7), counts)
    )
    values = pt.dvector("values")
    total = pm.logp(mixture(values, deductible=deductible, limit=limit, counts=counts), loss).sum()
    value, gradient = pytensor.function([values], [total, pt.grad(total, values)], mode=PLAIN)(VALUES)
    assert value == pytest.approx(in_scipy(VALUES, claims), rel=1e-10)
    wanted = [
        (in_scipy(VALUES + step, claims) - in_scipy(VALUES - step, claims)) / 2e-4
        for step in np.diag(1e-4 * VALUES)
    ]
    assert gradient * VALUES == pytest.approx(wanted, abs=1e-5)


def test_each_claim_may_have_its_own_parameters():
    x, medians = np.array([-1.0, 0.5, 2, 30]), np.array([1.0, 1, 5, 9])
    distribution = LossMixture.dist([("lognormal", {"median": medians, "sigma": 0.8})])
    peer = stats.lognorm(0.8, scale=medians)
    assert pm.logp(distribution, x).eval(mode=PLAIN) == pytest.approx(peer.logpdf(x))
    assert pm.logcdf(distribution, x).eval(mode=PLAIN) == pytest.approx(peer.logcdf(x))


def test_signed_amounts_and_their_own_gradient():
    x = pt.dvector("x")
    distribution = LossMixture.dist([("normal", {"mean": 0, "sd": 2})], threshold=-np.inf)
    slope = pt.grad(pm.logp(distribution, x).sum(), x).eval({x: [-3.0, 0, 1]}, mode=PLAIN)
    assert slope == pytest.approx([0.75, 0, -0.25], abs=1e-8)
    draws = pm.draw(
        LossMixture.dist([("normal", {"mean": 0, "sd": 2})], threshold=-np.inf, shape=2000),
        random_seed=0,
        mode=PLAIN,
    )
    assert stats.kstest(draws, stats.norm(0, 2).cdf).pvalue > 0.001


def test_draws_respect_the_deductible_the_limit_and_the_point_mass():
    draws = pm.draw(mixture(VALUES, deductible=1000, limit=20_000, shape=20_000), random_seed=0, mode=PLAIN)
    gamma, t = stats.gamma(2, scale=2000), stats.t(2.2, 9000, 30_000)

    def above(x):
        return 0.6 * gamma.sf(x) / gamma.sf(500) + 0.3 * t.sf(x) / t.sf(500) + 0.1 * (x < 2000)

    assert draws.min() > 1000 and draws.max() == 20_000
    shares = [(draws == 2000).mean(), (draws > 5000).mean(), (draws == 20_000).mean()]
    assert shares == pytest.approx(np.array([0.1, above(5000), above(20_000)]) / above(1000), abs=0.012)


@pytest.mark.parametrize(
    ("components", "terms", "reason"),
    [
        ([("gama", {})], {}, "did you mean gamma"),
        ([("gamma", {"mean": 1})], {}, "takes mean, shape"),
        ([("gamma", {"mean": 1, "shape": 2})] * 2, {}, "a weight for each"),
        ([("gamma", {"mean": 1, "shape": 2})], {"threshold": -np.inf}, "positive amounts"),
    ],
)
def test_a_wrong_mixture_is_refused(components, terms, reason):
    with pytest.raises(ValueError, match=reason):
        LossMixture.dist(components, **terms)
