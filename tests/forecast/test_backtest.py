import numpy as np
import polars as pl
import pytest
from scipy import stats

from lossmodel import analyse
from lossmodel.claims import Claims
from lossmodel.config import config_from
from lossmodel.config.measures import Layer
from lossmodel.executor import Held, Loaded
from lossmodel.findings import InputError
from lossmodel.forecast.replay import Risks, SeverityBins
from lossmodel.forecast.track_record import LEVELS, outcome, pinball, rules_of_thumb, track_record
from lossmodel.ingest import read_book
from lossmodel.portfolio.validation import cuts, scored, validation
from lossmodel.results.forecast import BacktestYear, Outcome
from lossmodel.workflow import Workflow
from tests.support import codes, severity_of

LAYER = {"attachment": 5000, "limit": 5000}


def config_of(claims=None, **settings):
    models = {"lognormal": {"components": [{"family": "lognormal"}]}}
    claims = {"amount": "loss", "date": "year"} | (claims or {})
    return config_from({"claims": claims, "models": models, "measures": {"layers": [LAYER]}} | settings)


def frame_of(rates, prices=1.0, seed=1):
    rng = np.random.default_rng(seed)
    years = np.repeat(np.arange(len(rates)), rng.poisson(rates))
    losses = rng.lognormal(7, 1, len(years)) * np.broadcast_to(prices, len(rates))[years]
    return pl.DataFrame({"loss": losses, "year": 2015 + years})


def segment_of(frame, claims=None, **settings):
    return analyse(config_of(claims, **settings), frame).segments[0]


@pytest.mark.parametrize("claims", [2, 40, 3000])
def test_replayed_years_match_a_simulation_claim_by_claim(claims):
    rng, years, layer = np.random.default_rng(2), 4000, Layer(**LAYER)
    scales, deductibles, limits = np.array([[1.0, 3.0], [0, 1500], [np.inf, 12_000]])
    losses = rng.lognormal(7, 1, 5000)
    bins = SeverityBins.of(severity_of(("lognormal", np.exp(7), 1.0)), losses, 0.0)
    risks = Risks.of(Claims.of([2000, 2000], deductible=deductibles, limit=limits), scales)
    logs = rng.normal(0.1, 0.05, years)
    found = bins.years(risks, np.full(years, float(claims)), logs, [layer], rng)

    year = np.repeat(np.arange(1000), rng.poisson(claims, 1000))
    risk = rng.integers(2, size=len(year))
    size = stats.lognorm(1, scale=np.exp(7 + logs[year]) * scales[risk])
    seen = np.minimum(size.isf((1 - rng.random(len(year))) * size.sf(deductibles[risk])), limits[risk])
    for simulated, paid in zip(found, (seen - deductibles[risk], (seen - 5000).clip(0, 5000)), strict=True):
        assert stats.ks_2samp(simulated, np.bincount(year, paid, 1000)).statistic < 0.07


def test_the_rules_of_thumb_are_least_squares_prediction_intervals():
    from statsmodels.api import OLS

    years, logs = np.array([1.0, 2, 3, 5, 6, 7, 8]), np.random.default_rng(3).normal(size=7)
    rules = rules_of_thumb(years, logs, 9)
    line = OLS(logs, np.vander(years, 2)).fit().get_prediction([9, 1]).conf_int(obs=True, alpha=0.1)[0]
    assert rules["trend_line"][[0, -1]] == pytest.approx(line)
    five = stats.t.ppf(LEVELS, 4, logs[-5:].mean(), logs[-5:].std(ddof=1) * np.sqrt(1.2))
    assert rules["last_five"] == pytest.approx(five)
    assert pinball(np.zeros(len(LEVELS)), 3.0) == pytest.approx(1.5)


def test_a_sound_forecast_seldom_fails():
    rng, passed = np.random.default_rng(4), []
    simulated = np.exp(stats.norm.ppf((np.arange(1024) + 0.5) / 1024))
    for actuals in rng.lognormal(size=(500, 6)):
        rows = [outcome(actual, simulated) for actual in actuals]
        passed.append(
            track_record([BacktestYear(year=1, count=Outcome(**row), **row) for row in rows]).passes
        )
    assert np.mean(passed) > 0.975


def test_a_growing_book_is_followed_and_beats_the_averages():
    frame = frame_of(300 * 1.1 ** np.arange(10), 1.05 ** np.arange(10))
    segment = segment_of(frame)
    totals = dict(frame.group_by("year").agg(pl.sum("loss")).rows())
    assert [row.year for row in segment.backtest] == list(range(2018, 2025))
    assert [row.actual for row in segment.backtest] == pytest.approx(
        [totals[year] for year in range(2018, 2025)]
    )
    assert {one.year: one.total for one in segment.forecast.years} == pytest.approx(totals)
    record = segment.forecast.track_record
    assert record.passes and record.coverage > 0.7 and record.layer_coverage > 0.7
    assert record.score < 0.5 * min(record.rules["all_years"], record.rules["last_five"])
    assert segment.forecast.fan.y[2] == pytest.approx(segment.fit().estimate("annual_var", 0.5).predictive)

    constant = segment_of(frame, {"trend": {"rate": 0}}, forecast={"frequency": "constant"})
    assert "backtest_failed" in codes(constant.findings)


def test_a_year_is_forecast_without_its_own_count_or_level():
    frame = frame_of([300] * 7)
    last = pl.col("year") == 2021
    changed = pl.concat(
        [frame.filter(~last), *[frame.filter(last).with_columns(pl.col("loss") * k) for k in (2, 2.1)]]
    )
    before, after = segment_of(frame), segment_of(changed)
    assert after.backtest[-1].count.median == pytest.approx(before.backtest[-1].count.median, rel=0.02)
    assert after.backtest[-1].median == pytest.approx(before.backtest[-1].median, rel=0.05)
    assert "backtest_failed" in codes(after.findings) - codes(before.findings)


@pytest.mark.parametrize("trend", [None, {"rate": "6%"}])
def test_terms_that_change_are_judged_on_what_the_policies_paid(trend):
    frame = frame_of([1500] * 8, 1.06 ** np.arange(8)).with_columns(
        deductible=pl.when(pl.col("year") < 2020).then(200).otherwise(1500), loss=pl.col("loss").clip(0, 9000)
    )
    frame = frame.filter(pl.col("loss") > pl.col("deductible"))
    terms = {"deductible": "deductible", "basis": "ground_up", "limit": 9000, "trend": trend}
    segment = segment_of(frame, terms, reported={2022: 1})
    paid = dict(frame.group_by("year").agg((pl.col("loss") - pl.col("deductible")).sum()).rows())
    assert segment.forecast.track_record.passes
    for row in segment.backtest:
        assert row.actual == pytest.approx(paid[row.year])
        assert row.median == pytest.approx(row.actual, rel=0.25)


def test_refitting_everything_agrees_with_the_run_and_sees_no_later_claim():
    frame, config = frame_of([200] * 5, 1.05 ** np.arange(5)), config_of({"trend": {"rate": "5%"}})
    found = cuts(config, read_book(config, frame), frame)
    assert [(cut.year, len(cut.book.segments[0])) for cut in found] == [
        (year, (frame["year"] < year).sum()) for year in (2018, 2019)
    ]
    years = [scored(cut, Loaded(Workflow(cut.config, Held.of(cut.book)).priced())) for cut in found]
    result = validation(config, years)
    for refitted, reused in zip(
        result.segments[0].backtest, analyse(config, frame).segments[0].backtest, strict=True
    ):
        assert (refitted.actual, refitted.rules) == (reused.actual, reused.rules)
        ends = [[row.low, row.median, row.high] for row in (refitted, reused)]
        assert ends[0] == pytest.approx(ends[1], rel=0.1)
    assert result.passes and len(result.lines()) == 3


def test_three_years_have_a_forecast_but_no_backtest():
    frame, config = frame_of([100] * 3), config_of()
    segment = segment_of(frame)
    assert (segment.backtest, segment.forecast.track_record, segment.forecast.year) == ([], None, 2018)
    with pytest.raises(InputError, match="3 earlier"):
        cuts(config, read_book(config, frame), frame)
