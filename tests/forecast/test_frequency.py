from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from lossmodel.forecast.frequency import fit_frequency
from lossmodel.forecast.poisson_gamma import PoissonGammaModel
from lossmodel.portfolio.plan import SegmentInput, plan_segment
from lossmodel.posterior import Posterior
from tests.portfolio.builders import book_of, posterior_of
from tests.support import codes, severity_of

CONSTANT = {"frequency": "constant"}
TRUE = stats.expon(scale=1000)


def fitted(config, book, doubt=0.0):
    """The frequency where the severity is known but for `doubt`, and the severity's draws."""
    plan, rng = plan_segment(SegmentInput.of(book, book.segments[0], config)), np.random.default_rng(1)
    severity = severity_of(("gamma", 1000.0, 1.0), floor=plan.claims.floor)
    posterior = Posterior(posterior_of(severity, rng, doubt), severity)
    return fit_frequency(plan.completion, plan.size, posterior, config, rng), posterior.draws


def constant_book(columns, folder=".", claims=None, **settings):
    claims = {"trend": {"rate": 0}, "evident": []} | claims
    return book_of(columns, folder, claims, **{"forecast": CONSTANT} | settings)


def frequency_of(config, book, doubt=0.0):
    found, draws = fitted(config, book, doubt)
    return found.result, found.findings, found.counts.draws.mean, draws


def counted(counts, **settings):
    years = np.repeat(2010 + np.arange(len(counts)), counts)
    last = 2009 + len(counts)
    columns = {"loss": 100.0 + np.arange(len(years)) % 7, "year": years}
    window = {"from": 2010, "to": last, "quiet": list(range(2010, last + 1))}
    settings = {"experience": window, "reported": {last: 1}} | settings
    return fitted(*constant_book(columns, claims={"date": "year"}, **settings))[0]


def yearly(counts, **settings):
    found = counted(counts, **settings)
    return found.result, found.findings


def moving(counts, **settings):
    return counted(counts, **{"forecast": {}} | settings)


def interval(estimate):
    return [estimate.low, estimate.value, estimate.high]


def test_poisson_years_give_the_exact_gamma_and_its_negative_binomial():
    found, findings = yearly([12, 9, 11, 14, 10])
    assert (found.distribution, findings) == ("poisson", [])
    assert interval(found.estimate) == pytest.approx(
        stats.gamma(56.5, scale=1 / 5).ppf([0.05, 0.5, 0.95]), rel=1e-3
    )
    assert found.baseline.posterior == pytest.approx({"shape": 56.5, "rate": 5})
    assert found.baseline_counts.y == pytest.approx(stats.nbinom.pmf(found.baseline_counts.x, 56.5, 5 / 6))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 12), min_size=2, max_size=8).filter(lambda counts: sum(counts) > 1))
def test_an_added_empty_year_lowers_the_frequency(counts):
    before, after = yearly(counts)[0], yearly([*counts, 0])[0]
    assert after.estimate.value < before.estimate.value
    assert [period.claims for period in after.periods] == [*counts, 0]


def test_a_partial_last_year_and_a_share_reported_weigh_alike():
    days = [date(2020, 3, 1)] * 40 + [date(2021, 2, 1)] * 8
    columns = {"loss": np.linspace(5, 9, 48), "day": days}
    for settings_ in (
        {"experience": {"from": 2020, "to": "2021-03-14"}},
        {"experience": {"from": 2020, "to": 2021}, "reported": {2021: "20%"}},
    ):
        found = frequency_of(*constant_book(columns, claims={"date": "day"}, **settings_))[0]
        assert [period.exposure for period in found.periods] == pytest.approx([1, 0.2])
        assert found.estimate.predictive == pytest.approx(48.5 / 1.2, rel=1e-3)


def test_scattered_years_give_a_negative_binomial_that_covers_the_truth():
    rng, covered, spreads = np.random.default_rng(2), [], []
    for _ in range(200):
        groups = PoissonGammaModel(rng.poisson(200 * rng.gamma(16, 1 / 16, 10)).astype(float), np.ones(10))
        (low, high), spread = groups.draw(np.array([0.05, 0.95]), rng, scattered=True)
        covered.append(low < 200 < high)
        spreads += [*spread]
    assert 0.83 < np.mean(covered) < 0.97
    assert np.median(spreads) == pytest.approx(0.25, rel=0.2)
    found, _ = yearly([150, 260, 170, 240, 130, 250])
    assert found.distribution == "negative_binomial"
    assert found.estimate.high - found.estimate.low > 3 * 3.29 * np.sqrt(1200) / 6


def test_a_leap_day_does_not_make_two_large_years_scatter():
    groups = PoissonGammaModel(np.array([1_003_700.0, 1_000_000.0]), np.ones(2))
    assert groups.dispersion_p_value() < 0.01
    assert not groups.scatter()


def deductible_book(folder, split):
    """Half of the exposure has a deductible of 100, and half one of 2,000; 1,000 losses a year pass 100."""
    rng = np.random.default_rng(3)
    losses, deductibles = 100 + TRUE.rvs(10_000, rng), rng.choice([100, 2000], 10_000)
    seen = losses > deductibles
    columns = {"loss": losses[seen], "d": deductibles[seen], "year": rng.integers(2010, 2020, seen.sum())}
    (folder / "e.csv").write_text("policies,d\n500,100\n500,2000\n")
    exposure = {"exposure": {"file": "e.csv", "amount": "policies", "deductible": "d"}} if split else {}
    claims = {"date": "year", "deductible": "d", "basis": "ground_up"}
    return constant_book(columns, folder, claims, experience={"from": 2010, "to": 2019}, **exposure)


@pytest.mark.parametrize("split", [False, True])
def test_losses_below_higher_deductibles_are_counted_with_the_same_draw(tmp_path, split):
    config, book = deductible_book(tmp_path, split)
    found = frequency_of(config, book)[0]
    assert abs(found.estimate.value - 1000) < 3 * found.estimate.sd < 70
    assert found.seen_share == pytest.approx((1 + np.exp(-1.9)) / 2, rel=0.05)

    _, _, rates, draws = frequency_of(config, book, doubt=0.1)
    gamma = stats.gamma(
        draws.parameters[:, 0, 1], scale=draws.parameters[:, 0, 0] / draws.parameters[:, 0, 1]
    )
    passes, high = gamma.sf(2000) / gamma.sf(100), (book.segments[0].truncation > 100).sum()
    count = len(book.segments[0])
    expected = count / (1 + passes) / 5 if split else (count - high + high / passes) / 10
    assert np.log(rates / expected).std() == pytest.approx(found.estimate.sd / found.estimate.value, rel=0.05)


@pytest.mark.parametrize("trend", [{"rate": "10%"}, {"index": {2010: 1, 2019: 1.1**9}}])
def test_a_fixed_threshold_under_inflation_hides_more_of_the_early_years(trend):
    rng = np.random.default_rng(4)
    years = rng.integers(2010, 2020, 40_000) if "rate" in trend else rng.choice([2010, 2019], 40_000)
    columns = {"loss": TRUE.rvs(40_000, rng) / 1.1 ** (2019 - years), "year": years}
    claims = {"date": "year", "threshold": 1000, "trend": trend | {"to": 2019}}
    window = {"from": 2010, "to": 2019, "quiet": list(range(2011, 2019))}
    config, book = constant_book(columns, claims=claims, experience=window)
    found = frequency_of(config, book)[0]
    shown = np.exp(1 - 1.1 ** np.arange(10))
    assert found.seen_share == pytest.approx(shown.mean(), rel=1e-6)
    assert found.baseline.posterior == pytest.approx(
        {"shape": len(book.segments[0]) + 0.5, "rate": shown.sum()}
    )


def test_an_opinion_gives_the_textbook_update():
    opinion = {"quantity": "frequency", "gamma": {"shape": 40, "rate": 5}}
    found, findings = yearly([12, 9, 11], opinions=[opinion])
    assert findings == []
    assert found.baseline.posterior == pytest.approx({"shape": 72, "rate": 8})
    assert found.baseline.credibility == pytest.approx(3 / 8)
    assert interval(found.estimate) == pytest.approx(
        stats.gamma(72, scale=1 / 8).ppf([0.05, 0.5, 0.95]), rel=1e-3
    )


def test_opinions_are_pooled_by_weight():
    opinions = [
        {"quantity": "frequency", "mean": 8, "sd": 1, "weight": 3},
        {"quantity": "frequency", "lognormal": {"median": 15, "sigma": 0.1}},
    ]
    found, _ = yearly([12, 9, 11], opinions=opinions)

    def density(rate):
        return (
            3 * stats.gamma.pdf(rate, 64, scale=1 / 8) + stats.lognorm.pdf(rate, 0.1, scale=15)
        ) * stats.poisson.pmf(32, 3 * rate)

    mean = integrate.quad(lambda rate: rate * density(rate), 1, 30)[0] / integrate.quad(density, 1, 30)[0]
    exact = found.baseline.posterior
    assert found.estimate.predictive == pytest.approx(mean, rel=1e-3)
    assert np.dot(exact["weight"], np.divide(exact["shape"], exact["rate"])) == pytest.approx(mean, rel=0.01)


@pytest.mark.parametrize("view", [{"mean": 2, "sd": 0.2}, {"between": [50, 60], "probability": 0.99}])
def test_an_opinion_that_the_counts_contradict_is_flagged(view):
    _, (finding,) = yearly([12, 9, 11], opinions=[{"quantity": "frequency", **view}])
    assert finding.code == "prior_conflict"
    assert ("above" if "mean" in view else "below") in finding.message


def test_a_constant_frequency_that_drifts_is_flagged():
    assert codes(yearly([60, 75, 85, 104, 115, 131, 150])[1]) == {"frequency_drifts"}


def test_claims_without_a_date_still_count():
    years = [2010] * 20 + [2011] * 20 + [None] * 10
    found = frequency_of(
        *constant_book({"loss": np.linspace(9, 5, 50), "year": years}, claims={"date": "year"})
    )[0]
    assert found.estimate.predictive == pytest.approx(25, rel=0.02)


def test_growth_is_recovered_and_projected_to_the_year_asked_for():
    counts = np.random.default_rng(5).poisson(400 * 1.08 ** np.arange(10))
    for year, forecast in ((2020, {}), (2023, {"year": 2023})):
        found = moving(counts, forecast=forecast)
        (trend,), rate = found.estimates, found.result.estimate
        assert (found.year, found.findings, trend.quantity) == (year, [], "frequency_trend")
        assert 0.06 < trend.low < 0.08 < trend.high < 0.1
        assert rate.low < 400 * 1.08 ** (year - 2010) < rate.high < 1.25 * rate.low
    assert [one.expected for one in found.result.periods] == pytest.approx(
        400 * 1.08 ** np.arange(10), rel=0.05
    )


def test_skipped_years_are_gaps_and_not_zeros():
    window = {"from": 2010, "to": 2016, "skip": [2012, 2013]}
    counts = np.round(500 * 1.1 ** np.arange(7)).astype(int) * [1, 1, 0, 0, 1, 1, 1]
    assert moving(counts, experience=window).result.estimate.value == pytest.approx(500 * 1.1**7, rel=0.03)


@pytest.mark.parametrize("counts", [[1000, 250], [250, 1000], [1000, 1000, 250], [250, 1000, 400]])
def test_a_few_unlike_years_give_no_wild_year(counts):
    draws, rng = moving(counts).counts.draws, np.random.default_rng(6)
    mean, contagion = np.tile(draws.mean, 20), np.tile(draws.contagion, 20).clip(1e-9)
    years = rng.poisson(mean * rng.gamma(1 / contagion, contagion))
    assert 1000 < np.quantile(years, 0.995) < 3 * years.mean()


def test_an_opinion_of_the_trend_moves_the_forecast():
    opinions = [{"quantity": "frequency_trend", "between": ["18%", "22%"]}]
    found = moving([20, 20], opinions=opinions)
    assert found.estimates[0].value == pytest.approx(0.2, abs=0.005)
    assert found.result.estimate.value == pytest.approx(20 * 1.2**1.5, rel=0.05)


def test_an_opinion_of_a_moving_frequency_is_bayes_rule_on_the_draws():
    counts = [30, 41, 45, 58]
    alone = moving(counts).counts.draws.mean
    found = moving(counts, opinions=[{"quantity": "frequency", "gamma": {"shape": 100, "rate": 2}}])
    weights = stats.gamma.pdf(alone, 100, scale=1 / 2) * alone  # the default prior is nearly flat in the log
    expected = np.quantile(alone, [0.05, 0.5, 0.95], weights=weights, method="inverted_cdf")
    assert interval(found.result.estimate) == pytest.approx(expected, rel=0.02)
    far = moving(counts, opinions=[{"quantity": "frequency", "mean": 5, "sd": 0.5}])
    assert codes(far.findings) == {"prior_conflict"}


@pytest.mark.parametrize(
    ("table", "high", "losses"), [("exposure", 20_000, 200), ("profile", 20_000, 200), ("profile", 1500, 100)]
)
def test_policies_whose_deductible_showed_no_claim_are_counted(tmp_path, table, high, losses):
    """Half of the policies have the high deductible. At 1,500 it would have shown claims, so it is new."""
    (tmp_path / "p.csv").write_text(f"policies,d\n500,100\n500,{high}\n")
    columns = {
        "loss": 100 + TRUE.rvs(1000, np.random.default_rng(7)),
        "d": 100,
        "year": np.arange(1000) % 10 + 2010,
    }
    settings = {
        "exposure": {"exposure": {"file": "p.csv", "amount": "policies"}},
        "profile": {"forecast": CONSTANT | {"profile": {"file": "p.csv", "exposure": "policies"}}},
    }
    claims = {"date": "year", "deductible": "d", "basis": "ground_up"}
    found = frequency_of(*constant_book(columns, tmp_path, claims, **settings[table]))[0]
    assert found.estimate.value == pytest.approx(losses, rel=0.01)
