"""A Gamma for a rate: of exponential or Gamma amounts, of a Pareto tail, or of Poisson counts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.conjugate.update import Improper, RateData
from lossmodel.priors.distributions import Part


@dataclass(frozen=True)
class Gamma:
    """A shape or rate of 0 makes it improper, which a prior may be."""

    shape: float
    rate: float

    @property
    def mean(self) -> float:
        return self.shape / self.rate

    @property
    def proper(self) -> bool:
        return self.shape > 0 and self.rate > 0

    def updated(self, data: RateData) -> "Gamma":
        posterior = Gamma(self.shape + data.events, self.rate + data.exposure)
        if not posterior.proper:
            raise Improper(f"the posterior, Gamma({posterior.shape:g}, {posterior.rate:g}), is improper")
        return posterior

    def log_marginal_likelihood(self, data: RateData) -> float:
        """NaN for an improper prior, which has none."""
        if not self.proper:
            return math.nan
        return data.constant + self.updated(data)._log_normaliser - self._log_normaliser

    @property
    def _log_normaliser(self) -> float:
        return math.lgamma(self.shape) - self.shape * math.log(self.rate)

    def credibility(self, data: RateData) -> float:
        """Z in: posterior mean = Z * the data's rate + (1 - Z) * prior mean."""
        return data.exposure / (data.exposure + self.rate)

    @property
    def part(self) -> Part:
        return Part("Gamma", {"alpha": self.shape, "beta": self.rate})

    def count_chances(self, counts: ArrayLike, exposure: float = 1.0) -> Floats:
        """The predictive of a Poisson count, which is negative binomial."""
        k, share = np.asarray(counts, dtype=float), exposure / (exposure + self.rate)
        ways = special.gammaln(self.shape + k) - special.gammaln(self.shape) - special.gammaln(k + 1)
        return np.exp(ways + special.xlogy(k, share) + self.shape * np.log1p(-share))

    def exposure_needed(self, variance: float, observed_rate: float) -> int:
        """The least whole exposure n from which (shape + n * observed_rate) / (rate + n)^2 <= variance."""
        half = observed_rate / (2 * variance)
        root = half**2 + (self.shape - observed_rate * self.rate) / variance
        return max(math.ceil(half + math.sqrt(root) - self.rate - 1e-9), 0) if root > 0 else 0

    def events_needed(self, relative_sd: float) -> int:
        """The events that bring the posterior's sd to this share of its mean."""
        return max(math.ceil(relative_sd**-2 - self.shape - 1e-9), 0)
