"""Each draw's quantile of a mixture's components."""

import math

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel, part
from lossmodel.severity.kernels.layers import mixed_survival

FARTHEST = 690.0  # on the log scale; a quantile beyond e^690 counts as infinite
WIDTH, GAP = 1e-11, 1e-12  # of the last bracket, and of the log survival, at which a search ends
LAST_STEP = 1e-6  # an interpolation this short errs by about its square, so it needs no check

type Line = tuple[float, float, float]  # the floor; without one, a centre and a spread


@part
def amount_at(y: float, line: Line) -> float:
    """Maps the line onto the amounts above the floor, logarithmically far out."""
    floor, centre, spread = line
    if y >= FARTHEST:
        return math.inf
    return floor + math.exp(y) if floor > -math.inf else centre + spread * math.sinh(max(y, -FARTHEST))


@part
def quantile_at(root: float, line: Line) -> float:
    """A search that ends at the line's far end has found no finite amount."""
    return math.inf if root > FARTHEST - 1e-6 else amount_at(root, line)


@part
def _gap(y: float, line: Line, draw: tuple[Ints, Floats, Floats, Floats], wanted: float) -> float:
    codes, parameters, weights, reach = draw
    survival = mixed_survival(codes, parameters, weights, line[0], reach, amount_at(y, line))
    return math.log(max(survival / wanted, 1e-300))


@part
def _root(guess: float, line: Line, draw: tuple[Ints, Floats, Floats, Floats], wanted: float) -> float:
    """Bracketed outwards from the guess, and then by Chandrupatla's method: a is the latest point."""
    a, at_a = guess, _gap(guess, line, draw, wanted)
    width = 0.6 * abs(at_a) + 1e-9 if abs(at_a) < 1.5 else 1.0
    b, at_b, width = a, at_a, width if at_a > 0 else -width
    while (at_a > 0) == (at_b > 0):
        if abs(a) > FARTHEST and a * width > 0:
            return a  # the level is reached at once above the floor, or never
        b, at_b, a = a, at_a, a + width
        at_a = _gap(a, line, draw, wanted)
        # A little beyond where the secant meets zero.
        width *= min(1.1 * at_a / (at_b - at_a) + 0.01, 8.0) if 2 * abs(at_a) < abs(at_b) else 4.0
    share = min(max(at_a / (at_a - at_b), 0.01), 0.99)
    while abs(b - a) > WIDTH and abs(at_a) > GAP:
        y = a + share * (b - a)
        at_y = _gap(y, line, draw, wanted)
        if (at_y > 0) == (at_a > 0):
            c, at_c = a, at_a
        else:
            c, at_c, b, at_b = b, at_b, a, at_a
        a, at_a, share = y, at_y, 0.5
        across, rise = (a - b) / (c - b), (at_a - at_b) / (at_c - at_b)
        if rise**2 < across and (1 - rise) ** 2 < 1 - across:  # where inverse quadratic interpolation is safe
            share = at_a / (at_b - at_a) * at_c / (at_b - at_c)
            share += (c - a) / (b - a) * at_a / (at_c - at_a) * at_b / (at_c - at_b)
            if abs(share * (b - a)) < LAST_STEP and abs(at_a) < LAST_STEP:
                return a + share * (b - a)
        least = 0.5 * WIDTH / abs(b - a)
        share = min(max(share, least), 1 - least)
    return a


@kernel
def quantile_each(
    codes: Ints, parameters: Floats, weights: Floats, line: Line, reach: Floats, wanted: Floats, guess: float
) -> Floats:
    """The amount that the components together exceed with the probability `wanted`."""
    result = np.empty(len(wanted))
    for draw in range(len(wanted)):
        y = _root(guess, line, (codes, parameters[draw], weights[draw], reach[draw]), wanted[draw])
        result[draw] = quantile_at(y, line)
    return result
