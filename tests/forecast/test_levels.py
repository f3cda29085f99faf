import numpy as np
import pytest
from scipy import special, stats

from lossmodel.forecast.levels import (
    FREQUENCY,
    Drift,
    LevelPrior,
    NormalYears,
    PoissonYears,
    _Grid,
    fit_level,
)
from lossmodel.priors.distributions import Part, Prior

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
LINE = LevelPrior(walk=0, noise=0, jump=0)


def level_of(counts, prior=FREQUENCY, exposure=None, times=None, draws=8000, **more):
    counts = np.array(counts, dtype=float)
    times = np.arange(len(counts), dtype=float) if times is None else np.array(times, dtype=float)
    data = PoissonYears(counts, np.ones(len(counts)) if exposure is None else np.array(exposure))
    return fit_level(times, data, prior, times[-1] + 1, draws, np.random.default_rng(1), **more)


@pytest.mark.parametrize(
    ("counts", "exposure"),
    [
        ([0, 1, 0, 0, 3], [1, 1, 1, 1, 0.5]),
        ([0, 0, 2, 5, 9], [1] * 5),
        ([30, 12, 25, 9, 4], [1, 1, 2, 1, 0.3]),
    ],
)
def test_small_counts_match_importance_sampling_from_the_prior(counts, exposure):
    rng, size, times = np.random.default_rng(2), 200_000, np.array([0.0, 1, 2, 5, 6, 7])
    grid, drift = _Grid.of(times[:-1], FREQUENCY), FREQUENCY.drift
    row = rng.choice(len(grid.walk), size, p=special.softmax(grid.log_weight))
    slope = rng.normal(0, rng.choice(drift.sds, size, p=drift.weights))
    jump = rng.normal(0, FREQUENCY.jump, (size, 1))
    walk = rng.normal(0, np.sqrt(np.diff(times, prepend=0)), (size, 6)).cumsum(axis=1) * grid.walk[row, None]
    level = slope[:, None] * times + walk + jump * (times >= grid.step[row, None])
    effects = (
        level + rng.normal(0, grid.noise[row, None], (size, 6)) + jump * (times == grid.shock[row, None])
    )
    means = np.exp(effects[:, :-1]) * exposure
    weights = np.prod((means / means.sum(axis=1, keepdims=True)) ** counts, axis=1)
    forecast = level[:, -1] - np.log(means.sum(axis=1) / sum(exposure))

    found = level_of(counts, exposure=exposure, times=times[:-1])
    for exact, draws in ((forecast, found.forecast), (slope, found.drift)):
        expected = np.quantile(exact, LEVELS, weights=weights, method="inverted_cdf")
        assert np.quantile(draws, LEVELS) == pytest.approx(expected, abs=0.05 * np.ptp(expected))


def test_a_normal_prior_of_the_drift_gives_bayesian_least_squares():
    times, estimates = np.array([2010.0, 2011, 2012, 2015]), np.array([3.0, 3.2, 99.0, 3.5])
    weights = np.array([100.0, 400, 0, 200])
    prior = LINE._replace(drift=Drift(np.array([0.02]), np.array([0.03]), np.ones(1)))
    found = fit_level(
        times, NormalYears(estimates, np.diag(weights)), prior, 2017, 20_000, np.random.default_rng(3)
    )
    centred = times - np.average(times, weights=weights)
    precision = weights @ centred**2 + 0.03**-2
    slope = (weights @ (centred * estimates) + 0.02 / 0.03**2) / precision
    assert [found.drift.mean(), found.drift.std()] == pytest.approx([slope, precision**-0.5], rel=0.02)
    ahead = np.average(estimates, weights=weights) + found.drift * (centred[-1] + 2)
    assert found.forecast == pytest.approx(ahead)


def test_a_stated_prior_of_any_form_is_updated_by_the_counts():
    counts, growth = [40, 44, 52, 55], np.linspace(0.02, 0.2, 2001)
    stated = Drift.stated(Prior((Part("Uniform", {"lower": 0.02, "upper": 0.2}),)))
    shares = (1 + growth[:, None]) ** np.arange(4)
    weights = stats.multinomial.pmf(counts, sum(counts), shares / shares.sum(axis=1, keepdims=True))
    expected = np.quantile(growth, LEVELS, weights=weights, method="inverted_cdf")
    found = level_of(counts, LINE._replace(drift=stated))
    assert np.quantile(np.expm1(found.drift), LEVELS) == pytest.approx(expected, abs=0.003)


def test_a_steady_book_learns_that_it_is_steady():
    found = level_of(np.random.default_rng(4).poisson(5000, 15))
    assert np.abs(np.quantile(found.forecast, [0.05, 0.95])).max() < 0.03


def test_a_step_lasts_and_a_shock_does_not():
    for counts, expected in (([200] * 5 + [400] * 3, 400), ([200] * 5 + [400] + [200] * 2, 200)):
        assert np.exp(np.median(level_of(counts).forecast)) * np.mean(counts) == pytest.approx(
            expected, rel=0.03
        )


def test_a_year_whose_share_is_unknown_says_nothing():
    errors = np.zeros((500, 5))
    errors[:, -1] = stats.norm.ppf((np.arange(500) + 0.5) / 500, scale=3)
    counts = [400, 400, 400, 400, 100]
    found = level_of(counts, errors=errors)
    assert np.exp(np.median(found.forecast)) * np.mean(counts) == pytest.approx(400, rel=0.03)


def test_a_long_history_is_merged_with_little_loss(monkeypatch):
    counts = np.random.default_rng(5).poisson(3 * 1.03 ** np.arange(60))
    normal = NormalYears(np.log(counts + 0.5), np.diag(counts.astype(float)))

    def quantiles():
        sizes = fit_level(np.arange(60.0), normal, FREQUENCY, 60, 8000, np.random.default_rng(1))
        return np.array(
            [np.quantile([one.forecast, one.path[:, 2]], LEVELS, axis=1) for one in (level_of(counts), sizes)]
        )

    merged = quantiles()
    monkeypatch.setattr("lossmodel.forecast.levels.RECENT", 60)
    assert merged == pytest.approx(quantiles(), abs=0.05)
