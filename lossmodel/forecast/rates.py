"""The rate of losses in the forecast year, from a constant or a moving level, with experts' opinions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats
from lossmodel.config.statements import Opinion
from lossmodel.findings import Finding
from lossmodel.forecast.experience import Experience
from lossmodel.forecast.levels import FREQUENCY, Drift, PoissonYears, fit_level
from lossmodel.forecast.poisson_gamma import JEFFREYS, PoissonGammaModel, stratified
from lossmodel.priors.conflict import conflict_findings
from lossmodel.priors.distributions import Prior
from lossmodel.priors.elicitation import stated_prior

BANDS = 32  # of draws that share an update by an opinion


@dataclass(frozen=True)
class Rates:
    """One draw for each of the severity's. Rates are losses a year at the forecast exposure."""

    counts: Counts
    best: float  # the median at the severity's point estimate
    path: Floats  # (draws, years): the level in each year of the experience, at that point estimate too
    drift: Floats | None = None  # log growth a year
    findings: list[Finding] = field(default_factory=list)


def _prior_of(opinions: Sequence[Opinion], quantity: str) -> Prior | None:
    views = [opinion for opinion in opinions if opinion.quantity == quantity]
    domain = "positive" if quantity == "frequency" else "real"
    return stated_prior(views, domain, conjugate=True) if views else None  # type: ignore[arg-type]


def constant_rates(experience: Experience, opinions: Sequence[Opinion], rng: np.random.Generator) -> Rates:
    """Poisson counts, or negative binomial ones where the years vary more than that allows."""
    groups, correction, findings = experience.groups, experience.correction, []
    errors = experience.errors[rng.integers(len(experience.errors), size=len(correction))]
    correction = correction / np.average(np.exp(errors), axis=1, weights=groups.exposure)
    scattered, uniforms = groups.scatter(), stratified(rng, len(correction))
    if prior := _prior_of(opinions, "frequency"):
        # The opinion is of the corrected rate, so draws with like corrections share an update.
        rate, spread = np.empty((2, len(uniforms)))
        for band in _bands(correction):
            corrected = replace(groups, exposure=groups.exposure / np.median(correction[band]))
            rate[band], spread[band] = corrected.draw(uniforms[band], rng, scattered, prior)
        best = np.median(rate)
        scatter = np.median(spread) ** 2 * ((groups.exposure / groups.exposure.sum()) ** 2).sum()
        findings = _conflict(prior, groups, 1.0, scatter + np.log(correction).var())
    else:
        rate, spread = groups.draw(uniforms, rng, scattered)
        best, rate = np.median(rate), rate * correction
    path = np.broadcast_to((rate / correction)[:, None], errors.shape)
    return Rates(Counts(rate, spread**2), float(best), path, None, findings)


def moving_rates(
    experience: Experience, year: int, opinions: Sequence[Opinion], rng: np.random.Generator
) -> Rates:
    """The average rate of the past, which has an exact Gamma posterior, times the level of `year`."""
    groups, draws, findings = experience.groups, len(experience.correction), []
    trend = _prior_of(opinions, "frequency_trend")
    prior = FREQUENCY._replace(drift=Drift.stated(trend)) if trend else FREQUENCY
    data = PoissonYears(groups.events, groups.exposure)
    level = fit_level(experience.years.astype(float), data, prior, year, draws, rng, experience.errors)
    if trend:
        findings += conflict_findings("the frequency's trend", trend.conflict(np.expm1(level.drift)))
    average = rng.gamma(groups.events.sum() + JEFFREYS, 1 / groups.exposure.sum(), draws)
    # A year's own noise is left to the counts, as a Gamma factor with mean 1.
    contagion = level.noise_sd**2
    ahead, path = np.exp(level.forecast + contagion / 2), np.exp(level.path + contagion[:, None] / 2)
    best, factors = np.median(average * ahead), ahead * experience.correction
    rate = average * factors
    if stated := _prior_of(opinions, "frequency"):
        rate[np.argsort(rate)] = np.sort(_updated(stated, groups, factors, stratified(rng, draws)))
        best = np.median(rate)
        findings += _conflict(stated, groups, np.median(factors), np.log(factors).var())
    return Rates(Counts(rate, contagion), float(best), average[:, None] * path, level.drift, findings)


def _bands(values: Floats) -> list[np.ndarray]:
    return np.array_split(np.argsort(values), min(BANDS, len(values)) if np.ptp(values) > 1e-9 else 1)


def _updated(prior: Prior, groups: PoissonGammaModel, factors: Floats, uniforms: Floats) -> Floats:
    """Quantiles of a rate with this prior, which is the past's average times one of `factors`.

    Within a band of like factors the likelihood is a Gamma's, widened by the band's own variance.
    """
    logs = np.log(factors * groups.events.sum() / groups.exposure.sum())
    centres, variances = np.array([(logs[band].mean(), logs[band].var()) for band in _bands(logs)]).T
    shapes = 1 / (1 / groups.events.sum() + variances)
    stated = prior.at_scores(np.linspace(-7, 7, 281))
    near = centres[:, None] + np.linspace(-6, 6, 25) / np.sqrt(shapes)[:, None]
    edges = np.union1d(near, np.log(stated[stated > 0]))
    edges = np.union1d(edges, np.linspace(edges[0], edges[-1], 400))
    middles = (edges[1:] + edges[:-1]) / 2
    gaps = middles[:, None] - centres
    each = shapes * (gaps - np.exp(gaps) + np.log(shapes)) - special.gammaln(shapes)
    density = special.logsumexp(each, axis=1) + prior.log_density(np.exp(middles)) + middles
    below = np.append(0, (np.exp(density - density.max()) * np.diff(edges)).cumsum())
    return np.exp(np.interp(uniforms * below[-1], below, edges))


def _conflict(prior: Prior, groups: PoissonGammaModel, factor: float, variance: float) -> list[Finding]:
    """Where the count falls among those that the prior predicts, if the past's rate is 1 / `factor` of it."""
    rates = prior.at_scores(scores := np.linspace(-8, 8, 1601))
    events, mean = groups.events.sum(), rates / factor * groups.exposure.sum()
    shape = 1 / max(variance, 1e-10)
    # The negative binomial's distribution function, halfway between this count and the one before.
    odds = mean / (mean + shape)
    sides = special.betaincc(events + 0.5, shape, odds), special.betainc(events + 0.5, shape, odds)
    below, above = np.clip(np.average(sides, axis=1, weights=np.exp(-0.5 * scores**2)), 1e-300, 1)
    distance = special.ndtri(below) if below < above else -special.ndtri(above)
    return conflict_findings("the frequency", float(distance))
