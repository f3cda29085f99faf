"""The posterior of one figure, from draws or from an exact posterior's quadrature points."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy import ndimage, special
from scipy.interpolate import CubicSpline, make_interp_spline

from lossmodel.arrays import Floats
from lossmodel.fitting.psis import smoothed
from lossmodel.quadrature import COLUMN_SCORES, PROBABILITIES, ROW_PROBABILITIES, SCORES

BINS_PER_WIDTH = 16
FINE_SCORES = np.linspace(COLUMN_SCORES[0], COLUMN_SCORES[-1], 513)
TO_FINE = CubicSpline(COLUMN_SCORES, np.eye(len(COLUMN_SCORES)), axis=1)(FINE_SCORES)

type Function = Callable[[Floats], Floats]


class Belief(Protocol):
    def quantile(self, probability: float) -> float: ...

    def mode(self) -> float: ...

    def average(self, function: Function, kink: float | None = None) -> float:
        """E[function(X)]. `kink` is a value at which the function is not smooth."""

    def has_moment(self, order: float) -> bool:
        """Whether E|X| ** order is finite. The order may be negative."""


class Table:
    """A few values with their probabilities."""

    def __init__(self, values: Floats, probabilities: Floats) -> None:
        self.values, place = np.unique(values[probabilities > 0], return_inverse=True)
        self.probabilities = np.bincount(place, probabilities[probabilities > 0]) / probabilities.sum()

    def quantile(self, probability: float) -> float:
        return float(self.values[np.searchsorted(self.probabilities.cumsum()[:-1], probability - 1e-12)])

    def mode(self) -> float:
        return float(self.values[self.probabilities.argmax()])

    def average(self, function: Function, kink: float | None = None) -> float:
        return float(self.probabilities @ function(self.values))

    def has_moment(self, order: float) -> bool:
        return bool(np.isfinite(self.values).all() and (order >= 0 or self.values.all()))


class Draws:
    """A sample. Unless it is `bounded`, an average that a few draws rule counts as not existing."""

    def __init__(self, values: Floats, bounded: bool = False) -> None:
        self.values, self.bounded = np.sort(values), bounded

    def quantile(self, probability: float) -> float:
        return float(self.values[max(math.ceil((probability - 1e-12) * len(self.values)) - 1, 0)])

    def mode(self) -> float:
        """That of a kernel density estimate, or a value that a third of the draws share."""
        values, spread = self.values, self.quantile(0.75) - self.quantile(0.25)
        third = len(values) // 3
        if (values[third:] == values[: len(values) - third]).any() or not 0 < spread < np.inf:
            return Table(values, np.ones(len(values))).mode()
        finite = values[np.isfinite(values)]
        low = finite[len(finite) // 500]
        # Smoothing on a scale that is logarithmic far from the low end copes with any skew.
        unit = (self.quantile(0.5) - low) or spread
        line = np.arcsinh((finite - low) / unit)
        width = 0.8 * (line[3 * len(line) // 4] - line[len(line) // 4]) * len(line) ** (-1 / 7)
        step = max(width, (line[-1] - line[0]) / 100) / BINS_PER_WIDTH
        counts = np.bincount(((line - line[0]) / step).astype(np.int64))
        centres = line[0] + step * (np.arange(len(counts)) + 0.5)
        density = ndimage.gaussian_filter1d(counts / np.cosh(centres), max(width / step, 0.5))
        return float(min(low + unit * np.sinh(centres[density.argmax()]), self.quantile(0.9)))

    def average(self, function: Function, kink: float | None = None) -> float:
        return float(function(self.values).sum() / len(self.values))

    @cached_property
    def _heaviness(self) -> float:
        return _tail_shape(np.abs(self.values))

    def has_moment(self, order: float) -> bool:
        if not math.isfinite(self.values[0] + self.values[-1]):
            return False
        if order < 0:
            return bool(self.values.all()) and _tail_shape(1 / np.abs(self.values)) < min(0.7, -1 / order)
        return self.bounded or order == 0 or self._heaviness < min(0.7, 1 / order)


def _tail_shape(sizes: Floats) -> float:
    """Pareto k of the largest draws: moments exist below order 1 / k."""
    sizes = np.sort(sizes)
    if len(sizes) < 100 or sizes[-1] <= 10 * sizes[len(sizes) // 2]:
        return 0.0  # no draw is large enough to rule an average
    if np.count_nonzero(np.diff(sizes[-int(min(3 * len(sizes) ** 0.5, len(sizes) / 5)) :])) < 10:
        return 0.0  # the largest draws are tied, as on an atom or at zero, so there is no tail to measure
    with np.errstate(divide="ignore"):
        return float(smoothed(np.log(sizes))[1])


class Exact:
    """A quantile function, known at rising normal scores and smooth between them."""

    def __init__(self, values: Floats, scores: Floats = SCORES) -> None:
        self.values = values if values[0] <= values[-1] else values[::-1]
        self.scores, self._quantiles = scores, dict[float, float]()
        finite = np.isfinite(self.values)
        self._known = scores[finite]
        # asinh turns the powers and exponentials of the far tails into gentle curves.
        self._unit = (
            float(np.abs(self.values[finite][np.abs(self._known).argmin()])) or 1.0 if finite.any() else 1.0
        )
        if finite.sum() > 5:
            self._curve = make_interp_spline(self._known, np.arcsinh(self.values[finite] / self._unit), k=5)

    @classmethod
    def of_rows(cls, values: Floats) -> Self:
        """From a figure on the two-way grid, which rises along each row."""
        values = np.clip(np.nan_to_num(values, nan=np.inf), -1e200, 1e200)  # overflow, far out in the grid
        unit = float(np.abs(values[len(values) // 2]).max()) * 1e-3 or 1.0
        rows = np.maximum.accumulate(np.arcsinh(values / unit) @ TO_FINE, axis=1)
        # Trial values spread evenly in score; then the exact probability below each.
        coarse = rows[:, ::8].ravel()
        order = coarse.argsort()
        weights = np.outer(ROW_PROBABILITIES, np.exp(-0.5 * FINE_SCORES[::8] ** 2)).ravel()[order].cumsum()
        trials = np.unique(
            coarse[order[np.searchsorted(weights, special.ndtr(np.linspace(-6, 6, 81)) * weights[-1])]]
        )
        below = ROW_PROBABILITIES @ special.ndtr([np.interp(trials, row, FINE_SCORES) for row in rows])
        scores, first = np.unique(special.ndtri(np.clip(below, 1e-15, 1 - 1e-15)), return_index=True)
        if len(scores) < 6:
            return cls(np.full(len(SCORES), unit * np.sinh(np.median(trials))))
        return cls(unit * np.sinh(trials[first]), scores)

    def _at(self, scores: Floats) -> Floats:
        if len(self._known) <= 5:
            return np.full_like(scores, self.values[len(self.values) // 2])
        inside = np.clip(scores, self._known[0], self._known[-1])
        values = self._unit * np.sinh(self._curve(inside))
        return np.where((scores > inside + 1e-9) & np.isinf(self.values[-1]), np.inf, values)

    def quantile(self, probability: float) -> float:
        if probability not in self._quantiles:
            self._quantiles[probability] = float(self._at(special.ndtri(np.array(probability))))
        return self._quantiles[probability]

    @cached_property
    def _at_nodes(self) -> Floats:
        return self._at(SCORES)

    def mode(self) -> float:
        scores = self._known[np.abs(self._known) < 5.5]
        if len(scores) <= 5 or self.quantile(0.05) == self.quantile(0.95):
            return self.quantile(0.5)

        def sparsity(z: Floats) -> Floats:
            """-log density: the density is phi(z) over the quantile function's slope."""
            line = self._curve(z)
            return 0.5 * z**2 + np.log(np.maximum(self._curve(z, 1), 1e-300)) + np.logaddexp(line, -line)

        best = int(sparsity(scores).argmin())
        if best in (0, len(scores) - 1):  # the density rises all the way to an end of its range
            return float(self.values[0 if best == 0 else -1])
        for _ in range(5):  # each pass is 32 times as fine
            scores = np.linspace(scores[best - 1], scores[best + 1], 65)
            best = int(sparsity(scores)[1:-1].argmin()) + 1
        return float(self._at(scores[best]))

    def average(self, function: Function, kink: float | None = None) -> float:
        if kink is None:
            return float(PROBABILITIES @ function(self._at_nodes))
        # Each side of the kink by itself, with z = kink + side * softplus(s), which flattens the kink.
        start = float(np.interp(kink, self.values, self.scores))
        for _ in range(3):
            slope = float(self._curve(start, 1))
            if slope > 0:
                start -= np.clip(
                    (float(self._curve(start)) - np.arcsinh(kink / self._unit)) / slope, -0.1, 0.1
                )
        steps = np.arange(-24, 30, 0.25)
        scores = start + np.concatenate([-np.logaddexp(0, steps), np.logaddexp(0, steps)])
        weights = np.tile(special.expit(steps), 2) * np.exp(-0.5 * scores**2) * 0.25 / np.sqrt(2 * np.pi)
        return float(weights @ function(self._at(scores)))

    def has_moment(self, order: float) -> bool:
        """An average exists if its integrand has died away at both ends of the scores."""
        if not np.isfinite(self.values).all() or (order < 0 and self.values[0] <= 0 <= self.values[-1]):
            return False
        integrand = order * np.log(np.abs(self.values) + 1e-300) - 0.5 * self.scores**2
        return bool(max(integrand[0], integrand[-1]) < integrand.max() - 9)
