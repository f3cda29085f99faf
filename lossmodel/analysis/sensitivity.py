"""What the selected model would say had the largest claim not happened."""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from lossmodel.analysis.jobs import Job
from lossmodel.analysis.planning import Plan
from lossmodel.arrays import Floats
from lossmodel.fitting.evidence import Evidence
from lossmodel.fitting.scoring import Scoresheet
from lossmodel.fitting.tally import TooFewClaims
from lossmodel.results.fits import Sensitivity
from lossmodel.risk.beliefs import Table
from lossmodel.risk.figures import Key
from lossmodel.severity import Severity

RELIABLE = 0.7  # Pareto k of the importance weights


def without_largest(
    plan: Plan, job: Job, posterior: Severity, figures: dict[Key, Floats]
) -> list[Sensitivity]:
    """By reweighting the draws or, where that claim weighs too much for that, by a refit."""
    largest = plan.claims.loss.argmax(keepdims=True)
    own = Scoresheet.of(plan.claims.take(largest)).log_likelihoods(posterior)[:, 0]
    log_weights, heaviness = array_stats.psislw(own) if np.ptp(own) > 1e-6 else (np.zeros(len(own)), 0.0)
    if heaviness > RELIABLE:
        try:
            evidence = Evidence.of(plan.claims.take(np.delete(np.arange(len(plan.claims)), largest)))
        except TooFewClaims:
            return []
        refit = replace(job, evidence=evidence).run()
        if refit.severity is None or not refit.facts.converged:
            return []
        figures, log_weights = plan.figures.of(refit.severity), np.zeros(len(refit.severity))
    weights = np.exp(log_weights - log_weights.max())
    return [
        Sensitivity(quantity=quantity, at=at, without_largest=Table(values, weights).quantile(0.5))
        for (quantity, at), values in figures.items()
    ]
