"""The six distributions that a prior can have, each a standard one that is shifted and scaled.

`scipy.stats` has them too, but its import and its checks on each call cost more than a small fit.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from lossmodel.arrays import Floats

NORMAL, LOGNORMAL, GAMMA, STUDENT_T, BETA = range(5)
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


def log_shape(kind: float, z: Any, a: float, b: float) -> Any:
    """The standard log density up to a constant, inside its support. The sampler compiles this."""
    if kind == NORMAL:
        return -0.5 * z * z
    if kind == LOGNORMAL:
        log_z = np.log(z)
        return -0.5 * (log_z / a) ** 2 - log_z
    if kind == STUDENT_T:
        return -0.5 * (a + 1) * np.log1p(z * z / a)
    rising = (a - 1) * np.log(z) if a != 1 else 0 * z
    if kind == GAMMA:
        return rising - z
    return rising + (b - 1) * np.log1p(-z) if b != 1 else rising


class Form(ABC):
    """x = location + scale * z. The attributes and abstract methods describe z, with shapes `a` and `b`."""

    kind: int
    ends = (-np.inf, np.inf)
    location, scale, a, b = 0.0, 1.0, 1.0, 1.0
    log_constant: float
    moments: tuple[float, float]  # the mean and the variance

    @abstractmethod
    def probability(self, z: Floats, upper: bool) -> Floats:
        """P(Z <= z), or P(Z > z) if `upper`."""

    @abstractmethod
    def quantile(self, probability: Floats, upper: bool) -> Floats:
        """The inverse of `probability`."""

    def row(self, weight: float) -> tuple[float, ...]:
        """What the sampler needs of this distribution, as one of several that are mixed."""
        constant = self.log_constant + np.log(weight / self.scale)
        return self.kind, self.location, self.scale, self.a, self.b, *self.ends, constant

    def _standard(self, x: Floats) -> Floats:
        return (x - self.location) / self.scale

    def support(self) -> tuple[float, float]:
        return self.location + self.scale * self.ends[0], self.location + self.scale * self.ends[1]

    def mean(self) -> float:
        return self.location + self.scale * self.moments[0]

    def std(self) -> float:
        return self.scale * np.sqrt(self.moments[1])

    def logpdf(self, x: Floats) -> Floats:
        z = self._standard(x)
        inside = log_shape(self.kind, z, self.a, self.b) + self.log_constant - np.log(self.scale)
        return np.where((self.ends[0] <= z) & (z <= self.ends[1]) & ~np.isnan(inside), inside, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return self.probability(np.clip(self._standard(x), *self.ends), False)

    def sf(self, x: Floats) -> Floats:
        return self.probability(np.clip(self._standard(x), *self.ends), True)

    def ppf(self, probability: Floats) -> Floats:
        return self.location + self.scale * self.quantile(probability, False)

    def isf(self, probability: Floats) -> Floats:
        return self.location + self.scale * self.quantile(probability, True)


class Normal(Form):
    kind, log_constant, moments = NORMAL, -LOG_ROOT_TWO_PI, (0.0, 1.0)

    def __init__(self, mu: float, sigma: float) -> None:
        self.location, self.scale = mu, sigma

    def probability(self, z: Floats, upper: bool) -> Floats:
        return special.ndtr(-z if upper else z)

    def quantile(self, probability: Floats, upper: bool) -> Floats:
        return special.ndtri(probability) * (-1 if upper else 1)

    def score(self, x: Floats) -> Floats:
        return self._standard(x)


class LogNormal(Normal):
    kind, ends = LOGNORMAL, (0.0, np.inf)

    def __init__(self, mu: float, sigma: float) -> None:
        self.scale, self.a, self.log_constant = np.exp(mu), sigma, -LOG_ROOT_TWO_PI - np.log(sigma)
        with np.errstate(over="ignore"):
            self.moments = np.exp(sigma**2 / 2), np.exp(sigma**2) * np.expm1(sigma**2)

    def probability(self, z: Floats, upper: bool) -> Floats:
        return super().probability(np.log(z) / self.a, upper)

    def quantile(self, probability: Floats, upper: bool) -> Floats:
        return np.exp(self.a * super().quantile(probability, upper))

    def score(self, x: Floats) -> Floats:
        return np.log(np.maximum(self._standard(x), 0)) / self.a


class Gamma(Form):
    kind, ends = GAMMA, (0.0, np.inf)

    def __init__(self, alpha: float, beta: float) -> None:
        self.scale, self.a = 1 / beta, alpha
        self.log_constant, self.moments = -special.gammaln(alpha), (alpha, alpha)

    def probability(self, z: Floats, upper: bool) -> Floats:
        return (special.gammaincc if upper else special.gammainc)(self.a, z)

    def quantile(self, probability: Floats, upper: bool) -> Floats:
        return (special.gammainccinv if upper else special.gammaincinv)(self.a, probability)


class StudentT(Form):
    kind = STUDENT_T

    def __init__(self, nu: float, mu: float, sigma: float) -> None:
        self.location, self.scale, self.a = mu, sigma, nu
        self.log_constant = -0.5 * np.log(nu) - special.betaln(nu / 2, 0.5)
        self.moments = 0.0 if nu > 1 else np.inf, nu / (nu - 2) if nu > 2 else np.inf

    def probability(self, z: Floats, upper: bool) -> Floats:
        return special.stdtr(self.a, -z if upper else z)

    def quantile(self, probability: Floats, upper: bool) -> Floats:
        return np.where(probability == 0, -np.inf, special.stdtrit(self.a, probability)) * (
            -1 if upper else 1
        )


class Beta(Form):
    kind, ends = BETA, (0.0, 1.0)

    def __init__(self, alpha: float, beta: float) -> None:
        self.a, self.b, self.log_constant = alpha, beta, -special.betaln(alpha, beta)
        mean = alpha / (alpha + beta)
        self.moments = mean, mean * (1 - mean) / (alpha + beta + 1)

    def probability(self, z: Floats, upper: bool) -> Floats:
        # P(Z > z) = P(1 - Z < 1 - z), which is many times quicker than `betaincc`.
        return special.betainc(self.b, self.a, 1 - z) if upper else special.betainc(self.a, self.b, z)

    def quantile(self, probability: Floats, upper: bool) -> Floats:
        return (special.betainccinv if upper else special.betaincinv)(self.a, self.b, probability)


class Uniform(Beta):
    def __init__(self, lower: float, upper: float) -> None:
        super().__init__(1.0, 1.0)
        self.location, self.scale = lower, upper - lower


# By their names and arguments in PyMC.
FORMS: dict[str, Callable[..., Form]] = {
    form.__name__: form for form in (Normal, LogNormal, Gamma, StudentT, Uniform, Beta)
}
