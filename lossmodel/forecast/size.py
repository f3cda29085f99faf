"""Claim size in the forecast year, for the business to be priced.

A regression finds how the scale of a claim moves with its year, its covariates and its delay. The candidates
are fitted to the claims brought to the forecast year and one reference risk. Then the scales are put back.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding, InputError
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.regression.bands import Bands
from lossmodel.forecast.regression.business import Business
from lossmodel.forecast.regression.checks import check_findings, check_groups
from lossmodel.forecast.regression.coding import Coding
from lossmodel.forecast.regression.effects import DRAWS
from lossmodel.forecast.regression.fit import Years
from lossmodel.forecast.regression.policies import Policies, first_of_the_latest
from lossmodel.forecast.regression.rescaling import Rescaling
from lossmodel.forecast.regression.scales import Scales
from lossmodel.forecast.regression.summary import effect_findings, effect_results, trend_result
from lossmodel.forecast.regression.trend import SizeLevel, forecast_year
from lossmodel.formatting import in_full
from lossmodel.ingest.profile import Profile
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate
from lossmodel.results.size import SizeResult
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity
from lossmodel.severity.insured import Insured

KEPT_POLICIES = 4000  # for `given`


@dataclass(frozen=True)
class Mix:
    """The business to price."""

    scales: Scales
    error: Floats  # draws of the log scale's error: the forecast level's, and that of the mix itself
    business: Business
    coding: Coding
    policies: Policies
    bands: Bands | None
    stretch: tuple[
        Floats, Floats
    ]  # by entry point, since the risks with one deductible are not the whole mix

    def forecast(self, shift: Posterior[Floats] | None = None) -> Scales:
        error = shift or Posterior(self.error, np.zeros(1))
        return replace(self.scales, shift=self.scales.shift.map(np.add, error))


@dataclass(frozen=True)
class SizeModel:
    """Its methods take `reference`, a fit to `claims`, with any number of draws."""

    claims: Claims  # in the forecast year and for the reference risk; their floor may be below the segment's
    entries: Floats  # for each claim, the loss that `mixed` reaches as often as that claim's was seen
    floor: float
    year: int | None = None
    mix: Mix | None = None  # None for signed amounts, and for no claims
    level: SizeLevel | None = None  # None without dates, and with a stated trend
    drift: Floats | None = None  # draws of the log growth a year that is projected
    lead_time: float = 0.0  # years from the claims' centre to the forecast
    summary: SizeResult | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def estimates(self) -> list[Estimate]:
        return self.estimates_by("bayes")

    def estimates_by(self, method: str) -> list[Estimate]:
        """The trend and the effects, for a fit by this method to list."""
        summary = self.summary or SizeResult()
        effects = [one.em if method == "em" else one.bayes for one in summary.effects]
        return [summary.trend.rate, *effects] if summary.trend else effects

    def apply(
        self, reference: Posterior[Severity], rng: np.random.Generator, as_at: int | None = None
    ) -> Posterior[Severity]:
        """The ground-up loss over the mix of business: in the forecast year, or as forecast for `as_at`."""
        if self.mix is None:
            return reference
        shift = None if as_at is None else self.as_at(as_at, rng)
        return self.mix.forecast(shift).severity(reference, self.mix.business)

    def mixed(self, reference: Posterior[Severity]) -> Posterior[Severity]:
        """As `apply`, without the error of the forecast: what the claims seen were drawn from."""
        return self.mix.scales.severity(reference, self.mix.business) if self.mix else reference

    def insured(self, reference: Posterior[Severity], severity: Posterior[Severity]) -> Posterior[Severity]:
        """What the policies pay. `severity` is what `apply` gave; with no terms it is the answer too."""
        if self.mix is None or (self.mix.business.terms == [0, np.inf]).all():
            return severity
        covers = self.mix.forecast().covers(reference, self.mix.business)
        return covers.map(lambda each: Insured.of(*each))

    def given(self, reference: Posterior[Severity], /, **values: float | str | None) -> Posterior[Severity]:
        """The ground-up loss of one risk. Covariates that are not named keep their mix."""
        if (mix := self.mix) is None:
            raise InputError("This fit has no covariates.")
        business = mix.policies.given(mix.coding, values).business(mix.coding, mix.scales.effects.point[0], 1)
        return mix.forecast().severity(reference, business)

    def as_at(self, year: int, rng: np.random.Generator) -> Posterior[Floats]:
        """The log level of `year` as the years before it would have forecast it, less that of `claims`."""
        return self.level.as_at(year, rng) if self.level else Posterior.of(np.zeros(DRAWS))

    def in_forecast_money(self, amounts: Floats, years: Ints) -> Floats:
        """Entry points of these years, on the scale of `entries`."""
        if self.mix is None:
            return amounts
        excess = np.maximum(amounts - self.floor, 0) * (self.level.factors(years) if self.level else 1)
        excess *= np.interp(amounts, *self.mix.stretch)
        return np.where(amounts > np.nextafter(self.floor, np.inf), self.floor + excess, amounts)

    def result(self, reference: Posterior[Severity], config: Config) -> SizeResult | None:
        if not (self.summary and self.mix and (bands := self.mix.bands)):
            return self.summary
        found = bands.results(self.mix.forecast(), reference, config)
        return self.summary.model_copy(update={"banded_by": bands.column, "bands": found})


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def fit_size_model(
    completion: Completion, config: Config, rng: np.random.Generator, profile: Profile | None = None
) -> SizeModel:
    """`config` is the segment's own."""
    claims, year = completion.claims, forecast_year(completion, config)
    if claims.signed or not len(claims):
        return SizeModel(claims, claims.truncation, claims.floor, year)
    years = Years.of(claims.date) if year and claims.date is not None else None
    fitted = Rescaling.fit(completion, config, years, year, rng)
    regression, effects, brought = fitted.regression, fitted.effects, fitted.claims()

    first = first_of_the_latest(years) if years else 0
    policies = Policies.of(profile, config) if profile else Policies.of(claims, config, brought.truncation)
    policies = policies.take(years.codes >= first) if years and first and not profile else policies
    scales, coding, point = fitted.scales(completion), regression.coding, fitted.point
    business = policies.business(coding, point)
    error = effects.forecast - fitted.forecast
    sd = np.hypot(completion.size_sd, 0 if profile else _sampling_error(business, point))
    error = error + sd * rng.standard_normal(DRAWS) if sd else error
    if regression.origin < claims.floor:  # the largest risks reach the floor from further down
        highest = scales.logs(business).point.max() + (scales.delays.logs.point.max() if scales.delays else 0)
        lowest = min(brought.floor, claims.floor / np.exp(highest)) / np.exp(2 * error.std())
        brought = replace(brought, lowest=lowest)
    bands = Bands.of(claims, regression.sample.values, policies, coding, point, config)

    estimator = Estimator(config.measures.losses)
    trend, findings = trend_result(fitted, years, estimator, rng)
    relativities, checks = effect_results(regression, effects, estimator), check_groups(regression)
    findings += effect_findings(regression, effects, relativities) + check_findings(checks)
    entries, kept, words = fitted.entries(), policies.sampled(KEPT_POLICIES if coding.names else 1), None
    if coding.names or len(business.terms) > 1 or profile:
        since = f" since {years.years[first]}" if years else ""
        words = "The policies of the profile" if profile else f"The risks behind the claims{since}"
    return SizeModel(
        brought,
        entries,
        claims.floor,
        year,
        Mix(scales, error, business, coding, kept, bands, fitted.stretch(entries)),
        fitted.level(business),
        effects.drift if regression.years else None,
        fitted.lead_time,
        SizeResult(year=year, trend=trend, mix=words, effects=relativities, checks=checks),
        findings + _unseen_losses(claims, policies),
    )


def _sampling_error(business: Business, effects: Floats) -> float:
    """Of the log of the average scale, where the mix is that of a sample of claims."""
    scales = np.exp(effects @ business.columns)
    relative = scales / np.average(scales, weights=business.weights) - 1
    return float(np.sqrt(business.weights @ relative**2) / business.weights.sum()) * (len(scales) > 1)


def _unseen_losses(claims: Claims, policies: Policies) -> list[Finding]:
    lowest = float((claims.deductible / claims.trend).min())
    if not (policies.deductible < lowest * (1 - 1e-6)).any() or not claims.strict.any():
        return []
    return [
        Finding(
            code="deductible_below_claims",
            level="warning",
            message=f"The business to price has a deductible of {in_full(policies.deductible.min())}, but no "
            f"loss below {in_full(lowest)} was seen. The insured figures leave out the losses in between.",
            remedy="Add a loading for them, or add claims from policies with that deductible.",
        )
    ]
