import numpy as np
import pytest

from lossmodel import analyse, config_from
from lossmodel.aggregate.events import Events
from lossmodel.claims import Claims
from lossmodel.portfolio.crowded_dates import crowded_dates
from tests.portfolio.builders import assert_is_quantile
from tests.support import codes, model_of, results_of

START = np.datetime64("2001-01-01")
STEADY = {
    "experience": {"from": 2001, "to": 2020},
    "forecast": {"frequency": "constant"},
    "models": {"one": model_of("lognormal")},
}
DATED = {"date": "day", "trend": {"rate": 0}}


def days(count, rng):
    return START + rng.integers(7305, size=count)


def test_fires_that_hit_several_lines_are_counted_once_and_keep_their_joint_sizes():
    rng = np.random.default_rng(1)
    totals, share = rng.lognormal(3, 1.3, 600), rng.choice([0.4, 0.7, 1], 600, p=[0.4, 0.4, 0.2])
    columns = {"loss": totals, "a": totals * share, "b": totals * (1 - share), "day": days(600, rng)}
    tower = [{"name": "x", "attachment": 100, "limit": 400}]
    by_line, whole = (
        results_of(
            columns,
            DATED | claims,
            programme=[{"tower": tower, "per": per}],
            simulation={"years": 100_000},
            **STEADY,
        )
        for claims, per in (({"amount": [], "lines": ["a", "b"]}, "event"), ({}, "claim"))
    )
    assert by_line.totals[0].headline.frequency.predictive == pytest.approx(30, rel=0.01)
    for view in ("gross", "net"):
        found, expected = (one.capital.figure(view, "annual_var", 0.995) for one in (by_line, whole))
        assert found.predictive == pytest.approx(
            expected.predictive, abs=4 * np.hypot(found.mc_error, expected.mc_error)
        )
    assert by_line.capital.treaties[0].pure_premium == pytest.approx(
        whole.capital.treaties[0].pure_premium, rel=0.03
    )
    first, second = (row.gross for row in by_line.capital.allocation if row.at == 0.99)
    assert first / (first + second) == pytest.approx(share.mean(), abs=0.08)


def stormy(storms, rng):
    """Two segments with 10 single claims a year each, and storms of small claims, mostly in `a`."""
    sizes = np.maximum(rng.lognormal(3, 0.8, storms).astype(int), 2)
    event = np.append(np.repeat(np.arange(storms), sizes), np.full(400, -1))
    day = np.append(np.repeat(days(storms, rng), sizes), days(400, rng))
    line = np.append(rng.choice(["a", "b"], sizes.sum(), p=[0.8, 0.2]), ["a", "b"] * 200)
    storm = [f"storm {number}" if number >= 0 else None for number in event]
    return {"loss": rng.lognormal(0, 0.5, len(event)), "day": day, "line": line, "storm": storm}


@pytest.mark.slow
def test_storms_widen_the_year_of_the_book_and_of_each_segment():
    rng = np.random.default_rng(2)
    columns, tower = stormy(100, rng), [{"name": "x", "attachment": 20, "limit": 100}]
    programme = [{"tower": tower}, {"tower": [tower[0] | {"name": "cat"}], "per": "event"}]
    claims = DATED | {"segment": "line", "event": "storm"}
    results = results_of(columns, claims, programme=programme, simulation={"years": 40_000}, **STEADY)
    year = np.repeat(np.arange(100_000), rng.poisson(5, 100_000))
    counts = np.maximum(rng.lognormal(3, 0.8, len(year)).astype(int), 2)
    in_storms, singles, mean = np.bincount(year, counts), rng.poisson(10, (2, 100_000)), np.exp(0.125)
    # 100 storms pin the model down to about a tenth.
    own = results.segments[0].money.headline.one_in_200.predictive
    assert_is_quantile(own, 0.995, mean * (0.8 * in_storms + singles[0]), slack=0.25)
    worst = results.capital.figure("gross", "annual_var", 0.995).predictive
    assert_is_quantile(worst, 0.995, mean * (in_storms + singles.sum(axis=0)), slack=0.25)
    per_claim, per_event = (treaty.expected_recovery for treaty in results.capital.treaties)
    assert per_claim < 0.01
    assert per_event == pytest.approx(5 * np.clip(mean * counts - 20, 0, 100).mean(), rel=0.25)
    assert not codes(results.findings) & {"crowded_date", "too_few_events"}


def test_too_few_events_for_a_model_are_not_passed_over_in_silence():
    results = results_of(stormy(3, np.random.default_rng(3)), DATED | {"event": "storm"}, **STEADY)
    assert "too_few_events" in codes(results.findings)


def test_a_split_keeps_the_total_and_a_large_event_needs_few_entries():
    rng = np.random.default_rng(4)
    event = np.repeat(np.arange(9), 4 ** np.arange(9))
    events = Events.of(event, rng.integers(2, size=len(event)), rng.lognormal(0, 1, len(event)))
    assert events.counts.sum() == len(event) and events.entries < 30
    totals = np.geomspace(1, 1e9, 50)
    place, _, amounts, counts = events.split(totals, rng)
    assert np.bincount(place, amounts) == pytest.approx(totals)
    assert counts[place == 49].sum() > 1e8


@pytest.mark.parametrize("count", [60, 3000, 300_000])
def test_a_crowded_date_is_named_and_an_ordinary_book_has_none(count):
    rng, extra = np.random.default_rng(count), 10 + count // 1000
    usual = np.busday_offset(days(count, rng), 0, roll="forward")  # Mondays take the weekend's claims

    def found(dates, **facts):
        return crowded_dates([Claims.of(np.ones(len(dates)), date=dates, **facts)])

    for unit in "DMY":
        assert not found(usual.astype(f"datetime64[{unit}]").astype("datetime64[D]"))
    dates = np.append(usual, np.full(extra, np.datetime64("2010-03-03")))
    (finding,) = found(dates)
    assert "2010-03-03" in finding.message
    assert not found(dates, event=np.append(np.full(count, -1), np.full(extra, 7)))


def test_no_claim_of_an_event_passes_its_policy_limit():
    rng = np.random.default_rng(5)
    event = rng.integers(100, size=400)
    columns = {"loss": rng.lognormal(8, 1.2, 400).clip(max=1e4), "storm": event, "day": days(100, rng)[event]}
    tower = [{"name": f"from {low}", "attachment": low, "limit": 5000} for low in (5000, 10_000)]
    settings = STEADY | {"programme": [{"tower": tower}], "simulation": {"years": 10_000}}
    within, above = results_of(columns, DATED | {"event": "storm", "limit": 1e4}, **settings).capital.treaties
    assert within.expected_recovery == pytest.approx((columns["loss"] - 5000).clip(0).sum() / 20, rel=0.15)
    assert above.expected_recovery == pytest.approx(0, abs=1e-6)


def test_the_days_beside_a_quiet_season_are_not_called_crowded():
    books = [days(20_000, np.random.default_rng(seed)) for seed in range(20)]
    summers = [dates[dates.astype("datetime64[M]").view(np.int64) % 12 // 3 == 2] for dates in books]
    assert sum(bool(crowded_dates([Claims.of(np.ones(len(one)), date=one)])) for one in summers) <= 1


@pytest.mark.slow
def test_the_danish_fires_by_line_have_the_year_of_their_totals(public_claims):
    fires = {"file": str(public_claims / "danish_lines.csv"), "date": "Date"}
    by_line, whole = (
        analyse(config_from({"claims": fires | claims})).capital
        for claims in ({"lines": ["Building", "Contents", "Profits"]}, {"amount": "Total"})
    )
    assert by_line.frequency.value == pytest.approx(whole.frequency.value, rel=0.01)
    for key in (("annual_var", 0.5), ("annual_var", 0.995)):
        found, expected = by_line.figure("gross", *key), whole.figure("gross", *key)
        error = np.hypot(found.mc_error, expected.mc_error)
        assert found.predictive == pytest.approx(expected.predictive, abs=4 * error)
