"""Forecasts of past years, beside what happened.

The levels of frequency and claim size are fitted again from the years before each. The shape of the severity
and the covariates' effects are the run's own, so they have seen the year. Its exposure and terms are given.
"""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.experience import Experience, years_of
from lossmodel.forecast.frequency import Frequency, forecast_rates
from lossmodel.forecast.replay import SAMPLE, Risks, SeverityBins, payments
from lossmodel.forecast.size import SizeModel
from lossmodel.forecast.track_record import (
    LEVELS,
    failure,
    outcome,
    pinball,
    rules_of_thumb,
    track_record,
)
from lossmodel.posterior import Posterior
from lossmodel.results.charts import Curve
from lossmodel.results.forecast import BacktestYear, ForecastResult, LayerOutcome, Outcome, PastYear
from lossmodel.severity.base import Severity

LEAST_HISTORY = 3  # years
MOST_YEARS = 10
WHOLE = 0.9  # of a year that the window must hold: less would test the seasons
MATURE = 0.5  # of its claims that must be in the file
ENOUGH_RISKS = 30  # a year with fewer claims borrows the terms of those just before it
SIMULATED = 1024


@dataclass(frozen=True)
class Actuals:
    """What each year of the experience cost, in the money of the day."""

    years: Ints
    counts: Floats
    totals: Floats  # (1 + layers, years): insured, then each layer's
    layers: list[Layer]
    typical: Floats  # the median claim, or NaN
    observed: Floats  # the share of the year that lies within the window
    reported: Floats  # the share of those claims that are in the file
    volume: Floats  # exposure in the file, over the stated trend's factor: what a rule of thumb divides by
    unit: float  # is added to a total before its log is taken, so that an empty year has one

    @classmethod
    def of(cls, completion: Completion, config: Config, layers: list[Layer]) -> "Actuals":
        assert completion.exposure and completion.claims.date is not None
        claims, years, cells = completion.claims, completion.years, completion.exposure.cells
        losses = claims.loss / claims.trend
        paid = payments(losses, claims.deductible / claims.trend, layers)
        by_claim = pl.DataFrame({"year": years_of(claims.date), "typical": losses, "trend": claims.trend})
        by_year = by_claim.with_columns(pl.Series(str(place), row) for place, row in enumerate(paid))
        by_year = by_year.group_by("year").agg(
            pl.len(), pl.median("typical"), pl.mean("trend"), pl.exclude("typical", "trend").sum()
        )
        days = (pl.col("last").max() - pl.col("first").min()).dt.total_days() + 1
        table = cells.group_by("year").agg(pl.sum("amount"), days=days).join(by_year, on="year", how="left")
        table = table.sort("year")
        counts, shares = table["len"].fill_null(0).to_numpy(), completion.shares.point[0]
        trend = np.interp(years, years[counts > 0], table["trend"].drop_nulls()) if counts.any() else 1.0
        return cls(
            years,
            counts.astype(float),
            table.select(map(str, range(len(paid)))).fill_null(0).to_numpy().T,
            layers,
            table["typical"].to_numpy(),
            np.minimum(table["days"].to_numpy() / 365, 1),
            shares * [config.reported.get(year, 1.0) for year in years],
            table["amount"].to_numpy() * completion.money_shares / trend,
            float(np.median(paid[0])),
        )

    def testable(self) -> Ints:
        """The places of the last years that can be forecast and judged."""
        earlier = self.counts.cumsum() - self.counts
        able = (self.observed >= WHOLE) & (self.reported >= MATURE) & (earlier > 0)
        return np.flatnonzero(able & (np.arange(len(able)) >= LEAST_HISTORY))[-MOST_YEARS:]

    def judged(self, place: int, counts: Floats, totals: Floats) -> BacktestYear:
        """Against equally likely values of the year's count, and rows of them for its `totals`."""
        actual, whole = self.totals[:, place], self.observed[:place] >= WHOLE
        past = np.flatnonzero(whole) if whole.sum() >= LEAST_HISTORY else np.arange(place)
        as_if = self.totals[0, past] * self.volume[place] / self.volume[past]
        rules = rules_of_thumb(self.years[past], np.log(as_if + self.unit), self.years[place])
        quantiles, seen = np.quantile(totals[0], LEVELS, method="inverted_cdf"), np.log(actual[0] + self.unit)
        return BacktestYear(
            year=int(self.years[place]),
            **outcome(actual[0], totals[0]),
            count=Outcome(**outcome(self.counts[place], counts)),
            layers=[
                LayerOutcome(attachment=layer.attachment, limit=layer.limit, **outcome(*pair))
                for layer, *pair in zip(self.layers, actual[1:], totals[1:], strict=False)
            ],
            score=pinball(np.log(quantiles + self.unit), seen),
            rules={name: pinball(rule, seen) for name, rule in rules.items()},
        )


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
            rates = forecast_rates(_known(completion, experience, year, rng), year, blind, rng)
            shown = experience.exposure[place] * experience.seen[place] / frequency.result.forecast_exposure
            share = np.exp(rng.choice(experience.errors[:, place], SIMULATED))
            expected = yearly_rates(rates.counts, rng) * shown * share
            totals = bins.years(risks, expected, _log_scales(size, year, rng), layers, rng)
            years.append(actuals.judged(place, rng.poisson(expected), totals))
    record = track_record(years) if years else None
    result = ForecastResult(
        year=frequency.year,
        frequency=config.forecast.frequency,
        years=_past(actuals),
        count=_count_level(frequency, actuals),
        track_record=record,
    )
    return Backtest(years, result, failure(years, record) if record else [])


def yearly_rates(counts: Counts, rng: np.random.Generator) -> Floats:
    """Each draw's mean, times a year's own noise."""
    contagion = counts.contagion.clip(1e-12)
    return counts.mean * rng.gamma(1 / contagion, contagion)


def _known(completion: Completion, experience: Experience, year: int, rng: np.random.Generator) -> Experience:
    """The counts of the earlier years as the file had them just before `year`."""
    past = experience.before(year, SIMULATED)
    if completion.in_file is None:
        return past
    then = completion.as_at(date(year - 1, 12, 31), rng)
    if not (len(then.claims) and np.array_equal(then.years, past.years)):
        return past
    counts = np.bincount(np.searchsorted(past.years, years_of(then.claims.date)), minlength=len(past.years))  # type: ignore[arg-type]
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


def _past(actuals: Actuals) -> list[PastYear]:
    columns = actuals.years, actuals.totals[0], actuals.counts, actuals.typical
    return [
        PastYear(year=year, total=total, count=count, typical=typical if count else None, covered=covered)
        for year, total, count, typical, covered in zip(
            *columns, actuals.observed * actuals.reported, strict=True
        )
    ]


def _count_level(frequency: Frequency, actuals: Actuals) -> Curve:
    """Of the claims that pass their deductibles: in the forecast year, as many as in the last."""
    experience = frequency.experience
    whole = experience.exposure / (actuals.observed * actuals.reported) / frequency.result.forecast_exposure
    ahead = np.quantile(frequency.counts.draws.mean, [0.05, 0.5, 0.95]) * experience.seen[-1]
    low, middle, high = np.column_stack([frequency.levels * whole * experience.seen, ahead]).tolist()
    return Curve(name="claims", x=[*actuals.years, frequency.year], y=middle, low=low, high=high)
