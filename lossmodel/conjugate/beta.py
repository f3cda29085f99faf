"""A Beta distribution for a share, such as that of nil or of large claims."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.conjugate.update import Improper, ShareData
from lossmodel.priors.distributions import Part


@dataclass(frozen=True)
class Beta:
    """An `a` or `b` of 0 makes it improper, which a prior may be."""

    a: float
    b: float

    @property
    def mean(self) -> float:
        return self.a / (self.a + self.b)

    @property
    def proper(self) -> bool:
        return self.a > 0 and self.b > 0

    def updated(self, data: ShareData) -> "Beta":
        posterior = Beta(self.a + data.successes, self.b + data.failures)
        if not posterior.proper:
            raise Improper(f"the posterior, Beta({posterior.a:g}, {posterior.b:g}), is improper")
        return posterior

    def log_marginal_likelihood(self, data: ShareData) -> float:
        if not self.proper:
            return math.nan
        posterior = self.updated(data)
        return data.constant + float(
            special.betaln(posterior.a, posterior.b) - special.betaln(self.a, self.b)
        )

    def credibility(self, data: ShareData) -> float:
        trials = data.successes + data.failures
        return trials / (trials + self.a + self.b)

    @property
    def part(self) -> Part:
        return Part("Beta", {"alpha": self.a, "beta": self.b})

    def count_chances(self, successes: ArrayLike, trials: int) -> Floats:
        """The predictive of the successes in so many trials, which is beta-binomial."""
        each = [ShareData.binomial(k, trials) for k in np.atleast_1d(successes)]
        return np.exp([self.log_marginal_likelihood(data) for data in each])

    def trials_needed(self, sd: float, share: float) -> int:
        """The trials that bring the posterior's sd to this, if its mean stays at `share`."""
        return max(math.ceil(share * (1 - share) / sd**2 - 1 - self.a - self.b - 1e-9), 0)
