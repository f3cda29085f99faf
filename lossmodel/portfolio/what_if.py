"""The headline figures under another fit of the claim sizes."""

from collections.abc import Iterable

import numpy as np

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.config import Config
from lossmodel.config.measures import Layer
from lossmodel.fitting.fit import Fit
from lossmodel.forecast.experience import Experience, History
from lossmodel.forecast.frequency import fit_counts
from lossmodel.results.annual import ONE_IN_200, WhatIf
from lossmodel.risk.beliefs import Draws
from lossmodel.risk.estimator import with_best_guess


def what_if(
    config: Config, history: History, layers: Iterable[Layer], fit: Fit, rng: np.random.Generator
) -> WhatIf:
    """The frequency is fitted again too, since deductibles tie it to the severity."""
    assert fit.severity is not None and fit.plug_in is not None
    opinions = [one for one in config.opinions if one.quantity == "frequency" and fit.facts.method == "bayes"]
    counts, _ = fit_counts(Experience.of(history, fit.severity, fit.plug_in), opinions, rng)
    severity, draws = with_best_guess(fit.severity, fit.plug_in), np.arange(len(fit.severity))

    def yearly(per_claim: float | np.ndarray) -> float:
        return Draws((counts.mean * per_claim)[draws]).quantile(0.5)

    year = solve(Compound(SurvivalTable(severity), counts), draws, [ONE_IN_200]).distribution
    return WhatIf(
        case=fit.facts.model,
        frequency=yearly(1.0),
        loss_cost=yearly(severity.mean()),
        one_in_200=Draws(year.var(ONE_IN_200)).quantile(0.5),
        layer_costs=[
            yearly(severity.layer(layer.attachment, layer.attachment + layer.limit))
            for layer in layers
            if not layer.has_aggregate_terms
        ],
    )
