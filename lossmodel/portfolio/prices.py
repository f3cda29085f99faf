"""One segment's money: its frequency, layer prices and annual losses."""

from dataclasses import dataclass, field

import numpy as np

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import RETURN_LEVELS, grid_findings, layer_tails, tails_of
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.aggregate.totals import Year
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.forecast.experience import Experience, History, losses_behind
from lossmodel.forecast.frequency import described_frequency, fit_counts
from lossmodel.reinsurance.layers import Pricer, burning_cost
from lossmodel.results.annual import ONE_IN_200, AnnualLoss, Headline, Money
from lossmodel.risk.estimator import Estimator, with_best_guess
from lossmodel.risk.figures import Figures
from lossmodel.severity.base import Severity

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
class Outlook:
    """The draws that pooling and the total build on. Each ends with the best guess."""

    severity: Severity
    counts: Counts | None = None
    year: Year | None = None


@dataclass(frozen=True)
class Priced:
    money: Money = field(default_factory=Money)
    findings: list[Finding] = field(default_factory=list)
    outlook: Outlook | None = None


def price_segment(
    config: Config,
    claims: Claims,
    history: History | None,
    posterior: Severity,
    plug_in: Severity,
    rng: np.random.Generator,
) -> Priced:
    """`config` is the segment's own."""
    measures, severity = config.measures, with_best_guess(posterior, plug_in)
    estimator = Estimator(measures.losses, len(posterior))
    figures = Figures.asked(measures, claims.floor, float(claims.loss.max()))[0]
    layers = [one for one in dict.fromkeys(measures.layers) if (one.attachment, one.limit) in figures.layers]
    if history is None or not history.exposure.forecast:
        pricer = Pricer(claims, losses_behind(claims, plug_in), severity, None, estimator)
        prices = [pricer.layer(layer, None, None) for layer in layers]
        money = Money(layers=prices, limit_factors=pricer.limit_factors(figures.limits))
        return Priced(money, [RUN_OFF] if history else [], Outlook(severity))

    experience = Experience.of(history, posterior, plug_in)
    opinions = [opinion for opinion in config.opinions if opinion.quantity == "frequency"]
    counts, findings = fit_counts(experience, opinions, rng)
    frequency = described_frequency(experience, history.exposure, opinions, counts, estimator)
    year, annual = None, list[AnnualLoss]()
    if claims.floor >= 0:
        year, annual = _annual(severity, counts, layers, figures, estimator)
        loss_cost, layer_costs = annual[0].mean, year.layer_costs
    else:
        findings.append(SIGNED)
        loss_cost = estimator.unbounded("annual_mean", counts.mean * severity.mean())
        layer_costs = {
            layer: counts.mean * severity.layer(layer.attachment, layer.attachment + layer.limit)
            for layer in layers
            if not layer.has_aggregate_terms
        }
    pricer = Pricer(claims, len(claims) / frequency.seen_share, severity, counts, estimator)
    prices = [
        pricer.layer(layer, layer_costs.get(layer), burning_cost(layer, history, experience))
        for layer in layers
    ]
    headline = Headline(
        frequency=frequency.estimate,
        loss_cost=loss_cost,
        one_in_200=annual[0].var_at(ONE_IN_200) if annual else None,
        layer_costs=[price.per_year for price in prices if price.per_year],
    )
    factors = pricer.limit_factors(figures.limits)
    money = Money(headline=headline, frequency=frequency, layers=prices, limit_factors=factors, annual=annual)
    return Priced(money, findings + grid_findings(annual), Outlook(severity, counts, year))


def _annual(
    severity: Severity, counts: Counts, layers: list[Layer], figures: Figures, estimator: Estimator
) -> tuple[Year, list[AnnualLoss]]:
    levels = sorted({*figures.levels, *RETURN_LEVELS})
    ends = [end for layer in layers for end in (layer.attachment, layer.attachment + layer.limit)]
    gross, cost = Compound(SurvivalTable(severity, ends), counts), counts.mean * severity.mean()
    tails, layer_costs = tails_of(gross, estimator.every(1), levels), {}
    annual = [tails.described("gross", estimator.unbounded("annual_mean", cost), estimator)]
    for place, layer in enumerate(layers):
        paid, ceded, net = layer_tails(gross, tails, layer, estimator)
        layer_costs[layer] = paid
        annual += [
            ceded.described("ceded", estimator.average("annual_mean", None, paid), estimator, place),
            net.described("net", estimator.unbounded("annual_mean", cost - paid), estimator, place),
        ]
    return Year(severity, counts, cost, layer_costs, tails, figures.largest), annual
