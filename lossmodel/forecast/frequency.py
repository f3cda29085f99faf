"""Losses a year at or above the floor, for each severity draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special, stats

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats
from lossmodel.config import Config
from lossmodel.config.statements import Opinion
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.stated import gamma_of
from lossmodel.conjugate.update import RateData
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.experience import Experience, History
from lossmodel.forecast.poisson_gamma import JEFFREYS, PoissonGammaModel, stratified
from lossmodel.forecast.size import SizeModel
from lossmodel.ingest.exposure import Exposure
from lossmodel.posterior import Posterior
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.distributions import Prior
from lossmodel.priors.elicitation import elicit, gamma_through, stated_prior
from lossmodel.results import Estimate, ExactPosterior
from lossmodel.results.annual import FrequencyResult, Period
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

SUSPICIOUS = 0.005
CORRECTION_BANDS = 32


@dataclass(frozen=True)
class Frequency:
    counts: Posterior[Counts]  # paired with the severity's draws
    result: FrequencyResult
    history: History
    experience: Experience
    findings: list[Finding]
    estimates: list[Estimate] = field(
        default_factory=list
    )  # besides `frequency`; the reported fit lists them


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
    history = History(size.claims, size.claims.date, exposure)
    experience = Experience.of(history, reference.draws, reference.point)
    opinions = [opinion for opinion in config.opinions if opinion.quantity == "frequency"]
    counts, findings = fit_counts(experience, opinions, rng)
    counts = replace(counts, chains=reference.chains)
    result = described_frequency(experience, exposure, opinions, counts, Estimator(config.measures.losses))
    return Frequency(counts, result, history, experience, findings)


def fit_counts(
    experience: Experience, opinions: Sequence[Opinion], rng: np.random.Generator
) -> tuple[Posterior[Counts], list[Finding]]:
    """One draw for each of the severity's."""
    groups, correction = experience.groups, experience.correction
    scattered = groups.scatter()
    uniforms, findings = stratified(rng, len(correction)), _doubts(experience)
    if opinions:
        # The opinion is of the corrected rate, so draws with like corrections share an update.
        prior, rate, spread = (
            stated_prior(opinions, "positive", conjugate=True),
            *np.empty((2, len(uniforms))),
        )
        for band in np.array_split(
            np.argsort(correction), CORRECTION_BANDS if np.ptp(correction) > 1e-9 else 1
        ):
            corrected = replace(groups, exposure=groups.exposure / np.median(correction[band]))
            rate[band], spread[band] = corrected.draw(uniforms[band], rng, scattered, prior)
        best = np.median(rate)
        findings += conflict_findings("the frequency", _conflict(prior, groups, correction, spread))
    else:
        rate, spread = groups.draw(uniforms, rng, scattered)
        best, rate = np.median(rate), rate * correction
    point = Counts(np.array([best]), np.median(spread, keepdims=True) ** 2)
    return Posterior(Counts(rate, spread**2), point), findings


def _conflict(prior: Prior, groups: PoissonGammaModel, correction: Floats, spread: Floats) -> float:
    """The normal score of the count among those that the prior predicts."""
    rates = prior.at_scores(scores := np.linspace(-8, 8, 1601))
    events, mean = groups.events.sum(), rates * groups.exposure.sum()
    relative = np.median(spread) ** 2 * ((groups.exposure / groups.exposure.sum()) ** 2).sum()
    shape = 1 / max(relative + np.log(correction).var(), 1e-10)
    # The negative binomial's distribution function, halfway between this count and the one before.
    odds = mean / (mean + shape)
    sides = special.betaincc(events + 0.5, shape, odds), special.betainc(events + 0.5, shape, odds)
    below, above = np.clip(np.average(sides, axis=1, weights=np.exp(-0.5 * scores**2)), 1e-300, 1)
    return float(special.ndtri(below) if below < above else -special.ndtri(above))


def _doubts(experience: Experience) -> list[Finding]:
    """Signs that the years are not alike, against the scatter that they show otherwise."""
    groups, years = experience.groups, experience.years
    if len(years) < 3 or not groups.events[:-1].any():
        return []
    earlier = PoissonGammaModel(groups.events[:-1], groups.exposure[:-1])
    expected = groups.exposure[-1] * earlier.events.sum() / earlier.exposure.sum()
    scatter = max(((earlier.events - earlier.expected) ** 2 / earlier.expected).sum() / (len(years) - 2), 1)
    gap = 2 * (np.sqrt(groups.events[-1] + 0.375) - np.sqrt(expected + 0.375))  # unit variance, if Poisson
    score = gap / np.sqrt(scatter * (1 + expected / earlier.events.sum()))
    if special.stdtr(len(years) + 2, score) < SUSPICIOUS:
        return [
            Finding(
                code="last_period_low",
                level="warning",
                message=f"{years[-1]} has {groups.events[-1] / expected:.0%} of the claims that earlier "
                "years suggest. If some are yet to be reported, every yearly figure is too low.",
                remedy="Give its share under `reported`, or end the experience window earlier.",
            )
        ]
    # The score test of a log-linear trend.
    time = years - np.average(years, weights=groups.expected)
    slope = (groups.events - groups.expected) @ time / (information := groups.expected @ time**2)
    rest = ((groups.events - groups.expected * (1 + slope * time)) ** 2 / groups.expected).sum() / (
        len(years) - 2
    )
    if 2 * special.stdtr(len(years) - 2, -abs(slope) * np.sqrt(information / max(rest, 1))) < 2 * SUSPICIOUS:
        return [
            Finding(
                code="frequency_drifts",
                level="warning",
                message=f"The frequency moves by {slope:+.1%} a year, but the forecast is its average "
                "over the window.",
                remedy="Give exposure by year, trend the amounts, or shorten the experience window.",
            )
        ]
    return []


def described_frequency(
    experience: Experience,
    exposure: Exposure,
    opinions: Sequence[Opinion],
    counts: Posterior[Counts],
    estimator: Estimator,
) -> FrequencyResult:
    expected = counts.point.mean[0] / exposure.forecast * experience.exposure * experience.seen
    columns = zip(experience.years, experience.claims, experience.exposure, expected, strict=True)
    baseline, predictive = poisson_gamma(experience.groups, opinions)
    return FrequencyResult(
        distribution="negative_binomial" if counts.draws.contagion.any() else "poisson",
        estimate=estimator.average("frequency", None, counts.map(lambda each: each.mean)),
        unit=exposure.unit,
        forecast_exposure=exposure.forecast,
        periods=[
            Period(year=int(year) or None, claims=int(claims), exposure=amount, expected=mean)
            for year, claims, amount, mean in columns
        ],
        seen_share=float(np.average(experience.seen, weights=experience.exposure)),
        dispersion_p_value=experience.groups.dispersion_p_value(),
        year_sd=np.sqrt(counts.point.contagion[0]),
        baseline=baseline,
        baseline_counts=predictive,
    )


def poisson_gamma(groups: PoissonGammaModel, opinions: Sequence[Opinion]) -> tuple[ExactPosterior, Curve]:
    """The exact update, and next year's count. Several opinions make a mixture of Gammas."""
    data = RateData(float(groups.events.sum()), float(groups.exposure.sum()))
    priors = [_as_gamma(opinion) for opinion in opinions] or [Gamma(JEFFREYS, 0.0)]
    posteriors = [prior.updated(data) for prior in priors]
    before = after = np.array([opinion.weight for opinion in opinions] or [1.0])
    if len(priors) > 1:
        before = before / before.sum()
        after = special.softmax(np.log(before) + [prior.log_marginal_likelihood(data) for prior in priors])
    after = after / after.sum()

    def listed(parts: list[Gamma], weights: Floats) -> dict[str, float | list[float]]:
        if len(parts) == 1:
            return {"shape": parts[0].shape, "rate": parts[0].rate}
        return {
            "shape": [one.shape for one in parts],
            "rate": [one.rate for one in parts],
            "weight": weights.tolist(),
        }

    ends = np.array(
        [stats.nbinom.ppf([1e-4, 1 - 1e-4], one.shape, one.rate / (1 + one.rate)) for one in posteriors]
    )
    counts = np.unique(np.linspace(ends.min(), ends.max(), 80).round())
    probabilities = after @ [one.count_chances(counts) for one in posteriors]
    update = ExactPosterior(
        distribution="gamma",
        prior=listed(priors, before),
        posterior=listed(posteriors, after),
        credibility=float(after @ [prior.credibility(data) for prior in priors]),
    )
    return update, Curve(name="predictive", x=counts.tolist(), y=probabilities.tolist())


def _as_gamma(opinion: Opinion) -> Gamma:
    """An opinion that names another distribution gives the Gamma with the same central 90%."""
    if (part := elicit(opinion, "positive", conjugate=True)).name == "Gamma":
        return gamma_of(opinion)
    ends = np.array([0.05, 0.95])
    return Gamma(*gamma_through(ends, part.ask("ppf", ends)).arguments.values())
