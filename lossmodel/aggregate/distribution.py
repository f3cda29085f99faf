"""The distribution of a year's loss, for each draw and for all of them pooled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq

from lossmodel.arrays import Floats

type Table = NDArray[np.float32]


@dataclass(frozen=True)
class Distribution:
    """Atoms, and tables of the rest at `origins + offsets`. With atoms that matter, all origins are zero."""

    origins: Floats  # (draws,)
    offsets: Floats  # rising from 0
    above: Table  # (draws, offsets): P(S > x), atoms aside
    excess: Table  # E[max(S - x, 0)], atoms aside
    atoms: Floats  # their amounts, rising
    probabilities: Floats  # (draws, atoms)

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, draws: slice) -> Self:
        tables = {
            name: getattr(self, name)[draws] for name in ("origins", "above", "excess", "probabilities")
        }
        return replace(self, **tables)

    def _read(self, table: Table, offsets: Floats) -> Floats:
        right = np.searchsorted(self.offsets, offsets).clip(1, len(self.offsets) - 1)
        low, high = self.offsets[right - 1], self.offsets[right]
        share, rows = ((offsets - low) / (high - low)).clip(0, 1), np.arange(len(self))
        before, after = table[rows, right - 1], table[rows, right]
        return np.where(np.isinf(before), np.inf, before * (1 - share) + after * share)

    @cached_property
    def _atoms_from(self) -> Floats:
        """(draws, atoms + 1): the probability of each atom and those after it."""
        return np.pad(self.probabilities[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))

    def _survival(self, offsets: Floats, at_too: bool = False) -> Floats:
        first = np.searchsorted(self.atoms, offsets, side="left" if at_too else "right")
        return self._read(self.above, offsets) + self._atoms_from[np.arange(len(self)), first]

    def survival(self, x: ArrayLike) -> Floats:
        """P(S > x), at one amount or at one for each draw."""
        return self._survival(np.asarray(x, dtype=float) - self.origins).clip(0, 1)

    def stop_loss(self, x: ArrayLike) -> Floats:
        """E[max(S - x, 0)]."""
        offsets = np.asarray(x, dtype=float) - self.origins
        on_atoms = (self.probabilities * np.maximum(self.atoms - offsets[:, None], 0)).sum(axis=1)
        return np.maximum(self._read(self.excess, offsets), 0) + np.maximum(-offsets, 0) + on_atoms

    def var(self, level: float) -> Floats:
        """The smallest x with P(S <= x) >= level; infinite where that lies beyond the table."""
        stops = np.union1d(self.offsets, self.atoms[self.atoms < self.offsets[-1]])
        tail, low, high = 1 - level, np.zeros(len(self), int), np.full(len(self), len(stops) - 1)
        while (high - low > 1).any():
            middle = (low + high) // 2
            beyond = self._survival(stops[middle]) > tail
            low, high = np.where(beyond, middle, low), np.where(beyond, high, np.maximum(middle, low + 1))
        start, end = self._survival(stops[low]), self._survival(stops[high], at_too=True)
        share = ((start - tail) / np.maximum(start - end, 1e-300)).clip(0, 1)
        found = self.origins + (1 - share) * stops[low] + share * stops[high]
        return np.where(self._survival(stops[high]) > tail, np.inf, found)

    def predictive_var(self, level: float) -> float:
        """The VaR of the distribution that pools all draws."""
        low, high = self.origins.min(), self.origins.max() + self.offsets[-1]
        # On this scale the search is as quick at the table's fine end as at its coarse one.
        unit = self.offsets[1]
        farthest = np.arcsinh((high - low) / unit) + 1e-9

        def gap(y: float, tables: Distribution) -> float:
            return float(tables.survival(low + unit * np.sinh(y)).mean()) - (1 - level)

        if gap(0, self) <= 0 or gap(farthest, self) > 0:
            return float(low) if gap(0, self) <= 0 else np.inf
        # brentq leaves its function in a reference cycle, so tables in a closure would stay in memory.
        root = brentq(gap, 0, farthest, args=(self,), xtol=1e-8)
        found = float(low + unit * np.sinh(root))
        return float(next(iter(self.atoms[np.isclose(self.atoms, found, rtol=1e-6, atol=0)]), found))

    def tvar(self, level: float, var: ArrayLike) -> Floats:
        """The average VaR above `level`, which stays right where an atom straddles the level."""
        start = np.asarray(var, dtype=float)
        return start + self.stop_loss(np.where(np.isfinite(start), start, 0)) / (1 - level)
