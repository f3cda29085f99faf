"""What a run's figures rest on: the period of the claims, and how their amounts were adjusted."""

from collections import Counter

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.terms import Terms
from lossmodel.ingest import Book
from lossmodel.ingest.adjustment import adjusts
from lossmodel.ingest.exposure import Exposure
from lossmodel.results.document import DataPeriod


def data_period(config: Config, book: Book) -> DataPeriod | None:
    window = next((one.window for one in book.exposure.values()), None)
    if window and config.experience and all(config.experience.days):
        return DataPeriod(start=window[0], end=window[1], stated=True)
    known = [claims.date for claims in book.segments if claims.date is not None]
    ends = [end for dates in known if len(dates) for end in (dates.min(), dates.max())]
    if not ends:
        return None
    first, last = (end.astype("datetime64[D]").item() for end in (min(ends), max(ends)))
    return DataPeriod(start=first, end=last, stated=False)


def basis(config: Config, book: Book) -> list[str]:
    """A sentence for each adjustment, which says so if only some segments have it."""
    segments = Counter(
        words
        for claims in book.segments
        for words in _adjustments(
            config.for_segment(claims.segment).claims, claims, book.exposure.get(claims.segment)
        )
    )
    everywhere = len(book.segments)
    return [
        f"{words}." if count == everywhere else f"{words} in {count:,} of {everywhere:,} segments."
        for words, count in segments.items()
    ]


def _adjustments(terms: Terms, claims: Claims, exposure: Exposure | None) -> list[str]:
    trend = terms.trend
    found = ["Not trended" if claims.date is None or (trend and trend.rate == 0) else "Trend estimated"]
    if trend and adjusts(trend):
        how = "by an index" if trend.rate is None else f"at {100 * trend.rate:g}% a year"
        found = [f"Trended to {trend.to or 'the forecast year'} {how}"]
    valuations = exposure.valuations if exposure else None
    if terms.development or valuations:
        found.append("Open claims developed")
    if valuations or (exposure and exposure.arrivals):
        found.append("Claims not yet in the file projected")
    if terms.basis == "payment":
        found.append("Deductibles added back to payments")
    if terms.threshold is not None or (claims.floor > 0 and not terms.deductible):
        found.append("Only losses at or above a threshold")
    return found
