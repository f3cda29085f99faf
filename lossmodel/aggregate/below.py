"""The claims up to a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line


@dataclass(frozen=True)
class Below(Severity):
    """The loss given that it does not exceed the threshold."""

    whole: Severity
    threshold: float  # at or above the floor

    def __post_init__(self) -> None:
        vars(self).update(
            floor=self.whole.floor, masses=self.whole.masses[self.whole.masses <= self.threshold]
        )

    def __len__(self) -> int:
        return len(self.whole)

    def take(self, draws: Ints | slice) -> Self:
        return replace(self, whole=self.whole.take(draws))

    @cached_property
    def _share(self) -> Floats:
        return np.maximum(1 - self.whole.survival(self.threshold), 1e-9)[:, None]

    @cached_property
    def _beyond(self) -> Floats:
        return self.whole.smooth_survival(np.array([self.threshold]))

    @property
    def mass_weights(self) -> Floats:
        return self.whole.mass_weights[:, : len(self.masses)] / self._share

    @property
    def line(self) -> Line:
        return self.whole.line

    @property
    def kinks(self) -> Floats:
        return np.append(self.whole.kinks[self.whole.kinks < self.threshold], self.threshold)

    def smooth_survival(self, x: Floats) -> Floats:
        above = self.whole.smooth_survival(np.minimum(x, self.threshold)) - self._beyond
        return np.where(x < self.threshold, np.maximum(above, 0), 0) / self._share

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        high = np.minimum(high, self.threshold)
        cost = self.whole.smooth_layer(low, high) - self._beyond[:, 0] * np.maximum(high - low, 0)
        return np.maximum(cost, 0) / self._share[:, 0]

    def log_density(self, x: ArrayLike) -> Floats:
        return np.where(np.less(x, self.threshold), self.whole.log_density(x) - np.log(self._share), -np.inf)

    def tail_index(self) -> Floats:
        return np.full(len(self), np.inf)
