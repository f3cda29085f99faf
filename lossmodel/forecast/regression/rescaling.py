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
from lossmodel.forecast.regression.effects import DRAWS, Effects, draw_effects
from lossmodel.forecast.regression.fit import Regression, Sample, Years, varying_terms
from lossmodel.forecast.regression.heaps import Ties, spread_ties
from lossmodel.forecast.regression.policies import first_of_the_latest
from lossmodel.forecast.regression.residuals import SAMPLE
from lossmodel.forecast.regression.scales import Scales
from lossmodel.forecast.regression.trend import SizeLevel, level_prior, target_time
from lossmodel.posterior import Posterior

STILL = 0.05  # heaps stay point masses while the claims move by less than this, as a root mean square of logs
TRIAL = 50_000  # claims that decide whether a deductible or limit explains size


@dataclass(frozen=True)
class Rescaling:
    regression: Regression
    effects: Effects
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
        claims, trend = completion.claims, config.claims.trend
        terms, delays = (
            varying_terms(claims, config),
            completion.delay.columns if completion.delay else None,
        )
        kinds = {name: config.claims.covariates.get(name, "linear") for name in claims.covariates}
        needed = years or kinds or terms or delays is not None
        none = np.zeros(len(claims), bool)
        ties = spread_ties(claims) if needed else Ties(claims.loss, none, none)
        sample = Sample(claims, ties.loss, ~ties.tariff, terms | claims.covariates, delays, config)
        timed = None if trend and trend.stated else years
        regression = Regression(sample, kinds | dict.fromkeys(terms, "log"), timed)
        trial = regression.thinned(TRIAL) if terms else regression
        if len(kept := [name for name in terms if trial.explains(name)]) < len(terms):
            regression = replace(regression, kinds=kinds | dict.fromkeys(kept, "log"))
        # Above a fixed threshold, inflation of a Pareto tail shows only in the count. The scale of the
        # excess is well identified whatever the tail. Covariates and an expert speak of the whole loss.
        whole = regression.kinds or (trend and not trend.stated)
        if not regression.risks.width + bool(timed) or (
            not whole and (claims.truncation == claims.floor).all()
        ):
            regression = replace(regression, origin=claims.floor)
        target = target_time(config, year or 0)
        effects = draw_effects(regression.likelihood, regression.priors, level_prior(trend), target, rng)
        return cls(regression, effects, ties, year, target)

    @cached_property
    def point(self) -> Floats:
        return self.effects.covariates.mean(axis=0)

    @cached_property
    def forecast(self) -> float:
        return float(np.median(self.effects.forecast))

    @property
    def _centre(self) -> Floats:
        return self.regression.likelihood.centre[: len(self.point)]

    @property
    def _year_shares(self) -> Floats:
        return self.regression.likelihood.centre[len(self.point) :]

    @property
    def lead_time(self) -> float:
        years = self.regression.years
        return float(self.target - self._year_shares @ years.times) if years else 0.0

    @cached_property
    def logs(self) -> Floats:
        """Each claim's log scale, over that of the reference risk in the forecast year."""
        logs = self.regression.risks.times(self.point) - self._centre @ self.point
        if years := self.regression.years:
            logs += (self.effects.years.mean(axis=0) - self.forecast)[years.codes]
        return logs

    def claims(self) -> Claims:
        claims, origin, ties = self.regression.sample.claims, self.regression.origin, self.ties
        if not self.regression.design.width:
            return claims
        fixed = ties.tariff | ties.heaped if np.mean(self.logs**2) < STILL**2 else ties.tariff
        loss, factors = np.where(fixed, claims.loss, ties.loss), np.where(fixed, 1.0, np.exp(-self.logs))
        if not origin:
            return replace(claims, loss=loss).scaled(factors)

        def brought(amounts: Floats) -> Floats:
            return np.where(fixed, amounts, origin + (amounts - origin) * factors)

        limit = brought(claims.limit) if np.isfinite(claims.limit).any() else claims.limit
        return replace(claims, loss=brought(loss), limit=limit)

    def scales(self, completion: Completion) -> Scales:
        regression, spread, delays = self.regression, 1.0, None
        if fit := regression.likelihood.residuals:
            some = fit.observed.value[:: len(fit.scores) // SAMPLE + 1]
            spread = max(float(np.ptp(np.quantile(some, [0.25, 0.75]))) / 1.35, 0.1)
        effects, centre = Posterior(self.effects.covariates, self.point[None]), self._centre.copy()
        if delay := completion.delay:
            own = regression.coding.delay_columns
            logs = effects.map(lambda b: delay.offset + b[:, own] @ (delay.grid - centre[own]).T)
            delays = Risks(logs, delay.shares.take(np.arange(DRAWS) % len(delay.shares))).compressed(spread)
            centre[own] = 0
        shift = effects.map(lambda b: -b @ centre)
        return Scales(effects, shift, delays, spread, regression.sample.claims.floor, regression.origin)

    def entries(self) -> Floats:
        """For each claim, the amount that the whole mix reaches as often as its risk reached its entry."""
        claims, fit = self.regression.sample.claims, self.regression.likelihood.residuals
        floor, excess = claims.floor, claims.truncation - claims.floor
        if not excess.any() or not self.regression.design.width:
            return claims.truncation
        if fit is None or (not self.regression.risks.width and not floor):
            return floor + excess * np.exp(-self.logs)
        # The residuals are measured from the design's origin, and `logs` from the reference risk.
        offset = self.regression.likelihood.centre @ self.regression.likelihood.at + self.forecast
        lowest, own = (
            np.log(floor) - offset,
            self.regression.risks.times(self.point) - self._centre @ self.point,
        )
        seen = fit.log_survival(np.log(claims.truncation) - offset - self.logs) - fit.log_survival(
            lowest - self.logs
        )
        risks = np.quantile(own, (np.arange(64) + 0.5) / 64, weights=np.exp(-seen), method="inverted_cdf")[
            :, None
        ]
        logs = np.linspace(max(lowest, fit.grid[0] + risks.min()), fit.grid[-1] + risks.max(), 400)
        reaching = np.exp(fit.log_survival(logs - risks) - fit.log_survival(lowest - risks)).mean(axis=0)
        found = np.exp(np.interp(-seen, -np.log(reaching + 1e-300), logs) + offset)
        return np.where(excess > 0, np.maximum(found, floor), floor)

    def stretch(self, entries: Floats) -> tuple[Floats, Floats]:
        """Some entry points, and for each the usual ratio of `entries` to it, above the floor and but for time."""
        claims, years = self.regression.sample.claims, self.regression.years
        rows = np.flatnonzero((claims.truncation > claims.floor) & (entries > claims.floor))
        if not self.regression.risks.width or not len(rows := rows[:: len(rows) // SAMPLE + 1]):
            return np.zeros(1), np.ones(1)
        logs = np.log((entries[rows] - claims.floor) / (claims.truncation[rows] - claims.floor))
        logs += (self.effects.years.mean(axis=0) - self.forecast)[years.codes[rows]] if years else 0
        _, alike, counts = np.unique(
            np.log(claims.truncation[rows]).round(1), return_inverse=True, return_counts=True
        )
        return np.bincount(alike, claims.truncation[rows]) / counts, np.exp(np.bincount(alike, logs) / counts)

    def level(self, business: Business) -> SizeLevel | None:
        years, yearly, regression = self.regression.years, self.effects.yearly, self.regression
        if years is None or yearly is None:
            return None
        point = self.point.copy()
        point[regression.coding.delay_columns] = 0
        sums, counts = np.bincount(years.codes, regression.risks.times(point)), years.counts
        spans = [slice(first_of_the_latest(years, year + 1), end + 1) for end, year in enumerate(years.years)]
        priced = np.average(point @ business.columns, weights=business.weights)
        return SizeLevel(
            years.years,
            years.times,
            yearly,
            self._year_shares * regression.likelihood.weight,
            level_prior(regression.sample.config.claims.trend),
            self.effects.years.mean(axis=0),
            self.forecast,
            np.array([sums[span].sum() / counts[span].sum() - priced for span in spans]),
        )
