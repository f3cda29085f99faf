"""Claim size in the forecast year, for the business to be priced.

A regression finds how the scale of a claim moves with its year, its covariates and its delay. The candidates
are fitted to the claims brought to the forecast year and one reference risk. Then the scales are put back.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.statements import Opinion
from lossmodel.findings import Finding, InputError
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.regression.bands import Bands
from lossmodel.forecast.regression.business import Business, Risks
from lossmodel.forecast.regression.checks import check_findings, check_groups
from lossmodel.forecast.regression.coding import Coding
from lossmodel.forecast.regression.effects import DRAWS
from lossmodel.forecast.regression.fit import Years
from lossmodel.forecast.regression.policies import Policies, first_of_the_latest
from lossmodel.forecast.regression.rescaling import Rescaling
from lossmodel.forecast.regression.scales import Scales
from lossmodel.forecast.regression.summary import bend_findings, effect_findings, effect_results, trend_result
from lossmodel.forecast.regression.trend import SizeLevel, forecast_year
from lossmodel.formatting import in_full
from lossmodel.ingest.profile import Profile
from lossmodel.posterior import Posterior
from lossmodel.priors.mixed import OpinionOfMix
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
    stretch: Floats  # by entry point, since the risks with one deductible are not the whole mix

    def forecast(self, shift: Posterior[Floats] | None = None) -> Scales:
        return replace(self.scales, shift=shift or Posterior(self.error, np.zeros(1)))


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
    opinions: list[Opinion] = field(default_factory=list)  # the config's, where they need to know the mix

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

    def with_opinions_of_the_mix(self, config: Config) -> Config:
        return config.model_copy(update={"opinions": self.opinions}) if self.opinions else config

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
    mix, brought, entries = _mix(fitted, completion, years, profile, rng)

    regression, effects, estimator = (
        fitted.rating.regression,
        fitted.rating.effects,
        Estimator(config.measures.losses),
    )
    trend, findings = trend_result(fitted, years, estimator, rng)
    relativities, checks = effect_results(regression, effects, estimator), check_groups(regression)
    findings += (
        effect_findings(regression, effects, relativities) + bend_findings(fitted) + check_findings(checks)
    )
    words = None
    if mix.coding.names or len(mix.business.terms) > 1 or profile:
        since = f" since {years.years[first_of_the_latest(years)]}" if years else ""
        words = "the policies of the profile" if profile else f"the risks behind the claims{since}"
    return SizeModel(
        brought,
        entries,
        claims.floor,
        year,
        mix,
        fitted.level(mix.business),
        fitted.plain.effects.drift if fitted.plain.regression.years else None,
        fitted.lead_time,
        SizeResult(year=year, trend=trend, mix=words, effects=relativities, checks=checks),
        findings + _unseen_losses(claims, mix.business),
        _opinions(fitted, mix, config.opinions),
    )


def _mix(
    fitted: Rescaling,
    completion: Completion,
    years: Years | None,
    profile: Profile | None,
    rng: np.random.Generator,
) -> tuple[Mix, Claims, Floats]:
    """With the claims for the candidates, and their entry points."""
    sample, coding, point = (
        fitted.plain.regression.sample,
        fitted.rating.regression.coding,
        fitted.rating.point,
    )
    claims, config, brought, scales = sample.claims, sample.config, fitted.claims(), fitted.scales(completion)
    policies = Policies.of(profile, config) if profile else Policies.of(claims, config, brought.truncation)
    if years and not profile:
        policies = policies.take(years.codes >= first_of_the_latest(years))
    business, error = policies.business(coding, point), fitted.plain.effects.forecast - fitted.plain.forecast
    if sd := np.hypot(
        completion.size_sd, 0 if profile else _sampling_error(business, point * fitted.by_money)
    ):
        error = error + sd * rng.standard_normal(DRAWS)
    if scales.reached:  # the largest risks reach the floor from further down
        highest = scales.logs(business).point.max() + (scales.delays.logs.point.max() if scales.delays else 0)
        lowest = min(brought.floor, claims.floor / np.exp(highest)) / np.exp(2 * error.std())
        brought = replace(brought, lowest=lowest)
    bands, entries = Bands.of(claims, sample.values, policies, coding, point, config), fitted.entries()
    kept = policies.sampled(KEPT_POLICIES if coding.names else 1)
    return Mix(scales, error, business, coding, kept, bands, fitted.stretch(entries)), brought, entries


def _opinions(fitted: Rescaling, mix: Mix, opinions: list[Opinion]) -> list[Opinion]:
    """An expert speaks of the claims of the whole business, and a candidate describes the reference risk."""
    scales, business, working = mix.scales, mix.business, fitted.working
    if not opinions or working is None or not (len(scales.centre) or scales.reached):
        return []
    logs, shares = scales.nodes(Risks.of(scales.logs(business), scales.losses(business, working.reaching)))

    def of_the_mix(opinion: Opinion) -> Opinion:
        factor = working.stand_in(opinion, logs.point[0], shares.point[0])
        return OpinionOfMix(**dict(opinion), factor=factor, reached=scales.reached)

    return [one if one.at is None else of_the_mix(one) for one in opinions]


def _sampling_error(business: Business, effects: Floats) -> float:
    """Of the log of the average scale, where the mix is that of a sample of claims."""
    scales = np.exp(effects @ business.columns)
    relative = scales / np.average(scales, weights=business.weights) - 1
    return float(np.sqrt(business.weights @ relative**2) / business.weights.sum()) * (len(scales) > 1)


def _unseen_losses(claims: Claims, business: Business) -> list[Finding]:
    lowest, priced = float((claims.deductible / claims.trend).min()), business.terms[:, 0].min()
    if priced >= lowest * (1 - 1e-6) or not claims.strict.any():
        return []
    return [
        Finding(
            code="deductible_below_claims",
            level="warning",
            message=f"The business to price has a deductible of {in_full(priced)}, but no "
            f"loss below {in_full(lowest)} was seen. The insured figures leave out the losses in between.",
            remedy="Add a loading for them, or add claims from policies with that deductible.",
        )
    ]
