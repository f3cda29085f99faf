"""A segment's claims, sorted and counted once for all its fits."""

from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple, Self

import numpy as np

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.kernels.likelihood import Nodes
from lossmodel.fitting.ties import Ceiling, point_masses
from lossmodel.severity.kernels.mixture import Points

LEAST_CLAIMS = 5
LEAST_AMOUNTS = 3
FINE_BINS = (1024, 256, 128)  # for the three sums; a survival is smoother than a density


class TooFewClaims(ValueError):
    """No mixture can be fitted; the message says why."""


class Sums(NamedTuple):
    """The likelihood's three sums."""

    exact: WeightedPoints  # not on a point mass
    censored: WeightedPoints
    truncated: WeightedPoints  # less those at the floor, whose term is zero


@dataclass(frozen=True)
class ClaimSummary:
    floor: float
    signed: bool
    masses: WeightedPoints
    sums: Sums
    fine: Sums  # so finely compressed that it stands in for the claims while a fit is checked
    quantile_grid: Floats  # the exact claims' quantiles at 0, 0.001, ..., 1
    spread: float
    ceiling: Ceiling
    seconds: float  # that sorting and compressing took, which every fit counts as its own

    @classmethod
    def of(cls, claims: Claims) -> Self:
        started = perf_counter()
        uncensored = WeightedPoints.of(claims.loss[~claims.censored])
        heaps = point_masses(uncensored)
        masses = WeightedPoints(uncensored.values[heaps], uncensored.counts[heaps])
        exact = WeightedPoints(np.delete(uncensored.values, heaps), np.delete(uncensored.counts, heaps))
        if exact.counts.sum() < LEAST_CLAIMS or len(exact) < LEAST_AMOUNTS:
            raise TooFewClaims(
                f"A mixture needs at least {LEAST_CLAIMS} claims of {LEAST_AMOUNTS} different "
                "amounts, besides "
                f"censored claims and point masses. This segment has {exact.counts.sum():,.0f} of "
                f"{len(exact):,}."
            )
        above_floor = claims.truncation > claims.floor
        if claims.floor in masses.values:
            above_floor = above_floor | claims.strict
        sums = Sums(
            exact, WeightedPoints.of(claims.loss[claims.censored]), counted_entries(claims, above_floor)
        )
        fine = Sums(
            *(
                part.compressed(np.union1d(part.edges(bins), masses.values))
                for part, bins in zip(sums, FINE_BINS, strict=True)
            )
        )
        quantile_grid = exact.quantile(np.linspace(0, 1, 1001))
        spread = float(quantile_grid[750] - quantile_grid[250]) or float(np.ptp(exact.values))
        ceiling = Ceiling.over(exact, spread, claims.signed)
        return cls(
            claims.floor,
            claims.signed,
            masses,
            sums,
            fine,
            quantile_grid,
            spread,
            ceiling,
            perf_counter() - started,
        )

    @property
    def median(self) -> float:
        return float(self.quantile_grid[500])

    def quantile(self, probability: Floats) -> Floats:
        return np.interp(probability, np.linspace(0, 1, len(self.quantile_grid)), self.quantile_grid)

    def nodes(self, sums: Sums) -> Nodes:
        cuts = np.concatenate([sums.censored.values, sums.truncated.values])
        return Nodes(
            Points.at(self.floor, self.masses.values, sums.exact.values, cuts),
            np.concatenate([sums.exact.counts, sums.censored.counts, -sums.truncated.counts]),
            self.masses.counts,
            self.ceiling.at(sums.exact.values),
            self.ceiling.stiffness,
        )


def entry_points(claims: Claims, which: Flags | Ints) -> Floats:
    """The least loss at which each of these claims would have been seen."""
    truncation = claims.truncation[which]
    return np.where(claims.strict[which], np.nextafter(truncation, np.inf), truncation)


def counted_entries(claims: Claims, which: Flags) -> WeightedPoints:
    if {"truncation", "strict"} <= claims.shared_terms().keys() and which.any():  # nothing to sort
        return WeightedPoints(
            entry_points(claims, np.arange(1)), np.array([np.count_nonzero(which)], dtype=float)
        )
    return WeightedPoints.of(entry_points(claims, which))
