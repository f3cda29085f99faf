"""Claims that share an event."""

from lossmodel.config import Config
from lossmodel.ingest import Book
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.plan import SegmentInput
from lossmodel.portfolio.segment import FittedSegment


def event_inputs(config: Config, book: Book) -> list[SegmentInput]:
    """What must be fitted beside the segments."""
    return []


def with_events(
    config: Config, book: Book, parts: list[FittedSegment], draws: list[SegmentDraws | None]
) -> list[SegmentDraws | None]:
    """The segments' draws, given the fitted `event_inputs`."""
    return draws
