"""A severity as a table, for a mix of risks that asks it for many amounts.

The log survival of each draw is a cubic Hermite spline in v = log(x - floor), and a power law beyond it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel, part
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import FARTHEST, Line

TOLERANCE = 2e-4  # of the log survival
RARE = 1e-9  # a survival below this need not be exact
FIRST_KNOTS = np.concatenate([[-30, -22, -16], np.arange(-12, 21.1, 1.5)])  # about the typical claim
PROBES = 16
POINTS, WEIGHTS = np.polynomial.legendre.leggauss(5)


class Spline(NamedTuple):
    knots: Floats
    logs: Floats  # (draws, knots)
    slopes: Floats


@part
def _log_survival(spline: Spline, draw: int, j: int, v: float) -> tuple[float, float]:
    """With its slope, at a v that lies above knot j."""
    knots, logs, slopes = spline
    if v <= knots[0]:
        return logs[draw, 0], 0.0
    if j == len(knots) - 1:
        return logs[draw, j] + min(slopes[draw, j], -1e-9) * (v - knots[j]), slopes[draw, j]
    width, fall = knots[j + 1] - knots[j], logs[draw, j + 1] - logs[draw, j]
    # Slopes within three times the chord's keep the survival from rising (Fritsch and Carlson).
    first, last = max(slopes[draw, j] * width, 3 * fall), max(slopes[draw, j + 1] * width, 3 * fall)
    t, second, third = (v - knots[j]) / width, 3 * fall - 2 * first - last, first + last - 2 * fall
    value = logs[draw, j] + t * (first + t * (second + t * third))
    return value, (first + t * (2 * second + 3 * t * third)) / width


@part
def _knot_below(knots: Floats, v: float, j: int) -> int:
    """Amounts come in order, so the search starts from the last answer."""
    while j > 0 and v < knots[j]:
        j -= 1
    while j < len(knots) - 1 and v >= knots[j + 1]:
        j += 1
    return j


@kernel
def interpolate(spline: Spline, rows: Ints, v: Floats, slope: bool) -> Floats:
    """`v` has one row for all draws, or one for each."""
    result, j = np.empty((len(rows), v.shape[1])), 0
    for i in range(len(rows)):
        own = v[i % len(v)]
        for k in range(len(own)):
            j = _knot_below(spline.knots, own[k], j)
            both = _log_survival(spline, rows[i], j, own[k])
            result[i, k] = both[1] if slope else both[0]
    return result


@kernel
def _invert(spline: Spline, rows: Ints, wanted: Floats) -> Floats:
    """The v at which each draw's log survival falls to what is wanted."""
    knots, result = spline.knots, np.empty(len(rows))
    for i in range(len(rows)):
        j = 0
        while j < len(knots) - 1 and spline.logs[rows[i], j + 1] > wanted[i]:
            j += 1
        low, high = knots[j], knots[j + 1] if j < len(knots) - 1 else FARTHEST
        for _ in range(36):
            middle = (low + high) / 2
            if _log_survival(spline, rows[i], j, middle)[0] > wanted[i]:
                low = middle
            else:
                high = middle
        result[i] = high if high < FARTHEST else math.inf
    return result


@part
def _area(spline: Spline, draw: int, j: int, low: float, high: float) -> float:
    total, half = 0.0, (high - low) / 2
    for k in range(len(POINTS)):
        v = low + half * (1 + POINTS[k])
        total += WEIGHTS[k] * math.exp(v + _log_survival(spline, draw, j, v)[0])
    return total * half


@kernel
def _areas(spline: Spline, rows: Ints, v: Floats, above: Floats) -> Floats:
    """The survival's integral from each v to the last knot, given `above`, that from each knot."""
    knots, result, j = spline.knots, np.zeros(len(rows)), 0
    for i in range(len(rows)):
        start = max(v[i], knots[0])
        j = _knot_below(knots, start, j)
        if j < len(knots) - 1:
            result[i] = _area(spline, rows[i], j, start, knots[j + 1]) + above[rows[i], j + 1]
    return result


@np.errstate(all="ignore")
def _spline(severity: Severity, knots: Floats) -> Spline:
    amounts = severity.floor + np.exp(knots)
    logs = np.minimum.accumulate(np.log(np.maximum(severity.smooth_survival(amounts), 1e-300)), axis=1)
    return Spline(knots, logs, np.nan_to_num(-np.exp(severity.log_density(amounts) + knots - logs)))


def _knots(probes: Severity) -> Floats:
    """Spans are halved until the spline is right in their middles. A kink gets a knot on each side."""
    kinks = np.log(probes.kinks[probes.kinks > probes.floor] - probes.floor)
    survival = probes.smooth_survival(probes.floor + np.exp(trials := np.arange(-40.0, 60.0))).mean(axis=0)
    typical = trials[(survival < survival[0] / 2).argmax()]
    knots = np.union1d(FIRST_KNOTS + typical, [kinks - 1e-7, kinks + 1e-7])
    for _ in range(7):
        middles = (knots[1:] + knots[:-1]) / 2
        exact = probes.smooth_survival(probes.floor + np.exp(middles))
        found = np.exp(interpolate(_spline(probes, knots), np.arange(len(probes)), middles[None], False))
        if not (wrong := (np.abs(found - exact) > TOLERANCE * np.maximum(exact, RARE)).any(axis=0)).any():
            break
        knots = np.union1d(knots, middles[wrong])
    return knots


@dataclass(frozen=True)
class Tabulated(Severity):
    """Taking draws copies no table: `rows` says which are meant."""

    spline: Spline
    rows: Ints
    areas: Floats  # (draws, knots): the survival's integral from each to the last
    beyond: Floats  # the survival's integral above the last knot
    indices: Floats
    weights: Floats
    masses: Floats
    base_line: Line

    @staticmethod
    def of(severity: Severity) -> "Tabulated":
        """The table stays with the severity, like a cached property."""
        if isinstance(severity, Tabulated):
            return severity
        if "_table" not in vars(severity):
            spline, draws = _spline(severity, _knots(severity.thinned(PROBES))), len(severity)
            top = np.full(draws, severity.floor + np.exp(spline.knots[-1]))
            rows, areas = np.arange(draws), np.zeros(spline.logs.shape)
            for j in reversed(range(len(spline.knots))):
                areas[:, j] = _areas(spline, rows, np.full(draws, spline.knots[j]), areas)
            beyond = severity.smooth_layer(top, top + np.inf)
            facts = severity.tail_index(), severity.mass_weights, severity.masses, severity.line
            vars(severity)["_table"] = Tabulated(spline, rows, areas, beyond, *facts)
        return vars(severity)["_table"]

    def __post_init__(self) -> None:
        vars(self).update(floor=self.base_line[0])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, draws: Ints | slice) -> Self:
        return replace(self, rows=np.ascontiguousarray(self.rows[draws]))

    @property
    def mass_weights(self) -> Floats:
        return self.weights[self.rows]

    @property
    def line(self) -> Line:
        return self.base_line

    def _logs(self, x: ArrayLike) -> Floats:
        return np.log(np.maximum(np.subtract(x, self.floor), 1e-300), order="C")

    def smooth_survival(self, x: Floats) -> Floats:
        return np.exp(interpolate(self.spline, self.rows, np.atleast_2d(self._logs(x)), False))

    def log_density(self, x: ArrayLike) -> Floats:
        v = np.maximum(np.atleast_2d(self._logs(x)), self.spline.knots[1])
        logs, slopes = (interpolate(self.spline, self.rows, v, slope) for slope in (False, True))
        return logs + np.log(np.maximum(-slopes, 1e-300)) - v

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        start, end = (_areas(self.spline, self.rows, self._logs(x), self.areas) for x in (low, high))
        # With no mean, both may be so large that their difference is lost. The ends' survival bounds it.
        with np.errstate(invalid="ignore"):
            most, least = self.smooth_survival(np.column_stack([low, high])).T * (high - low)
        unlimited = start + self.beyond[self.rows]
        return np.where(high > low, np.where(np.isinf(high), unlimited, np.clip(start - end, least, most)), 0)

    def smooth_var(self, wanted: Floats) -> Floats:
        return self.floor + np.exp(_invert(self.spline, self.rows, np.log(np.maximum(wanted, 1e-300))))

    def tail_index(self) -> Floats:
        return self.indices[self.rows]
