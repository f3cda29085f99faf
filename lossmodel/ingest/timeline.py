"""Where claims lie in time, and where they are too few to have been observed.

Days are counted from 1970, as in NumPy. Stretches are compared in operational time: whole years, plus the
share of all claims that fall earlier in their year. So a season without claims takes no time.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from lossmodel.arrays import Dates, Floats, Ints

YEAR = 365.25
SURPRISE = 2e-4  # the probability below which so few claims cannot be a quiet spell
THIN = 8  # a stretch that is not observed holds less than one in so many of the claims expected
ENOUGH = 10  # claims that a rate is taken from, at least
LEAST_VARIANCE = 0.05  # of a year's relative rate
QUIET_END = 5  # claims that a gap at an end would have held, before it counts as unobserved


def day_number(day: date) -> int:
    return int(np.datetime64(day, "D").view(np.int64))


def as_date(day: int) -> date:
    return date.fromordinal(int(day) + date(1970, 1, 1).toordinal())


def months_of(days: ArrayLike) -> Ints:
    return np.asarray(days, dtype="datetime64[D]").astype("datetime64[M]").view(np.int64)


def month_start(months: ArrayLike) -> Ints:
    return np.asarray(months, dtype="datetime64[M]").astype("datetime64[D]").view(np.int64)


def calendar_years(days: ArrayLike) -> Ints:
    return months_of(days) // 12 + 1970


def new_year(years: ArrayLike) -> Ints:
    return month_start((np.asarray(years) - 1970) * 12)


@dataclass(frozen=True)
class Timeline:
    days: Ints  # distinct, rising
    counts: Ints
    omitted: tuple[int, ...] = ()  # years that take no time, as they say nothing of the others

    @classmethod
    def of(cls, dates: Dates, omitted: Collection[int] = ()) -> Self:
        undated = np.isnat(dates)
        days = (dates[~undated] if undated.any() else dates).view(np.int64)
        first = days.min(initial=0)
        counts = np.bincount(days - first if first else days)  # most books are spared both copies
        return cls(counts.nonzero()[0] + first, counts[counts > 0], tuple(sorted(omitted)))

    def __len__(self) -> int:
        return len(self.days)

    def between(self, first: float, last: float) -> Self:
        kept = (self.days >= first) & (self.days <= last)
        return type(self)(self.days[kept], self.counts[kept], self.omitted)

    @cached_property
    def grain(self) -> int:
        """The months that each date stands for, or 0 where the dates are days."""
        months = months_of(self.days)
        repeated = len(self) > 4 or self.counts.sum() > len(self)
        if not repeated or np.ptp(self.days - month_start(months)) > 3 or (np.diff(months) == 0).any():
            return 0
        return int(np.gcd.reduce(np.append(np.diff(months), 12)))

    @cached_property
    def extent(self) -> tuple[int, int]:
        """From the first day that the earliest date stands for to the last day that the latest does."""
        if not self.grain:
            return int(self.days[0]), int(self.days[-1])
        first, last = months_of(self.days[[0, -1]]) // self.grain * self.grain
        return int(month_start(first)), int(month_start(last + self.grain)) - 1

    @cached_property
    def _weights(self) -> Floats:
        """One storm or one placeholder counts as no more than a busy day."""
        busy = np.quantile(self.counts, 0.9) if len(self) > 3 * ENOUGH else np.inf
        return np.minimum(self.counts, busy)

    @cached_property
    def _season(self) -> Floats:
        """The share of a year's claims that come before each of its days."""
        in_year = self.days - new_year(calendar_years(self.days))
        total = self._weights.cumsum()
        low, high = self.days[np.searchsorted(total, np.array([0.1, 0.9]) * total[-1])]
        if high - low < 1.1 * YEAR and len(np.unique(in_year)) > 4:  # too short to show seasons
            return np.arange(367) / 366
        return np.append(0, np.bincount(in_year, self._weights, 366).cumsum() / total[-1])

    def time(self, days: ArrayLike) -> Floats:
        """At the start of each day."""
        years = calendar_years(days)
        within = np.where(np.isin(years, self.omitted), 0, self._season[np.asarray(days) - new_year(years)])
        return years - np.searchsorted(self.omitted, years) + within

    def _seen_from(self, side: int) -> tuple[Floats, Floats, Floats]:
        """From the start (1) or the end (-1): each date's time, the claims before it, the rate from it on.

        The rate is the lower of two stretches in a row, each a year or more, so one bad year does not set it.
        """
        edges = side * self.time(np.column_stack([self.days, self.days + 1])).ravel()[::side]
        total = np.append(0, self._weights[::side].cumsum())
        times, before = edges[::2], total[:-1]
        left = edges[-1] - times
        width = np.maximum(times[np.searchsorted(before, before + ENOUGH).clip(max=len(self) - 1)] - times, 1)
        twice = left >= 1.99
        width = np.minimum(width, np.where(twice, left / 2, left))
        one, two = np.interp([times + width, times + 2 * width], edges, np.repeat(total, 2)[1:-1])
        claims = np.where(twice, np.minimum(one - before, two - one), one - before)
        return times, before, claims / np.maximum(width, 1 / 12)

    def core(self, ramp: bool = True) -> Self:
        """Without stray dates: a thin scatter before the claims begin, or a few long after they end."""
        if len(self) < 2:
            return self
        times, before, rate = self._seen_from(1)
        first, half = 0, np.searchsorted(before, self._weights.sum() / 2, side="right")
        while (
            thin := (rate * (times - times[first]) > THIN * (1 + before - before[first]))[first:half]
        ).any():
            first += int(thin.argmax())
        if ramp and first >= QUIET_END:
            # Late reports thicken towards the start of the file. It starts where they near the full rate.
            near = slice(first, np.searchsorted(times, times[first] + 1.5))
            first += int((0.7 * rate[near].max() * times[near] - before[near]).argmax())
        # The last months are often thin only because their claims are yet to come, so here a gap is needed.
        rest = self.between(self.days[first], np.inf)
        times, before, rate = rest._seen_from(-1)
        gap = rate[1:] * np.diff(times) > THIN * (1 + before[1:])
        late = np.flatnonzero(gap & (np.diff(times) > 1.01 * (rest.grain / 12) + 0.25))
        return rest.between(-np.inf, rest.days[-2 - late[-1]]) if len(late) else rest

    @cached_property
    def by_year(self) -> dict[int, float]:
        years, place = np.unique(calendar_years(self.days), return_inverse=True)
        return dict(zip(years.tolist(), np.bincount(place, self._weights).tolist(), strict=True))

    def too_few(self, claims: ArrayLike, expected: ArrayLike) -> np.ndarray:
        """By a negative binomial with the scatter of the years that have claims."""
        counts = np.array(list(self.by_year.values()))
        scatter = (1.48 * np.median(np.abs(np.log(counts / np.median(counts))))) ** 2 - 1 / np.median(counts)
        shape = 1 / (np.clip(scatter, LEAST_VARIANCE, 0.3) + 1 / counts.sum())
        below = special.betainc(shape, np.add(claims, 1), shape / (shape + np.asarray(expected)))
        return (below < SURPRISE) & (THIN * np.asarray(claims) < expected)

    def edge(self, side: int, bound: int | None, slack: float = 0) -> int:
        """The first day observed (side 1) or the last (-1), within a `bound` that something else gives.

        It is the bound, or else the end of the year, or else the outermost claim, if the stretch out to it is
        too quiet. No claims are expected in `slack` days at the end, which is the part not yet reported.
        """
        own = self.extent[::side][0]
        year = int(calendar_years(own))
        whole = int(new_year(year)) if side > 0 else int(new_year(year + 1)) - 1
        rate = self._seen_from(side)[2][0]

        def expected(day: int) -> float:
            gap = side * (own - day) - int(slack)
            ends = np.array([own, own - side * gap]) + (side < 0)
            return float(rate * np.ptp(self.time(ends))) if gap > 7 else 0.0

        if bound is None:
            return own if expected(whole) > QUIET_END else whole
        if not self.too_few(0, expected(bound)):
            return bound
        return own if side * (whole - bound) <= 0 or expected(whole) > QUIET_END else whole

    def holes(self, exposure: dict[int, float]) -> list[int]:
        """Years with exposure, between years with claims, that lack all or half a year of their claims."""
        years = np.array([year for year in sorted(exposure) if year not in self.omitted], dtype=int)
        amounts = np.array([exposure[year] for year in years])
        claims = np.array([self.by_year.get(year, 0.0) for year in years])
        rates = claims / amounts
        # The lower of the highest rates before and after, which no book that only grows or shrinks is below.
        around = np.minimum(np.maximum.accumulate(rates), np.maximum.accumulate(rates[::-1])[::-1])
        full = np.flatnonzero(THIN * rates > around)
        missing: set[int] = set()
        for one, other in pairwise(full):
            if other > one + 1:
                run, rate = slice(one + 1, other), min(rates[one], rates[other], np.median(rates[full]))
                if self.too_few(claims[run].sum(), rate * amounts[run].sum()):
                    missing.update(years[run].tolist())
        # Gaps that straddle a new year, or lie within one.
        lengths = self.time(self.days[1:]) - self.time(self.days[:-1] + 1)
        for gap in np.flatnonzero(lengths > 0.4) if len(full) and self.grain < 12 else ():
            ends = self.days[gap : gap + 2] + np.array([1, -1]) * 31 * (1 + self.grain)
            touched = (years >= calendar_years(ends[0])) & (years <= calendar_years(ends[1]))
            level = np.minimum(around[touched], np.median(rates[full])) * amounts[touched]
            whole = touched.sum() > np.ptp(calendar_years(ends))  # else the exposure has the gap too
            if whole and touched.any() and self.too_few(0, level.min() * lengths[gap] / 2):
                missing.update(years[touched].tolist())
        return sorted(missing)
