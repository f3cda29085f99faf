"""A severity whose scale differs from draw to draw, and from risk to risk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line

MOST_STEPS = 60


@dataclass(frozen=True)
class Scaled(Severity):
    """X = floor + factor * (Y - floor), for Y from `base`. Point masses are tariffs, and do not move.

    With `reached`, the whole loss is scaled instead: X = factor * Y, given that it reaches that amount. The
    base's own floor should then be low enough for the largest factor.
    """

    base: Severity
    factors: Floats  # (draws,), or (draws, risks) for a mix
    shares: Floats | None = None  # (draws, risks), of the losses that reach the floor
    reached: float | None = None

    def __post_init__(self) -> None:
        whole = self.reached is not None
        vars(self).update(floor=self.reached if whole else self.base.floor, masses=self.base.masses)

    def __len__(self) -> int:
        return len(self.factors)

    def take(self, draws: Ints | slice) -> Self:
        shares = None if self.shares is None else self.shares[draws]
        return replace(self, base=self.base.take(draws), factors=self.factors[draws], shares=shares)

    @property
    def _origin(self) -> float:
        return self.floor if self.reached is None else 0.0

    @property
    def _factors(self) -> Floats:
        return self.factors.reshape(len(self), -1)

    def _unscaled(self, x: ArrayLike) -> Floats:
        """(draws, risks, amounts)."""
        excess = np.atleast_2d(np.subtract(x, self._origin))[:, None, :]
        return self._origin + excess / self._factors[:, :, None]

    def _survival_by_risk(self, x: ArrayLike) -> Floats:
        y = np.maximum(self._unscaled(x), self.base.floor)
        return self.base.smooth_survival(y.reshape(len(self), -1)).reshape(y.shape)

    @cached_property
    def _weights(self) -> tuple[Floats, Floats]:
        """What multiplies each risk's part of the base's smooth part, and the base's point masses."""
        shares = np.ones((len(self), 1)) if self.shares is None else self.shares
        if not self.reached:
            return shares, self.base.mass_weights
        reaching = np.maximum(self._survival_by_risk([self.floor])[:, :, 0], 1e-300)
        smooth = (shares * reaching).sum(axis=1, keepdims=True)
        total = smooth + self.base.mass_weights.sum(axis=1, keepdims=True)
        return shares / reaching * smooth / total, self.base.mass_weights / total

    @property
    def mass_weights(self) -> Floats:
        return self._weights[1]

    @property
    def line(self) -> Line:
        return self.floor, *self.base.line[1:]

    @property
    def kinks(self) -> Floats:
        """Factors that differ between the draws or the risks smooth them away."""
        return (
            self._origin + (self.base.kinks - self._origin) * self.factors.flat[0]
            if self._alike
            else np.empty(0)
        )

    @property
    def _alike(self) -> bool:
        return bool(np.ptp(self.factors) == 0)

    def smooth_survival(self, x: Floats) -> Floats:
        return np.vecmat(self._weights[0], self._survival_by_risk(x))

    def log_density(self, x: ArrayLike) -> Floats:
        y = self._unscaled(x)
        each = self.base.log_density(np.maximum(y, self.base.floor).reshape(len(self), -1)).reshape(y.shape)
        weights = (self._weights[0] / self._factors)[:, :, None] * (y >= self.base.floor)
        return logsumexp(each, axis=1, b=weights)

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        (lows, highs), lowest = (
            (self._unscaled(end[:, None])[:, :, 0] for end in (low, high)),
            self.base.floor,
        )
        each = self.base if lows.size == len(self) else self.base.take(np.arange(lows.size) // lows.shape[1])
        costs = each.smooth_layer(*np.maximum([lows.ravel(), highs.ravel()], lowest)).reshape(lows.shape)
        if self.reached:
            costs += (np.minimum(highs, lowest) - lows).clip(0) * (1 - self.base.mass_weights.sum(axis=1))[
                :, None
            ]
        weights = self._weights[0] * self._factors
        return (weights * np.where(weights > 0, costs, 0)).sum(axis=1)

    @np.errstate(all="ignore")
    def smooth_var(self, wanted: Floats) -> Floats:
        """A mix's lies between its extreme risks', and there log survival is near linear in log size."""
        own = self.base.smooth_var(wanted / self._weights[0].sum(axis=1)) - self._origin
        if self._factors.shape[1] == 1:
            return self._origin + self._factors[:, 0] * own

        def gap(logs: Floats) -> Floats:
            amounts = np.maximum(self._origin + np.exp(logs)[:, None], self.floor)
            return np.log(np.maximum(self.smooth_survival(amounts)[:, 0], 1e-300) / wanted)

        old, new = np.log(own.clip(1e-200, 1e200) * [self._factors.min(axis=1), self._factors.max(axis=1)])
        at_old, at_new = gap(old), gap(new)
        for _ in range(MOST_STEPS):  # false position, in the form of Anderson and Bjorck
            if not (
                open_ := (np.abs(at_new) > 1e-8) & (np.abs(new - old) > 1e-9) & (at_old * at_new < 0)
            ).any():
                break
            trial = np.where(open_, new - at_new * (new - old) / (at_new - at_old), new)
            crossed = (at_trial := gap(trial)) * at_new < 0
            damping = np.where(np.abs(at_trial) < np.abs(at_new), 1 - at_trial / at_new, 0.5)
            old, at_old = np.where(crossed, new, old), np.where(crossed, at_new, at_old * damping)
            new, at_new = trial, at_trial
        return np.where(np.isinf(own), own, np.maximum(self._origin + np.exp(new), self.floor))

    def tail_index(self) -> Floats:
        return self.base.tail_index()
