import numpy as np
import polars as pl
import pytest

from lossmodel.config import config_from
from lossmodel.findings import InputError
from tests.forecast.immature_books import simulate
from tests.forecast.rated_books import Rated, effects_of, fitted, planned
from tests.support import codes

ALIKE = {"value": 0, "age": 0, "regions": (0,) * 5}
DATED = {"date": "year"}


def holds(draws, truth):
    return 0.005 < np.mean(draws < truth) < 0.995


@pytest.mark.parametrize(
    "terms", [{}, {"threshold": 1500}, {"deductibles": (500, 1000, 2500), "limits": (2e4, np.inf)}]
)
def test_inflation_is_found_and_projected(terms):
    book = Rated(**ALIKE, growth=0.08, **terms)
    plan = planned(book.claims(20_000, np.random.default_rng(1)), book.terms | DATED)
    reference, severity = fitted(plan)
    assert effects_of(plan)["severity_trend"].value == pytest.approx(0.08, abs=0.012)
    assert severity.draws.floor == max(book.threshold, min(book.deductibles))
    assert np.median(plan.size.insured(reference, severity).draws.mean()) == pytest.approx(
        book.cost(), rel=0.07
    )


def test_inflation_of_a_pareto_tail_is_left_to_the_count():
    rng = np.random.default_rng(2)
    years = rng.integers(2017, 2027, 60_000)
    loss = 1.1 ** (years - 2027) * (1 + rng.pareto(2, len(years)))
    size = planned({"loss": loss, "year": years}, DATED | {"threshold": 1}).size
    assert abs(size.summary.trend.excess.value) < 0.01
    assert (size.entries == 1).all() and size.claims.floor == 1


def test_a_steady_book_stays_where_it_is():
    """Rescaling moves the claims by less than the standard error of their own level."""
    frames = [Rated(**ALIKE).claims(2500, np.random.default_rng(seed)) for seed in range(12)]
    moves = [np.log(planned(frame, DATED).claims.loss / frame["loss"].to_numpy()).mean() for frame in frames]
    assert np.sqrt(np.mean(np.square(moves))) < 1 / np.sqrt(2500)


def test_a_stated_rate_is_used_and_what_remains_is_tested():
    frame = Rated(**ALIKE, growth=0.08).claims(4000, np.random.default_rng(4))
    right, none = (planned(frame, DATED | {"trend": {"rate": rate}}) for rate in ("8%", 0))
    assert effects_of(right)["severity_trend"].value == 0.08
    assert right.claims.loss.sum() == pytest.approx(
        (frame["loss"] * 1.08 ** (2027 - frame["year"])).sum(), 1e-3
    )
    assert "trend_remains" in codes(none.findings) - codes(right.findings)
    reference, severity = fitted(none)
    assert severity is reference and (none.claims.loss == frame["loss"].to_numpy()).all()


def test_a_prior_rules_few_claims_and_yields_to_many():
    prior, book = DATED | {"trend": {"between": ["9%", "11%"]}}, Rated(**ALIKE)
    few = effects_of(planned(book.claims(6, np.random.default_rng(5)), prior))["severity_trend"]
    assert (few.low, few.high) == pytest.approx((0.09, 0.11), abs=0.001)
    frame = book.claims(20_000, np.random.default_rng(5))
    many = planned(frame, DATED | {"trend": {"between": ["0%", "20%"]}})
    assert abs(effects_of(many)["severity_trend"].value) < 0.01


@pytest.mark.parametrize(
    ("trend", "words"),
    [
        ({"between": [2, 6]}, "Did you mean 2%"),
        ({"rate": 0.1, "between": [0, 0.1]}, "either"),
        ({}, "either"),
    ],
)
def test_a_bad_trend_is_refused(trend, words):
    with pytest.raises(InputError, match=words):
        config_from({"claims": {"amount": "loss", "date": "year", "trend": trend}})


def test_tariffs_stay_and_rounding_leaves_no_spikes():
    rng = np.random.default_rng(6)
    frame = Rated(**ALIKE, growth=0.08).claims(5000, rng)
    loss = frame["loss"].to_numpy()
    unit = 10 ** np.floor(np.log10(loss))
    kind = rng.random(len(loss))
    loss = np.select([kind < 0.2, kind < 0.6], [1204.0, (loss / unit).round() * unit], loss)
    plan = planned(frame.with_columns(loss=loss), DATED)
    assert plan.data.summary.masses.values.tolist() == [1204]
    assert len(np.unique(plan.claims.loss)) == (loss != 1204).sum() + 1
    assert holds(fitted(plan)[1].draws.mean(), 0.2 * 1204 + 0.8 * Rated(**ALIKE).cost())


def test_an_earlier_forecast_does_not_see_a_later_step():
    frame = Rated(**ALIKE).claims(10_000, np.random.default_rng(7))
    size = planned(frame.with_columns(pl.col("loss") * (1 + (pl.col("year") >= 2024))), DATED).size
    before, after = (size.as_at(year, np.random.default_rng(1)).point[0] for year in (2024, 2026))
    assert (before, after) == pytest.approx((-np.log(2), 0), abs=0.08)


def test_slow_claims_that_are_larger_make_no_trend():
    book = simulate("settlement", 8, rate=1500)
    plan = planned(book.frame, book.settings)
    assert abs(effects_of(plan)["severity_trend"].value) < 0.01
    assert np.median(fitted(plan)[1].draws.mean()) == pytest.approx(book.yearly_loss / 1500, rel=0.05)


@pytest.mark.parametrize("ties", ["tariff", "rounding"])
def test_tied_amounts_do_not_contradict_a_stated_trend(ties):
    rng = np.random.default_rng(0)
    years = rng.integers(2019, 2027, 3000)
    loss, tied = rng.lognormal(8, 1.2, 3000) * 1.06 ** (years - 2027), rng.random(3000) < 0.4
    loss[tied] = 1200 if ties == "tariff" else [float(f"{amount:.1g}") for amount in loss[tied]]
    size = planned({"loss": loss, "year": years}, DATED | {"trend": {"rate": 0.06}}).size
    assert "trend_remains" not in codes(size.findings)
    assert abs(size.summary.trend.remaining.value) < 0.02
