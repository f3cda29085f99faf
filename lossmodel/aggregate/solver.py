"""A year's loss by FFT, on grids that are chosen and checked automatically.

One grid cannot serve a heavy tail's median and its 1-in-1,000 year. But the distribution up to an amount
depends only on the claims up to it, so a ladder of short grids, each `RATIO` times as wide as the last, can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossmodel.aggregate.compound import LEAST_ATOM, Atoms, Loss, in_chunks
from lossmodel.aggregate.distribution import Distribution, Table
from lossmodel.aggregate.kernels import tabulate
from lossmodel.arrays import Floats, Ints
from lossmodel.severity.lattice import Lattice

RATIO = 8
FIRST_POINTS, MOST_POINTS = 512, 1 << 14
MOST_WORK = 4_500_000  # for all draws on one grid
MOST_FINER, MOST_WIDER = 32, 14  # rungs beside the first; a quantile beyond the widest counts as infinite
TOLERANCE = 5e-4
PROBES, LEAST_PROBES = 24, 8  # fewer where a transform is dear
WIDEST = 4  # spans; a wider distribution's grids start at zero
NEGLIGIBLE = 1e-6  # the probability within a grid, below which a draw is left out of it

# glibc hands freed memory back unless it has seen a block this large. The transforms' temporary arrays
# would then be faulted in anew at every step, which takes as long as the arithmetic.
np.empty(30_000_000, np.uint8)


@dataclass(frozen=True)
class Solution:
    distribution: Distribution
    error: float  # the largest relative change of a VaR or TVaR on grids twice as fine


@np.errstate(all="ignore")  # infinite figures are answers
def solve(loss: Loss, draws: Ints, levels: Sequence[float], reach: float = 0.0) -> Solution:
    """The distribution for these draws, accurate at the levels and known at least up to `reach`.

    Grids are refined until a few draws agree with those twice as fine.
    """
    count = max(PROBES * FIRST_POINTS // loss.effort(FIRST_POINTS), LEAST_PROBES)
    probes = np.unique(np.linspace(0, len(draws) - 1, count).astype(int))
    least, span = _first_grid(loss, draws, levels)

    def on_grids(points: int, rows: Ints | slice = slice(None)) -> Distribution:
        return _Ladder(loss, draws[rows], least[rows], Lattice(span, points)).climbed(levels, reach)

    def figures(found: Distribution) -> Floats:
        return np.hstack([var := found.var(levels), found.tvar(levels, var)]).T

    points, found = FIRST_POINTS, on_grids(FIRST_POINTS)
    coarse = figures(found)[:, probes]
    # Measured from the least possible loss, so that a narrow distribution is judged by its own width.
    while (
        _change(coarse - least[probes], (fine := figures(on_grids(2 * points, probes))) - least[probes])
        > TOLERANCE
    ):
        if points == MOST_POINTS or max(len(draws), PROBES) * loss.effort(2 * points) > MOST_WORK:
            break
        points, coarse = 2 * points, fine
    return Solution(found if points == FIRST_POINTS else on_grids(points), _change(coarse, fine))


@np.errstate(all="ignore")
def sketch(loss: Loss, draws: Ints, levels: Sequence[float]) -> Distribution:
    """On the first grids, unchecked: for so few draws that their own scatter is far larger."""
    least, span = _first_grid(loss, draws, levels)
    return _Ladder(loss, draws, least, Lattice(span, FIRST_POINTS)).climbed(levels, 0.0)


def _first_grid(loss: Loss, draws: Ints, levels: Sequence[float]) -> tuple[Floats, float]:
    """Where it starts for each draw, and its span."""
    least, high = loss.bounds(draws, 1 - max(levels))
    span = 1.25 * float(np.quantile(high - least, 0.9))
    # The tilt magnifies what lies below a grid, which swamps a grid far narrower than the distribution.
    return np.where(high - least > WIDEST * span, 0.0, least), span


def _change(coarse: Floats, fine: Floats) -> float:
    """Root mean square over the draws, of the worst figure. A draw near zero has the others' scale."""
    known = np.isfinite(coarse) & np.isfinite(fine)
    coarse, fine = np.where(known, coarse, 0), np.where(known, fine, 0)
    scale = np.maximum(fine, np.quantile(fine, 0.9, axis=1, keepdims=True))
    return float(
        np.sqrt((((coarse - fine) / np.maximum(scale, 1e-6 * fine.max() + 1e-300)) ** 2).mean(axis=1)).max()
    )


class _Rung(NamedTuple):
    offsets: Floats
    above: Table
    excess: Table


class _Ladder:
    def __init__(self, loss: Loss, draws: Ints, least: Floats, first: Lattice) -> None:
        self.loss, self.draws, self.first = loss, draws, first
        self.atoms, self.origins = loss.atoms(draws), np.zeros(len(draws))
        if self.atoms.probabilities.max() < LEAST_ATOM**2:
            # With many claims, each draw's grid starts where its own distribution does.
            self.atoms = Atoms(np.empty(0), np.zeros((1, 0), np.int64), np.zeros((len(draws), 1)))
            self.origins = least
        self.rest = 1 - self.atoms.probabilities.sum(axis=1)
        # E[S - origin], atoms aside.
        self.mean = loss.mean(draws, first) - self.origins - self.atoms.probabilities @ self.atoms.amounts

    def climbed(self, levels: Sequence[float], reach: float) -> Distribution:
        everyone, tail = np.arange(len(self.draws)), 1 - max(levels)
        rungs, span = [self._rung(self.first.span, everyone)], self.first.span
        start = self.rest + self.atoms.probabilities @ (self.atoms.amounts > 0)
        for _ in range(MOST_FINER):
            span /= RATIO
            end = self._read(rungs[0]).survival(self.origins[:, None] + span)[:, 0]
            if not self._too_coarse(start, end, levels, span):
                break
            rows = np.flatnonzero((start - end > NEGLIGIBLE) | (self.origins == 0))
            rungs.insert(0, self._rung(span, rows, unreached=True))
        span = self.first.span
        for _ in range(MOST_WIDER):
            ends = self.origins + rungs[-1].offsets[-1]
            left = self._read(rungs[-1]).survival(ends[:, None])[:, 0]
            pooled = (self._joined(rungs).survival([ends.min()]) if self.origins.any() else left).mean()
            # A draw goes on for its own quantile, or while it has a share in the pooled one.
            wanted = np.where(ends < reach, 1e-10, tail * (1e-4 if pooled > tail else 1))
            if not len(short := np.flatnonzero(left > wanted)):
                break
            span *= RATIO
            rungs.append(self._rung(span, short))
        return self._joined(rungs)

    def _too_coarse(self, start: Floats, end: Floats, levels: Sequence[float], span: float) -> bool:
        """Whether enough draws to move an interval have a quantile within `span`, where a step shows.

        `start` and `end` are the survival at its two ends.
        """
        step = RATIO * span / self.first.used
        matters = step > TOLERANCE * self.origins
        return any(
            (matters & (end <= 1 - level) & (1 - level < start)).mean() > 0.04
            or (matters.any() and end.mean() <= 1 - level < start.mean())
            for level in levels
        )

    def _rung(self, span: float, rows: Ints, unreached: bool = False) -> _Rung:
        """The tables up to `span`. Other draws than `rows` lie wholly below, or beyond if `unreached`."""
        lattice = Lattice(span, self.first.points)
        step, margin = lattice.step, lattice.margin
        offsets = step * (np.arange(lattice.used) + 0.5)
        above, excess = np.zeros((2, len(self.draws), lattice.used), np.float32)
        if unreached:
            above[:], excess[:] = self.rest[:, None], self.mean[:, None] - self.rest[:, None] * offsets
        claims = lattice.of_amounts(np.minimum(self.atoms.sizes, lattice.edges[-1]))
        of_atoms = np.array(
            [np.prod(claims[row > 0] ** row[row > 0, None], axis=0) for row in self.atoms.claims]
        )
        of_atoms *= np.exp(-margin * lattice.exponents)
        for chunk in in_chunks(self.loss, rows, lattice):
            origins = self.origins[chunk] if self.origins.any() else np.zeros(1)
            transform = self.loss.transform(self.draws[chunk], lattice, margin * step - origins)
            transform -= (self.atoms.probabilities[chunk] @ of_atoms.view(float)).view(complex)
            probabilities, rest, mean = lattice.probabilities(transform), self.rest[chunk], self.mean[chunk]
            tabulate(probabilities, step, rest, mean, chunk, above, excess)
        return _Rung(offsets, above, excess)

    def _joined(self, rungs: list[_Rung]) -> Distribution:
        """Each rung from where the finer one ends."""
        parts = [_Rung(np.zeros(1), *np.array([self.rest, self.mean], np.float32)[:, :, None])]
        for rung in rungs:
            start = np.searchsorted(rung.offsets, parts[-1].offsets[-1], side="right")
            parts.append(_Rung(rung.offsets[start:], rung.above[:, start:], rung.excess[:, start:]))
        return self._read(_Rung(*(np.concatenate(tables, axis=-1) for tables in zip(*parts, strict=True))))

    def _read(self, rung: _Rung) -> Distribution:
        """Right from the rung's first offset to its last."""
        order = np.argsort(self.atoms.amounts)
        return Distribution(
            self.origins, *rung, self.atoms.amounts[order], self.atoms.probabilities[:, order]
        )
