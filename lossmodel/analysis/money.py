"""From each segment's selected fit to its prices, and from those to the book's."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lossmodel.analysis.jobs import generator
from lossmodel.analysis.segment import Segment
from lossmodel.annual.credibility import Member, pool, pooling_findings
from lossmodel.annual.estimates import Estimator
from lossmodel.annual.prices import Priced, price_segment
from lossmodel.annual.totals import side_by_side, totals
from lossmodel.annual.views import grid_findings
from lossmodel.annual.what_if import what_if
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.ingest import Book
from lossmodel.results import SegmentResult
from lossmodel.results.annual import ONE_IN_200, Total

NAMED = 10  # segments in a message

PER_CLAIM_ONLY = Finding(
    code="per_claim_only",
    level="note",
    message="With neither dates nor exposure, every figure is per claim and none is per year.",
    remedy="Add claims.date with an `experience` window, or an `exposure` table.",
)


def price_book(
    config: Config, book: Book, segments: list[Segment]
) -> tuple[list[SegmentResult], list[Total], list[Finding]]:
    """The segments' results with their money, the book's totals, and findings about the whole book."""
    claims = {one.segment: one for one in book.segments}
    with side_by_side() as threads:
        each = threads.map(lambda one: _priced(config, book, claims[one.result.name], one), segments)
        priced = dict(zip((segment.result.name for segment in segments), each, strict=True))
    findings, whole = [] if book.exposure else [PER_CLAIM_ONLY], None
    draws = max((len(one.severity) - 1 for one in priced.values() if one.severity is not None), default=0)
    if config.credibility:
        pooling = partial(_pooled, config, book, priced, draws)
        priced |= _attempt("The pooled figures", findings, pooling) or {}
    if len(segments) > 1 and book.exposure and not config.claims.signed:
        whole = _attempt("The totals", findings, partial(_totals, config, book, priced, draws, findings))
    results = [_with_money(one.result, priced[one.result.name], config) for one in segments]
    return results, whole or [], findings


def _attempt[T](subject: str, findings: list[Finding], work: Callable[[], T]) -> T | None:
    """A fault here must not lose the fits, or the other segments."""
    try:
        with np.errstate(all="ignore"):  # infinite figures are answers
            return work()
    except Exception as error:
        logging.getLogger(__name__).debug("%s failed", subject, exc_info=True)
        message = f"{subject} could not be computed ({type(error).__name__}: {error})."
        remedy = "The fits and their figures per claim stand. Pin another model with `select`."
        findings.append(Finding(code="pricing_failed", level="warning", message=message, remedy=remedy))
        return None


def _priced(config: Config, book: Book, claims: Claims, segment: Segment) -> Priced:
    fit, name, failures = segment.selected, claims.segment, list[Finding]()
    if fit is None or fit.severity is None or fit.plug_in is None:
        return Priced()
    counted = claims, book.dates.get(name), book.exposure.get(name)
    rng = generator(config.seed, name, "frequency")
    work = partial(price_segment, config.for_segment(name), *counted, fit.severity, fit.plug_in, rng)
    priced = _attempt("The prices", failures, work) or Priced(findings=failures)
    if priced.year is None:
        return priced
    again = partial(what_if, config.for_segment(name), *counted[:2], book.exposure[name], priced.money.layers)
    cases = _attempt(
        "The sensitivities", priced.findings, lambda: [again(other, rng) for other in segment.alternatives]
    )
    return replace(priced, money=priced.money.model_copy(update={"what_ifs": cases or []}))


def _pooled(config: Config, book: Book, priced: dict[str, Priced], draws: int) -> dict[str, Priced]:
    members = {}
    for claims in book.segments:
        name, own = claims.segment, priced[claims.segment]
        estimator = Estimator(config.for_segment(name).measures.losses, draws)
        frequency = None if own.counts is None else own.counts.mean
        members[name] = Member(claims, book.exposure.get(name), own.severity, frequency, estimator)
    return {
        name: replace(
            priced[name],
            money=priced[name].money.model_copy(update={"pooled": pooled}),
            findings=priced[name].findings + pooling_findings(pooled),
        )
        for name, pooled in pool(members, generator(config.seed, "credibility")).items()
    }


def _totals(
    config: Config, book: Book, priced: dict[str, Priced], draws: int, findings: list[Finding]
) -> list[Total]:
    """None, and a finding, unless every segment with something at risk has an annual loss."""
    at_risk = {name: priced[name].year for name, exposure in book.exposure.items() if exposure.forecast}
    if missing := [name for name, year in at_risk.items() if year is None]:
        names = ", ".join(missing[:NAMED]) + " and others" * (len(missing) > NAMED)
        message = f"The book has no total, because there is no annual loss for {names}."
        remedy = "Merge those segments with others, or leave them out with claims.drop."
        findings.append(Finding(code="no_total", level="warning", message=message, remedy=remedy))
    if missing or not at_risk:
        return []
    found = totals([year for year in at_risk.values() if year], Estimator(config.measures.losses, draws))
    findings += grid_findings([found[0].annual])
    return found


def _with_money(result: SegmentResult, priced: Priced, config: Config) -> SegmentResult:
    """The selected fit lists the yearly figures too."""
    money, fits = priced.money, result.fits
    if money.headline is not None:
        levels = {*config.for_segment(result.name).measures.levels, ONE_IN_200}
        added = [money.headline.frequency, money.headline.loss_cost]
        added += [one for gross in money.annual[:1] for one in (*gross.var, *gross.tvar) if one.at in levels]
        selected = result.fit()
        ess = min(filter(None, [selected.ess, *(one.ess for one in added)]), default=None)
        extended = selected.model_copy(update={"estimates": selected.estimates + added, "ess": ess})
        fits = [extended if fit is selected else fit for fit in fits]
    return result.model_copy(
        update={"money": money, "fits": fits, "findings": result.findings + priced.findings}
    )
