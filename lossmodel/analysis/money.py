"""From each segment's selected fit to its prices, and from those to the book's."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from os import cpu_count

import numpy as np

from lossmodel.analysis.jobs import generator
from lossmodel.analysis.segment import Segment
from lossmodel.annual.compound import Compound
from lossmodel.annual.counts import Counts
from lossmodel.annual.credibility import Member, pool
from lossmodel.annual.estimates import Estimator, with_best_guess
from lossmodel.annual.experience import Experience, losses_behind
from lossmodel.annual.frequency import fit_counts, poisson_gamma
from lossmodel.annual.pricing import Pricer, burning_cost
from lossmodel.annual.sizes import Sizes
from lossmodel.annual.totals import Year, totals
from lossmodel.annual.views import RETURN_LEVELS, gross_tails, layer_tails
from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.fitting.fit import Fit
from lossmodel.ingest import Book
from lossmodel.ingest.exposure import Exposure
from lossmodel.results import Estimate, SegmentResult
from lossmodel.results.annual import ONE_IN_200, AnnualLoss, FrequencyResult, Headline, Money, Period, Total
from lossmodel.risk.figures import Figures
from lossmodel.severity import Severity

NOTABLE_ERROR = 0.005
MOST_THREADS = 8


@dataclass(frozen=True)
class Priced:
    """One segment's money, with the draws that pooling and the total build on."""

    money: Money = field(default_factory=Money)
    findings: list[Finding] = field(default_factory=list)
    severity: Severity | None = None
    counts: Counts | None = None
    year: Year | None = None


def price_book(
    config: Config, book: Book, segments: list[Segment]
) -> tuple[list[SegmentResult], list[Total], list[Finding]]:
    """The segments' results with their money, the book's totals, and findings about the whole book."""
    by_name = {claims.segment: claims for claims in book.segments}
    claims = [by_name[segment.result.name] for segment in segments]

    def price(own: Claims, segment: Segment) -> Priced:
        failures: list[Finding] = []
        found = _attempt("The prices", failures, partial(price_segment, config, book, own, segment.selected))
        return found or Priced(findings=failures)

    with ThreadPoolExecutor(min(cpu_count() or 1, MOST_THREADS)) as threads:
        priced = list(threads.map(price, claims, segments))
    findings = [] if book.exposure else [_PER_CLAIM_ONLY]
    draws = max((len(one.severity) - 1 for one in priced if one.severity is not None), default=0)
    members = [
        Member(
            own,
            book.exposure.get(own.segment),
            one.severity,
            one.counts and one.counts.mean,
            Estimator(config.for_segment(own.segment).measures.losses, draws),
        )
        for own, one in zip(claims, priced, strict=True)
    ]
    if config.credibility and (
        pooled := _attempt(
            "The pooled figures",
            findings,
            partial(pool, members, partial(generator, config.seed, "credibility")),
        )
    ):
        priced = [
            replace(one, money=one.money.model_copy(update={"pooled": own}))
            for one, own in zip(priced, pooled, strict=True)
        ]

    # A segment with nothing at risk in the forecast year adds nothing.
    at_risk = {
        own.segment: one.year
        for own, one in zip(claims, priced, strict=True)
        if own.segment not in book.exposure or book.exposure[own.segment].forecast
    }
    years, whole = [year for year in at_risk.values() if year is not None], None
    if len(segments) > 1 and book.exposure and not config.claims.signed:
        if missing := [name for name, year in at_risk.items() if year is None]:
            findings.append(
                Finding(
                    code="no_total",
                    level="warning",
                    message=f"The book has no total, because there is no annual loss for {', '.join(missing[:10])}{' and others' * (len(missing) > 10)}.",
                    remedy="Merge those segments with others, or leave them out with claims.drop.",
                )
            )
        else:
            whole = _attempt(
                "The book's totals",
                findings,
                partial(totals, years, Estimator(config.measures.losses, draws)),
            )
            findings += _inexact([total.annual for total in whole or []])
    return (
        [_with_money(segment.result, one, config) for segment, one in zip(segments, priced, strict=True)],
        whole or [],
        findings,
    )


_PER_CLAIM_ONLY = Finding(
    code="per_claim_only",
    level="note",
    message="With neither dates nor exposure, every figure is per claim and none is per year.",
    remedy="Add claims.date with an `experience` window, or an `exposure` table.",
)


def _attempt[T](subject: str, findings: list[Finding], work: Callable[[], T]) -> T | None:
    """A fault here must not lose the fits, or the other segments."""
    try:
        with np.errstate(all="ignore"):  # infinite figures are answers
            return work()
    except Exception as error:
        logging.getLogger(__name__).debug("%s failed", subject, exc_info=True)
        message = f"{subject} could not be computed ({type(error).__name__}: {error})."
        remedy = (
            "The fits and their figures per claim stand. Pin another model with `select`, and report this."
        )
        findings.append(Finding(code="pricing_failed", level="warning", message=message, remedy=remedy))
        return None


def price_segment(book_config: Config, book: Book, claims: Claims, fit: Fit | None) -> Priced:
    if fit is None or fit.severity is None or fit.plug_in is None:
        return Priced()
    name, config = claims.segment, book_config.for_segment(claims.segment)
    severity, estimator = (
        with_best_guess(fit.severity, fit.plug_in),
        Estimator(config.measures.losses, len(fit.severity)),
    )
    figures = Figures.asked(config.measures, claims.floor, float(claims.loss.max()))[0]
    layers = [
        one for one in dict.fromkeys(config.measures.layers) if (one.attachment, one.limit) in figures.layers
    ]
    exposure, dates = book.exposure.get(name), book.dates.get(name)
    if exposure is None or not exposure.forecast:
        pricer = Pricer(claims, losses_behind(claims, fit.plug_in), severity, None, estimator)
        money = Money(
            layers=[pricer.layer(one, None, None) for one in layers],
            limit_factors=pricer.limit_factors(figures.limits),
        )
        return Priced(money, [_RUN_OFF] if exposure else [], severity)

    experience = Experience.of(claims, dates, exposure, fit.severity, fit.plug_in)
    opinions = [opinion for opinion in config.opinions if opinion.quantity == "frequency"]
    counts, findings = fit_counts(experience, opinions, generator(config.seed, name, "frequency"))
    frequency = _frequency(experience, exposure, counts, estimator.average("frequency", None, counts.mean))
    baseline, predictive = poisson_gamma(experience.groups, opinions)
    frequency = frequency.model_copy(update={"baseline": baseline, "baseline_counts": predictive})
    cost = counts.mean * severity.mean()
    mean = estimator.unbounded("annual_mean", cost)

    year, annual = None, list[AnnualLoss]()
    if claims.floor < 0:
        findings.append(_SIGNED)
        layer_costs = {
            one: counts.mean * severity.layer(one.attachment, one.attachment + one.limit)
            for one in layers
            if not one.has_aggregate_terms
        }
    else:
        year, annual = _annual(
            severity, counts, cost, mean, layers, sorted({*figures.levels, *RETURN_LEVELS}), estimator
        )
        layer_costs = year.layer_costs
    pricer = Pricer(claims, len(claims) / frequency.seen_share, severity, counts, estimator)
    prices = [
        pricer.layer(
            one, layer_costs.get(one), burning_cost(one, claims, dates, experience, exposure.forecast)
        )
        for one in layers
    ]
    headline = Headline(
        frequency=frequency.estimate,
        loss_cost=mean,
        one_in_200=annual[0].var_at(ONE_IN_200) if annual else None,
        layer_costs=[price.per_year for price in prices if price.per_year],
    )
    money = Money(
        headline=headline,
        frequency=frequency,
        layers=prices,
        limit_factors=pricer.limit_factors(figures.limits),
        annual=annual,
    )
    return Priced(money, findings + _inexact(annual), severity, counts, year)


_RUN_OFF = Finding(
    code="no_forecast_exposure",
    level="warning",
    message="The segment has no exposure in the table's latest year, so it has no yearly figures and adds nothing to the total.",
    remedy="If it is still written, state its exposure under exposure.forecast.",
)
_SIGNED = Finding(
    code="signed_amounts",
    level="note",
    message="Amounts may be negative, so the year has an expected loss but no distribution.",
    remedy="For the distribution of the losses alone, set claims.threshold to 0 or more.",
)


def _annual(
    severity: Severity,
    counts: Counts,
    cost: Floats,
    mean: Estimate,
    layers: list[Layer],
    levels: list[float],
    estimator: Estimator,
) -> tuple[Year, list[AnnualLoss]]:
    ends = [end for layer in layers for end in (layer.attachment, layer.attachment + layer.limit)]
    gross = Compound(Sizes(severity, ends), counts)
    tails = gross_tails(gross, levels, estimator)
    annual, layer_costs = [tails.described("gross", mean, estimator)], {}
    for place, layer in enumerate(layers):
        layer_costs[layer], ceded, net = layer_tails(gross, layer, levels, estimator)
        left = cost - layer_costs[layer]
        annual += [
            ceded.described(
                "ceded", estimator.average("annual_mean", None, layer_costs[layer]), estimator, place
            ),
            net.described(
                "net", estimator.unbounded("annual_mean", left), estimator, place
            ),
        ]
    return Year(severity, counts, cost, layer_costs, tails), annual


def _frequency(
    experience: Experience, exposure: Exposure, counts: Counts, estimate: Estimate
) -> FrequencyResult:
    expected = counts.mean[-1] / exposure.forecast * experience.exposure * experience.seen
    columns = zip(experience.years, experience.claims, experience.exposure, expected, strict=True)
    return FrequencyResult(
        distribution="negative_binomial" if counts.contagion.any() else "poisson",
        estimate=estimate,
        unit=exposure.unit,
        forecast_exposure=exposure.forecast,
        periods=[
            Period(year=int(year) or None, claims=int(claims), exposure=amount, expected=mean)
            for year, claims, amount, mean in columns
        ],
        seen_share=float(np.average(experience.seen, weights=experience.exposure)),
        dispersion_p_value=experience.groups.dispersion_p_value(),
        year_sd=np.sqrt(counts.contagion[-1]),
    )


def _inexact(annual: list[AnnualLoss]) -> list[Finding]:
    return [
        Finding(
            code="grid_error",
            level="warning",
            message=f"The {loss.view} annual loss's VaRs and TVaRs may be off by {loss.numerical_error:.1%}, even on the finest grid.",
            remedy="Allow for it beside their intervals.",
        )
        for loss in annual
        if (loss.numerical_error or 0) > NOTABLE_ERROR
    ]


def _with_money(result: SegmentResult, priced: Priced, config: Config) -> SegmentResult:
    """The selected fit lists the yearly figures too."""
    money, fits = priced.money, result.fits
    if money.headline is not None:
        levels = {*config.for_segment(result.name).measures.levels, ONE_IN_200}
        added = [money.headline.frequency, money.headline.loss_cost]
        added += [one for gross in money.annual[:1] for one in (*gross.var, *gross.tvar) if one.at in levels]
        selected = result.fit()
        ess = min((one.ess for one in (selected, *added) if one.ess), default=None)
        extended = selected.model_copy(update={"estimates": selected.estimates + added, "ess": ess})
        fits = [extended if fit is selected else fit for fit in fits]
    return result.model_copy(
        update={"money": money, "fits": fits, "findings": result.findings + priced.findings}
    )
