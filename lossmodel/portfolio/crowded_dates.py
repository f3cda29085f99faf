"""Dates that hold far more claims than they could by accident."""

import numpy as np
from scipy import ndimage, special

from lossmodel.arrays import Dates, Ints
from lossmodel.claims import NO_EVENT, Claims
from lossmodel.findings import Finding
from lossmodel.formatting import listed

NEIGHBOURS = 31  # dates with claims, which say what is usual
LEAST_CLAIMS, LEAST_RATIO = 5, 5  # so that a busy weekday of a large book is not named
LONGEST_GAP = 4  # times the usual one
FALSE_ALARM = 1e-3  # in a book of independent claims
YEARLY = 300  # days between dates, from which they stand for years


def _crowded(dates: Dates, tests: int) -> dict[str, int]:
    days = dates[~np.isnat(dates)].astype("datetime64[D]").view(np.int64)
    if not len(days):
        return {}
    counts = np.bincount(days - days.min())
    day = np.flatnonzero(counts)
    if len(day) < 3 or (step := int(np.diff(day).min())) >= YEARLY:
        return {}
    counts, gaps = counts[day], np.gradient(day) / step
    usual = ndimage.median_filter(counts, NEIGHBOURS, mode="reflect")
    capped = np.minimum(counts, 2 * usual + 1).astype(float)
    # A skipped year or a quiet season says nothing of the days beside it.
    gaps = np.minimum(gaps, LONGEST_GAP * ndimage.median_filter(gaps, NEIGHBOURS, mode="reflect"))
    rate = ndimage.uniform_filter1d(capped, NEIGHBOURS) / ndimage.uniform_filter1d(gaps, NEIGHBOURS)
    expected = tests * gaps * special.pdtrc(counts - 1, rate)  # dates like it, were there as many as this
    crowded: Ints = np.flatnonzero(
        (counts >= np.maximum(LEAST_CLAIMS, LEAST_RATIO * rate)) & (expected * len(day) < FALSE_ALARM)
    )
    return {str(np.datetime64(int(days.min() + day[n]), "D")): int(counts[n]) for n in crowded}


def crowded_dates(segments: list[Claims]) -> list[Finding]:
    """Among the claims that belong to no event, in each segment and in the book."""
    dates = [
        claims.date if claims.event is None else claims.date[_alone(claims.event)]
        for claims in segments
        if claims.date is not None
    ]
    groups = [*dates, np.concatenate(dates)] if len(dates) > 1 else dates
    found = {day: count for own in groups for day, count in _crowded(own, len(groups)).items()}
    if not found:
        return []
    worst = [f"{day} ({found[day]:,} claims)" for day in sorted(found, key=lambda day: -found[day])]
    return [
        Finding(
            code="crowded_date",
            level="warning",
            message=f"Far more claims than could be an accident share one date: {listed(worst, 5)}. "
            "They count as independent claims, so if they are one event, the 1-in-200 year is too low.",
            remedy="Give an event's claims one code in a column, and name it in claims.event. If the date "
            "stands for an unknown one, nothing is wrong but the date.",
        )
    ]


def _alone(event: Ints) -> np.ndarray:
    """One claim for each event, and all that have none."""
    kept = event == NO_EVENT
    kept[np.unique(event, return_index=True)[1]] = True
    return kept
