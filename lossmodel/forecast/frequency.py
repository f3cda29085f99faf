"""Losses a year at or above the floor, for each severity draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.statements import Opinion
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.solution import solve
from lossmodel.conjugate.stated import gamma_of
from lossmodel.conjugate.update import RateData
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.experience import Experience, History
from lossmodel.forecast.poisson_gamma import JEFFREYS, PoissonGammaModel
from lossmodel.forecast.rates import Rates, constant_rates, moving_rates
from lossmodel.forecast.size import SizeModel
from lossmodel.formatting import amount
from lossmodel.ingest.exposure import Exposure
from lossmodel.posterior import Posterior
from lossmodel.priors.elicitation import elicit, gamma_through
from lossmodel.results import Estimate, ExactPosterior
from lossmodel.results.annual import FrequencyResult, Period
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

SUSPICIOUS = 0.01
FEW_SEEN = 0.1  # of the losses that reach the floor
PLAUSIBLE = 4.6  # expected claims, of which none shows once in a hundred times
PRECISION = 0.1  # the relative sd for which the baseline says how many claims it needs


@dataclass(frozen=True)
class Frequency:
    counts: Posterior[Counts]  # paired with the severity's draws
    result: FrequencyResult
    history: History
    experience: Experience
    findings: list[Finding]
    estimates: list[Estimate]  # besides `frequency`; the reported fit lists them
    year: int | None  # None where the claims are not counted by year
    levels: Floats  # (3, years): the 5, 50 and 95% points of each year's level, at the forecast exposure
    trend: Posterior[Floats] | None  # log growth a year, paired with `counts`; None for a constant level
    horizon: float  # years from the middle of the claims to `year`


def fit_frequency(
    completion: Completion,
    size: SizeModel,
    reference: Posterior[Severity],
    config: Config,
    rng: np.random.Generator,
) -> Frequency | None:
    """`reference` is the fit to `size.claims`. None where there is no exposure to forecast for."""
    if not (exposure := completion.exposure) or not exposure.forecast:
        return None
    claims, counted = completion.claims, exposure
    if "entry" in exposure.cells.columns:
        entries = size.in_forecast_money(*(exposure.cells[name].to_numpy() for name in ("entry", "year")))
        counted = replace(exposure, cells=exposure.cells.with_columns(entry=entries))
    history = History(replace(claims, truncation=size.entries), claims.date, counted)
    experience = Experience.of(history, severity := size.mixed(reference), completion.shares)
    if config.forecast.profile and config.forecast.deductible is None and counted is exposure:
        experience = experience.with_silent(_silent_share(claims, size, severity.point, experience))
    year = size.year if experience.dated else None
    rates = forecast_rates(experience, year, config, rng)
    point = Counts(np.array([rates.best]), np.median(rates.counts.contagion, keepdims=True))
    counts = Posterior(rates.counts, point, chains=reference.chains)
    trend = None if rates.drift is None else Posterior.of(rates.drift)
    estimator, levels = Estimator(config.measures.losses), np.quantile(rates.path, [0.05, 0.5, 0.95], axis=0)
    result = _described(experience, exposure, config.opinions, counts, levels[1], estimator)
    return Frequency(
        counts,
        result,
        history,
        experience,
        rates.findings + ([] if trend else _drift(experience)) + _hidden(result.seen_share, size.floor),
        [estimator.average("frequency_trend", None, trend.map(np.expm1))] if trend else [],
        year,
        levels,
        trend,
        year - float(np.average(experience.years, weights=experience.groups.exposure)) if year else 0.0,
    )


def _silent_share(claims: Claims, size: SizeModel, severity: Severity, experience: Experience) -> float:
    """Of the profile's policies, those that may have been in the book all along and shown no claim.

    Their deductibles are above every claim's. Had they been likely to show one, they are new business.
    """
    assert size.mix
    business = size.mix.business
    deductibles, shares = business.terms[business.sets, 0], business.weights / business.weights.sum()
    higher = deductibles > (claims.deductible / claims.trend).max() * (1 + 1e-6)
    if higher.all() or not higher.any():
        return 0.0
    losses = (experience.claims / experience.seen).sum() / shares[~higher].sum()
    expected = losses * shares * severity.reaching(deductibles)[0]
    silent = higher & ((deductibles >= deductibles[:, None]) @ expected <= PLAUSIBLE)
    return float(shares[silent].sum() / shares[silent | ~higher].sum())


def forecast_rates(
    experience: Experience, year: int | None, config: Config, rng: np.random.Generator
) -> Rates:
    if year is None or config.forecast.frequency == "constant":
        return constant_rates(experience, config.opinions, rng)
    return moving_rates(experience, year, config.opinions, rng)


def _hidden(seen: float, floor: float) -> list[Finding]:
    if seen >= FEW_SEEN:
        return []
    return [
        Finding(
            code="few_losses_seen",
            level="warning",
            message=f"By the model, each claim stands for {amount(1 / seen)} losses from {amount(floor)}, "
            "the rest being under their deductibles. So the frequency, the figures per loss and the "
            "ground-up yearly figures are an extrapolation. The insured yearly figures are not.",
            remedy="Check claims.basis. Then raise claims.threshold, or make high deductibles a segment.",
        )
    ]


def _drift(experience: Experience) -> list[Finding]:
    """The score test of a log-linear trend, against the scatter that the years show otherwise."""
    groups, years = experience.groups, experience.years
    if len(years) < 3 or not groups.events.any():
        return []
    time = years - np.average(years, weights=groups.expected)
    slope = (groups.events - groups.expected) @ time / (information := groups.expected @ time**2)
    rest = ((groups.events - groups.expected * (1 + slope * time)) ** 2 / groups.expected).sum() / (
        len(years) - 2
    )
    if 2 * special.stdtr(len(years) - 2, -abs(slope) * np.sqrt(information / max(rest, 1))) < SUSPICIOUS:
        return [
            Finding(
                code="frequency_drifts",
                level="warning",
                message=f"The frequency moves by {slope:+.1%} a year, but the forecast is its average "
                "over the window.",
                remedy="Remove `forecast.frequency: constant`, or shorten the experience window.",
            )
        ]
    return []


def _described(
    experience: Experience,
    exposure: Exposure,
    opinions: Sequence[Opinion],
    counts: Posterior[Counts],
    levels: Floats,
    estimator: Estimator,
) -> FrequencyResult:
    expected = levels / exposure.forecast * experience.exposure * experience.seen
    columns = zip(experience.years, experience.claims, experience.exposure, expected, strict=True)
    baseline, predictive = _baseline(
        experience.groups, [one for one in opinions if one.quantity == "frequency"]
    )
    return FrequencyResult(
        distribution="negative_binomial" if counts.point.contagion.any() else "poisson",
        estimate=estimator.average("frequency", None, counts.map(lambda each: each.mean)),
        unit=exposure.unit,
        forecast_exposure=exposure.forecast,
        periods=[
            Period(year=int(year) or None, claims=int(claims), exposure=exposed, expected=mean)
            for year, claims, exposed, mean in columns
        ],
        seen_share=float(np.average(experience.seen, weights=experience.exposure)),
        dispersion_p_value=experience.groups.dispersion_p_value(),
        year_sd=np.sqrt(counts.point.contagion[0]),
        baseline=baseline,
        baseline_counts=predictive,
    )


def _baseline(groups: PoissonGammaModel, opinions: Sequence[Opinion]) -> tuple[ExactPosterior, Curve]:
    """A constant rate's exact update, and next year's count. Several opinions make a mixture of Gammas."""
    data = RateData(float(groups.events.sum()), float(groups.exposure.sum()))
    priors = [_as_gamma(opinion) for opinion in opinions] or [Gamma(JEFFREYS, 0.0)]
    weights = np.array([opinion.weight for opinion in opinions] or [1.0])
    solution = solve([*priors], list(weights / weights.sum()), data, lambda one: one.events_needed(PRECISION))
    posteriors = [prior.updated(data) for prior in priors]
    ends = [special.nbdtrik([1e-4, 1 - 1e-4], one.shape, one.rate / (1 + one.rate)) for one in posteriors]
    counts = np.unique(np.linspace(np.min(ends), np.max(ends), 80).round())
    shares = solution.description.posterior.get("weight", [1.0])
    probabilities = np.dot(shares, [one.count_chances(counts) for one in posteriors])
    return solution.description, Curve(name="predictive", x=counts.tolist(), y=probabilities.tolist())


def _as_gamma(opinion: Opinion) -> Gamma:
    """An opinion that names another distribution gives the Gamma with the same central 90%."""
    if (part := elicit(opinion, "positive", conjugate=True)).name == "Gamma":
        return gamma_of(opinion)
    ends = np.array([0.05, 0.95])
    return Gamma(*gamma_through(ends, part.ask("ppf", ends)).arguments.values())
