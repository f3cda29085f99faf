"""What the segments say together: pooled figures, and the book's totals."""

from functools import partial

from lossmodel.aggregate.measures import grid_findings
from lossmodel.aggregate.totals import side_by_side, totals
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import generator
from lossmodel.forecast.pooling import Member, pool, pooling_findings
from lossmodel.ingest import Book
from lossmodel.portfolio.money import Segment, guarded
from lossmodel.portfolio.prices import Outlook
from lossmodel.results import SegmentResult
from lossmodel.results.annual import Pooled, Total
from lossmodel.risk.estimator import Estimator

NAMED = 10  # segments in a message

PER_CLAIM_ONLY = Finding(
    code="per_claim_only",
    level="note",
    message="With neither dates nor exposure, every figure is per claim and none is per year.",
    remedy="Add claims.date with an `experience` window, or an `exposure` table.",
)


def taken_together(
    config: Config, book: Book, segments: list[Segment]
) -> tuple[list[SegmentResult], list[Total], list[Finding]]:
    """The segments' results with their pooled figures, the totals, and findings about the whole book."""
    outlooks = {one.result.name: one.outlook for one in segments if one.outlook}
    findings, failures = [] if book.exposure else [PER_CLAIM_ONLY], list[Finding]()
    draws = max((len(one.severity) - 1 for one in outlooks.values()), default=0)
    adding = partial(_totals, config, book, outlooks, draws, findings)
    with side_by_side() as threads:
        whole = threads.submit(guarded, "The totals", findings, adding)
        pooled = (
            guarded("The pooled figures", failures, partial(_pooled, config, book, outlooks, draws)) or {}
        )
    results = [_with_pooled(one.result, pooled.get(one.result.name)) for one in segments]
    return results, whole.result() or [], findings + failures


def _pooled(config: Config, book: Book, outlooks: dict[str, Outlook], draws: int) -> dict[str, Pooled]:
    if not config.credibility:
        return {}
    members = {}
    for claims in book.segments:
        name, own = claims.segment, outlooks.get(claims.segment)
        estimator = Estimator(config.for_segment(name).measures.losses, draws)
        severity, frequency = own.severity if own else None, own.counts.mean if own and own.counts else None
        members[name] = Member(claims, book.exposure.get(name), severity, frequency, estimator)
    return pool(members, generator(config.seed, "credibility"))


def _with_pooled(result: SegmentResult, pooled: Pooled | None) -> SegmentResult:
    if pooled is None:
        return result
    money = result.money.model_copy(update={"pooled": pooled})
    return result.model_copy(update={"money": money, "findings": result.findings + pooling_findings(pooled)})


def _totals(
    config: Config, book: Book, outlooks: dict[str, Outlook], draws: int, findings: list[Finding]
) -> list[Total]:
    """None, and a finding, unless every segment with something at risk has an annual loss."""
    if len(book.segments) < 2 or config.claims.signed:
        return []
    years = {name: one.year for name, one in outlooks.items() if one.year}
    at_risk = [name for name, exposure in book.exposure.items() if exposure.forecast]
    if missing := [name for name in at_risk if name not in years]:
        names = ", ".join(missing[:NAMED]) + " and others" * (len(missing) > NAMED)
        message = f"The book has no total, because there is no annual loss for {names}."
        remedy = "Merge those segments with others, or leave them out with claims.drop."
        findings.append(Finding(code="no_total", level="warning", message=message, remedy=remedy))
    if missing or not at_risk:
        return []
    found = totals([years[name] for name in at_risk], Estimator(config.measures.losses, draws))
    findings += grid_findings([found[0].annual])
    return found
