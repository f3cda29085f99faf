"""A segment's next year, as the draws that pooling, prices and the book's total build on."""

from dataclasses import dataclass

from lossmodel.aggregate.counts import Counts
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity


@dataclass(frozen=True)
class SegmentDraws:
    """Draws go together by position, within a segment and across segments."""

    name: str
    severity: Posterior[Severity]  # ground-up
    insured: Posterior[Severity]  # the payment for a loss that reaches the floor
    counts: Posterior[Counts] | None  # of losses that reach the floor; None without yearly figures
    has_terms: bool = False  # whether `insured` differs from `severity`
    # With events. Each part is the claims outside events, or the totals of events.
    parts: tuple["SegmentDraws", ...] = ()  # of its own year, where an event has several claims in it
    parts_of_book: tuple["SegmentDraws", ...] = ()  # what stands for it in the book's year
