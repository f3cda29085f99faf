"""What a run's figures rest on: the period of the claims, and how their amounts were adjusted."""

from collections import Counter

import numpy as np

from lossmodel.config import Config
from lossmodel.config.terms import Terms
from lossmodel.config.values import first_day, last_day
from lossmodel.ingest import Book
from lossmodel.results.document import DataPeriod


def data_period(config: Config, book: Book) -> DataPeriod | None:
    if window := config.experience:
        return DataPeriod(start=first_day(window.start), end=last_day(window.end), stated=True)
    known = [claims.date[~np.isnat(claims.date)] for claims in book.segments if claims.date is not None]
    ends = [end for dates in known if len(dates) for end in (dates.min(), dates.max())]
    if not ends:
        return None
    first, last = (end.astype("datetime64[D]").item() for end in (min(ends), max(ends)))
    return DataPeriod(start=first, end=last, stated=False)


def basis(config: Config, book: Book) -> list[str]:
    """A sentence for each adjustment, which says so if only some segments have it."""
    segments = Counter(
        words for claims in book.segments for words in _adjustments(config.for_segment(claims.segment).claims)
    )
    everywhere = len(book.segments)
    return [
        f"{words}." if count == everywhere else f"{words} in {count:,} of {everywhere:,} segments."
        for words, count in segments.items()
    ]


def _adjustments(terms: Terms) -> list[str]:
    found = ["Not trended"]
    if trend := terms.trend:
        found = [
            f"Trended to {trend.to} "
            + ("by an index" if trend.rate is None else f"at {100 * trend.rate:g}% a year")
        ]
    if terms.development:
        found.append("Open claims developed")
    if terms.basis == "payment":
        found.append("Deductibles added back to payments")
    if terms.threshold is not None:
        found.append("Only losses at or above a threshold")
    return found
