"""What would be said under another model, without priors, or had the largest claim not happened."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from lossmodel.arrays import Floats
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.portfolio.plan import Plan
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult
from lossmodel.results.annual import WHAT_IF_DRAWS
from lossmodel.results.fits import Sensitivity
from lossmodel.risk.beliefs import Table
from lossmodel.risk.figures import Key
from lossmodel.severity.base import Severity

RELIABLE = 0.7  # Pareto k of the importance weights


def without_largest(
    plan: Plan, job: Job, posterior: Posterior[Severity], figures: dict[Key, Floats]
) -> tuple[list[Sensitivity], Posterior[Severity] | None]:
    """Figures and weighted draws, by reweighting or, where that claim weighs too much, by a refit."""
    largest = plan.claims.loss.argmax(keepdims=True)
    own = LooSample.of(plan.claims.take(largest)).log_likelihoods(posterior.draws)[:, 0]
    log_weights, heaviness = array_stats.psislw(own) if np.ptp(own) > 1e-6 else (np.zeros(len(own)), 0.0)
    if heaviness > RELIABLE:
        try:
            data = FitData.of(plan.claims.take(np.delete(np.arange(len(plan.claims)), largest)))
        except TooFewClaims:
            return [], None
        refit = replace(job, data=data).run()
        if refit.posterior is None or not refit.facts.converged:
            return [], None
        posterior = refit.posterior
        figures, log_weights = plan.figures.of(posterior.draws), np.zeros(len(posterior))
    weights = np.exp(log_weights - log_weights.max())
    return [
        Sensitivity(quantity=quantity, at=at, without_largest=Table(values, weights).quantile(0.5))
        for (quantity, at), values in figures.items()
    ], replace(posterior, weights=weights / weights.sum())


def alternatives(
    selected: Fit,
    fits: list[Fit],
    rivals: list[FitResult],
    less_largest: Posterior[Severity] | None,
    largest: float,
) -> Iterator[Fit]:
    """Small fits, each named after its case, for the yearly figures to be worked out again."""
    name, named = selected.facts.model, {(one.model, one.method) for one in rivals}
    cases = {
        f"Model {fit.facts.model}": fit
        for fit in fits
        if (fit.facts.model, fit.facts.method) in named and fit is not selected
    }
    for fit in fits:
        if (fit.facts.model, fit.facts.method) == (name, "em") and fit.facts.converged:
            cases["No priors (EM)"] = fit
    cases["Without the largest claim"] = replace(selected, posterior=less_largest)
    for case, fit in cases.items():
        if fit.posterior is not None:
            facts = FitResult(model=case, method=fit.facts.method, converged=True)
            yield Fit(facts, _stratified(fit.posterior, largest))


def _stratified(severity: Posterior[Severity], largest: float) -> Posterior[Severity]:
    """Few draws, evenly spread over how heavy the tail is, give the medians of tail figures closely."""
    order = np.argsort(severity.draws.log_survival([largest])[:, 0])
    below = np.cumsum(np.ones(len(order)) if severity.weights is None else severity.weights[order])
    return severity.take(
        order[np.searchsorted(below, (np.arange(WHAT_IF_DRAWS) + 0.5) / WHAT_IF_DRAWS * below[-1])]
    )
