"""What keeps tied claims from making the likelihood unbounded: point masses, and a ceiling on densities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.fitting.gauss import WeightedPoints

LEAST_MASS = 10  # claims
MOST_MASSES = 24
NEIGHBOURS = 5  # on each side
STANDS_OUT = 5  # times the neighbours' median count; an even grid of rounded amounts has no masses

NARROWEST = 0.07  # a component's sd as a share of the amount, where the claims show nothing tighter
HEADROOM = 10  # times the claims' own local density
KNOTS = 4000


def point_masses(exact: WeightedPoints) -> Ints:
    """The places of ties with at least 10 and at least sqrt(n) / 2 claims that stand out from their
    neighbours.
    """
    large = np.flatnonzero(exact.counts >= max(LEAST_MASS, np.sqrt(exact.counts.sum()) / 2))
    if len(exact) < 2 or not len(large):
        return np.empty(0, dtype=np.int64)
    padded = np.pad(exact.counts, NEIGHBOURS, constant_values=np.nan)
    around = padded[large[:, None] + np.delete(np.arange(2 * NEIGHBOURS + 1), NEIGHBOURS)]
    heaps = large[exact.counts[large] >= STANDS_OUT * np.nanmedian(around, axis=1)]
    return np.sort(heaps[np.argsort(-exact.counts[heaps], kind="stable")[:MOST_MASSES]])


@dataclass(frozen=True)
class Ceiling:
    """The highest density that one component may have at each amount."""

    amounts: Floats
    log_density: Floats
    stiffness: float

    @classmethod
    def over(cls, exact: WeightedPoints, spread: float, signed: bool) -> Self:
        values, below = exact.values, np.concatenate([[0], np.cumsum(exact.counts)])
        # Every claim at both ends, where they are sparse, and an even sample between.
        ends = np.arange(min(KNOTS // 8, len(values)))
        knots = np.unique(
            np.concatenate([ends, len(values) - 1 - ends, np.linspace(0, len(values) - 1, KNOTS).astype(int)])
        )
        amounts = values[knots]
        reach = max(15, len(values) // 200)  # a window holds 1% of the distinct amounts, and at least 30
        low, high = np.maximum(knots - reach, 0), np.minimum(knots + reach, len(values) - 1)
        local = (below[high + 1] - below[low]) / below[-1] / (values[high] - values[low])
        size = spread if signed else amounts
        density = np.maximum(HEADROOM * local, 1 / (np.sqrt(2 * np.pi) * NARROWEST * size))
        # Tied amounts were rounded, so no component may fit within the gap to the nearest other amount.
        gaps = np.diff(values, prepend=-np.inf, append=np.inf)
        rounding = np.minimum(np.minimum(gaps[knots], gaps[knots + 1]), size)
        density = np.where(exact.counts[knots] > 1, np.minimum(density, 0.8 / rounding), density)
        # A tie of m claims gains m for each unit of log density, so the excess stays below 0.1.
        return cls(amounts, np.log(density), 25 + 5 * float(exact.counts.max()))

    def at(self, x: Floats) -> Floats:
        return np.interp(x, self.amounts, self.log_density)
