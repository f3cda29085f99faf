"""A mixture's log density and log survival, given that the loss reaches the floor.

`parameters` is (components, 3). `weights` holds the components' shares and then the point masses'.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel, part
from lossmodel.severity.kernels.components import log_density, log_survival
from lossmodel.severity.kernels.vectorised import exp_of_negative, log_of_positive

# Conditioning subtracts log S(floor). Below this, rounding in that difference could pass for likelihood.
LEAST_LOG_REACH = -1e5


class Points(NamedTuple):
    """Where to evaluate: the density at each `x`, then the survival at each `cut`."""

    x: Floats
    log_x: Floats
    cut: Floats
    first_mass: Ints  # for each cut, the first point mass that counts as surviving it
    floor: float

    @classmethod
    def at(cls, floor: float, masses: Floats, x: ArrayLike = (), cut: ArrayLike = ()) -> Self:
        """A point mass equal to a cut survives it. For 'strictly above', pass the next float."""
        exact, cuts = np.array(x, dtype=float), np.array(cut, dtype=float)
        logs = np.log(exact, out=np.zeros_like(exact), where=exact > 0)
        return cls(exact, logs, cuts, np.searchsorted(masses, cuts).astype(np.int64), float(floor))


@part
def raw_log_survival(code: int, parameters: Floats, floor: float, x: float) -> float:
    """log S(x) of one component before it is cut off at the floor."""
    return log_survival(code, (x, parameters[0], parameters[1], parameters[2], floor))


@part
def component_terms(code: int, parameters: Floats, points: Points, terms: Floats) -> None:
    """Fill `terms` with one component's log density and log survival at the points."""
    reach = raw_log_survival(code, parameters, points.floor, points.floor)
    if reach < LEAST_LOG_REACH:
        reach = math.nan
    exact = len(points.x)
    log_density(
        code, (points.x, points.log_x, terms, parameters[0], parameters[1], parameters[2], points.floor)
    )
    for i in range(exact):
        terms[i] -= reach
    for j in range(len(points.cut)):
        terms[exact + j] = raw_log_survival(code, parameters, points.floor, points.cut[j]) - reach


@part
def mixture_terms(
    codes: Ints,
    parameters: Floats,
    weights: Floats,
    points: Points,
    terms: Floats,
    shares: Floats,
    mixed: Floats,
) -> None:
    """Fill `terms` for each component, `mixed` for the mixture, and the components' `shares` of it.

    The shares are out of the total in their last row.
    """
    components, exact = len(codes), len(points.x)
    for k in range(components):
        component_terms(codes[k], parameters[k], points, terms[k])
    top, total = mixed, shares[components]
    if len(weights) == 1:
        log_weight = math.log(weights[0])
        for j in range(len(mixed)):
            mixed[j], shares[0, j], total[j] = log_weight + terms[0, j], 1.0, 1.0
        return
    # Each loop runs along the points, where it takes several at once.
    for j in range(len(mixed)):
        top[j], total[j] = -1e300, 0.0
    for j in range(exact, len(mixed)):
        for m in range(components + points.first_mass[j - exact], len(weights)):
            total[j] += weights[m]
        if total[j] > 0:
            top[j] = 0.0
    for k in range(components):
        for j in range(len(mixed)):
            top[j] = max(top[j], terms[k, j])
    for k in range(components):
        weight = weights[k]
        for j in range(len(mixed)):
            shares[k, j] = weight * exp_of_negative(terms[k, j] - top[j])
        for j in range(len(mixed)):
            total[j] += shares[k, j]
    for j in range(len(mixed)):
        mixed[j] = top[j] + log_of_positive(total[j])


@kernel
def evaluate(codes: Ints, parameters: Floats, weights: Floats, points: Points) -> Floats:
    """The mixture's terms for each draw: (draws, points)."""
    size = len(points.x) + len(points.cut)
    terms, shares = np.empty((len(codes), size)), np.empty((len(codes) + 1, size))
    mixed = np.empty((len(weights), size))
    for draw in range(len(weights)):
        mixture_terms(codes, parameters[draw], weights[draw], points, terms, shares, mixed[draw])
    return mixed
