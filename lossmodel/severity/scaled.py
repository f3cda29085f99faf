"""A severity whose scale differs from draw to draw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line


@dataclass(frozen=True)
class Scaled(Severity):
    """X = floor + factor * (Y - floor), for Y from `base`. Point masses are tariffs, and do not move."""

    base: Severity
    factors: Floats  # one for each draw

    def __post_init__(self) -> None:
        vars(self).update(floor=self.base.floor, masses=self.base.masses)

    def __len__(self) -> int:
        return len(self.factors)

    def take(self, draws: Ints | slice) -> Self:
        return replace(self, base=self.base.take(draws), factors=self.factors[draws])

    @property
    def mass_weights(self) -> Floats:
        return self.base.mass_weights

    @property
    def line(self) -> Line:
        return self.base.line

    def _unscaled(self, x: ArrayLike) -> Floats:
        return self.floor + np.subtract(x, self.floor) / self.factors[:, None]

    def smooth_survival(self, x: Floats) -> Floats:
        return self.base.smooth_survival(self._unscaled(x))

    def log_density(self, x: ArrayLike) -> Floats:
        return self.base.log_density(self._unscaled(x)) - np.log(self.factors)[:, None]

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        return self.factors * self.base.smooth_layer(
            *(self._unscaled(end[:, None])[:, 0] for end in (low, high))
        )

    def smooth_var(self, wanted: Floats) -> Floats:
        return self.floor + self.factors * (self.base.smooth_var(wanted) - self.floor)

    def tail_index(self) -> Floats:
        return self.base.tail_index()
