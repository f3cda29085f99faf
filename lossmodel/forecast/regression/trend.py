"""The level of claim size over the years: what is projected, and what the results say of it."""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.config import Config
from lossmodel.config.trend import Trend
from lossmodel.config.values import first_day, last_day
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.levels import SIZE, Drift, LevelPrior, NormalYears, fit_level
from lossmodel.forecast.regression.effects import DRAWS, FLAT_SD
from lossmodel.forecast.regression.fit import Years
from lossmodel.formatting import change
from lossmodel.posterior import Posterior
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.elicitation import stated_prior

SURE = 0.99  # that a trend remains, before a finding says so
MATERIAL = 0.01  # a year


def forecast_year(completion: Completion, config: Config) -> int | None:
    trend, exposure, dates = config.claims.trend, completion.exposure, completion.claims.date
    if config.forecast.year or (trend and trend.to):
        return config.forecast.year or first_day(trend.to).year  # type: ignore[union-attr, arg-type]
    if exposure and exposure.window:
        return exposure.window[1].year + 1
    return None if dates is None or not len(dates) else int(Years.of(dates).years[-1]) + 1


def level_prior(trend: Trend | None) -> LevelPrior:
    if trend is None or trend.stated:
        return SIZE
    return SIZE._replace(drift=Drift.stated(stated_prior(trend.views, "real")))


def target_time(config: Config, year: int) -> float:
    """The middle of the forecast year, or the date in it that `trend.to` names."""
    to = config.claims.trend and config.claims.trend.to
    if not to or first_day(to) != last_day(to) or first_day(to).year != year:
        return year + 0.5
    return year + (first_day(to).timetuple().tm_yday - 0.5) / 365.25


def stated_rate(trend: Trend) -> float:
    """For an index, its average growth."""
    if trend.index is None:
        return trend.rate or 0.0
    first, last = min(trend.index), max(trend.index)
    return (trend.index[last] / trend.index[first]) ** (1 / max(last - first, 1)) - 1


@dataclass(frozen=True)
class SizeLevel:
    """Log levels, measured from the weighted average of the years."""

    years: Ints
    times: Floats
    yearly: NormalYears
    weights: Floats  # each year's information on its own level
    prior: LevelPrior
    fitted: Floats  # the point estimate for each year
    forecast: float  # and for the forecast year, which the claims are brought to
    mix: Floats  # for the year after each, how far the latest years' risks then were from those priced

    def factors(self, years: Ints) -> Floats:
        return np.exp(self.forecast - np.interp(years, self.years, self.fitted))

    def as_at(self, year: int, rng: np.random.Generator) -> Posterior[Floats]:
        """The level of `year` as the years before it would have forecast it, less the forecast year's."""
        count = int(np.searchsorted(self.years, year))
        if not count:
            return Posterior.of(np.full(DRAWS, self.fitted[0] - self.forecast))
        known, later, precision = slice(count), slice(count, None), self.yearly.precision
        free = precision[later, later] + np.eye(len(self.years) - count) / FLAT_SD**2
        left = precision[known, known] - precision[known, later] @ np.linalg.solve(
            free, precision[later, known]
        )
        data = NormalYears(self.yearly.estimates[known], left)
        level = fit_level(self.times[known], data, self.prior, year + 0.5, DRAWS, rng)
        # Fewer claims would have told the common level less well than the severity's fit has it.
        common = 1 / (self.weights[known].sum() + 1) - 1 / (self.weights.sum() + 1)
        noise = np.sqrt(level.noise_sd**2 + common) * rng.standard_normal(DRAWS)
        return Posterior.of(level.forecast + noise - self.forecast + self.mix[count - 1])


def trend_findings(trend: Trend | None, growth: Floats) -> list[Finding]:
    """`growth` has draws of the trend, or of what remains after a stated one."""
    if trend is None:
        return []
    if not trend.stated:
        return conflict_findings(
            "the trend in claim size", stated_prior(trend.views, "real").conflict(growth)
        )
    low, middle, high = np.quantile(growth, [0.05, 0.5, 0.95])
    if max((growth > 0).mean(), (growth < 0).mean()) < SURE or abs(middle) < MATERIAL:
        return []
    return [
        Finding(
            code="trend_remains",
            level="warning",
            message=f"After the stated trend, claim size still moves by {change(middle)} a year (90% "
            f"interval {change(low)} to {change(high)}), so it is too {'low' if middle > 0 else 'high'}.",
            remedy="Check that the amounts were not indexed already, or remove claims.trend to estimate it.",
        )
    ]
