"""Survival and layer costs of a mixture's components, at an amount of its own for each draw."""

import math

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel, part
from lossmodel.severity.kernels.components import mean_excess
from lossmodel.severity.kernels.mixture import raw_log_survival

GAUSS_POINTS, GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(7)
TOLERANCE = 1e-10
MOST_CANCELLATION = 1e4  # between two stop-loss premiums, before quadrature is the more exact


@part
def _survival(code: int, parameters: Floats, floor: float, reach: float, x: float) -> float:
    return math.exp(raw_log_survival(code, parameters, floor, x) - reach)


@part
def _stop_loss(code: int, parameters: Floats, floor: float, reach: float, x: float) -> float:
    if x == math.inf:
        return 0.0
    excess = mean_excess(code, (x, parameters[0], parameters[1], parameters[2], floor))
    survival = _survival(code, parameters, floor, reach, x)
    if survival == 0 and excess != math.inf:
        return 0.0
    return excess if excess == math.inf else max(excess, 0.0) * survival


@part
def _integral(code: int, parameters: Floats, floor: float, reach: float, low: float, high: float) -> float:
    """The survival's integral, by Gauss rules over y = log(x - low) whose width follows the error."""
    # The survival falls, so what lies below `near` is a rectangle to within the tolerance.
    near = (high - low) * 1e-3
    at_low = _survival(code, parameters, floor, reach, low)
    while _survival(code, parameters, floor, reach, low + near) < 0.5 * at_low and near > 1e-280:
        near *= 1e-3
    allowed = TOLERANCE * near * at_low
    near *= 1e-6
    total = 0.5 * near * (at_low + _survival(code, parameters, floor, reach, low + near))
    y, end, width = math.log(near), math.log(high - low), 4.0
    while y < end:
        width = min(width, end - y)
        whole = halves = 0.0
        for piece in range(3):
            half = 0.5 * width if piece == 0 else 0.25 * width
            centre = y + (0.75 * width if piece == 2 else half)
            area = 0.0
            for i in range(len(GAUSS_POINTS)):
                offset = math.exp(centre + half * GAUSS_POINTS[i])
                area += (
                    half * GAUSS_WEIGHTS[i] * offset * _survival(code, parameters, floor, reach, low + offset)
                )
            if piece == 0:
                whole = area
            else:
                halves += area
        if abs(whole - halves) > allowed + 100 * TOLERANCE * total and width > 1e-9:
            width *= 0.5
        else:
            total, y, width = total + halves, y + width, min(1.5 * width, 4.0)
    return total


@part
def mixed_survival(
    codes: Ints, parameters: Floats, weights: Floats, floor: float, reach: Floats, x: float
) -> float:
    """Sum of weight * S(x) over the components. `reach` is each one's log S(floor)."""
    total = 0.0
    for k in range(len(codes)):
        total += weights[k] * _survival(codes[k], parameters[k], floor, reach[k], x)
    return total


@kernel
def survival_each(
    codes: Ints, parameters: Floats, weights: Floats, floor: float, reach: Floats, x: Floats
) -> Floats:
    """`x` has one row for all draws, or one for each."""
    result = np.empty((len(weights), x.shape[1]))
    for draw in range(len(weights)):
        amounts, own = x[draw % len(x)], (parameters[draw], weights[draw], floor, reach[draw])
        for j in range(len(amounts)):
            result[draw, j] = mixed_survival(codes, *own, amounts[j])
    return result


@kernel
def log_reach(codes: Ints, parameters: Floats, floor: float) -> Floats:
    """Each component's log S(floor): (draws, components)."""
    result = np.empty((len(parameters), len(codes)))
    for draw in range(len(parameters)):
        for k in range(len(codes)):
            result[draw, k] = raw_log_survival(codes[k], parameters[draw, k], floor, floor)
    return result


@kernel
def layer_each(
    codes: Ints, parameters: Floats, weights: Floats, floor: float, reach: Floats, low: Floats, ends: Floats
) -> Floats:
    """Sum of weight * (the integral of S from `low` to `ends`) over the components."""
    result = np.empty(len(low))
    for draw in range(len(low)):
        total, high = 0.0, ends[draw]
        for k in range(len(codes)):
            code, own, own_reach = codes[k], parameters[draw, k], reach[draw, k]
            cost = above = _stop_loss(code, own, floor, own_reach, low[draw])
            if high <= low[draw]:
                cost = 0.0
            elif high < math.inf:
                cost = above - _stop_loss(code, own, floor, own_reach, high)
                if above == math.inf or not above <= MOST_CANCELLATION * cost:
                    cost = _integral(code, own, floor, own_reach, low[draw], high)
            total += weights[draw, k] * cost
        result[draw] = total
    return result
