"""Risks that move their small claims less than their large ones, as a building's size does with its fires."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from lossmodel.arrays import Floats
from lossmodel.severity.scaled import Scaled
from lossmodel.severity.tabulated import Spline, Tabulated, interpolate

SMALLEST = 0.1  # how far the smallest claims move, as a share of how far the largest do


@dataclass(frozen=True)
class Bend:
    """A scale T(y) of log amounts y, along which a risk moves all its claims alike.

    A claim moves by 1 / T' for each unit. That rises with its size to a constant, so the tail index stays.
    """

    middle: float  # the log amount at which a claim moves about half as far as the largest
    largest: float = 1.0  # how far those move

    def _odds(self, logs: Floats) -> Floats:
        return (self.middle - logs) / 2 + np.log(SMALLEST)

    def line(self, logs: Floats) -> Floats:
        return (logs - 2 * (1 / SMALLEST - 1) * np.logaddexp(0, self._odds(logs))) / self.largest

    def slope(self, logs: Floats) -> Floats:
        return (1 + (1 / SMALLEST - 1) * expit(self._odds(logs))) / self.largest

    def averaging_one(self, logs: Floats) -> Self:
        """In the unit that moves the logs of these claims by 1 on average."""
        return replace(self, largest=self.largest / float(np.mean(1 / self.slope(logs))))

    def moved(self, amounts: Floats, by: Floats) -> Floats:
        grid = self.middle + np.linspace(-60, 60, 12_001)
        return np.exp(np.interp(self.line(np.log(amounts)) + by, self.line(grid), grid, right=np.inf))

    def mixed(self, table: Tabulated, moves: Floats, shares: Floats) -> Tabulated:
        """The mix of risks that lie these distances, (draws, risks), from one whose floor is 0."""
        return Tabulated.of(_Bent(table, np.exp(moves * self.largest), shares, None, self))


@dataclass(frozen=True)
class _Bent(Scaled):
    """Only to be tabulated. Its layers are those of a plain scale, which holds beyond the table's end."""

    bend: Bend = Bend(0.0)

    @cached_property
    def _spline(self) -> Spline:
        knots, logs, slopes = self.base.spline  # type: ignore[attr-defined]
        return Spline(self.bend.line(knots), logs, slopes / self.bend.slope(knots))

    def _by_risk(self, logs: Floats, slope: bool) -> Floats:
        places = self.bend.line(logs) - np.log(self.factors)[:, :, None] / self.bend.largest
        rows = self.base.rows  # type: ignore[attr-defined]
        return interpolate(self._spline, rows, places.reshape(len(self), -1), slope).reshape(places.shape)

    def _survival_by_risk(self, x: ArrayLike) -> Floats:
        return np.exp(self._by_risk(np.log(x), False))

    def log_density(self, x: ArrayLike) -> Floats:
        each = -self._by_risk(logs := np.log(x), True) * self._survival_by_risk(x)
        return np.log(np.vecmat(self._weights[0], each).clip(0) * self.bend.slope(logs)) - logs
