"""The distribution of a year's loss, for each draw and for all of them pooled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lossmodel.arrays import Floats, Ints

type Table = NDArray[np.float32]


@dataclass(frozen=True)
class Distribution:
    """Atoms, and tables of the rest at `origins + offsets`. With atoms that matter, all origins are zero.

    Amounts broadcast against (draws, 1) and levels are a vector. Figures are (draws, amounts or levels).
    """

    origins: Floats  # (draws,)
    offsets: Floats  # rising from 0
    above: Table  # (draws, offsets): P(S > x), atoms aside
    excess: Table  # E[max(S - x, 0)], atoms aside
    atoms: Floats  # their amounts, rising
    probabilities: Floats  # (draws, atoms)

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, draws: slice) -> "Distribution":
        names = "origins", "above", "excess", "probabilities"
        return replace(self, **{name: getattr(self, name)[draws] for name in names})

    def _offsets(self, x: ArrayLike) -> Floats:
        """Where the draws share their origin and the amounts, they share one row of offsets too."""
        return np.atleast_2d(x) - (self.origins[:, None] if self.origins.any() else 0.0)

    def _at(self, table: Table | Floats, columns: Ints) -> Floats:
        return table.ravel()[columns + table.shape[1] * np.arange(len(self))[:, None]]

    def _read(self, table: Table, offsets: Floats) -> Floats:
        left = np.searchsorted(self.offsets[1:-1], offsets)
        low, high = self.offsets[left], self.offsets[left + 1]
        share = ((offsets - low) / (high - low)).clip(0, 1)
        before, after = self._at(table, left), self._at(table, left + 1)
        with np.errstate(invalid="ignore"):
            return np.where(np.isinf(before), np.inf, before * (1 - share) + after * share)

    @cached_property
    def _atoms_from(self) -> Floats:
        """(draws, atoms + 1): the probability of each atom and those after it."""
        return np.pad(self.probabilities[:, ::-1].cumsum(axis=1)[:, ::-1], ((0, 0), (0, 1)))

    def _survival(self, offsets: Floats) -> Floats:
        first = np.searchsorted(self.atoms, offsets, side="right")
        return self._read(self.above, offsets) + self._at(self._atoms_from, first)

    def survival(self, x: ArrayLike) -> Floats:
        """P(S > x)."""
        return self._survival(self._offsets(x)).clip(0, 1)

    def stop_loss(self, x: ArrayLike) -> Floats:
        """E[max(S - x, 0)]."""
        offsets = self._offsets(x)
        on_atoms = (self.probabilities[:, None] * np.maximum(self.atoms - offsets[..., None], 0)).sum(axis=2)
        return np.maximum(self._read(self.excess, offsets), 0) + np.maximum(-offsets, 0) + on_atoms

    @cached_property
    def table(self) -> tuple[Floats, Table]:
        """Rising offsets, with each atom twice, and each draw's survival along them."""
        atoms = self.atoms[(self.atoms > 0) & (self.atoms < self.offsets[-1])]
        if not self.atoms.any():
            return self.offsets, self.above
        offsets = np.sort(np.concatenate([self.offsets, atoms, np.nextafter(atoms, 0)]))
        survival = self._survival(offsets[None]).astype(np.float32)
        return np.where(
            np.isin(offsets, np.nextafter(atoms, 0)), np.nextafter(offsets, np.inf), offsets
        ), survival

    def var(self, levels: ArrayLike) -> Floats:
        """The smallest x with P(S <= x) >= level; infinite where that lies beyond the table."""
        (offsets, survival), tails = self.table, 1 - np.atleast_2d(levels)
        low, width = np.zeros((len(self), tails.size), np.int64), len(offsets) - 1
        while half := width // 2:
            low += half * (self._at(survival, low + half) > tails)
            width -= half
        start, end = self._at(survival, low).astype(float), self._at(survival, low + 1)
        share = ((start - tails) / np.maximum(start - end, 1e-300)).clip(0, 1)
        found = self.origins[:, None] + offsets[low] + share * (offsets[low + 1] - offsets[low])
        return np.where(end > tails, np.inf, found).reshape(len(self), *np.shape(levels))

    def predictive_var(self, levels: ArrayLike, weights: Floats) -> Floats:
        """The VaRs of the distribution that pools all draws."""
        if not self.origins.any():
            above, probabilities = (
                weights[None].astype(np.float32) @ self.above,
                weights[None] @ self.probabilities,
            )
            return Distribution(np.zeros(1), self.offsets, above, above, self.atoms, probabilities).var(
                levels
            )[0]
        # Interpolate between amounts from all over the draws' tables, then also between the answers so far.
        wanted, spread = -np.log1p(-np.atleast_1d(levels)), np.linspace(0, 1, 96)
        origins = self.origins[np.arange(len(spread)) * 37 % len(self)]
        x = np.append(
            origins + self.offsets[(spread * (len(self.offsets) - 1)).astype(int)],
            np.quantile(self.origins, spread[::5]),
        )
        amounts, logs = np.empty(0), np.empty(0)
        for _ in range(5):
            amounts, logs = (
                np.append(amounts, x),
                np.append(logs, -np.log(weights @ self.survival(x) + 1e-300)),
            )
            order = amounts.argsort()
            x = np.interp(wanted, np.maximum.accumulate(logs[order]), amounts[order])
        return np.where(wanted > logs.max(), np.inf, x)

    def tvar(self, levels: ArrayLike, var: Floats) -> Floats:
        """The average VaR above each level, which stays right where an atom straddles the level."""
        return var + self.stop_loss(np.where(np.isfinite(var), var, 0)) / np.subtract(1, levels)
