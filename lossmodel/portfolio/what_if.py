"""The headline figures under another fit of the claim sizes."""

import numpy as np

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.solver import sketch
from lossmodel.aggregate.sources import Source
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.fitting.fit import Fit
from lossmodel.forecast.frequency import Frequency, fit_frequency
from lossmodel.portfolio.plan import Plan
from lossmodel.posterior import Posterior
from lossmodel.results.annual import ONE_IN_200, Headline, LayerPrice, WhatIf
from lossmodel.risk.beliefs import Draws
from lossmodel.severity.average import Average
from lossmodel.severity.base import Severity

SOLVED_DRAWS = 48


def what_ifs(plan: Plan, frequency: Frequency, fits: list[Fit]) -> list[WhatIf]:
    """Of the segment alone, and from few draws: `anchored` keeps only their ratios to the first."""
    found = [_year(plan, frequency, fit) for fit in fits]
    # One set of grids serves all cases, each with the draws that matter most for its tail.
    samples = [DrawSample.of([year], SOLVED_DRAWS) for _, year in found]
    parts = [
        (year.severity.draws.take(one.rows), year.counts.draws.take(one.rows))
        for (_, year), one in zip(found, samples, strict=True)
    ]
    case = np.repeat(np.arange(len(fits)), [len(one) for one in samples])
    counts = Counts(
        *(np.concatenate([getattr(own, name) for _, own in parts]) for name in ("mean", "contagion"))
    )
    sizes = SurvivalTable(Average(tuple(own for own, _ in parts), case))
    years = sketch(Compound(sizes, counts), np.arange(len(case)), [ONE_IN_200])
    starts = np.searchsorted(case, np.arange(len(fits) + 1))
    layers = [one for one in plan.figures.priced(plan.config.measures) if not one.has_aggregate_terms]
    return [
        WhatIf(
            case=fit.facts.model,
            frequency=year.counts.draws.mean.mean(),
            loss_cost=Draws(year.cost.draws).quantile(0.5),
            one_in_200=years.take(slice(*starts[n : n + 2])).predictive_var([ONE_IN_200], samples[n].weights)[
                0
            ],
            layer_costs=[
                (year.counts.draws.mean * severity.thinned(len(year)).draws.layer(*layer.ends)).mean()
                for layer in layers
            ],
        )
        for n, (fit, (severity, year)) in enumerate(zip(fits, found, strict=True))
    ]


def _year(plan: Plan, frequency: Frequency, fit: Fit) -> tuple[Posterior[Severity], Source]:
    """The ground-up severity, and the insured year."""
    assert fit.posterior is not None
    config, rng, claims = plan.config, plan.generator("what if"), plan.claims
    unaided = fit.facts.method == "em" and any("frequency" in one.quantity for one in config.opinions)
    if unaided or claims.truncation.max() > claims.floor:  # deductibles tie the frequency to the severity
        config = config.model_copy(update={"opinions": []}) if unaided else config
        frequency = fit_frequency(plan.completion, plan.size, fit.posterior, config, rng) or frequency
    severity = plan.size.apply(fit.posterior, rng)
    return severity, Source.of(plan.size.insured(fit.posterior, severity), frequency.counts)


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
