"""The effects' priors and their posterior. The years are the design's last factor, if it has them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lossmodel.arrays import Floats
from lossmodel.forecast.levels import LevelPrior, NormalYears, fit_level
from lossmodel.forecast.regression.coding import Contrast
from lossmodel.forecast.regression.likelihood import Quadratic
from lossmodel.priors.distributions import Prior

USUAL_SD = 1.5  # of the change in log size for one sd of a column
DELAY_SD = 0.5  # the same for a factor of e in the delay, or for one more typical delay
FLAT_SD = 30.0
# The sd of a category's effects has an exponential prior with mean 0.5.
SPREADS = np.geomspace(0.005, 5, 48)
SPREAD_LOG_PRIOR = np.log(SPREADS) - SPREADS / 0.5
DRAWS = 2048


class Belief(NamedTuple):
    """An expert's prior on one effect, or its known value."""

    contrast: Contrast
    prior: Prior | float

    def update(self, mean: float, variance: float) -> tuple[float, float]:
        """The posterior's mean and variance on the log scale, given this normal likelihood."""
        logged = self.contrast.value is not None
        line = np.log if logged else np.asarray
        if not isinstance(self.prior, Prior):
            return float(line(self.prior)), 1e-12 * variance
        scores = np.linspace(-8, 8, 321)
        grid = np.union1d(line(self.prior.at_scores(scores)), mean + np.sqrt(variance) * scores)
        grid = grid[np.isfinite(grid)]
        middles = (grid[1:] + grid[:-1]) / 2
        log_weights = self.prior.log_density(self.contrast.reported(middles)) + logged * middles
        log_weights += np.log(np.diff(grid)) - (middles - mean) ** 2 / (2 * variance)
        weights = np.exp(log_weights - log_weights.max())
        centre = np.average(middles, weights=weights)
        return centre, np.average((middles - centre) ** 2, weights=weights) + 1e-12 * variance


@dataclass(frozen=True)
class EffectPriors:
    columns: int  # without the years
    categories: list[slice]
    delays: slice
    beliefs: dict[str, Belief]
    times: Floats  # of the years; empty for none

    def normal(self, likelihood: Quadratic) -> tuple[Floats, Floats]:
        """The precision and the linear term of a normal prior that stands in for the true one.

        Each category gets the spread that its levels show, and each expert's prior is matched in moments.
        """
        precisions, pull = np.full(self.columns, USUAL_SD**-2), np.zeros(len(likelihood.linear))
        precisions[self.delays] = DELAY_SD**-2
        free = [next(iter(belief.contrast.weights)) for belief in self.beliefs.values()]
        precisions[free] = FLAT_SD**-2
        years = self._years_precision()

        def posterior(prior: Floats) -> tuple[Floats, Floats]:
            covariance = np.linalg.inv(likelihood.information + prior)
            return covariance @ (likelihood.linear + pull), covariance

        for block in self.categories:
            levels = np.setdiff1d(np.arange(block.start, block.stop), free)
            mean, covariance = posterior(linalg.block_diag(np.diag(precisions), years))
            own = np.linalg.inv(covariance[np.ix_(levels, levels)])
            precisions[levels] = 1 / _between_variance(own - np.diag(precisions[levels]), own @ mean[levels])
        prior = linalg.block_diag(np.diag(precisions), years)
        for belief in self.beliefs.values():
            vector, (mean, covariance) = belief.contrast.vector(len(pull)), posterior(prior)
            before, variance = float(vector @ mean), float(vector @ covariance @ vector)
            after, narrowed = belief.update(before, variance)
            gain = max(1 / narrowed - 1 / variance, 0)
            prior += gain * np.outer(vector, vector)
            pull += (after * (gain + 1 / variance) - before / variance) * vector
        return prior, pull

    def _years_precision(self) -> Floats:
        """A loose stand-in for the level's prior, only to find where to expand the likelihood."""
        if not len(self.times):
            return np.zeros((0, 0))
        since = self.times - self.times[0]
        wandering = 0.1**2 * np.outer(since, since) + 0.08**2 * np.minimum.outer(since, since)
        return np.linalg.inv(10 + wandering + 0.1**2 * np.eye(len(since)))

    def mode(self, likelihood: Quadratic) -> Floats:
        prior, pull = self.normal(likelihood)
        return np.linalg.solve(likelihood.information + prior, likelihood.linear + pull)


def _between_variance(information: Floats, linear: Floats) -> float:
    """The posterior mean of the variance between levels, given their normal likelihood."""
    values, vectors = np.linalg.eigh(information)
    variances = SPREADS[:, None] ** 2
    growth = 1 + values.clip(0) * variances
    log_weights = ((linear @ vectors) ** 2 * variances / growth - np.log(growth)).sum(axis=1) / 2
    log_weights += SPREAD_LOG_PRIOR
    return float(np.average(SPREADS**2, weights=np.exp(log_weights - log_weights.max())))


def flat_covariance(likelihood: Quadratic) -> Floats:
    """Under a prior so wide that it only settles what the claims leave open."""
    return np.linalg.inv(likelihood.information + np.eye(len(likelihood.linear)) / FLAT_SD**2)


def maximum_likelihood(likelihood: Quadratic) -> Floats:
    return flat_covariance(likelihood) @ likelihood.linear


class Effects(NamedTuple):
    """Posterior draws on the log scale. The years are measured from their weighted average."""

    covariates: Floats  # (draws, columns)
    years: Floats  # (draws, years), each with its own noise
    path: Floats  # the same without it
    forecast: Floats  # the forecast year, with its own noise
    drift: Floats
    yearly: NormalYears | None  # the likelihood of the years, with the covariates' effects integrated out


def draw_effects(
    likelihood: Quadratic, priors: EffectPriors, level: LevelPrior, target: float, rng: np.random.Generator
) -> Effects:
    """First the years, with the covariates integrated out, and then the covariates given the years."""
    prior, pull = priors.normal(likelihood)
    own, timed = slice(priors.columns), slice(priors.columns, None)
    information, linear = likelihood.information, likelihood.linear + pull
    root = np.linalg.inv(np.linalg.cholesky(information[own, own] + prior[own, own]))
    mean, crossed = root.T @ (root @ linear[own]), root @ information[own, timed]
    noise = rng.standard_normal((DRAWS // 2, priors.columns)) @ root
    covariates = mean + np.vstack([noise, -noise])[rng.permutation(DRAWS)]
    if not len(priors.times):
        none = np.zeros((DRAWS, 0))
        return Effects(covariates, none, none, np.zeros(DRAWS), np.zeros(DRAWS), None)
    precision = information[timed, timed] - crossed.T @ crossed
    scores = linear[timed] - information[timed, own] @ mean
    estimates = np.linalg.solve(precision + np.eye(len(scores)) / FLAT_SD**2, scores)
    yearly = NormalYears(estimates - likelihood.centre[timed] @ estimates, precision)
    found = fit_level(priors.times, yearly, level, target, DRAWS, rng)
    average = found.effects @ likelihood.centre[timed]
    years, path = found.effects - average[:, None], found.path - average[:, None]
    forecast = found.forecast - average + found.noise_sd * rng.standard_normal(DRAWS)
    return Effects(covariates - years @ crossed.T @ root, years, path, forecast, found.drift, yearly)
