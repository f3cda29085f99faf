"""The fitted regression, and the claims as it brings them to the forecast year and a reference risk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.regression.business import Business, Risks
from lossmodel.forecast.regression.choice import bent_regression, plain_regression, varying_terms
from lossmodel.forecast.regression.effects import DRAWS, Effects, draw_effects
from lossmodel.forecast.regression.fit import Regression, Sample, Years
from lossmodel.forecast.regression.heaps import Ties, spread_ties
from lossmodel.forecast.regression.policies import first_of_the_latest
from lossmodel.forecast.regression.residuals import SAMPLE
from lossmodel.forecast.regression.scales import Scales
from lossmodel.forecast.regression.trend import SizeLevel, level_prior, target_time
from lossmodel.forecast.regression.working import Working
from lossmodel.posterior import Posterior

STILL = 0.05  # heaps stay point masses while the claims move by less than this, as a root mean square of logs


@dataclass(frozen=True)
class Fitted:
    regression: Regression
    effects: Effects

    @classmethod
    def of(cls, regression: Regression, target: float, rng: np.random.Generator) -> Self:
        level = level_prior(regression.sample.config.claims.trend)
        return cls(regression, draw_effects(regression.likelihood, regression.priors, level, target, rng))

    @cached_property
    def point(self) -> Floats:
        return self.effects.covariates.mean(axis=0)

    @cached_property
    def forecast(self) -> float:
        return float(np.median(self.effects.forecast))

    @property
    def centre(self) -> Floats:
        """The reference risk."""
        return self.regression.likelihood.centre[: len(self.point)]

    @property
    def year_shares(self) -> Floats:
        return self.regression.likelihood.centre[len(self.point) :]

    @cached_property
    def of_years(self) -> Floats:
        """Each claim's log scale that is due to its year, less the forecast year's."""
        if (years := self.regression.years) is None:
            return np.zeros(len(self.regression.risks))
        return (self.effects.years.mean(axis=0) - self.forecast)[years.codes]

    @cached_property
    def of_delays(self) -> Floats:
        own = self.regression.coding.delay_columns
        return self.point[own] @ self.regression.risks.numbers[own] - self.point[own] @ self.centre[own]

    @cached_property
    def of_covariates(self) -> Floats:
        return self.regression.risks.times(self.point) - self.centre @ self.point - self.of_delays


@dataclass(frozen=True)
class Rescaling:
    plain: Fitted  # it gives the effects of time and delay
    rating: Fitted  # and this those of the covariates. The two are one unless the scale bends
    ties: Ties
    year: int | None
    target: float  # the time that is forecast

    @classmethod
    def fit(
        cls,
        completion: Completion,
        config: Config,
        years: Years | None,
        year: int | None,
        rng: np.random.Generator,
    ) -> Self:
        claims, target = completion.claims, target_time(config, year or 0)
        values = varying_terms(claims, config) | claims.covariates
        delays, none = completion.delay.columns if completion.delay else None, np.zeros(len(claims), bool)
        ties = spread_ties(claims) if years or values or completion.delay else Ties(claims.loss, none, none)
        sample = Sample(claims, ties.loss, ~ties.tariff, values, delays, config)
        plain = Fitted.of(plain_regression(sample, years), target, rng)
        bent = bent_regression(plain.regression, plain.of_years + plain.of_delays)
        return cls(plain, Fitted.of(bent, target, rng) if bent else plain, ties, year, target)

    @property
    def lead_time(self) -> float:
        years = self.plain.regression.years
        return float(self.target - self.plain.year_shares @ years.times) if years else 0.0

    @cached_property
    def by_money(self) -> float:
        """How far a risk moves its claims when each is weighted by its amount, over the plain average."""
        loss, bend = self.rating.regression.sample.loss, self.rating.regression.bend
        return float(np.average(1 / bend.slope(np.log(loss)), weights=loss)) if bend else 1.0

    def claims(self) -> Claims:
        regression, ties, own = self.plain.regression, self.ties, self.rating.of_covariates
        claims, origin, bend = regression.sample.claims, regression.origin, self.rating.regression.bend
        if not regression.design.width:
            return claims
        others = self.plain.of_years + self.plain.of_delays
        logs = others + self.by_money * own
        fixed = ties.tariff | ties.heaped if np.mean(logs**2) < STILL**2 else ties.tariff
        loss, factors = np.where(fixed, claims.loss, ties.loss), np.where(fixed, 1.0, np.exp(-logs))
        scaled = claims if origin else replace(claims, loss=loss).scaled(factors)
        if not origin and not bend:
            return scaled

        def brought(amounts: Floats) -> Floats:
            found = (
                bend.moved(amounts / np.exp(others), -own) if bend else origin + (amounts - origin) * factors
            )
            return np.where(fixed, amounts, found)

        limit = brought(claims.limit) if np.isfinite(claims.limit).any() else claims.limit
        return replace(scaled, loss=brought(loss), limit=limit)

    def scales(self, completion: Completion) -> Scales:
        plain, rating, spread, delays = self.plain, self.rating, 1.0, None
        if fit := rating.regression.likelihood.residuals:
            low, middle, high = np.quantile(
                fit.observed.value[:: len(fit.scores) // SAMPLE + 1], [0.25, 0.5, 0.75]
            )
            spread = max(min(high - low, 2 * (high - middle)) / 1.35, 0.1)
        own, centre = plain.regression.coding.delay_columns, rating.centre.copy()
        if delay := completion.delay:
            effects = Posterior(plain.effects.covariates[:, own], plain.point[None, own])
            logs = effects.map(lambda b: delay.offset + b @ (delay.grid - plain.centre[own]).T)
            delays = Risks(logs, delay.shares.take(np.arange(DRAWS) % len(delay.shares))).compressed(spread)
        centre[own] = 0
        floor, origin = plain.regression.sample.claims.floor, plain.regression.origin
        effects = Posterior(rating.effects.covariates, rating.point[None])
        return Scales(effects, centre, rating.regression.bend, delays, spread, floor, origin)

    @property
    def working(self) -> Working | None:
        regression = self.rating.regression
        if (fit := (likelihood := regression.likelihood).residuals) is None:
            return None
        offset = float(likelihood.centre @ likelihood.at) + self.rating.forecast
        return Working(fit, offset, regression.sample.claims.floor, regression.origin, regression.bend)

    def entries(self) -> Floats:
        plain, claims, working = self.plain, self.plain.regression.sample.claims, self.working
        if not (excess := claims.truncation - claims.floor).any() or not plain.regression.design.width:
            return claims.truncation
        if working is None or not (plain.regression.risks.width or claims.floor):
            return claims.floor + excess * np.exp(-plain.of_years)
        of_risks = plain.of_covariates + plain.of_delays
        return working.entries(claims.truncation, of_risks + plain.of_years, of_risks)

    def stretch(self, entries: Floats) -> Floats:
        """Some entry points, and the usual ratio of `entries` to each: above the floor, and but for time."""
        claims = self.plain.regression.sample.claims
        rows = np.flatnonzero((claims.truncation > claims.floor) & (entries > claims.floor))
        if not self.plain.regression.risks.width or not len(rows := rows[:: len(rows) // SAMPLE + 1]):
            return np.array([[0.0], [1.0]])
        points = claims.truncation[rows]
        logs = np.log((entries[rows] - claims.floor) / (points - claims.floor)) + self.plain.of_years[rows]
        _, alike, counts = np.unique(np.log(points).round(1), return_inverse=True, return_counts=True)
        return np.array([np.bincount(alike, points) / counts, np.exp(np.bincount(alike, logs) / counts)])

    def level(self, business: Business) -> SizeLevel | None:
        plain, rating, years = self.plain, self.rating, self.plain.regression.years
        if years is None or plain.effects.yearly is None:
            return None
        sums = np.bincount(years.codes, rating.of_covariates)
        spans = [slice(first_of_the_latest(years, year + 1), end + 1) for end, year in enumerate(years.years)]
        latest = np.array([sums[span].sum() / years.counts[span].sum() for span in spans])
        own = rating.regression.coding.delay_columns
        priced = rating.point @ (
            np.average(business.columns, axis=1, weights=business.weights) - rating.centre
        )
        return SizeLevel(
            years.years,
            years.times,
            plain.effects.yearly,
            plain.year_shares * plain.regression.likelihood.weight,
            level_prior(plain.regression.sample.config.claims.trend),
            plain.effects.years.mean(axis=0),
            plain.forecast,
            self.by_money * (latest - priced - rating.point[own] @ rating.centre[own]),
        )
