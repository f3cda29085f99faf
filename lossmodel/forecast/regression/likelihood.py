"""What the claims say of the effects, as a normal likelihood, with the residuals' shape profiled out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from lossmodel.arrays import Floats
from lossmodel.forecast.regression.design import Design
from lossmodel.forecast.regression.residuals import POINTS, SAMPLE, Observed, Places, Residuals

LEAST_CLAIMS = 8  # of different exact amounts; fewer say nothing of the residuals' shape
SHAPE_COST = 14.0  # claims: the spline fits some noise, which would count as information on the effects
MOST_STEPS = 25


@dataclass(frozen=True)
class Quadratic:
    """The log-likelihood  linear . b - b' information b / 2  of effects b on the columns less `centre`.

    About that centre, the effects are all but uncorrelated with the level of the residuals.
    """

    linear: Floats
    information: Floats
    centre: Floats
    weight: float  # the information on a shift of all claims alike
    at: Floats  # the effects about which it was expanded
    residuals: Residuals | None = None

    @classmethod
    def of(cls, design: Design, scores: Floats, weights: Floats) -> Self:
        """From each claim's score and information in its location."""
        total = float(weights.sum())
        centre = design.sums(weights) / total
        information = design.gram(weights) - total * np.outer(centre, centre)
        linear = design.sums(scores) - centre * scores.sum()
        return cls(linear, information, centre, total, np.zeros(design.width))


def _expand(design: Design, observed: Observed, effects: Floats) -> Quadratic:
    """For Fisher scoring. The information of g is the integral of g g' f / S(t) from t to the limit."""
    fit = Residuals.fit(observed.less(design.times(effects)))
    survival = np.exp(-fit.cumulative_hazard.clip(max=600))
    mass = survival * fit.hazard * (fit.grid[1] - fit.grid[0])
    # Column 0 is the information on the location, and the others its products with the spline's heights.
    terms = (mass * fit.slope)[:, None] * np.column_stack([fit.slope, -fit.basis])
    above = terms[::-1].cumsum(axis=0)[::-1] - terms / 2
    first = np.zeros(len(design), np.int64) if fit.at_entry is None else fit.at_entry.nearest
    ends = [(first, 1 / survival[first])]
    if fit.observed.limit is not None:
        ends.append((Places.of(fit.observed.limit, fit.grid).nearest, -ends[0][1]))
    weights = np.sum([above[:, 0][place] * each for place, each in ends], axis=0) + 1e-9 / fit.sd**2
    found = Quadratic.of(design, fit.scores, weights)
    information = found.information
    if observed.entry is not None or observed.limit is not None:  # else centring leaves no cross term
        counts = sum(np.bincount(place, each, POINTS) for place, each in ends)
        sums = sum(design.sums_by(place, POINTS, each) for place, each in ends)
        cross = (sums - np.outer(found.centre, counts)) @ above
        at_risk = (np.cumsum(counts) - counts / 2).clip(0)
        moves = np.column_stack([fit.slope, -fit.basis])
        shape = (moves.T * mass * at_risk) @ moves + block_diag(1e-6 * found.weight, fit.penalty)
        information = information - cross @ np.linalg.solve(shape, cross.T)

    # The sandwich H V^-1 H, with each of the two taken as a multiple of the Fisher information.
    bread, meat = np.clip(np.array([fit.curvature(), fit.scores @ fit.scores]) / found.weight, 0.5, 2)
    trust = bread / meat * len(design) / (len(design) + SHAPE_COST)
    information = trust * bread * information
    linear = trust * found.linear + information @ effects
    return Quadratic(linear, information, found.centre, trust * bread * found.weight, effects, fit)


def _least_squares(design: Design, observed: Observed) -> Quadratic:
    weights = np.full(len(design), 1 / max(observed.value.var(), 1e-6))
    return Quadratic.of(design, observed.value * weights, weights)


def linearise(
    design: Design, observed: Observed, mode: Callable[[Quadratic], Floats], start: Quadratic | None = None
) -> Quadratic:
    """The likelihood near the effects at which it settles with `mode`, which adds a prior and maximises."""
    some = slice(None, None, len(design) // SAMPLE + 1)
    if not design.width or len(np.unique(observed.value[some][observed.exact[some]])) < LEAST_CLAIMS:
        centre = design.sums(np.ones(len(design))) / max(len(design), 1)
        nothing = np.zeros(design.width)
        return Quadratic(nothing, np.zeros((design.width, design.width)), centre, 0.0, nothing)
    if start is None and some.step > 1:
        start = _expand(design, observed, mode(linearise(design.take(some), observed.take(some), mode)))
    if start is not None:
        return _climb(design, observed, mode, start)
    # Least squares takes a higher entry point for a larger scale, and may lead to a false mode.
    starts = [mode(_least_squares(design, observed)), np.zeros(design.width)]
    varied = observed.entry is not None and (observed.entry != observed.entry[0]).any()
    ends = [_climb(design, observed, mode, _expand(design, observed, one)) for one in starts[: 1 + varied]]
    return max(ends, key=lambda end: end.residuals.log_likelihood if end.residuals else 0)


def _climb(
    design: Design, observed: Observed, mode: Callable[[Quadratic], Floats], found: Quadratic
) -> Quadratic:
    some, pace, before = design.take(slice(None, None, len(design) // SAMPLE + 1)), 1.0, np.inf
    for _ in range(MOST_STEPS):
        assert found.residuals is not None
        step = mode(found) - found.at
        # The last step is left to the quadratic, whose error is a small part of that step.
        if (size := float(step @ found.information @ step)) < 0.1 + 1e-5 * len(design):
            break
        moves = some.times(step) - found.centre @ step
        pace, before = pace / 2 if size > before else pace, size
        step *= min(pace, 2 * found.residuals.sd / np.abs(moves).max())
        found = _expand(design, observed, found.at + step)
    return found
