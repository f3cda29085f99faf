"""The posterior predictive distribution of a claim, under SciPy's names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.interpolate import PchipInterpolator

from lossmodel.arrays import Floats
from lossmodel.findings import InputError
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity

CHUNK = 256  # amounts at once, for all draws
NODES = 600  # of the table that random losses are read from
RAREST = 21.0  # log odds


@dataclass(frozen=True)
class Predictive:
    """The loss given that it reaches the floor, with the uncertainty of the fit averaged in."""

    posterior: Posterior[Severity]
    for_risk: Callable[..., Posterior[Severity]] | None = None

    @property
    def draws(self) -> Severity:
        """One distribution for each posterior draw. Its `var`, `layer` and `mean` give one value for each."""
        return self.posterior.draws

    def _averaged(self, figure: Callable[[Floats], Floats], x: ArrayLike) -> Any:
        amounts = np.asarray(x, dtype=float)
        flat, found = amounts.ravel(), np.where(np.isnan(amounts.ravel()), np.nan, 0.0)
        known = np.flatnonzero(flat < np.inf)
        with np.errstate(all="ignore"):
            for start in range(0, len(known), CHUNK):
                some = known[start : start + CHUNK]
                found[some] = self.posterior.average(figure(np.maximum(flat[some], -1e300)))
        return found.reshape(amounts.shape)[()]

    def sf(self, x: ArrayLike) -> Any:
        """The probability that a loss exceeds `x`."""
        return np.clip(self._averaged(lambda some: np.exp(self.draws.log_survival(some)), x), 0, 1)

    def cdf(self, x: ArrayLike) -> Any:
        """The probability that a loss is at most `x`."""
        return 1 - self.sf(x)

    def pdf(self, x: ArrayLike) -> Any:
        """The density at `x`. Point masses have none."""
        floor = self.draws.floor

        def density(some: Floats) -> Floats:
            return np.where(some < floor, 0, np.exp(self.draws.log_density(np.maximum(some, floor))))

        return self._averaged(density, x)

    def ppf(self, q: ArrayLike) -> Any:
        """The quantile, or VaR, at the level `q`."""

        def quantile(level: float) -> float:
            if 0 < level < 1:
                return self.draws.predictive_var(level, weights=self.posterior.weights)
            return {0.0: self.draws.floor, 1.0: np.inf}.get(level, np.nan)

        with np.errstate(all="ignore"):
            return np.vectorize(quantile, otypes=[float])(q)[()]

    def isf(self, q: ArrayLike) -> Any:
        """The amount that is exceeded with probability `q`."""
        return self.ppf(1 - np.asarray(q, dtype=float))

    def mean(self) -> float:
        """The mean loss. It is infinite if that of any draw is; `estimate("mean")` has the median."""
        return float(self.posterior.average(self.draws.mean()))

    def layer(self, attachment: float, exhaustion: float) -> Floats:
        """For each draw, the expected loss per claim between these two amounts."""
        return self.draws.layer(attachment, exhaustion)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        """Independent losses, each under its own draw. A year's losses share one, so do not add these up."""
        odds = np.random.default_rng(random_state).logistic(size=size)
        masses, (curve, unit) = self.draws.masses, self._quantiles
        floor, line = self.draws.floor, curve(np.clip(odds, curve.x[0], curve.x[-1]))
        losses = np.asarray(floor + np.exp(line) if np.isfinite(floor) else unit * np.sinh(line))
        for amount in masses:
            below, at = special.logit(self.cdf([np.nextafter(amount, -np.inf), amount]))
            losses[(below < odds) & (odds <= at)] = amount
        return losses[()]

    @cached_property
    @np.errstate(all="ignore")
    def _quantiles(self) -> tuple[PchipInterpolator, float]:
        """A transform of the amount, by the log odds of lying below it."""
        draws = self.draws
        # Each node is a quantile of some draw. Scattered levels keep them dense wherever any draw is.
        levels = special.expit(RAREST * np.sinh(np.linspace(-3, 3, NODES)) / np.sinh(3))
        nodes = draws.take(np.random.default_rng(0).permutation(self.posterior.rows(NODES))).var(levels)
        ends = self.ppf([1e-8, 1e-6, 1 - 1e-6, 1 - 1e-8])
        x = np.unique(np.concatenate([nodes, ends, draws.masses, np.nextafter(draws.masses, -np.inf)]))
        unit = float(np.median(np.abs(x))) / 10
        line = np.log(x - draws.floor) if np.isfinite(draws.floor) else np.arcsinh(x / unit)
        odds = np.maximum.accumulate(-special.logit(self.sf(x)))
        known = np.isfinite(line) & (np.abs(odds) < RAREST + 5)
        odds, first = np.unique(odds[known], return_index=True)
        return PchipInterpolator(odds, line[known][first]), unit

    def given(self, **values: float | str | None) -> "Predictive":
        """The loss of one risk, such as `given(sum_insured=5e6)`. Covariates left out keep their mix."""
        if self.for_risk is None:
            raise InputError("This fit has no covariates.")
        return Predictive(self.for_risk(**values))
