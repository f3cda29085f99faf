"""A claim-size distribution with a leading draw axis."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.severity.families import Family
from lossmodel.severity.kernels.components import codes_of
from lossmodel.severity.kernels.layers import layer_each, log_reach, survival_each
from lossmodel.severity.kernels.mixture import Points, evaluate
from lossmodel.severity.kernels.quantiles import FARTHEST, Line, amount_at, quantile_at, quantile_each


@dataclass(frozen=True)
class Mixture:
    """The ground-up loss given that it reaches the floor: a mixture, with point masses, for each draw.

    Sampling gives thousands of draws, a baseline weighted quadrature points, and EM one.
    """

    families: tuple[Family, ...]
    parameters: Floats  # (draws, components, 3), before the cut at the floor; unused places are ignored
    weights: Floats  # (draws, components + masses); each row adds up to 1
    floor: float = 0.0
    masses: Floats = field(default_factory=lambda: np.empty(0))  # their amounts, rising
    probabilities: Floats | None = None  # each draw's probability, if they are not equal

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, draws: Ints | slice) -> Self:
        """These draws alone, as equally likely."""
        parameters, weights = (np.ascontiguousarray(part[draws]) for part in (self.parameters, self.weights))
        return replace(self, parameters=parameters, weights=weights, probabilities=None)

    def thinned(self, most: int) -> Self:
        """At most this many of a sample's draws, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(most, len(self))).astype(np.int64))

    def average(self, values: Floats | Flags) -> float:
        """The posterior mean of a value for each draw."""
        return float(np.average(values, weights=self.probabilities))

    @cached_property
    def codes(self) -> Ints:
        return codes_of(self.families)

    @cached_property
    def _reach(self) -> Floats:
        return log_reach(self.codes, self.parameters, float(self.floor))

    @property
    def mass_weights(self) -> Floats:
        return self.weights[:, len(self.families) :]

    def terms(self, points: Points) -> Floats:
        return evaluate(self.codes, self.parameters, self.weights, points)

    def log_density(self, x: ArrayLike) -> Floats:
        """(draws, amounts), for amounts at or above the floor. Point masses have no density."""
        return self.terms(Points.at(self.floor, self.masses, x=x))

    def log_survival(self, x: ArrayLike) -> Floats:
        """log P(X > x): (draws, amounts)."""
        cuts = np.maximum(np.nextafter(np.asarray(x, dtype=float), np.inf), self.floor)
        return self.terms(Points.at(self.floor, self.masses, cut=cuts))

    def _each(self, x: ArrayLike) -> Floats:
        return np.full(len(self), x, dtype=float)

    def survival(self, x: ArrayLike) -> Floats:
        """P(X > x), at one amount or at one for each draw."""
        amounts = self._each(x)
        on_masses = (self.mass_weights * (self.masses > amounts[:, None])).sum(axis=1)
        floor = float(self.floor)
        return on_masses + survival_each(
            self.codes, self.parameters, self.weights, floor, self._reach, np.maximum(amounts, floor)
        )

    def layer(self, attachment: ArrayLike, exhaustion: float) -> Floats:
        """E[min(X, exhaustion) - min(X, attachment)], for each draw."""
        asked = self._each(attachment)
        low = np.maximum(asked, self.floor)
        certain = np.minimum(low, exhaustion) - np.minimum(asked, exhaustion)
        widths = np.maximum(np.minimum(self.masses, exhaustion) - low[:, None], 0)
        smooth = layer_each(
            self.codes, self.parameters, self.weights, float(self.floor), self._reach, low, float(exhaustion)
        )
        return certain + smooth + (self.mass_weights * widths).sum(axis=1)

    def tail_index(self) -> Floats:
        """The order below which moments exist, for each draw."""
        index = np.full(len(self), np.inf)
        for k, family in enumerate(self.families):
            if not family.has_mean:
                index[:] = 0
            elif family.tail_index:
                index = np.minimum(
                    index, self.parameters[:, k, family.parameter_names.index(family.tail_index)]
                )
        return index

    def has_mean(self) -> Flags:
        return self.tail_index() > 1

    def mean(self) -> Floats:
        if np.isfinite(self.floor):
            return self.floor + self.layer(self.floor, np.inf)
        centres = (self.weights[:, : len(self.families)] * self.parameters[:, :, 0]).sum(axis=1)
        return np.where(self.has_mean(), centres + self.mass_weights @ self.masses, np.inf)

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

    def var(self, level: ArrayLike) -> Floats:
        """The smallest x with P(X <= x) >= level, at one level or at one for each draw."""
        result, wanted = self._each(np.nan), 1 - self._each(level)
        if len(self.masses):
            above = np.exp(self.log_survival(self.masses))
            on_mass = (above <= wanted[:, None]) & (wanted[:, None] < above + self.mass_weights)
            result = np.where(on_mass.any(axis=1), self.masses[on_mass.argmax(axis=1)], np.nan)
            wanted -= (self.mass_weights * (above <= wanted[:, None])).sum(axis=1)
        draws = np.flatnonzero(np.isnan(result))

        def smooth(draws: Ints, guess: float) -> Floats:
            own = self.parameters[draws], self.weights[draws], self._line, self._reach[draws]
            return quantile_each(self.codes, *own, wanted[draws], guess)

        if len(draws):
            typical = np.median(smooth(draws[:: len(draws) // 5 + 1], self._place(np.nan)))
            result[draws] = smooth(draws, self._place(typical))
        return result

    def predictive_var(self, level: float, each: Floats | None = None) -> float:
        """The VaR of the distribution that pools all draws. Their own VaRs, `each`, shorten the search."""
        if len(self.masses):
            above = np.average(np.exp(self.log_survival(self.masses)), axis=0, weights=self.probabilities)
            on_mass = np.average(self.mass_weights, axis=0, weights=self.probabilities)
            for amount in self.masses[(above <= 1 - level) & (1 - level < above + on_mass)]:
                return float(amount)

        @cache
        def gap(y: float) -> float:
            return np.log(max(self.average(self.survival(amount_at(y, self._line))) / (1 - level), 1e-300))

        low = high = self._place(np.nan if each is None else np.median(each))
        width = 1.0 if each is None else 0.05
        while gap(high) > 0:
            low, high, width = high, high + width, 2 * width
        while gap(low) <= 0:
            if low < -FARTHEST:
                return amount_at(low, self._line)
            low, high, width = low - width, low, 2 * width
        return quantile_at(brentq(gap, low, high, xtol=1e-12), self._line)

    @cached_property
    def _line(self) -> Line:
        """The first component gives a typical size and, if it is signed, a spread."""
        centre, spread = np.median(self.parameters[:, 0, :2], axis=0).tolist()
        return float(self.floor), centre, spread

    def _place(self, near: float) -> float:
        """Where on that line a search starts, given an amount that may be near its end."""
        floor, centre, spread = self._line
        near = near if floor < near < np.inf else max(floor, 0) + abs(centre)
        return float(
            np.log(near - floor + 1e-300) if np.isfinite(floor) else np.arcsinh((near - centre) / spread)
        )
