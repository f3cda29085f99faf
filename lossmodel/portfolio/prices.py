"""One segment's results, with its layer prices and annual losses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lossmodel.aggregate.measures import RETURN_LEVELS, AggregateLoss, annual_losses, grid_findings
from lossmodel.aggregate.sources import Source
from lossmodel.claims import Claims
from lossmodel.findings import Finding
from lossmodel.fitting.diagnostics import about_reported, spreads_of
from lossmodel.fitting.em_against_bayes import em_against_bayes
from lossmodel.forecast.experience import losses_behind
from lossmodel.forecast.fan import with_fan
from lossmodel.portfolio.credibility import Borrowed, PooledSegment, borrow, pooling_findings
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.posteriors import FitDraws
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.portfolio.what_if import anchored, in_proportion
from lossmodel.reinsurance.layers import Pricer, burning_cost
from lossmodel.results import Estimate, SegmentResult
from lossmodel.results.annual import ONE_IN_200, AnnualLoss, Headline, Money, WhatIf
from lossmodel.results.fits import Sensitivity
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.estimator import Estimator

RUN_OFF = Finding(
    code="no_forecast_exposure",
    level="warning",
    message="The segment has no exposure in the table's latest year, so it has no yearly figures and adds "
    "nothing to the total.",
    remedy="If it is still written, state its exposure under exposure.forecast.",
)
SIGNED = Finding(
    code="signed_amounts",
    level="note",
    message="Amounts may be negative, so the year has an expected loss but no distribution.",
    remedy="For the distribution of the losses alone, set claims.threshold to 0 or more.",
)


@dataclass(frozen=True)
class PricedSegment:
    result: SegmentResult
    draws: SegmentDraws | None = None
    ground_up: AggregateLoss | None = None
    insured: AggregateLoss | None = None  # the same where there are no terms
    without_opinions: "PricedSegment | None" = None  # the same from a second fit, if it states any


@dataclass(frozen=True)
class _Prices:
    money: dict[str, Any] = field(default_factory=dict)  # fields of `Money`
    estimates: list[Estimate] = field(default_factory=list)  # which the reported fit lists too
    findings: list[Finding] = field(default_factory=list)
    ground_up: AggregateLoss | None = None
    insured: AggregateLoss | None = None


def segment_result(claims: Claims, **fields: Any) -> SegmentResult:
    return SegmentResult(
        name=claims.segment,
        claims=len(claims),
        censored=int(claims.censored.sum()),
        floor=claims.floor,
        largest=float(claims.loss.max()) if len(claims) else None,
        **{"selected": None, "fits": []} | fields,
    )


@np.errstate(all="ignore")  # infinite figures are answers
def price_segment(segment: FittedSegment, pooled: PooledSegment) -> PricedSegment:
    failures = list[Finding]()
    borrowed = guarded("The pooled figures", failures, lambda: borrow(segment, pooled))
    draws, shared, trends = borrowed or Borrowed(segment.draws)
    plan, fits, findings = segment.plan, list(segment.fits), list(segment.findings)
    prices, sections, cases = _Prices(), dict(segment.sections), list[WhatIf]()
    if (reported := segment.reported) and draws:
        prices = guarded("The prices", findings, lambda: _prices(segment, draws)) or prices
        estimates = estimates_of(reported, plan.figures, draws.severity) + prices.estimates
        estimates += plan.completion.estimates + plan.size.estimates
        estimates += segment.frequency.estimates if segment.frequency else []
        own = reported.result(list({(one.quantity, one.at): one for one in (*estimates, *trends)}.values()))
        fits = [own if (fit.model, fit.method) == (own.model, "bayes") else fit for fit in fits]
        spreads = spreads_of(
            [fit for fit in fits if fit.method == "bayes" and fit.model in segment.plausible]
        )
        cases = anchored(segment.what_ifs, prices.money.get("insured"), prices.money.get("layers", []))
        sensitivity = [
            Sensitivity(
                quantity=key[0],
                at=key[1],
                without_largest=in_proportion(without, base, own.estimate(*key).value),
            )
            for key, (base, without) in segment.sensitivity.items()
        ]
        sections |= {"selected": own.model, "spreads": spreads, "sensitivity": sensitivity}
        findings += about_reported(own, spreads, cases, plan.config) + prices.findings
    if (past := sections.get("forecast")) and (year := prices.insured):
        sections["forecast"] = with_fan(past, sections.get("size"), year, plan.generator("fan"))
    for place, fit in enumerate(segment.candidates):
        is_reported = (fit.facts.model, fit.facts.method) == (sections.get("selected"), "bayes")
        kept = FitDraws(plan, fit, segment.candidates, draws.severity if draws and is_reported else None)
        fits[place] = fits[place].with_draws(kept)
    result = segment_result(
        plan.completion.claims,
        fits=fits,
        em_against_bayes=em_against_bayes(fits),
        money=Money(pooled=shared, what_ifs=cases, **prices.money),
        completion=plan.completion.result,
        findings=[*findings, *failures, *pooling_findings(shared)],
        **sections,
    )
    return PricedSegment(result, draws, prices.ground_up, prices.insured)


def _prices(segment: FittedSegment, draws: SegmentDraws) -> _Prices:
    plan, frequency, severity, counts = segment.plan, segment.frequency, draws.severity, draws.counts
    claims, figures, estimator = plan.completion.claims, plan.figures, Estimator(plan.figures.losses)
    layers = figures.priced(plan.config.measures)
    estimates = [estimator.unbounded("insured_mean", draws.insured.map(lambda each: each.mean()))]
    if frequency is None or counts is None:
        pricer = Pricer(claims, losses_behind(claims, severity.point), severity, None, estimator)
        prices = [pricer.layer(layer, None, None) for layer in layers]
        exposure = plan.completion.exposure
        money = {"layers": prices, "limit_factors": pricer.limit_factors(figures.limits)}
        return _Prices(money, estimates, [RUN_OFF] if exposure and not exposure.forecast else [])

    number = estimator.average("frequency", None, counts.map(lambda each: each.mean))
    levels, findings = sorted({*figures.levels, *RETURN_LEVELS}), list[Finding]()
    ground_up, insured, annual, paid = None, None, list[AnnualLoss](), list[AnnualLoss]()
    if claims.floor >= 0:
        given = levels, figures.largest, estimator
        parts = [Source.of(part.severity, part.counts) for part in draws.parts if part.counts]
        ground_up, annual = annual_losses(severity, counts, layers, *given, parts)
        insured, paid = ground_up, annual
        if draws.has_terms:
            parts = [Source.of(part.insured, part.counts) for part in draws.parts if part.counts]
            insured, paid = annual_losses(draws.insured, counts, [], *given, parts)
        loss_cost, layer_costs = annual[0].mean, ground_up.layer_costs
    else:
        findings.append(SIGNED)
        loss_cost = estimator.unbounded("annual_mean", severity.map(lambda x, n: n.mean * x.mean(), counts))
        layer_costs = {
            layer: severity.map(lambda x, n, layer=layer: n.mean * x.layer(*layer.ends), counts)
            for layer in layers
            if not layer.has_aggregate_terms
        }
    pricer = Pricer(claims, len(claims) / frequency.result.seen_share, severity, counts, estimator)
    prices = [
        pricer.layer(
            layer, layer_costs.get(layer), burning_cost(layer, frequency.history, frequency.experience)
        )
        for layer in layers
    ]
    per_year = [price.per_year for price in prices if price.per_year]

    def listed(mean: Estimate, losses: list[AnnualLoss], prefix: str) -> tuple[Headline, list[Estimate]]:
        wanted = {*figures.levels, ONE_IN_200}
        found = [mean, *(one for loss in losses[:1] for one in (*loss.var, *loss.tvar) if one.at in wanted)]
        found = [one.model_copy(update={"quantity": prefix + one.quantity}) for one in found]
        worst = next((one for one in found if one.at == ONE_IN_200), None)
        return Headline(frequency=number, loss_cost=found[0], one_in_200=worst, layer_costs=per_year), found

    headline, yearly = listed(loss_cost, annual, "")
    insured_headline, insured_yearly = listed(paid[0].mean if paid else loss_cost, paid, "insured_")
    money = {
        "headline": headline,
        "insured": insured_headline,
        "insured_annual": paid[0] if paid and draws.has_terms else None,
        "frequency": frequency.result.model_copy(update={"estimate": number}),
        "layers": prices,
        "limit_factors": pricer.limit_factors(figures.limits),
        "annual": annual,
    }
    estimates += [number, *yearly, *per_year, *insured_yearly]
    findings += grid_findings(annual + paid * draws.has_terms)
    return _Prices(money, estimates, findings, ground_up, insured)
