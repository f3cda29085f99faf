"""Blocks of simulated years for a whole book.

A scrambled Sobol sequence picks each year's posterior draw, and each source's small total and largest claims.
Every block shifts it at random, so blocks are independent, and all years are equally likely.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads its slow submodules only when they are used
from numpy.typing import NDArray

from lossmodel.aggregate.copulas import Copula
from lossmodel.aggregate.draw_kernels import STRATIFIED_CLAIMS
from lossmodel.aggregate.events import Events
from lossmodel.aggregate.inversion import SourceTables
from lossmodel.aggregate.years import Years
from lossmodel.arrays import Floats, Ints

BITS = 32
STRETCH = 12.0  # importance sampling reaches years as rare as e^-12


@dataclass(frozen=True)
class Stream:
    """A source, ready to draw from."""

    tables: SourceTables
    segment: int | Events  # where its losses go

    @property
    def claims(self) -> Floats:
        """The entries that it adds to a year's large claims, for each draw."""
        return self.tables.rates * (self.segment.entries if isinstance(self.segment, Events) else 1)


@dataclass(frozen=True)
class Block:
    years: Years
    totals: Floats  # (sources, years)
    large: list[tuple[Ints, Floats]]  # the years and the amounts of each source's large losses

    def beyond(self, cap: float) -> Floats:
        """(sources, years): the part of the losses that lies above a cap."""
        above = [(year[amount > cap], amount[amount > cap] - cap) for year, amount in self.large]
        return np.array([np.bincount(*own, len(self.years)) for own in above], dtype=float)


@dataclass(frozen=True)
class Simulator:
    streams: list[Stream]
    weights: Floats  # of the tables' draws
    segments: int
    copula: Copula | None

    def points(self, years: int, rng: np.random.Generator) -> NDArray[np.uint32]:
        """(dimensions, years). They are shuffled, since the sequence's neighbours avoid each other."""
        sobol = scipy.stats.qmc.Sobol(1 + (1 + STRATIFIED_CLAIMS) * len(self.streams), bits=BITS, rng=rng)
        points = rng.permutation(sobol.random_base2((years - 1).bit_length())[:years])
        return np.ascontiguousarray(points.T * 2.0**BITS, np.uint32)

    def predictive(self, points: NDArray[np.uint32], rng: np.random.Generator) -> Block:
        uniforms = _shifted(points, rng)
        rows = np.searchsorted(self.weights.cumsum()[:-1], uniforms[0])
        return self._block(rows, uniforms[1:], self.copula, rng)

    def for_each_draw(
        self, draws: Ints, points: NDArray[np.uint32], seed: int, stretched: bool
    ) -> tuple[Block, Floats]:
        """The same random years under each of these draws in turn, and the weight of each of those years.

        `stretched` makes one source's year a rare one half of the time, and leaves the copula out.
        """
        rng = np.random.default_rng(seed)
        uniforms, weights = _shifted(points, rng), np.ones(points.shape[1])
        if stretched:
            dimensions = 2 * len(self.streams)  # the small totals and the largest claims
            years = np.flatnonzero(uniforms[0] < 0.5)
            chosen = 1 + (2 * dimensions * uniforms[0, years]).astype(int), years
            uniforms[chosen] = np.exp(-STRETCH * uniforms[chosen])
            own = uniforms[1 : 1 + dimensions]
            weights = 2 / (1 + ((own > np.exp(-STRETCH)) / (STRETCH * own)).mean(axis=0))
        rows = np.repeat(draws, len(weights))
        block = self._block(rows, uniforms[1:], None if stretched else self.copula, rng)
        return block, weights / weights.sum()

    def _block(self, rows: Ints, uniforms: Floats, copula: Copula | None, rng: np.random.Generator) -> Block:
        """The uniforms are repeated as often as the rows need, and years are reordered within each repeat."""
        count, period = len(rows), uniforms.shape[1]
        seeds = rng.integers(2**64, size=(len(self.streams), period), dtype=np.uint64)
        ranks = copula.sample(period, rng).argsort(axis=1) if copula else None
        totals, by_source = np.zeros((self.segments, count)), np.empty((len(self.streams), count))
        claims, large = [], []
        for place, stream in enumerate(self.streams):
            own = np.tile(uniforms[place :: len(self.streams)], count // period)
            small, year, amount = stream.tables.draw(rows, own, np.tile(seeds[place], count // period))
            total = small + np.bincount(year, amount, count)
            if isinstance(stream.segment, Events):
                time = year + rng.random(len(year))
                event, segment, part, number = stream.segment.split(amount, rng)
                totals += np.outer(stream.segment.mix(self.segments, stream.tables.large[0][0]), small)
                np.add.at(totals, (segment, year[event]), part)
                claims.append((time[event], segment, part, number))
            else:
                if ranks is not None:
                    total, year = _reordered(total, year, ranks[stream.segment])
                totals[stream.segment] += total
                ones = np.ones(len(year))
                claims.append(
                    (year + rng.random(len(year)), np.full(len(year), stream.segment), amount, ones)
                )
            by_source[place] = total
            large.append((year, amount))
        time, *columns = (np.concatenate(column) for column in zip(*claims, strict=True))
        time = time[order := time.argsort()]
        occurrence = (np.diff(time, prepend=-1) > 0).cumsum() - 1
        year = np.minimum(time.astype(np.int64), count - 1)
        return Block(
            Years(totals, year, occurrence, *(column[order] for column in columns)), by_source, large
        )


def _shifted(points: NDArray[np.uint32], rng: np.random.Generator) -> Floats:
    return ((points ^ rng.integers(2**BITS, size=(len(points), 1), dtype=np.uint32)) + 0.5) / 2**BITS


def _reordered(totals: Floats, year: Ints, ranks: Ints) -> tuple[Floats, Ints]:
    """The k-th best year, with its claims, moves to `ranks[k]`."""
    starts = np.arange(0, len(totals), len(ranks))[:, None]
    places = np.empty(len(totals), np.int64)
    places[starts + totals.reshape(-1, len(ranks)).argsort(axis=1)] = starts + ranks
    moved = np.empty_like(totals)
    moved[places] = totals
    return moved, places[year]
