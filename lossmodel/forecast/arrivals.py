"""When each claim entered the file, and between which dates it could have."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from lossmodel.arrays import Dates, Flags, Ints
from lossmodel.claims import Claims
from lossmodel.config.claims import ClaimSettings
from lossmodel.ingest.exposure import Exposure
from lossmodel.ingest.timeline import Timeline, day_number, month_start, months_of
from lossmodel.ingest.valuations import NEVER, Valuations

type Kind = Literal["report", "settlement", "entry"]
LOST = 7  # claims that would have arrived before the first one did, if the file did not start there


def periods(days: Ints, grain: int) -> tuple[Ints, Ints]:
    """The first day of the period of `grain` months that holds each day, and that of the next period."""
    if not grain or not len(days):
        return days, days + 1
    first = months_of(np.arange(days.min(), days.max() + 1)) // grain * grain
    place = days - days.min()
    return month_start(first)[place], month_start(first + grain)[place]


def _dated(dates: Dates) -> tuple[Ints, Ints]:
    """The period that each date stands for. An empty one is any time."""
    known = ~np.isnat(dates)
    low, high = np.full(len(dates), -NEVER), np.full(len(dates), NEVER)
    if known.any():
        low[known], high[known] = periods(dates[known].view(np.int64), Timeline.of(dates).grain)
    return low, high


def _first_valued(claims: Claims, valuations: Valuations) -> tuple[Ints, Ints]:
    """The period in which each first stood high enough to be one of the claims."""
    days, valued = valuations.crossing(claims), valuations.valued
    if not valuations.snapshots:
        return periods(days, valued.grain)
    previous = np.append(-NEVER, valued.days)[np.searchsorted(valued.days, days)]
    return previous + 1, days + 1


@dataclass(frozen=True)
class Arrivals:
    """Days are counted from 1970, and a delay from the start of the period that the loss date stands for."""

    kind: Kind
    grain: int  # of the loss dates, in months; 0 for days
    origin: Ints
    low: Ints  # each delay is at least this
    high: Ints  # and less than this
    start: int  # the file holds the claims that arrived from this day
    end: int  # up to the day before this one

    @classmethod
    def of(cls, claims: Claims, exposure: Exposure, settings: ClaimSettings) -> Self | None:
        dates, valuations = claims.settled if settings.settled_only else claims.reported, exposure.valuations
        if claims.date is None or not len(claims) or not (exposure.arrivals or valuations):
            return None
        kind: Kind = "settlement" if settings.settled_only else "report"
        first, last = map(day_number, exposure.arrivals) if exposure.arrivals else (-NEVER, NEVER)
        low, high = _dated(dates if dates is not None else np.full(len(claims), "NaT", "datetime64[D]"))
        if valuations:
            since, until = _first_valued(claims, valuations)
            later = (since > low) | (dates is None)
            low, high = np.where(later, since, low), np.where(later, until, high)
            kind, last = "entry", min(last, valuations.last)
            if not exposure.arrivals and not valuations.snapshots:
                first = valuations.valued.extent[0]
        grain = Timeline.of(claims.date).grain
        origin = periods(claims.date.view(np.int64), grain)[0]
        high = np.clip(high - origin, 1, np.maximum(last + 1 - origin, 1))
        low = np.clip(low - origin, 0, high - 1)
        # How many of the claims before the first arrival would have come sooner, by the others' delays?
        sooner = np.searchsorted(np.sort(high[:: 1 + len(high) // 10_000]), first - origin[origin < first])
        truncated = sooner.sum() > LOST * len(high[:: 1 + len(high) // 10_000])
        return cls(kind, grain, origin, low, high, first if truncated else -NEVER, last + 1)

    def visible(self, origins: Ints) -> tuple[Ints, Ints]:
        """The delays at which a loss would be in the file: from the first, and less than the second."""
        return np.maximum(self.start - origins, 0), np.maximum(self.end - origins, 1)

    def by(self, day: int) -> Flags:
        """The claims that are known to have arrived by the end of a day."""
        return self.origin + self.high <= day + 1
