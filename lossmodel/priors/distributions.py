"""Priors as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.priors.forms import FORMS, Form, Normal
from lossmodel.severity.families import Parameter

LOCATION_DF = 2.0  # heavy tails let a component settle far from the median claim


@dataclass(frozen=True)
class Part:
    """A distribution, by its name and arguments in PyMC."""

    name: Literal["Normal", "LogNormal", "Gamma", "StudentT", "Uniform", "Beta"]
    arguments: dict[str, float]

    @cached_property
    def form(self) -> Form:
        return FORMS[self.name](**self.arguments)

    def ask(self, method: str, *values: Any) -> Any:
        """Call a method by its name in SciPy: support, mean, std, logpdf, cdf, sf, ppf or isf."""
        with np.errstate(all="ignore"):
            return getattr(self.form, method)(*(np.asarray(value, dtype=float) for value in values))


@dataclass(frozen=True)
class Prior:
    """One distribution, or several experts' mixed in proportion to their weights."""

    parts: tuple[Part, ...]
    weights: tuple[float, ...] = (1.0,)

    def _mixed(self, method: str, x: ArrayLike) -> Floats:
        each = (weight * part.ask(method, x) for part, weight in zip(self.parts, self.weights, strict=True))
        return np.divide(sum(each), sum(self.weights))

    @cached_property
    def support(self) -> tuple[float, float]:
        ends = np.array([part.ask("support") for part in self.parts], dtype=float)
        return float(ends.min()), float(ends.max())

    def log_density(self, x: ArrayLike) -> Floats:
        if len(self.parts) == 1:
            return self.parts[0].ask("logpdf", x)
        each = [
            np.log(weight) + part.ask("logpdf", x)
            for part, weight in zip(self.parts, self.weights, strict=True)
        ]
        return np.logaddexp.reduce(each) - np.log(sum(self.weights))

    def score(self, x: ArrayLike) -> Floats:
        """The normal score of each value, from its nearer tail."""
        if len(self.parts) == 1 and isinstance(self.parts[0].form, Normal):
            return self.parts[0].ask("score", x)
        below, above = self._mixed("cdf", x), self._mixed("sf", x)
        return np.where(below < above, special.ndtri(below), -special.ndtri(above))

    def at_scores(self, scores: ArrayLike) -> Floats:
        z = np.asarray(scores, dtype=float)
        tail = special.ndtr(-np.abs(z))
        each = np.array(
            [np.where(z < 0, part.ask("ppf", tail), part.ask("isf", tail)) for part in self.parts]
        )
        each = np.where(np.isnan(each), np.where(z < 0, *self.support), each)
        # The parts' quantiles bracket the mixture's.
        low, high = each.min(axis=0), each.max(axis=0)
        for _ in range(70 if len(self.parts) > 1 else 0):
            middle = np.where(low > 0, np.sqrt(np.abs(low)) * np.sqrt(np.abs(high)), (low + high) / 2)
            below = self.score(middle) < z
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return high

    def quantile(self, probability: ArrayLike) -> Floats:
        return self.at_scores(special.ndtri(probability))

    def conflict(self, posterior: Floats, probabilities: Floats | None = None) -> float:
        """How many sd the data lie from what this prior predicts of them, given values from the posterior.

        In the prior's normal scores, a normal update has mean / sqrt(1 - variance) equal to that distance.
        """
        scores = np.clip(self.score(posterior), -37, 37)
        mean = np.average(scores, weights=probabilities)
        return float(mean / np.sqrt(max(1 - np.average((scores - mean) ** 2, weights=probabilities), 0.1)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        chosen = rng.choice(len(self.parts), count, p=np.divide(self.weights, sum(self.weights)))
        return np.array([part.ask("ppf", rng.random(count)) for part in self.parts])[chosen, np.arange(count)]


def weak_prior(parameter: Parameter, median: float, spread: float) -> Prior:
    """The default, given the claims' median and spread."""
    if parameter.kind == "location":
        return Prior(
            (Part("StudentT", {"nu": LOCATION_DF, "mu": median, "sigma": parameter.prior_sd * spread}),)
        )
    unit = {"size": median, "spread": spread, "shape": 1.0}[parameter.kind]
    return Prior(
        (Part("LogNormal", {"mu": float(np.log(parameter.typical * unit)), "sigma": parameter.prior_sd}),)
    )
