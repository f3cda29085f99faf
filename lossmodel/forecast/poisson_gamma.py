"""Counts whose rates scatter around a common one: a segment's years, or a book's segments.

Group j has Poisson(rate_j * exposure_j) events, and the rate_j are Gamma with mean `rate` and relative sd
`spread`. Two unknowns fit on a grid, so the posterior needs no sampler.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.priors.distributions import Prior

USUAL_SPREAD = 0.25  # the mean of the spread's exponential prior
SIGNIFICANT = 0.05
JEFFREYS = 0.5  # the events that the default prior of a Poisson rate is worth


def stratified(rng: np.random.Generator, count: int) -> Floats:
    """Uniform draws, one in each of `count` equal strata. Every 16th draw is as evenly spread."""
    strata = np.arange(count).reshape(-1, math.gcd(count, 16))
    return (rng.permuted(rng.permuted(strata, axis=1), axis=0).ravel() + rng.random(count)) / count


def _spread_prior(spreads: Floats) -> Floats:
    """For spreads that are evenly spaced on the log scale."""
    return spreads * np.exp(-spreads / USUAL_SPREAD)


@dataclass(frozen=True)
class PoissonGammaModel:
    events: Floats  # need not be whole
    exposure: Floats

    @property
    def expected(self) -> Floats:
        return self.exposure * self.events.sum() / self.exposure.sum()

    def dispersion_p_value(self) -> float | None:
        """Pearson's test of one Poisson rate for all."""
        if len(self.events) < 2 or not self.events.any():
            return None
        distance = ((self.events - self.expected) ** 2 / self.expected).sum()
        return float(special.chdtrc(len(self.events) - 1, distance))

    def scatter(self) -> bool:
        """Whether the groups vary more than Poisson allows, by Pearson's test and by the Bayes factor.

        With very many events the test alone passes spreads far too small for a few groups to measure.
        """
        if (p_value := self.dispersion_p_value()) is None or p_value >= SIGNIFICANT:
            return False
        _, spreads, probabilities = self._grid(scattered=True, prior=None)
        weights = _spread_prior(spreads)
        return bool(
            probabilities.sum() / weights.sum() > probabilities[0].sum() / weights[0]
        )  # the first is as Poisson

    def _grid(self, scattered: bool, prior: Prior | None) -> tuple[Floats, Floats, Floats]:
        """The edges of cells of the log rate, the spreads, and the posterior's weight on each pair."""
        total = self.events.sum() + JEFFREYS
        # Log rates, as dense at the centre as Poisson counts need and ever sparser away from it.
        reach = np.arcsinh(30 * np.sqrt(total))
        edges = np.log(total / self.exposure.sum()) + np.sinh(np.linspace(-reach, reach, 801)) / np.sqrt(
            total
        )
        if prior is not None:
            stated = prior.at_scores(np.linspace(-7, 7, 201))
            edges = np.union1d(edges, np.log(stated[stated > 0]))
        logs = (edges[:-1] + edges[1:]) / 2
        if scattered:
            # The rate's posterior falls as rate ** (-groups / spread^2), so this limit gives it a variance.
            most = min(np.sqrt(len(self.events) / 3), 3)
            spreads = np.geomspace(min(0.01, 0.1 / np.sqrt(total)), most, 96)
            density = np.array([self._log_likelihood(logs, spread**-2) for spread in spreads])
            density += np.log(_spread_prior(spreads))[:, None]
        else:
            events = total if prior is None else self.events.sum()
            spreads, density = np.zeros(1), (events * logs - np.exp(logs) * self.exposure.sum())[None]
        if prior is not None:
            density += prior.log_density(np.exp(logs)) + logs
        return edges, spreads, np.exp(density - density.max()) * np.diff(edges)

    def draw(
        self, uniforms: Floats, rng: np.random.Generator, scattered: bool, prior: Prior | None = None
    ) -> tuple[Floats, Floats]:
        """The rate at these quantiles of its posterior, and a spread for each: 0 unless `scattered`."""
        edges, spreads, probabilities = self._grid(scattered, prior)
        probabilities = probabilities.cumsum(axis=0)
        below = np.append(0, probabilities[-1].cumsum())
        drawn = np.interp(uniforms * below[-1], below, edges)
        given = probabilities[:, (np.searchsorted(edges, drawn) - 1).clip(0, len(edges) - 2)]
        return np.exp(drawn), spreads[(given < rng.random(len(drawn)) * given[-1]).sum(axis=0)]

    def _log_likelihood(self, log_rates: Floats, shape: float) -> Floats:
        """Negative binomial, less what depends on neither unknown."""
        odds = np.outer(np.exp(log_rates), self.exposure / shape)
        ways = (special.gammaln(self.events + shape) - special.gammaln(shape)).sum()
        return ways + self.events.sum() * (log_rates - np.log(shape)) - np.log1p(odds) @ (self.events + shape)
