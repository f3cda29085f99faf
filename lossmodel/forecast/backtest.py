"""Forecasts of past years, beside what happened.

The levels of frequency and claim size are fitted again from the years before each. The shape of the severity
and the covariates' effects are the run's own, so they have seen the year. Its exposure and terms are given.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.forecast.actuals import Actuals
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.experience import Experience, years_of
from lossmodel.forecast.fan import yearly_rates
from lossmodel.forecast.frequency import Frequency, forecast_rates
from lossmodel.forecast.replay import SAMPLE, Risks, SeverityBins
from lossmodel.forecast.size import SizeModel
from lossmodel.forecast.track_record import (
    failure,
    track_record,
)
from lossmodel.posterior import Posterior
from lossmodel.results.charts import Curve
from lossmodel.results.forecast import BacktestYear, ForecastResult
from lossmodel.severity.base import Severity

ENOUGH_RISKS = 30  # a year with fewer claims borrows the terms of those just before it
SIMULATED = 1024


@dataclass(frozen=True)
class Backtest:
    years: list[BacktestYear] = field(default_factory=list)
    result: ForecastResult | None = None  # without the fan, which waits for the prices
    findings: list[Finding] = field(default_factory=list)


def backtest(
    completion: Completion,
    size: SizeModel,
    reference: Posterior[Severity],
    frequency: Frequency,
    config: Config,
    rng: np.random.Generator,
) -> Backtest:
    """`reference` is the reported fit to `size.claims`, before `size.apply`."""
    if frequency.year is None:
        return Backtest()
    claims, experience = completion.claims, frequency.experience
    layers = [layer for layer in dict.fromkeys(config.measures.layers) if layer.attachment >= claims.floor]
    actuals, years = Actuals.of(completion, config, layers), []
    if size.mix and len(places := actuals.testable()):
        bins = SeverityBins.of(
            reference.thinned(len(reference)).draws, size.claims.loss, size.mix.scales.origin
        )
        blind = config.model_copy(update={"opinions": []})  # they were given after these years
        for place, risks in zip(places, _risks(claims, size, bins, actuals.years[places]), strict=True):
            year = int(actuals.years[place])
            if (known := _known(completion, experience, year, rng)) is None:
                continue
            rates = forecast_rates(known, year, blind, rng)
            shown = experience.exposure[place] * experience.seen[place] / frequency.result.forecast_exposure
            share = np.exp(rng.choice(experience.errors[:, place], SIMULATED))
            expected = yearly_rates(rates.counts, rng) * shown * share
            totals = bins.years(risks, expected, _log_scales(size, year, rng), layers, rng)
            years.append(actuals.judged(place, rng.poisson(expected), totals))
    record = track_record(years) if years else None
    result = ForecastResult(
        year=frequency.year,
        frequency=config.forecast.frequency,
        years=actuals.listed(),
        count=_count_level(frequency, actuals),
        seen_share=experience.seen[-1],
        track_record=record,
    )
    return Backtest(years, result, failure(years, record) if record else [])


def _known(
    completion: Completion, experience: Experience, year: int, rng: np.random.Generator
) -> Experience | None:
    """The counts of the earlier years as the file had them just before `year`, if it had any."""
    past = experience.before(year, SIMULATED)
    if completion.in_file is None:
        return past
    then = completion.as_at(date(year - 1, 12, 31), rng)
    if then.claims.date is None or not len(then.claims) or not np.array_equal(then.years, past.years):
        return None
    counts = (years_of(then.claims.date).to_numpy() == past.years[:, None]).sum(axis=1)
    return past.recounted(counts, then.shares, completion.shares.point[0, : len(counts)])


def _risks(claims: Claims, size: SizeModel, bins: SeverityBins, years: Ints) -> list[Risks]:
    """The terms of each year's claims, and their scales apart from the year's level."""
    assert claims.date is not None
    of_claims, found = years_of(claims.date).to_numpy(), []
    moved = np.flatnonzero(~np.isin(size.claims.loss, bins.amounts[1, bins.fixed]))
    for year in years:
        rows = moved[of_claims[moved] == year]
        if len(rows) < ENOUGH_RISKS:
            rows = moved[np.argsort(np.abs(of_claims[moved] - year + 0.25), kind="stable")[:ENOUGH_RISKS]]
        rows = rows[:: len(rows) // SAMPLE + 1]
        scale = claims.trend[rows] / size.claims.trend[rows]
        if size.level and not bins.origin:
            scale = scale * size.level.factors(of_claims[rows])
        found.append(Risks.of(claims.take(rows), scale))
    return found


def _log_scales(size: SizeModel, year: int, rng: np.random.Generator) -> Floats:
    """The level of claim size that the earlier years forecast. The mix of risks is given."""
    mix = size.level.mix[np.searchsorted(size.level.years, year) - 1] if size.level else 0.0
    return size.as_at(year, rng).thinned(SIMULATED).draws - mix


def _count_level(frequency: Frequency, actuals: Actuals) -> Curve:
    """Of the claims that pass their deductibles: in the forecast year, as many as in the last."""
    assert frequency.year
    experience = frequency.experience
    whole = experience.exposure / (actuals.observed * actuals.reported) / frequency.result.forecast_exposure
    ahead = np.quantile(frequency.counts.draws.mean, [0.05, 0.5, 0.95]) * experience.seen[-1]
    past = actuals.years < frequency.year
    low, middle, high = np.column_stack(
        [(frequency.levels * whole * experience.seen)[:, past], ahead]
    ).tolist()
    return Curve(name="claims", x=[*actuals.years[past], frequency.year], y=middle, low=low, high=high)
