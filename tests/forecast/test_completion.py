"""Immature files, against the books that they were cut from and against the chain ladder."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from ruamel.yaml import YAML

from lossmodel import analyse
from lossmodel.config import config_from
from lossmodel.findings import InputError
from lossmodel.forecast.completion import complete, config_as_at
from lossmodel.ingest import read_book
from tests.forecast.immature_books import DELAYS, Simulated, chain_ladder, completed, simulate
from tests.support import codes


def in_all(result):
    return sum(year.known_amount + year.development_amount + year.projected_amount for year in result.years)


def true_shares(kind, years, start=-np.inf):
    """Of losses spread evenly over each year, in a file cut at the end of 2026."""
    times = years[:, None] + (np.arange(200) + 0.5) / 200
    return (DELAYS[kind].cdf(2027 - times) - DELAYS[kind].cdf(start - times)).mean(axis=1)


@pytest.mark.parametrize("kind", DELAYS)
def test_shares_claims_and_money_are_those_of_the_whole_book(kind):
    book = simulate(kind, 0, rate=3000)
    found = completed(book)
    assert found.shares.point[0] == pytest.approx(true_shares(kind, found.years), abs=0.02)
    assert found.estimates[0].value == pytest.approx(book.unreported, rel=0.1)
    assert in_all(found.result) == pytest.approx(book.total, rel=0.03)
    assert found.delay.shares.draws.sum(axis=1) == pytest.approx(1)
    assert len(found.delay.columns) == len(found.claims)


def test_a_file_that_starts_at_a_settlement_date_lacks_early_claims_too():
    found = completed(simulate("settlement", 0, rate=3000, years=10, start="2021-01-01"))
    assert found.result.start == date(2021, 1, 1)
    assert found.shares.point[0] == pytest.approx(true_shares("settlement", found.years, 2021), abs=0.02)


@pytest.mark.parametrize("grain", ["1mo", "1q", "1y"])
@pytest.mark.parametrize("columns", [["day"], ["day", "arrived"]])
def test_dates_may_stand_for_periods(grain, columns):
    book = simulate("report", 0, rate=3000)
    coarse = replace(book, frame=book.frame.with_columns(pl.col(columns).dt.truncate(grain)))
    assert completed(coarse).estimates[0].value == pytest.approx(book.unreported, rel=0.1)


def test_a_valuation_within_a_year_of_bare_loss_years():
    book = simulate("report", 0, rate=3000)
    years = replace(book, frame=book.frame.with_columns(pl.col("day").dt.year()))
    exact, coarse = (completed(one, valuation="2026-06-30").shares.point[0] for one in (book, years))
    assert coarse == pytest.approx(exact, abs=0.03)


def test_claims_late_in_the_year_are_less_complete():
    book = simulate("report", 0, rate=6000)
    autumn = replace(book, frame=book.frame.filter(pl.col("day").dt.month() > 9))
    truth = DELAYS["report"].cdf(np.linspace(0, 0.25, 100)).mean()
    assert completed(autumn).shares.point[0, -1] == pytest.approx(truth, rel=0.1)


@pytest.mark.slow
def test_counts_agree_with_the_chain_ladder():
    book = simulate("snapshots", 0, rate=3000)
    first = book.frame.sort("as_of").unique("id", keep="first").with_columns(one=1.0)
    ladder = np.nansum(chain_ladder(first, "day", "as_of", "one").ibnr_.values)
    assert completed(book).estimates[0].value == pytest.approx(ladder, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("kind", DELAYS)
def test_the_interval_of_unreported_claims_covers(kind):
    books = [simulate(kind, seed, rate=100) for seed in range(60)]
    covered = [(one := completed(book).estimates[0]).low <= book.unreported <= one.high for book in books]
    assert np.mean(covered) >= 0.8  # 2.5 standard errors under 90%


def test_development_restores_the_tail():
    book = simulate("snapshots", 0, rate=4000)
    past, of_2022 = (
        completed(book, valuation="2022-12-31"),
        book.frame.filter(pl.col("day").dt.year() == 2022),
    )
    known = of_2022.filter(as_of=date(2022, 12, 31)).select("id")
    final = of_2022.filter(as_of=date(2026, 12, 31)).join(known, on="id")["paid"].to_numpy()
    latest = past.claims.loss[past.claims.date >= np.datetime64("2022-01-01")]
    levels = [0.1, 0.5, 0.9, 0.98]
    assert np.quantile(latest, levels) == pytest.approx(np.quantile(final, levels), rel=0.08)
    assert (
        past.result.development[0].low < past.result.development[0].factor < past.result.development[0].high
    )


def test_claims_that_grow_over_a_threshold_are_among_those_to_come():
    book = simulate("transactions", 0, rate=4000)
    found = completed(book, threshold=3000)
    last, mature = found.result.years[-1], np.mean([year.known_claims for year in found.result.years[:3]])
    assert last.known_claims < 0.5 * mature
    assert last.known_claims + last.projected_claims == pytest.approx(mature, rel=0.15)


def test_stated_shares_and_factors_overrule():
    found = completed(simulate("report", 0), {"reported": {2026: "25%"}})
    last = found.result.years[-1]
    assert (last.share, found.shares.point[0, -1], found.exposure.cells["amount"][-1]) == (0.25, 1, 0.25)
    book = simulate("snapshots", 0)
    status = pl.when(pl.col("closed").is_null()).then(pl.lit("open")).otherwise(pl.lit("shut"))
    book = replace(book, frame=book.frame.with_columns(status=status))
    rule = {"status": "status", "open": "open"}
    stated = completed(book, development=rule | {"factors": {2026: 1}})
    assert stated.claims.loss.sum() == pytest.approx(
        book.frame.filter(as_of=date(2026, 12, 31))["paid"].sum()
    )
    by_status, by_date = (completed(book, **keys).claims.loss for keys in ({"development": rule}, {}))
    assert by_status == pytest.approx(by_date)
    with pytest.raises(InputError, match=r"claims.development: needs factors"):
        completed(book, development=rule, develop=False)


def test_an_expert_states_the_part_beyond_the_longest_delay():
    book = simulate("settlement", 0, years=4)
    assert "delays_extrapolated" in codes(completed(book).findings)
    none, some = (completed(book, late_claims={"share": share, "size": 2}) for share in (0, "20%"))
    assert some.shares.point == pytest.approx(0.8 * none.shares.point, rel=0.01)
    assert some.delay.offset[-1] == np.log(2) and not some.findings
    vague = completed(book, late_claims={"share": {"between": ["10%", "30%"]}})
    assert np.quantile(vague.delay.shares.draws[:, -1], [0.05, 0.95]) == pytest.approx([0.1, 0.3], abs=0.015)


@pytest.mark.parametrize("kind", DELAYS)
def test_a_cut_as_at_a_past_date_is_the_file_of_that_date(kind):
    book, day = simulate(kind, 0), date(2023, 12, 31)
    cut, config = completed(book).as_at(day, np.random.default_rng(0)), config_as_at(book.config(), day)
    read = read_book(config, book.frame)
    then = complete(read.segments[0], read.exposure["all"], config, np.random.default_rng(0))
    for field in ("known_claims", "known_amount"):
        assert [getattr(year, field) for year in cut.result.years] == pytest.approx(
            [getattr(year, field) for year in then.result.years]
        )
    assert cut.shares.point == pytest.approx(then.shares.point, abs=0.01)


def test_report_dates_do_not_hide_amounts_that_stand_low():
    book = simulate("report", 0, rate=1000)
    paid = pl.col("paid") * pl.when(pl.col("day").dt.year() == 2026).then(0.5).otherwise(1)
    assert "amounts_immature" in codes(completed(replace(book, frame=book.frame.with_columns(paid))).findings)
    assert "amounts_immature" not in codes(completed(book).findings)


@pytest.mark.slow
@pytest.mark.parametrize("kind", DELAYS)
def test_a_large_immature_book_gives_its_yearly_loss_and_no_trend(kind):
    book = simulate(kind, 0, rate=3000)
    config = book.config({"models": {"one": {"components": [{"family": "lognormal"}]}}})
    fit = analyse(config, book.frame).segments[0].fit()
    assert fit.estimate("annual_mean").value == pytest.approx(book.yearly_loss, rel=0.08)
    for trend in map(fit.estimate, ("severity_trend", "frequency_trend")):
        assert abs(trend.value) < 0.01


def plain(counts, sizes=1, seed=0):
    """A file with nothing but years and amounts."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(counts)
    paid = rng.lognormal(7, 1, counts.sum()) * np.repeat(sizes * np.ones(len(counts)), counts)
    frame = pl.DataFrame({"year": np.repeat(np.arange(2027 - len(counts), 2027), counts), "paid": paid})
    return Simulated(frame, {"amount": "paid", "date": "year"}, 0, 0, 0)


@pytest.mark.parametrize(
    ("counts", "sizes", "years"),
    [
        ([400] * 6 + [200], 1, [2026]),
        ([400] * 5 + [280, 100], 1, [2025, 2026]),
        ([400] * 7, [1] * 5 + [0.75, 0.45], [2025, 2026]),
        ([1000, 250], 1, [2026]),
    ],
)
def test_years_that_look_immature_are_left_out_until_they_are_vouched_for(counts, sizes, years):
    found = completed(book := plain(counts, sizes))
    assert found.result.immature_years in (years, [years[0] - 1, *years])  # a mature year may be a little low
    assert found.years[-1] == found.result.immature_years[0] - 1
    assert [(one.code, one.level) for one in found.findings] == [("last_period_low", "warning")]
    assert found.exposure.window[1].year == 2026
    assert completed(book, {"reported": {2026: 1}}).years[-1] == 2026


@pytest.mark.parametrize(
    "counts",
    [[200] * 8, 500 * 0.88 ** np.arange(8), [400] * 5 + [200] * 3, [50, 100, 200, 400, 400], [3] * 12],
    ids=["steady", "shrinking", "stepped down", "grown", "rare"],
)
def test_mature_books_are_left_whole(counts):
    assert sum(bool(completed(plain(counts, seed=seed)).findings) for seed in range(10)) <= 1


def test_small_segments_look_immature_together():
    frame = plain([600] * 6 + [400]).frame
    config = config_from({"claims": {"amount": "paid", "date": "year", "segment": "line"}})
    book = read_book(config, frame.with_columns(line=pl.int_range(pl.len()) % 20))
    for claims in book.segments:
        assert (
            complete(claims, book.exposure[claims.segment], config, np.random.default_rng(0)).years[-1]
            == 2025
        )


@pytest.mark.parametrize("seed", range(24))
def test_odd_small_files_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    kind = list(DELAYS)[seed % 4]
    book = simulate(kind, seed, rate=rng.choice([3, 12, 80]), years=rng.choice([0.7, 2, 6]))
    frame, arrival = book.frame, "arrived" if "arrived" in book.frame.columns else "as_of"
    if kind == "report":
        odd = [pl.col("day"), pl.when(pl.col("id") % 3 > 0).then(arrival), pl.col(arrival).dt.truncate("1mo")]
        frame = frame.with_columns(odd[rng.integers(3)].alias(arrival))
    if kind == "report" or rng.random() < 0.5:
        frame = frame.with_columns(pl.col("day").dt.truncate(rng.choice(["1mo", "1y"])))
    claims = [{}, {"valuation": None}, {"threshold": 1500}, {"signed": True}, {"valuation": "2026-08-15"}]
    top = [{}, {"experience": {"skip": 2025}}, {"experience": {"from": 2015, "to": 2027}}]
    config = book.config(top[rng.integers(3)], segment="line", **claims[rng.integers(5)])
    read = read_book(config, frame.with_columns(line=pl.col("id") % 10 > 0))
    for segment in read.segments:
        found = complete(segment, read.exposure.get(segment.segment), config, rng)
        for one in [found, found.as_at(date(2025, 12, 31), rng)] if found.exposure else []:
            assert ((one.shares.draws > 0) & (one.shares.draws <= 1)).all()
            assert one.shares.draws.shape[1] == len(one.years) == len(one.money_shares)
            assert not one.delay or np.isfinite(one.delay.shares.draws).all()
            assert not one.result or np.isfinite(in_all(one.result))


def test_the_settings_in_the_manual_load():
    page = (Path(__file__).parents[2] / "docs" / "experience.md").read_text()
    config = config_from(YAML(typ="safe").load("".join(re.findall(r"```yaml\n(.*?)```", page, re.S))))
    assert config.experience.skip and config.claims.late_claims.share


def test_a_few_claims_are_not_made_wild_by_their_delays():
    """Seven claims say nothing of size against delay, so its prior alone widens the interval."""
    days = np.datetime64("2025-01-10") + np.arange(7) * 95
    frame = pl.DataFrame({"paid": 1000 * 1.4 ** np.arange(7), "day": days, "known": days + np.arange(7) ** 2})
    models = {"models": {"one": {"components": [{"family": "lognormal"}]}}}
    plain, delayed = (
        analyse(config_from({"claims": {"amount": "paid", "date": "day", **more}} | models), frame)
        .segments[0]
        .fit()
        .estimate("mean")
        for more in ({}, {"report_date": "known", "valuation": "2026-12-31"})
    )
    assert delayed.high / delayed.low < 2 * plain.high / plain.low


def test_a_lower_limit_in_the_last_year_is_no_sign_of_immaturity():
    years = np.arange(4000) % 8 + 2019
    limits = np.where(years == 2026, 3000, np.nan)
    paid = np.fmin(np.random.default_rng(0).lognormal(8, 1.2, 4000), limits)
    frame = pl.DataFrame({"paid": paid, "year": years, "limit": limits}).fill_nan(None)
    book = Simulated(frame, {"amount": "paid", "date": "year", "limit": "limit"}, 0, 0, 0)
    assert "last_period_low" not in codes(completed(book).findings)
    halved = replace(book, frame=frame.with_columns(paid=np.where(years == 2026, paid / 2, paid)))
    assert "last_period_low" in codes(completed(halved).findings)
