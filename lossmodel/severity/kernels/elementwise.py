"""The components' log densities or log survivals and their slopes, where each amount has its own parameters.

A row of `table` holds an amount, and then three parameters for each component.
"""

import math

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel
from lossmodel.severity.kernels.mixture import Points, component_terms

STEP = 1e-5  # of the central differences, as a share of what moves; the slopes are right to about 1e-9
FLOOR_OF_LOGS = -1e300  # stands for the log of zero, since -inf would make a gradient undefined


@kernel
def elementwise_terms(codes: Ints, survival: bool, floor: float, table: Floats) -> Floats:
    """(components, amounts), given that the loss reaches the floor."""
    count, no_masses = len(table), np.zeros(0, np.int64)
    terms, x, logs, start = np.zeros((len(codes), count)), np.zeros(count), np.zeros(count), 0
    for i in range(count):
        x[i] = min(max(table[i, 0], floor, -1e300), 1e300)
        logs[i] = math.log(x[i]) if x[i] > 0 and not survival else 0.0
        same = i + 1 < count
        for column in range(1, table.shape[1]):
            same = same and table[i + 1, column] == table[i, column]
        if not same:  # a run of amounts with the same parameters ends here
            cut = start if survival else i + 1
            points = Points(x[start:cut], logs[start:cut], x[cut : i + 1], no_masses, floor)
            for k in range(len(codes)):
                component_terms(codes[k], table[i, 1 + 3 * k : 4 + 3 * k], points, terms[k, start : i + 1])
            start = i + 1
    for k in range(len(codes)):
        for i in range(count):
            if not terms[k, i] > FLOOR_OF_LOGS or (survival and table[i, 0] == math.inf):
                terms[k, i] = FLOOR_OF_LOGS
    return terms


@kernel
def elementwise_slopes(
    codes: Ints, signed: Ints, survival: bool, floor: float, table: Floats, weights: Floats
) -> Floats:
    """The gradient in `table` of the terms' sum under `weights`, which are shaped like the terms."""
    slopes, moved = np.zeros(table.shape), table.copy()
    sizes = np.zeros((len(codes), len(table)))
    for place in range(4):  # the amount, or this parameter of every component at once
        for side in (1.0, -1.0):
            for i in range(len(table)):
                for k in range(len(codes)):
                    column = 3 * k + place if place else 0
                    sizes[k, i] = STEP * abs(table[i, column])
                    if place == 1 and signed[k]:  # a location moves by its scale
                        sizes[k, i] = STEP * table[i, column + 1]
                    elif place == 0 and floor < 0:  # and so does a signed amount
                        sizes[k, i] = STEP * table[i, 2]
                    moved[i, column] = table[i, column] + side * sizes[k, i]
            terms = elementwise_terms(codes, survival, floor, moved)
            for i in range(len(table)):
                for k in range(len(codes)):
                    column = 3 * k + place if place else 0
                    moved[i, column] = table[i, column]
                    if sizes[k, i] > 0 and terms[k, i] > FLOOR_OF_LOGS:
                        slopes[i, column] += side * weights[k, i] * terms[k, i] / (2 * sizes[k, i])
    return slopes
