"""What every form of claim-size distribution gives, and all that follows from it."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, elementwise

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.posterior import spread_over
from lossmodel.severity.kernels.quantiles import FARTHEST, Line, amount_at, quantile_at


class Severity(ABC):
    """The loss given that it reaches the floor, for each draw: a smooth part, and point masses.

    Where a method takes amounts `x`, they are (amounts,) or (draws, amounts), and it gives (draws, amounts).
    """

    floor: float
    masses: Floats  # their amounts, rising

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, draws: Ints | slice) -> Self: ...

    @property
    @abstractmethod
    def mass_weights(self) -> Floats:
        """(draws, masses)."""

    @abstractmethod
    def smooth_survival(self, x: Floats) -> Floats:
        """P(X > x, and X is on no point mass), for x at or above the floor."""

    @abstractmethod
    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        """The integral of `smooth_survival`, with a pair of ends for each draw. Zero if `high <= low`."""

    @abstractmethod
    def log_density(self, x: ArrayLike) -> Floats:
        """For amounts at or above the floor. Point masses have no density."""

    @abstractmethod
    def tail_index(self) -> Floats:
        """The order below which moments exist, for each draw."""

    @property
    @abstractmethod
    def line(self) -> Line:
        """The floor, a typical amount and a typical spread, which set the scale of searches."""

    @property
    def kinks(self) -> Floats:
        """Amounts at which the density jumps in many draws at once."""
        return np.empty(0)

    def thinned(self, most: int) -> Self:
        return self if len(self) <= most else self.take(spread_over(len(self), most))

    def _each(self, x: ArrayLike) -> Floats:
        return np.full(len(self), x, dtype=float)

    def reaching(self, x: ArrayLike) -> Floats:
        """P(X >= x)."""
        amounts = np.maximum(np.asarray(x, dtype=float), self.floor)
        found = self.smooth_survival(amounts)
        for amount, weights in zip(self.masses, self.mass_weights.T, strict=True):
            found = found + weights[:, None] * (amount >= amounts)
        return found

    def log_reaching(self, x: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.reaching(x))

    def log_survival(self, x: ArrayLike) -> Floats:
        """log P(X > x)."""
        return self.log_reaching(np.nextafter(np.asarray(x, dtype=float), np.inf))

    def survival(self, x: ArrayLike) -> Floats:
        """P(X > x) for each draw, at one amount or at one for each draw."""
        return self.reaching(np.nextafter(self._each(x), np.inf)[:, None])[:, 0]

    def layer(self, attachment: ArrayLike, exhaustion: ArrayLike) -> Floats:
        """E[min(X, exhaustion) - min(X, attachment)], for each draw."""
        asked, high = self._each(attachment), self._each(exhaustion)
        low = np.maximum(asked, self.floor)
        certain = np.minimum(low, high) - np.minimum(asked, high)
        widths = np.maximum(np.minimum(self.masses, high[:, None]) - low[:, None], 0)
        return certain + self.smooth_layer(low, high) + (self.mass_weights * widths).sum(axis=1)

    def has_mean(self) -> Flags:
        return self.tail_index() > 1

    def mean(self) -> Floats:
        return self.floor + self.layer(self.floor, np.inf)

    def limited_mean(self, limit: float) -> Floats:
        """E[min(X, limit)]. With no floor and no mean, the lower tail makes it -inf."""
        if np.isfinite(self.floor):
            return min(self.floor, limit) + self.layer(self.floor, limit)
        with np.errstate(invalid="ignore"):
            return np.where(self.has_mean(), self.mean() - self.layer(limit, np.inf), -np.inf)

    def tvar(self, level: float, var: ArrayLike | None = None) -> Floats:
        """The average VaR above `level`, which stays right where a point mass straddles the level."""
        attachment = self.var(level) if var is None else self._each(var)
        return attachment + self.layer(attachment, np.inf) / (1 - level)

    @cached_property
    def _above_masses(self) -> Floats:
        return np.exp(self.log_survival(self.masses))

    def var(self, level: ArrayLike) -> Floats:
        """The smallest x with P(X <= x) >= level, at one level or at one for each draw."""
        result, wanted = self._each(np.nan), 1 - self._each(level)
        if len(self.masses):
            above = self._above_masses
            on_mass = (above <= wanted[:, None]) & (wanted[:, None] < above + self.mass_weights)
            result = np.where(on_mass.any(axis=1), self.masses[on_mass.argmax(axis=1)], np.nan)
            wanted -= (self.mass_weights * (above <= wanted[:, None])).sum(axis=1)
        if len(draws := np.flatnonzero(np.isnan(result))):
            result[draws] = (self if len(draws) == len(self) else self.take(draws)).smooth_var(wanted[draws])
        return result

    @np.errstate(all="ignore")
    def smooth_var(self, wanted: Floats) -> Floats:
        """The amount at which `smooth_survival` falls to `wanted`. A form may know a quicker way."""

        def gap(y: Floats, draws: Ints) -> Floats:
            survival = self.take(draws.ravel()).smooth_survival(self.floor + np.exp(y).reshape(-1, 1))
            return np.log(np.maximum(survival.reshape(y.shape) / wanted[draws], 1e-300))

        draws, start = np.arange(len(self)), self._place(np.nan)
        ends = elementwise.bracket_root(gap, start - 1, start + 3, args=(draws,), maxiter=7)
        root = elementwise.find_root(gap, ends.bracket, args=(draws,), tolerances={"xatol": 1e-10}).x
        return self.floor + np.exp(np.where(ends.success, root, np.copysign(np.inf, ends.f_bracket[1])))

    def predictive_var(
        self, level: float, each: Floats | None = None, weights: Floats | None = None
    ) -> float:
        """The VaR of the distribution that pools all draws. Their own VaRs, `each`, shorten the search."""
        if len(self.masses):
            above = np.average(self._above_masses, axis=0, weights=weights)
            on_mass = np.average(self.mass_weights, axis=0, weights=weights)
            for amount in self.masses[(above <= 1 - level) & (1 - level < above + on_mass)]:
                return float(amount)

        shares = self._each(1 / len(self)) if weights is None else weights / weights.sum()

        @cache
        def gap(y: float) -> float:
            survival = float(shares @ self.survival(amount_at(y, self.line)))
            return np.log(max(survival / (1 - level), 1e-300))

        low = high = self._place(np.nan)
        if each is not None:  # the heavier draws pull it above their median
            low, high = map(self._place, np.sort(each)[[len(each) // 2, len(each) * 7 // 8]])
        width = 1.0 if each is None else max(high - low, 0.01)
        if np.isnan(gap(low) + gap(high)):  # a draw of a fit that failed to converge
            return np.nan
        while gap(high) > 0:
            low, high, width = high, high + width, 2 * width
        while gap(low) <= 0:
            if low < -FARTHEST:
                return amount_at(low, self.line)
            low, high, width = low - width, low, 2 * width
        return quantile_at(brentq(gap, low, high, xtol=1e-9), self.line)

    def _place(self, near: float) -> float:
        """Where on the line a search starts, given an amount that may be near its end."""
        floor, centre, spread = self.line
        near = near if floor < near < np.inf else max(floor, 0) + abs(centre)
        return float(
            np.log(near - floor + 1e-300) if np.isfinite(floor) else np.arcsinh((near - centre) / spread)
        )
