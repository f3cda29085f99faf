"""The numbers behind the plots, against SciPy and against sums over single claims."""

import numpy as np
import pytest
from scipy import stats

from lossmodel.claims import Claims
from lossmodel.fitting.charts import KaplanMeier, claim_charts
from lossmodel.fitting.summary import ClaimSummary
from tests.support import severity_of

LOGNORMAL = severity_of(("lognormal", 1000, 1.0))
TRUE = stats.lognorm(1.0, scale=1000)


def estimator(claims, severity=LOGNORMAL):
    return KaplanMeier.of(ClaimSummary.of(claims), severity)


def test_kaplan_meier_equals_scipy_under_censoring():
    rng = np.random.default_rng(1)
    claims = Claims.of(TRUE.rvs(500, rng), limit=rng.choice([800, 3000, np.inf], 500))
    ours = estimator(claims)
    theirs = stats.ecdf(stats.CensoredData.right_censored(claims.loss, claims.censored)).sf
    assert ours.reaching[1:] == pytest.approx(theirs.evaluate(ours.amounts))


def test_kaplan_meier_equals_the_product_over_risk_sets_with_deductibles_limits_and_ties():
    rng = np.random.default_rng(2)
    loss, deductible = np.ceil(TRUE.rvs(900, rng) / 50) * 50, rng.choice([100, 500, 2000], 900)
    loss[:80] = 500
    seen = loss > deductible
    claims = Claims.of(loss[seen], deductible=deductible[seen], limit=rng.choice([2500, np.inf], seen.sum()))
    ours, product = estimator(claims), 1.0
    for amount, survival in zip(ours.amounts, ours.reaching[1:], strict=True):
        ending = (claims.loss == amount) & ~claims.censored
        product *= 1 - ending.sum() / (ending | (claims.truncation < amount) & (claims.loss > amount)).sum()
        assert survival == pytest.approx(product)


def test_kaplan_meier_recovers_the_ground_up_curve_that_deductibles_hid():
    rng = np.random.default_rng(3)
    loss, deductible = TRUE.rvs(100_000, rng), rng.choice([0, 3000], 100_000, p=[0.2, 0.8])
    claims = Claims.of(loss[loss > deductible], deductible=deductible[loss > deductible])
    x = np.array([500.0, 2000, 5000, 10_000])
    assert estimator(claims).at_least(x) == pytest.approx(TRUE.sf(x), rel=0.08)
    assert (claims.loss > 5000).mean() > 3 * TRUE.sf(5000)


def test_the_model_bridges_groups_of_claims_that_do_not_overlap():
    claims = Claims.of([100, 200, 300, 6000, 7000, 8000, 9000], deductible=[0, 0, 0, *[5000] * 4])
    assert estimator(claims).reaching == pytest.approx(
        [1, 2 / 3, 1 / 3, *TRUE.sf(5000) * np.linspace(1, 0, 5)]
    )


@pytest.fixture(scope="module")
def mixture():
    """Claims from a known mixture, its two weighted components in SciPy, and its charts."""
    parts = [(0.8, stats.gamma(2, scale=500)), (0.2, stats.lognorm(0.8, scale=8000))]
    rng = np.random.default_rng(4)
    loss = np.concatenate([part.rvs(int(200_000 * weight), rng) for weight, part in parts])
    severity = severity_of(("gamma", 1000, 2), ("lognormal", 8000, 0.8), weights=[0.8, 0.2])
    return loss, parts, claim_charts(ClaimSummary.of(Claims.of(loss)), severity, severity)


def test_density_and_ownership(mixture):
    loss, parts, charts = mixture
    bars, model, *components = charts["density"]
    x = np.array(model.x)
    each = np.array([weight * part.pdf(x) * x for weight, part in parts])
    assert np.array([one.y for one in components]) == pytest.approx(each, rel=1e-3)
    assert model.y == pytest.approx(each.sum(axis=0), rel=1e-3)
    assert charts["ownership"][1].y == pytest.approx(each[1] / each.sum(axis=0), abs=1e-4)
    shares = np.histogram(loss, bars.x)[0] / len(loss)
    assert bars.y[:-1] * np.diff(np.log(bars.x)) == pytest.approx(shares, abs=2e-5)


def test_survival_and_qq(mixture):
    loss, parts, charts = mixture

    def survival(x):
        return sum(weight * part.sf(x) for weight, part in parts)

    claims, model = charts["survival"]
    assert model.y == pytest.approx(survival(model.x), rel=1e-4)
    assert (claims.x[-1], claims.y[-1]) == pytest.approx((loss.max(), 1 / len(loss)), rel=1e-4)
    (qq,) = charts["qq"]
    assert survival(qq.x) == pytest.approx(np.array(claims.y) - 0.5 / len(loss), rel=0.02)


def test_mean_excess(mixture):
    loss, parts, charts = mixture
    claims, model = charts["mean_excess"]
    for place in (0, 5, -1):
        size = loss[np.abs(loss - claims.x[place]).argmin()]
        assert claims.y[place] == pytest.approx((loss[loss > size] - size).mean(), rel=1e-4)
        grid = np.geomspace(size, loss.max(), 20_000)
        above = sum(weight * part.sf(grid) for weight, part in parts)
        assert model.y[place] == pytest.approx(np.trapezoid(above, grid) / above[0], rel=1e-3)


def test_charts_stay_small_however_many_claims_there_are(mixture):
    assert sum(len(curve.model_dump_json()) for curves in mixture[2].values() for curve in curves) < 25_000


def test_a_point_mass_is_a_step_of_the_survival_curve_and_no_bar_of_the_density():
    loss = np.append(TRUE.rvs(7000, np.random.default_rng(5)), [1200.0] * 3000)
    severity = severity_of(("lognormal", 1000, 1.0), weights=[0.7, 0.3], masses=[1200])
    charts = claim_charts(ClaimSummary.of(Claims.of(loss)), severity, severity)
    bars, model = charts["density"][0], charts["survival"][1]
    assert bars.y[:-1] @ np.diff(np.log(bars.x)) == pytest.approx(0.7, abs=0.005)
    before, after = (y for x, y in zip(model.x, model.y, strict=True) if x == 1200)
    assert before - after == pytest.approx(0.3, abs=1e-4)


def test_signed_amounts_get_a_plain_density():
    claims = Claims.of(np.random.default_rng(6).normal(-3, 2, 5000), signed=True)
    severity = severity_of(("normal", -3, 2), floor=-np.inf)
    charts = claim_charts(ClaimSummary.of(claims), severity, severity)
    model, (qq,) = charts["density"][1], charts["qq"]
    assert model.y == pytest.approx(stats.norm(-3, 2).pdf(model.x), rel=1e-3)
    assert np.median(np.abs(np.subtract(qq.x, qq.y))) < 0.1
