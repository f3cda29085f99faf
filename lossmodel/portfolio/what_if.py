"""The headline figures under another fit of the claim sizes."""

import numpy as np

from lossmodel.aggregate.sample import RoughYear
from lossmodel.aggregate.sources import Source
from lossmodel.fitting.fit import Fit
from lossmodel.forecast.frequency import Frequency, fit_frequency
from lossmodel.portfolio.plan import Plan
from lossmodel.results.annual import ONE_IN_200, Headline, LayerPrice, WhatIf


def what_if(plan: Plan, frequency: Frequency, fit: Fit) -> WhatIf:
    """Rough, and of the segment alone: `anchored` keeps only its ratio to the reported fit's."""
    assert fit.posterior is not None
    config, rng, claims = plan.config, plan.generator("what if"), plan.claims
    unaided = fit.facts.method == "em" and any("frequency" in one.quantity for one in config.opinions)
    if unaided or claims.truncation.max() > claims.floor:  # deductibles tie the frequency to the severity
        config = config.model_copy(update={"opinions": []}) if unaided else config
        frequency = fit_frequency(plan.completion, plan.size, fit.posterior, config, rng) or frequency
    severity = plan.size.apply(fit.posterior, rng)
    year = Source.of(plan.size.insured(fit.posterior, severity), frequency.counts)
    number = year.counts.draws.mean
    return WhatIf(
        case=fit.facts.model,
        frequency=number.mean(),
        loss_cost=np.quantile(year.cost.draws, 0.5, method="inverted_cdf"),
        one_in_200=RoughYear.of([year]).predictive(np.array([1 - ONE_IN_200]))[0],
        layer_costs=[
            (number * severity.thinned(len(year)).draws.layer(*layer.ends)).mean()
            for layer in plan.figures.priced(config.measures)
            if not layer.has_aggregate_terms
        ],
    )


def in_proportion(case: float | None, base: float | None, reported: float | None) -> float | None:
    return case * reported / base if case is not None and base and reported is not None else case


def anchored(cases: list[WhatIf], headline: Headline | None, layers: list[LayerPrice]) -> list[WhatIf]:
    """The first case is the reported fit. The others move the headline as they move that case."""
    if not cases or headline is None or headline.one_in_200 is None:
        return []
    base, costs = cases[0], [one.per_year for one in layers if not one.has_aggregate_terms]
    return [
        WhatIf(
            case=case.case,
            frequency=in_proportion(case.frequency, base.frequency, headline.frequency.predictive),
            loss_cost=in_proportion(case.loss_cost, base.loss_cost, headline.loss_cost.value),
            one_in_200=in_proportion(case.one_in_200, base.one_in_200, headline.one_in_200.predictive),
            layer_costs=[
                in_proportion(own, usual, cost.predictive if cost else None)
                for own, usual, cost in zip(case.layer_costs, base.layer_costs, costs, strict=True)
            ],
        )
        for case in cases[1:]
    ]
