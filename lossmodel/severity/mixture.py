"""A mixture of families, with point masses."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.families import Family
from lossmodel.severity.kernels.components import codes_of
from lossmodel.severity.kernels.layers import layer_each, log_reach, survival_each
from lossmodel.severity.kernels.mixture import Points, evaluate
from lossmodel.severity.kernels.quantiles import Line, quantile_each


@dataclass(frozen=True)
class Mixture(Severity):
    families: tuple[Family, ...]
    parameters: Floats  # (draws, components, 3), before the cut at the floor; unused places are ignored
    weights: Floats  # (draws, components + masses); each row adds up to 1
    floor: float = 0.0
    masses: Floats = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, draws: Ints | slice) -> Self:
        parameters, weights = (np.ascontiguousarray(part[draws]) for part in (self.parameters, self.weights))
        return replace(self, parameters=parameters, weights=weights)

    @cached_property
    def codes(self) -> Ints:
        return codes_of(self.families)

    @cached_property
    def _reach(self) -> Floats:
        return log_reach(self.codes, self.parameters, float(self.floor))

    @property
    def mass_weights(self) -> Floats:
        return self.weights[:, len(self.families) :]

    @cached_property
    def line(self) -> Line:
        """The first component gives a typical size and, if it is signed, a spread."""
        centre, spread = np.median(self.parameters[:, 0, :2], axis=0).tolist()
        return float(self.floor), centre, spread

    def terms(self, points: Points) -> Floats:
        return evaluate(self.codes, self.parameters, self.weights, points)

    def log_density(self, x: ArrayLike) -> Floats:
        if (amounts := np.asarray(x)).ndim == 2:
            return np.vstack([self.take(slice(n, n + 1)).log_density(row) for n, row in enumerate(amounts)])
        return self.terms(Points.at(self.floor, self.masses, x=x))

    def log_reaching(self, x: ArrayLike) -> Floats:
        """On the log scale throughout, which holds far beyond where the survival underflows."""
        if np.ndim(x) == 2:
            return super().log_reaching(x)
        return self.terms(Points.at(self.floor, self.masses, cut=np.maximum(x, self.floor)))

    def smooth_survival(self, x: Floats) -> Floats:
        amounts = np.array(x, dtype=float, ndmin=2, order="C")
        return survival_each(
            self.codes, self.parameters, self.weights, float(self.floor), self._reach, amounts
        )

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        return layer_each(
            self.codes, self.parameters, self.weights, float(self.floor), self._reach, low, high
        )

    def smooth_var(self, wanted: Floats) -> Floats:
        def solved(guess: float, *each: Floats) -> Floats:
            parameters, weights, reach, shares = map(np.ascontiguousarray, each)
            return quantile_each(self.codes, parameters, weights, self.line, reach, shares, guess)

        each, guess = (self.parameters, self.weights, self._reach, wanted), self._place(np.nan)
        if len(self) > 50:  # five draws find the others a start
            guess = self._place(np.sort(solved(guess, *(one[:: len(self) // 5] for one in each)))[2])
        return solved(guess, *each)

    def tail_index(self) -> Floats:
        index = np.full(len(self), np.inf)
        for k, family in enumerate(self.families):
            if not family.has_mean:
                index[:] = 0
            elif family.tail_index:
                index = np.minimum(
                    index, self.parameters[:, k, family.parameter_names.index(family.tail_index)]
                )
        return index

    def mean(self) -> Floats:
        if np.isfinite(self.floor):
            return super().mean()
        centres = (self.weights[:, : len(self.families)] * self.parameters[:, :, 0]).sum(axis=1)
        return np.where(self.has_mean(), centres + self.mass_weights @ self.masses, np.inf)
