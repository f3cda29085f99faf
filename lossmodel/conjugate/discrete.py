"""A prior on a few values, which any likelihood updates exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from lossmodel.arrays import Floats
from lossmodel.conjugate.update import Improper

type LogLikelihood = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Discrete:
    values: Floats
    probabilities: Floats

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike) -> Self:
        given = np.asarray(weights, dtype=float)
        return cls(np.asarray(values, dtype=float), given / given.sum())

    @property
    def mean(self) -> float:
        return float(self.probabilities @ self.values)

    def _joint(self, log_likelihood: LogLikelihood) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities) + log_likelihood(self.values)

    def log_marginal_likelihood(self, log_likelihood: LogLikelihood) -> float:
        return float(logsumexp(self._joint(log_likelihood)))

    def updated(self, log_likelihood: LogLikelihood) -> "Discrete":
        joint = self._joint(log_likelihood)
        if not np.isfinite(joint.max()):
            raise Improper("the data are impossible under every value in the table")
        return Discrete.of(self.values, np.exp(joint - joint.max()))
