"""From probabilities on a lattice to the tables of a distribution."""

import numpy as np
from numpy.typing import NDArray

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import kernel


@kernel
def tabulate(
    probabilities: Floats,
    step: float,
    total: Floats,
    mean: Floats,
    rows: Ints,
    above: NDArray[np.float32],
    excess: NDArray[np.float32],
) -> None:
    """Fill these rows with P(S > x) and E[max(S - x, 0)], half a step past each point.

    `probabilities` add up to `total` in the end, and have more points than the tables: those lie below zero.
    """
    margin = probabilities.shape[1] - above.shape[1]
    for draw in range(len(rows)):
        below = area = 0.0
        for point in range(probabilities.shape[1]):
            below += probabilities[draw, point]
            area += below
            if point >= margin:
                place = point - margin
                above[rows[draw], place] = total[draw] - below
                excess[rows[draw], place] = mean[draw] + step * (
                    area - below / 2 - total[draw] * (place + 0.5)
                )
