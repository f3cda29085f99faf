"""A segment's counts by year, corrected for the losses that deductibles and thresholds kept out of sight."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.forecast.poisson_gamma import PoissonGammaModel
from lossmodel.ingest.exposure import UNDATED, Exposure
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity

BINS = 16  # of entry points, for the draws' corrections


def years_of(dates: NDArray[np.datetime64]) -> pl.Series:
    return pl.Series("year", dates, dtype=pl.Date).dt.year().fill_null(UNDATED)


def _summed(severity: Severity, entries: Floats, weights: Floats, power: int) -> Floats:
    """The sum of weight * S(entry) ** power for each draw, as cheap for many entries as for few."""
    values, place = np.unique(np.maximum(entries, severity.floor), return_inverse=True)
    points = WeightedPoints(values, np.bincount(place, weights))
    if len(points) > 1:
        points = points.compressed(np.union1d(points.edges(BINS), np.append(severity.masses, severity.floor)))
    return severity.reaching(points.values) ** power @ points.counts


def _tallied(claims: Claims, years: pl.Series | None) -> pl.DataFrame:
    """The `claims` of each `year` and `entry` point."""
    terms = {"truncation": claims.truncation, "strict": claims.strict}
    shared = {name: terms[name][0] for name in claims.shared_terms() if name in terms and len(claims)}
    year = pl.repeat(UNDATED, len(claims), eager=True).alias("year") if years is None else years
    rows = pl.DataFrame([year, *(pl.Series(name, terms[name]) for name in terms if name not in shared)])
    counted = rows.group_by(pl.all()).len("claims").with_columns(**shared).sort(pl.all())
    lowest = counted["truncation"].to_numpy()
    entry = np.where(counted["strict"].to_numpy(), np.nextafter(lowest, np.inf), lowest)
    return counted.select("year", pl.col("claims").cast(float), entry=entry)


def losses_behind(claims: Claims, plug_in: Severity) -> float:
    """How many losses reached the floor, seen or not: each claim counts as 1 / S(its entry point)."""
    tally = _tallied(claims, None)
    return float(_summed(plug_in, tally["entry"].to_numpy(), tally["claims"].to_numpy(), -1)[0])


@dataclass(frozen=True)
class History:
    """A segment's claims, when they happened, and what they are counted against."""

    claims: Claims
    dates: NDArray[np.datetime64] | None
    exposure: Exposure

    @cached_property
    def cells(self) -> pl.DataFrame:
        undated = self.dates is None or np.isnat(self.dates).all()
        return self.exposure.cells.with_columns(year=UNDATED) if undated else self.exposure.cells

    @cached_property
    def tally(self) -> pl.DataFrame:
        dates = None if self.cells["year"].min() == UNDATED else self.dates
        return _tallied(self.claims, None if dates is None else years_of(dates))


@dataclass(frozen=True)
class Experience:
    """One entry for each year with exposure, empty or not."""

    years: Ints
    claims: Floats
    exposure: Floats
    groups: PoissonGammaModel  # at the point estimate of the severity, with exposure in forecast years
    correction: Floats  # what each severity draw multiplies the rate by
    seen: Floats  # the share of each year's losses that showed as claims
    errors: Floats  # (draws, years): the log of each year's true share reported, over that in `exposure`

    @property
    def dated(self) -> bool:
        return bool(self.years.any())

    def before(self, year: int, draws: int) -> "Experience":
        """The earlier years, with the severity taken as known."""
        past = self.years < year
        groups = PoissonGammaModel(self.groups.events[past], self.groups.exposure[past])
        counted = self.years[past], self.claims[past], self.exposure[past], groups
        return Experience(*counted, np.ones(draws), self.seen[past], self.errors[:, past])

    def recounted(self, claims: Floats, shares: Posterior[Floats], present: Floats) -> "Experience":
        """With the claims of an earlier file, which held `shares` of each year in place of `present`."""
        events = self.groups.events * claims / np.maximum(self.claims, 1)
        groups = PoissonGammaModel(events, self.groups.exposure * shares.point[0] / present)
        return replace(self, claims=claims, groups=groups, errors=np.log(shares.draws / shares.point))

    def with_silent(self, share: float) -> "Experience":
        """Where this share of the exposure had deductibles that showed no claim."""
        groups = replace(self.groups, exposure=self.groups.exposure * (1 - share))
        return replace(self, groups=groups, seen=self.seen * (1 - share))

    @classmethod
    def of(cls, history: History, posterior: Posterior[Severity], shares: Posterior[Floats]) -> Self:
        """`shares` are those of each year's claims that are in the file."""
        severity, plug_in = posterior.draws, posterior.point
        claims, exposure, cells, tally = history.claims, history.exposure, history.cells, history.tally
        years, cell_year = np.unique(cells["year"].to_numpy(), return_inverse=True)
        # Claims with no date are spread over the years as the others are: like a lower share reported.
        dated = tally.filter(pl.col("year").is_in(years.tolist()))
        counts, claim_year = dated["claims"].to_numpy(), np.searchsorted(years, dated["year"].to_numpy())
        amounts = cells["amount"].to_numpy() * (counts.sum() / len(claims) if counts.sum() else 1.0)
        shares = shares if shares.point.shape[1] == len(years) else Posterior.of(np.ones((1, len(years))))
        amounts = amounts * shares.point[0, cell_year]
        by_year, exposed = np.bincount(claim_year, counts, len(years)), np.bincount(cell_year, amounts)
        if "entry" in cells.columns:
            # Exposure at entry point d shows a share S(d) of its losses.
            entries = cells["entry"].to_numpy()
            effective = np.bincount(cell_year, amounts * plug_in.reaching(entries)[0])
            events, seen = by_year, effective / exposed
            correction = _summed(plug_in, entries, amounts, 1) / _summed(severity, entries, amounts, 1)
        else:
            # A claim stands for w = 1 / S(d) losses. Their sum is as exact as (sum w)^2 / sum w^2 events.
            entries = dated["entry"].to_numpy()
            each = 1 / plug_in.reaching(entries)[0]
            losses = np.bincount(claim_year, counts * each, len(years))
            size = counts @ each**2 / losses.sum() if len(claims) else 1.0
            events, effective = losses / size, exposed / size
            seen = np.divide(
                by_year, losses, out=np.full(len(years), by_year.sum() / losses.sum()), where=losses > 0
            )
            correction = _summed(severity, entries, counts, -1) / _summed(plug_in, entries, counts, -1)
        return cls(
            years,
            by_year,
            exposed,
            PoissonGammaModel(events, effective / exposure.forecast),
            correction,
            seen,
            np.log(shares.draws / shares.point),
        )
