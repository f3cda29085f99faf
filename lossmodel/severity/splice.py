"""Any body, with a generalised Pareto tail above a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line

EACH = ("threshold", "share", "scale", "shape")


@np.errstate(all="ignore")
def cumulative_hazard(excess: Floats, scale: Floats, shape: Floats) -> Floats:
    """-log S(y) = log(1 + shape y / scale) / shape; infinite beyond the end that a negative shape sets."""
    shape = np.where(np.abs(shape) < 1e-100, 1e-100, shape)
    return np.log1p(np.maximum(excess * (shape / scale), -1)) / shape


@dataclass(frozen=True)
class Splice(Severity):
    """The body's smooth part keeps its shape below the threshold, and its point masses stay as they are."""

    body: Severity
    threshold: Floats  # these four have one value for each draw
    share: Floats  # the probability of the tail
    scale: Floats
    shape: Floats  # 1 / tail index; negative for a bounded loss

    def __post_init__(self) -> None:
        vars(self).update(floor=self.body.floor, masses=self.body.masses)

    def __len__(self) -> int:
        return len(self.shape)

    def take(self, draws: Ints | slice) -> Self:
        each: dict[str, Any] = {name: getattr(self, name)[draws] for name in EACH}
        return replace(self, body=self.body.take(draws), **each)

    @property
    def mass_weights(self) -> Floats:
        return self.body.mass_weights

    @property
    def line(self) -> Line:
        return self.body.line

    @property
    def kinks(self) -> Floats:
        return np.unique(self.threshold)

    @cached_property
    def _below(self) -> tuple[Floats, Floats]:
        """a and b of the smooth survival a + b S_body(x) below the threshold."""
        smooth = 1 - self.mass_weights.sum(axis=1)
        own = self.body.smooth_survival(self.threshold[:, None])[:, 0]
        factor = (smooth - self.share) / np.maximum(smooth - own, 1e-300)
        return self.share - factor * own, factor

    def _hazard(self, x: Floats) -> Floats:
        threshold, scale, shape = self.threshold[:, None], self.scale[:, None], self.shape[:, None]
        return cumulative_hazard(np.maximum(x - threshold, 0), scale, shape)

    def _joined(self, x: Floats, tail: Floats, body: Any) -> Floats:
        below = x <= self.threshold[:, None]
        if (some := below.any(axis=0)).any():
            tail[:, some] = np.where(below[:, some], body(x[..., some]), tail[:, some])
        return tail

    def smooth_survival(self, x: Floats) -> Floats:
        a, b = (part[:, None] for part in self._below)
        tail = self.share[:, None] * np.exp(-self._hazard(x))
        return self._joined(x, tail, lambda low: a + b * self.body.smooth_survival(low))

    def log_density(self, x: ArrayLike) -> Floats:
        amounts, log_factor = np.asarray(x, dtype=float), np.log(self._below[1])[:, None]
        tail = np.log(self.share / self.scale)[:, None] - (1 + self.shape[:, None]) * self._hazard(amounts)
        return self._joined(amounts, tail, lambda low: log_factor + self.body.log_density(low))

    @np.errstate(all="ignore")
    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        # With H the cumulative hazard, S dx = scale * exp(-(1 - shape) H) dH.
        start, end = self._hazard(np.column_stack([low, np.maximum(low, high)])).T
        fall, width = 1 - self.shape, end - start
        area = np.where(np.isinf(end), 1 / np.maximum(fall, 0), width * exprel(-fall * width))
        cost = np.where(np.isinf(start), 0, self.share * self.scale * np.exp(-fall * start) * area)
        top = np.minimum(high, self.threshold)
        if (low < top).any():
            (a, b), low = self._below, np.minimum(low, top)
            cost += a * (top - low) + b * self.body.smooth_layer(np.maximum(low, self.floor), top)
        return cost

    @np.errstate(all="ignore")
    def smooth_var(self, wanted: Floats) -> Floats:
        hazard = np.log(self.share / wanted)
        found = self.threshold + self.scale * hazard * exprel(self.shape * hazard)
        if len(below := np.flatnonzero(wanted > self.share)):
            a, b = self._below
            found[below] = self.body.take(below).smooth_var(((wanted - a) / b)[below])
        return found

    def tail_index(self) -> Floats:
        return 1 / np.maximum(self.shape, 1e-300)
