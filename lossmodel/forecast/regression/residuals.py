"""The working distribution of log claim size about its regression: a log hazard that is a cubic spline.

A claim u, seen from its entry point t, has the log-likelihood  [exact] log h(u) - H(u) + H(t),  where H is
the integral of the hazard h. So truncation and censoring cost nothing, and the fit is a Poisson regression
on a grid. A constant hazard is a Pareto tail, and a linear log hazard a Weibull.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from lossmodel.arrays import Flags, Floats, Ints

POINTS = 400
MOST_KNOTS = 20  # there are more for more claims, at evenly spaced normal scores of the residuals
STIFFNESS = 30.0  # the usual penalty on the log hazard's squared curvature; the claims revise it
SAMPLE = 20_000  # claims that place the knots


class Observed(NamedTuple):
    """Log amounts, with the terms under which they were seen. None is no claim with such a term."""

    value: Floats
    exact: Flags
    entry: Floats | None  # -inf for a claim that is not truncated
    limit: Floats | None

    def less(self, location: Floats) -> "Observed":
        entry, limit = (None if term is None else term - location for term in (self.entry, self.limit))
        return Observed(self.value - location, self.exact, entry, limit)

    def take(self, rows: Ints | Flags | slice) -> "Observed":
        return Observed(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class Places(NamedTuple):
    """Where values lie on the grid, for linear interpolation."""

    below: Ints
    beyond: Floats

    @classmethod
    def of(cls, values: Floats, grid: Floats) -> Self:
        place = ((values - grid[0]) / (grid[1] - grid[0])).clip(0, len(grid) - 1.000001)
        below = place.astype(np.int64)
        return cls(below, place - below)

    @property
    def nearest(self) -> Ints:
        return self.below + (self.beyond > 0.5)

    def read(self, table: Floats) -> Floats:
        return table[self.below] + self.beyond * np.diff(table)[self.below]

    def counts(self, weights: Flags | None = None) -> Floats:
        upper = np.bincount(self.below, self.beyond if weights is None else self.beyond * weights, POINTS)
        return np.bincount(self.below, weights, POINTS) - upper + np.roll(upper, 1)


@dataclass(frozen=True)
class Residuals:
    """The claims' residuals and the distribution fitted to them, as tables on a grid."""

    observed: Observed
    grid: Floats
    at_value: Places
    at_entry: Places | None
    basis: Floats  # (points, knots)
    penalty: Floats
    log_hazard: Floats
    sd: float

    @classmethod
    def fit(cls, observed: Observed) -> Self:
        some = observed.value[:: len(observed.value) // SAMPLE + 1]
        sd = max(float(some.std()), 1e-3)
        low, high = observed.value.min() - 3 * sd, observed.value.max() + sd
        grid = np.linspace(low, high, POINTS)
        at_value = Places.of(observed.value, grid)
        at_entry = None if observed.entry is None else Places.of(observed.entry, grid)
        leaving = at_value.counts() - (0 if at_entry is None else at_entry.counts())
        at_risk = np.append(leaving[::-1].cumsum()[-2::-1].clip(0), 0)  # from each point to the next
        exposure = (at_risk + np.roll(at_risk, 1)) * (grid[1] - grid[0]) / 2

        # Knots keep a little apart, even where most claims are alike.
        spaced = np.linspace(-1, 1, min(int(2 * len(some) ** 0.28), MOST_KNOTS))
        knots = np.quantile(some, ndtr(2.5 * spaced)) + 0.2 * sd * spaced
        spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
        inside = grid.clip(knots[0], knots[-1])
        basis = spline(inside) + (grid - inside)[:, None] * spline(inside, 1)
        bends, gaps = spline(knots, 2), np.diff(knots)[:, None]
        middles, slopes = (bends[1:] + bends[:-1]) / 2, np.diff(bends, axis=0)
        # Each span's curvature is in units of its own spread, so a narrow mode may bend as a wide one does.
        widths = gaps * np.minimum(gaps / (2.5 * (spaced[1] - spaced[0])), sd) ** 3
        roughness = middles.T @ (widths * middles) + slopes.T @ (widths * slopes) / 12
        heights, penalty = _smooth(basis, at_value.counts(observed.exact), exposure, roughness)
        return cls(observed, grid, at_value, at_entry, basis, penalty, (basis @ heights).clip(-60, 12), sd)

    @cached_property
    def hazard(self) -> Floats:
        return np.exp(self.log_hazard)

    @cached_property
    def slope(self) -> Floats:
        return np.gradient(self.log_hazard, self.grid[1] - self.grid[0])

    @cached_property
    def cumulative_hazard(self) -> Floats:
        return (self.hazard.cumsum() - (self.hazard + self.hazard[0]) / 2) * (self.grid[1] - self.grid[0])

    def log_survival(self, values: Floats) -> Floats:
        return -Places.of(values, self.grid).read(self.cumulative_hazard)

    def martingale(self, at_event: Floats, accumulated: Floats) -> Floats:
        """For each claim, [exact] g(u) - (G(u) - G(t)), given tables of g and of G, the integral of g h.

        Under the model it has mean 0, and every score has this form.
        """
        each = self.observed.exact * self.at_value.read(at_event) - self.at_value.read(accumulated)
        return each + (accumulated[0] if self.at_entry is None else self.at_entry.read(accumulated))

    @cached_property
    def scores(self) -> Floats:
        """The derivative of each claim's log-likelihood in its location."""
        return -self.martingale(self.slope, self.hazard)

    @property
    def log_likelihood(self) -> float:
        return float(self.martingale(self.log_hazard, self.cumulative_hazard).sum())

    def curvature(self) -> float:
        """Less the second derivative, summed over the claims."""
        bend = np.gradient(self.slope, self.grid[1] - self.grid[0])
        return -float(self.martingale(bend, self.slope * self.hazard).sum())


def _smooth(basis: Floats, events: Floats, exposure: Floats, roughness: Floats) -> tuple[Floats, Floats]:
    """A penalised Poisson regression's heights and penalty, by Newton's method with step halving.

    The stiffness follows the marginal likelihood, by the update of Fellner and Schall.
    """
    used = (exposure > 0) | (events > 0)
    basis, pull, exposure = basis[used], events @ basis, exposure[used]

    def expand(heights: Floats, penalty: Floats) -> tuple[float, Floats]:
        expected = exposure * np.exp((basis @ heights).clip(max=50))
        return float(pull @ heights - expected.sum() - heights @ penalty @ heights / 2), expected

    heights = np.full(len(pull), np.log((events.sum() + 0.5) / (exposure.sum() + 1e-9)))
    stiffness, ridge = STIFFNESS, 1e-6 * np.eye(len(pull))
    for _ in range(60):
        penalty = stiffness * roughness + ridge
        value, expected = expand(heights, penalty)
        gradient = pull - expected @ basis - penalty @ heights
        covariance = np.linalg.inv((basis.T * expected) @ basis + penalty)
        step = covariance @ gradient
        if (size := gradient @ step) < 1:
            bends = len(pull) - 2 - stiffness * (covariance * roughness).sum()
            before, stiffness = stiffness, (bends + 1) / (heights @ roughness @ heights + 1 / STIFFNESS)
            if size < 1e-3 and abs(stiffness / before - 1) < 0.05:
                return heights + step, penalty
        while expand(heights + step, penalty)[0] < value and np.abs(step).max() > 1e-9:
            step /= 2
        heights = heights + step
    return heights, penalty
