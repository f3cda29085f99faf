"""A source's year in two parts: large claims drawn one by one, and the total of the rest from the FFT.

The parts share the year's frequency. Given k large claims, the number of small ones is negative binomial with
its shape raised by k. So the small total is that of a year with no large claim, plus an independent
compound geometric amount for each large one.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lossmodel.aggregate.below import Below
from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.draw_kernels import draw_years
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.sources import survivals
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity

type Table = tuple[Floats, Floats, NDArray[np.float32]]

SMALL_LEVELS = (0.05, 0.5, 0.99999)  # between which a small total is accurate
TOLERANCE = 2e-3  # of the survival halfway between two knots, which then becomes a knot itself
STEEPEST = 4.0  # the survival's fall over that half
RAREST = 1e-9  # claims a year


@dataclass(frozen=True)
class SourceTables:
    large: Table  # amounts, the log of each one's ratio to the next, and each draw's log claims a year above
    contagion: Floats
    alone: Table  # origins, offsets and survival of the small total in a year without large claims
    beside: Table  # the same for what each large claim adds

    @classmethod
    def of(cls, severity: Severity, counts: Counts, threshold: float, whole: bool = False) -> Self:
        """`whole` says that nothing worth counting lies below the threshold."""
        large = _large(severity, counts, threshold)
        alone = beside = np.zeros(len(severity)), np.zeros(2), np.zeros((len(severity), 2), np.float32)
        if not whole:
            sizes = SurvivalTable(Below(severity, threshold), [threshold])
            share, contagion = severity.survival(threshold), counts.contagion
            small = counts.mean * (1 - share) / (1 + contagion * counts.mean * share)
            alone = _totals(Compound(sizes, Counts(small, contagion)))
            if contagion.any():
                beside = _totals(Compound(sizes, Counts(contagion * small, np.ones(len(small)))))
        return cls(large, np.ascontiguousarray(counts.contagion), alone, beside)

    @property
    def rates(self) -> Floats:
        """Of large claims, for each draw."""
        return np.exp(self.large[2][:, 0], dtype=float)

    def draw(self, rows: Ints, uniforms: Floats, seeds: Any) -> tuple[Floats, Ints, Floats]:
        """Each year's small total, then the year and the amount of each large claim."""
        small, counts = np.empty(len(rows)), np.empty(len(rows), np.int64)
        room = int(1.1 * self.rates[rows].sum()) + 1000
        while True:
            amounts = np.empty(room)
            draw_years(
                self.large,
                self.contagion,
                self.alone,
                self.beside,
                rows,
                uniforms,
                seeds,
                small,
                counts,
                amounts,
            )
            if (room := int(counts.sum())) <= len(amounts):
                return small, np.repeat(np.arange(len(rows)), counts), amounts[:room]


def _totals(loss: Compound) -> Table:
    found = solve(loss, np.arange(len(loss.counts.mean)), SMALL_LEVELS).distribution
    offsets, survival = found.table
    # The survival rings where totals are nearly discrete. Halfway between its envelopes, it keeps its mean.
    lower, upper = np.minimum.accumulate(survival, axis=1), np.maximum.accumulate(survival[:, ::-1], axis=1)
    return found.origins, offsets, (lower + upper[:, ::-1]) / 2


def _large(severity: Severity, counts: Counts, threshold: float) -> Table:
    """Knots between which the survival is a power law. A point mass has a knot on each side."""

    def rates(amounts: Floats) -> Floats:
        return counts.mean[:, None] * survivals(severity, amounts)

    knots = threshold * np.exp(np.append(np.arange(8.0), np.arange(8, 70, 3)))
    knots = knots[: np.count_nonzero(rates(knots).mean(axis=0) > RAREST) + 2]
    masses = severity.masses[severity.masses > threshold]
    knots = np.unique(
        np.concatenate([knots, masses, np.nextafter(masses, 0), [max(severity.floor, threshold)]])
    )
    found = rates(knots)
    rough = np.ones(len(knots) - 1, bool)
    while len(left := np.flatnonzero(rough & (knots[1:] > 1.0002 * knots[:-1]))):
        middles = np.sqrt(knots[left] * knots[left + 1])
        true = rates(middles)
        error = np.abs(np.sqrt(found[:, left] * found[:, left + 1]) - true).mean(axis=0)
        # Beyond a cliff, both the survival and its interpolation are next to nothing.
        steep = found[:, left].mean(axis=0) > STEEPEST * true.mean(axis=0) + RAREST
        rough[:] = False
        rough[left] = steep | (error > TOLERANCE * true.mean(axis=0) + RAREST)
        rough = np.insert(rough, left, rough[left])
        knots, found = np.insert(knots, left + 1, middles), np.insert(found, left + 1, true, axis=1)
    # Between a mass's two knots, every claim is exactly the mass.
    knots = np.where(np.isin(knots, np.nextafter(masses, 0)), np.nextafter(knots, np.inf), knots)
    logs = np.minimum.accumulate(np.log(np.maximum(found, 1e-30)), axis=1)
    return knots, np.diff(np.log(knots)), np.ascontiguousarray(logs, np.float32)
