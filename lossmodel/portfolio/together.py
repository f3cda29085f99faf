"""The book's totals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lossmodel.aggregate.measures import grid_findings
from lossmodel.aggregate.totals import totals
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.ingest import Book
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.results.annual import Total
from lossmodel.results.capital import Capital
from lossmodel.risk.estimator import Estimator

NAMED = 10  # segments in a message

PER_CLAIM_ONLY = Finding(
    code="per_claim_only",
    level="note",
    message="With neither dates nor exposure, every figure is per claim and none is per year.",
    remedy="Add claims.date with an `experience` window, or an `exposure` table.",
)


@dataclass(frozen=True)
class Together:
    totals: list[Total]
    findings: list[Finding]
    capital: Capital | None = None


def taken_together(config: Config, book: Book, segments: Sequence[PricedSegment]) -> Together:
    findings = [] if book.exposure else [PER_CLAIM_ONLY]
    found = guarded("The totals", findings, partial(_totals, config, book, segments, findings))
    return Together(found or [], findings)


def _totals(
    config: Config, book: Book, segments: Sequence[PricedSegment], findings: list[Finding]
) -> list[Total]:
    """None, and a finding, unless every segment with something at risk has an annual loss."""
    if len(book.segments) < 2 or config.claims.signed:
        return []
    years = {one.result.name: one.ground_up for one in segments if one.ground_up}
    at_risk = [name for name, exposure in book.exposure.items() if exposure.forecast]
    if missing := [name for name in at_risk if name not in years]:
        names = ", ".join(missing[:NAMED]) + " and others" * (len(missing) > NAMED)
        message = f"The book has no total, because there is no annual loss for {names}."
        remedy = "Merge those segments with others, or leave them out with claims.drop."
        findings.append(Finding(code="no_total", level="warning", message=message, remedy=remedy))
    if missing or not at_risk:
        return []
    found = totals([years[name] for name in at_risk], Estimator(config.measures.losses))
    findings += grid_findings([found[0].annual])
    return found
