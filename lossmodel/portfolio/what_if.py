"""The headline figures under another fit of the claim sizes."""

import numpy as np

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.fitting.fit import Fit
from lossmodel.forecast.frequency import fit_frequency
from lossmodel.portfolio.plan import Plan
from lossmodel.results.annual import ONE_IN_200, WhatIf
from lossmodel.risk.beliefs import Draws


def what_if(plan: Plan, fit: Fit) -> WhatIf:
    """The frequency is fitted again too, since deductibles tie it to the severity."""
    assert fit.posterior is not None
    config, rng = plan.config, plan.generator("what if")
    if fit.facts.method == "em":
        config = config.model_copy(update={"opinions": []})
    frequency = fit_frequency(plan.completion, plan.size, fit.posterior, config, rng)
    assert frequency is not None
    severity = plan.size.apply(fit.posterior, rng).draws
    counts = frequency.counts.thinned(len(severity)).draws

    def yearly(per_claim: float | np.ndarray) -> float:
        return Draws(counts.mean * per_claim).quantile(0.5)

    year = solve(
        Compound(SurvivalTable(severity), counts), np.arange(len(severity)), [ONE_IN_200]
    ).distribution
    return WhatIf(
        case=fit.facts.model,
        frequency=yearly(1.0),
        loss_cost=yearly(severity.mean()),
        one_in_200=Draws(year.var(ONE_IN_200)).quantile(0.5),
        layer_costs=[
            yearly(severity.layer(layer.attachment, layer.attachment + layer.limit))
            for layer in plan.figures.priced(config.measures)
            if not layer.has_aggregate_terms
        ],
    )
