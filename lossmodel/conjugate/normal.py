"""The mean of normal data, with the variance known or not. On logs, these give the lognormal baseline."""

import math
from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.update import Improper, NormalData, RateData
from lossmodel.priors.distributions import Part, Prior
from lossmodel.quadrature import COLUMN_SCORES, ROW_SCORES


@dataclass(frozen=True)
class NormalMean:
    """The mean of data whose own variance, `noise`, is known. An infinite `variance` is the flat prior."""

    mean: float
    variance: float
    noise: float

    def credibility(self, data: NormalData) -> float:
        return data.count / (data.count + self.noise / self.variance)

    def updated(self, data: NormalData) -> "NormalMean":
        weight = self.credibility(data)
        return NormalMean(
            self.mean + weight * (data.mean - self.mean), weight * self.noise / data.count, self.noise
        )

    def conflict(self, data: NormalData) -> float:
        """How many sd the data's mean lies from what this predicts for it."""
        return (data.mean - self.mean) / math.sqrt(self.variance + self.noise / data.count)

    def log_marginal_likelihood(self, data: NormalData) -> float:
        if math.isinf(self.variance):
            return math.nan
        widening = math.log1p(data.count * self.variance / self.noise)
        return float(data.log_likelihood(data.mean, self.noise)) - 0.5 * (widening + self.conflict(data) ** 2)

    @property
    def part(self) -> Part:
        return Part("Normal", {"mu": self.mean, "sigma": math.sqrt(self.variance)})

    def claims_needed(self, variance: float) -> int:
        return max(math.ceil(self.noise * (1 / variance - 1 / self.variance) - 1e-9), 0)


@dataclass(frozen=True)
class NormalInverseGamma:
    """1 / variance ~ Gamma(shape, rate), and given it, the mean ~ Normal(mean, variance / weight)."""

    mean: float
    weight: float  # the claims that the belief about the mean is worth
    shape: float
    rate: float

    @property
    def precision(self) -> Gamma:
        return Gamma(self.shape, self.rate)

    def credibility(self, data: NormalData) -> float:
        return data.count / (data.count + self.weight)

    def _on_precision(self, data: NormalData) -> RateData:
        """What the data say of the precision once the mean is integrated out."""
        share = 1 - self.credibility(data)
        squares = data.squares + data.count * share * (data.mean - self.mean) ** 2
        constant = (
            data.constant
            - 0.5 * data.count * math.log(2 * math.pi)
            + 0.5 * (math.log(share) if share else math.nan)
        )
        return RateData(data.count / 2, squares / 2, constant)

    def updated(self, data: NormalData) -> "NormalInverseGamma":
        try:
            precision = self.precision.updated(self._on_precision(data))
        except Improper:
            raise Improper("the posterior of the variance is improper") from None
        mean = self.mean + self.credibility(data) * (data.mean - self.mean)
        return NormalInverseGamma(mean, self.weight + data.count, precision.shape, precision.rate)

    def log_marginal_likelihood(self, data: NormalData) -> float:
        return self.precision.log_marginal_likelihood(self._on_precision(data))

    def sd_at_scores(self, scores: Floats) -> Floats:
        return np.maximum(Prior((self.precision.part,)).at_scores(-scores), 1e-200) ** -0.5

    def mean_at_scores(self, scores: Floats) -> Floats:
        """The mean's own distribution is a Student-t."""
        arguments = {
            "nu": 2 * self.shape,
            "mu": self.mean,
            "sigma": math.sqrt(self.rate / (self.shape * self.weight)),
        }
        return Prior((Part("StudentT", arguments),)).at_scores(scores)

    def grid(self) -> tuple[Floats, Floats]:
        """The mean and sd at each point of the two-way quadrature, row by row."""
        sd = self.sd_at_scores(ROW_SCORES)[:, None]
        mean = self.mean + sd / math.sqrt(self.weight) * COLUMN_SCORES
        return mean.ravel(), np.broadcast_to(sd, mean.shape).ravel()
