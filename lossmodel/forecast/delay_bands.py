"""Claim size against delay."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.forecast.delays import Delays

BANDS = 24
PER_HINGE = 400  # each bend in size against delay needs four times the claims of the one before


@dataclass(frozen=True)
class DelayBands:
    """Claims by their delay as the file measures it, which may be only to the year."""

    columns: Floats  # (groups of claims, k)
    band: Ints  # of each group
    grid: Floats  # (bands, k); the last band is of the delays longer than any seen
    of_cell: Floats  # (cells, bands): where a claim of each true delay is measured

    @classmethod
    def of(cls, delays: Delays) -> Self:
        seen = delays.seen
        given = seen.given(delays.shares.mean(axis=0))
        delay, total = given @ delays.middles, seen.counts.sum()
        typical, order = np.average(delay, weights=seen.counts), np.argsort(delay)
        # Size may go with a power of the delay or grow exponentially, and then bend where claims allow it.
        levels = np.array([0.5, 0.9, 0.2][: int(np.log(max(total / PER_HINGE, 1)) / np.log(4))])
        hinges = delay[order][np.searchsorted(seen.counts[order].cumsum(), levels * total)]
        columns = np.column_stack(
            [np.log(delay / typical + 0.1), np.maximum(delay[:, None] - np.append(0, hinges), 0) / typical]
        )
        columns = columns[:, _independent(columns)]
        band = np.unique((BANDS * np.sqrt(delay / delay.max())).round(), return_inverse=True)[1]
        member = (band == np.arange(band.max() + 1)[:, None]) * seen.counts
        grid = member @ columns / member.sum(axis=1, keepdims=True)
        of_cell = np.pad(given.T @ member.T, ((0, 0), (0, 1)))
        of_cell[delays.longest :, -1] = 1
        empty = np.flatnonzero(of_cell.sum(axis=1) < 1e-100)
        of_cell[empty, band[np.abs(delay - delays.middles[empty, None]).argmin(axis=1)]] = 1
        return cls(columns, band, np.vstack([grid, grid[-1]]), of_cell / of_cell.sum(axis=1, keepdims=True))

    def mean_sizes(self, claims: Claims, delays: Delays, years: Ints, year: Ints) -> Floats:
        """(years, bands), by a Gamma regression on time and delay. Only the report uses them."""
        time = (years - years[-1]) / 10
        rows = np.column_stack(
            [
                np.ones(len(years) * len(self.grid)),
                np.repeat(time, len(self.grid)),
                np.tile(self.grid, (len(years), 1)),
            ]
        )
        cell, mean = year * len(self.grid) + self.band[delays.seen.group], claims.loss.mean()
        if claims.signed:
            return np.full((len(years), len(self.grid)), mean or 1.0)
        counts, totals = (np.bincount(cell, weights, len(rows)) for weights in (None, claims.loss / mean))
        slopes, ridge = np.zeros(rows.shape[1]), np.diag([1e-6] + [4.0] * (rows.shape[1] - 1))
        for _ in range(30):
            ratios = totals * np.exp(-rows @ slopes)
            slopes += np.linalg.solve(
                rows.T * np.maximum(ratios, counts) @ rows + ridge,
                rows.T @ (ratios - counts) - ridge @ slopes,
            )
        return mean * np.exp(rows @ slopes).reshape(len(years), -1)


def _independent(columns: Floats) -> list[int]:
    """With delays in whole years there may be fewer distinct ones than columns."""
    kept: list[int] = []
    for index in range(columns.shape[1]):
        if np.linalg.matrix_rank((columns - columns[0])[:, [*kept, index]], 0.05) > len(kept):
            kept.append(index)
    return kept
