"""From the delays to each loss year's share in the file, its missing claims, and their size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.forecast.arrivals import Arrivals, periods
from lossmodel.forecast.delays import Delays, overlap
from lossmodel.ingest.timeline import calendar_years, months_of
from lossmodel.posterior import Posterior

LEAST_SHARE = 1e-6
YEAR_SHAPE = 16  # of the Gamma prior that holds a barely seen year's rate near its neighbours'
BANDS = 24  # of delay, for claim size
PER_HINGE = 400  # claims that pay for one more bend in size against delay


@dataclass(frozen=True)
class Visibility:
    """For each loss year and cell of delay, the part of its claims that the file would hold."""

    years: Ints
    exposure: Floats
    held: Floats  # (years, cells)
    later: Floats  # the part that arrives after the valuation date; the rest came before the file starts

    @classmethod
    def of(cls, cells: pl.DataFrame, arrivals: Arrivals, delays: Delays) -> Self:
        first, last = (cells[end].to_physical().to_numpy() for end in ("first", "last"))
        days, rate = np.arange(first.min(), last.max() + 1), cells["amount"].to_numpy() / (last - first + 1)
        changes = np.bincount(np.append(first, last + 1) - days[0], np.append(rate, -rate))
        years = np.unique(cells["year"].to_numpy()).astype(np.int64)
        exposure = changes.cumsum()[:-1].clip(1e-12 * rate.min())
        origins, ends = periods(days, arrivals.grain)
        since, until = arrivals.visible(origins)
        # A period that the valuation date cuts has had only a part of its losses.
        occurred = np.minimum(until / (ends - origins), 1)[:, None]
        until = np.minimum(until, delays.edges[-2])  # the last cell is never seen
        arrived = overlap(delays.edges, 0 * until, until) / occurred * (days < arrivals.end)[:, None]
        held = arrived - overlap(delays.edges, 0 * until, np.minimum(since, until))
        year = calendar_years(days) == years[:, None]
        weights = year * exposure
        if arrivals.grain < 12:
            weights *= _seasons(days, exposure * (held @ delays.shares.mean(axis=0)), year, arrivals)
        weights /= weights.sum(axis=1, keepdims=True)
        return cls(years, year @ exposure, weights @ held, 1 - weights @ arrived)


def _seasons(days: Ints, effective: Floats, year: np.ndarray, arrivals: Arrivals) -> Floats:
    """Each day's credibility factor for its season: a year whose claims fall late is less complete."""
    counts = np.bincount((arrivals.origin - days[0]).clip(0, len(days) - 1), minlength=len(days))
    expected = effective * ((year @ counts / (year @ effective).clip(1e-300)) @ year)
    season = months_of(days) % 12 // max(arrivals.grain, 1)
    actual, expected = np.bincount(season, counts), np.bincount(season, expected).clip(1e-9)
    variance = max((((actual - expected) ** 2 / expected).sum() - len(actual)) / expected.sum(), 1e-9)
    return ((1 + variance * actual) / (1 + variance * expected))[season]


def claims_in_all(counts: Floats, exposure: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Draws of each year's expected claims, seen or not: the chain ladder's, unless it has few to go on."""
    near = np.abs(np.arange(len(counts)) - np.arange(len(counts))[:, None]) <= 2
    usual = exposure * (counts @ near + 0.5) / ((exposure * shares) @ near)
    return rng.gamma(YEAR_SHAPE + counts, 1 / (YEAR_SHAPE / usual + shares))


@dataclass(frozen=True)
class DelayMix:
    """Columns of delay for the regression of claim size, and their mix over all claims, seen yet or not."""

    columns: Floats  # (claims, k)
    grid: Floats  # (points, k)
    offset: Floats  # (points,): a log factor on top of grid @ coefficients
    shares: Posterior[Floats]  # (draws, points), among the claims that are large enough to be seen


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
            return np.full((len(years), len(self.grid)), mean)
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
