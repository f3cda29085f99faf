"""A segment's next year, as the draws that pooling, prices and the book's total build on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats, Ints
from lossmodel.findings import Finding
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity
from lossmodel.severity.insured import Cover, Insured
from lossmodel.severity.scaled import Scaled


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
    warnings: tuple[Finding, ...] = ()  # of a part's own fit, which the report does not list

    def _each(self, change: Callable[[Posterior[Any]], Posterior[Any]]) -> "SegmentDraws":
        severity, counts = change(self.severity), change(self.counts) if self.counts else None
        insured = change(self.insured) if self.has_terms else severity
        return replace(self, severity=severity, insured=insured, counts=counts)

    def thinned(self, most: int) -> "SegmentDraws":
        return self._each(lambda posterior: posterior.thinned(most))

    def take(self, rows: Ints) -> "SegmentDraws":
        return self._each(lambda posterior: posterior.take(rows))

    def scaled(self, factors: Posterior[Floats]) -> "SegmentDraws":
        """With ground-up losses scaled, and the policies' terms as they are."""

        def covered(insured: Any, each: Floats) -> Severity:
            covers = insured.covers if isinstance(insured, Insured) else [Cover(insured)]
            return Insured.of(*(replace(one, severity=Scaled(one.severity, each)) for one in covers))

        severity = self.severity.map(Scaled, factors)
        insured = self.insured.map(covered, factors) if self.has_terms else severity
        return replace(self, severity=severity, insured=insured)
