"""Data reduced to what an exact update needs."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.claims import Claims


class Improper(ValueError):
    """The prior is improper and the data do not make the posterior proper."""


@dataclass(frozen=True)
class RateData:
    """log L(rate) = constant + events * log(rate) - exposure * rate."""

    events: float
    exposure: float
    constant: float = 0.0

    @classmethod
    def exponential(cls, claims: Claims) -> Self:
        """Having no memory, each claim is exposed from its truncation point to its loss or limit."""
        return cls(float((~claims.censored).sum()), float((claims.loss - claims.truncation).sum()))

    @classmethod
    def pareto(cls, claims: Claims) -> Self:
        """The same on the log scale; the rate is the tail index."""
        logs = np.log(claims.loss)
        exposure = float((logs - np.log(claims.truncation)).sum())
        return cls(float((~claims.censored).sum()), exposure, -float(logs[~claims.censored].sum()))

    @classmethod
    def gamma(cls, amounts: Floats, shape: float) -> Self:
        constant = (shape - 1) * float(np.log(amounts).sum()) - len(amounts) * math.lgamma(shape)
        return cls(shape * len(amounts), float(amounts.sum()), constant)

    @classmethod
    def poisson(cls, counts: ArrayLike, exposures: ArrayLike = 1.0) -> Self:
        k, exposed = np.broadcast_arrays(np.asarray(counts, dtype=float), exposures)
        return cls(
            float(k.sum()),
            float(exposed.sum()),
            float((special.xlogy(k, exposed) - special.gammaln(k + 1)).sum()),
        )

    def log_likelihood(self, rate: Floats) -> Floats:
        return self.constant + special.xlogy(self.events, rate) - self.exposure * rate

    @property
    def best(self) -> float:
        return self.events / self.exposure if self.exposure else math.inf


@dataclass(frozen=True)
class ShareData:
    """log L(share) = constant + successes * log(share) + failures * log(1 - share)."""

    successes: float
    failures: float
    constant: float = 0.0

    @classmethod
    def bernoulli(cls, outcomes: ArrayLike) -> Self:
        happened = np.asarray(outcomes, dtype=bool)
        return cls(float(happened.sum()), float((~happened).sum()))

    @classmethod
    def binomial(cls, successes: ArrayLike, trials: ArrayLike) -> Self:
        k, n = np.broadcast_arrays(np.asarray(successes, dtype=float), trials)
        return cls(
            float(k.sum()),
            float((n - k).sum()),
            float((-np.log1p(n) - special.betaln(k + 1, n - k + 1)).sum()),
        )

    @classmethod
    def negative_binomial(cls, failures: ArrayLike, successes: float) -> Self:
        """Each count is of the failures before that many successes."""
        k = np.atleast_1d(np.asarray(failures, dtype=float))
        ways = -np.log(k + successes) - special.betaln(k + 1, successes)
        return cls(successes * len(k), float(k.sum()), float(ways.sum()))

    def log_likelihood(self, share: Floats) -> Floats:
        return self.constant + special.xlogy(self.successes, share) + special.xlog1py(self.failures, -share)

    @property
    def best(self) -> float:
        return self.successes / (self.successes + self.failures)


@dataclass(frozen=True)
class NormalData:
    count: int
    mean: float
    squares: float  # of the deviations from that mean
    constant: float = 0.0  # the Jacobian, where the values are logs of amounts

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        x = np.asarray(values, dtype=float)
        return cls(len(x), float(x.mean()), float(((x - x.mean()) ** 2).sum()))

    @classmethod
    def of_logs(cls, amounts: Floats) -> Self:
        logs = cls.of(np.log(amounts))
        return cls(logs.count, logs.mean, logs.squares, -logs.count * logs.mean)

    def log_likelihood(self, mean: Floats | float, variance: float) -> Floats:
        distance = self.squares + self.count * (np.asarray(mean) - self.mean) ** 2
        return self.constant - 0.5 * (self.count * np.log(2 * np.pi * variance) + distance / variance)
