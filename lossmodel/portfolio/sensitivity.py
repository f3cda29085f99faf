"""What would be said under another model, without priors, or had the largest claim not happened."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lossmodel.findings import Finding
from lossmodel.fitting.averaging import NOTABLE_WEIGHT, Candidates
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.psis import smoothed
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.formatting import amount, level
from lossmodel.portfolio.plan import Plan, jobs_for
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult
from lossmodel.results.annual import WHAT_IF_DRAWS
from lossmodel.results.fits import Sensitivity
from lossmodel.risk.beliefs import Table
from lossmodel.risk.figures import Key
from lossmodel.severity.base import Severity

RELIABLE = 0.7  # Pareto k of the importance weights
FAR_OUT = 10.0  # the largest claim over the next, which one Pareto sample in ten reaches at index 1
RULING = 1.5  # a figure over what it is without that claim
DRAWS = 1024


def _stands_out(plan: Plan) -> bool:
    second, first = np.partition(plan.claims.loss, -2)[-2:] - max(plan.claims.floor, 0)
    return bool(first > FAR_OUT * second)


def without_largest(plan: Plan, reported: Fit) -> Posterior[Severity] | None:
    """The reported posterior reweighted or, where that claim weighs too much, made again."""
    assert reported.posterior is not None
    posterior, largest = reported.posterior, plan.claims.loss.argmax(keepdims=True)
    own = LooSample.of(plan.claims.take(largest)).log_likelihoods(posterior.draws)[:, 0]
    if np.ptp(own) <= 1e-6:
        return posterior
    log_weights, pareto_k = smoothed(-own[None])
    # An average has light tails among its draws, so its k is often high where little would change.
    if not (_stands_out(plan) or (pareto_k[0] > RELIABLE and not reported.facts.weights)):
        return replace(posterior, weights=np.exp(log_weights[0]))
    claims = plan.claims.take(np.delete(np.arange(len(plan.claims)), largest))
    try:
        data = FitData.of(claims)
    except TooFewClaims:
        return None
    models = plan.models
    if (own_model := models.get(reported.facts.model)) and own_model.components:
        models = {reported.facts.model: own_model}
    fits = [job.run() for job in jobs_for(claims, data, models, plan.config) if job.method == "bayes"]
    refit = replace(plan, data=data, models=models).combined(fits).reported
    return refit.posterior if refit else None


def sensitivities(
    plan: Plan, reference: Posterior[Severity], less_largest: Posterior[Severity]
) -> tuple[list[Sensitivity], list[Finding]]:
    """The figures per claim without the largest claim, and a finding if it rules one of them."""

    def medians(posterior: Posterior[Severity]) -> dict[Key, float]:
        severity = plan.size.apply(posterior.thinned(DRAWS), plan.generator("forecast")).draws
        ones = np.ones(len(severity))
        return {key: Table(each, ones).quantile(0.5) for key, each in plan.figures.of(severity).items()}

    without = medians(less_largest)
    rows = [
        Sensitivity(quantity=quantity, at=at, without_largest=value)
        for (quantity, at), value in without.items()
    ]
    if not _stands_out(plan):
        return rows, []
    found = medians(reference)
    ruled = [key for key, value in without.items() if found[key] > RULING * value > 0]
    if not ruled:
        return rows, []
    quantity, at = key = ruled[0]
    name = {"mean": "mean claim", "layer": "layer's cost per claim", "limited_mean": "limited mean"}.get(
        quantity
    )
    if name is None and isinstance(at, float):
        name = f"{level(at)} {'VaR' if quantity == 'var' else 'TVaR'} per claim"
    finding = Finding(
        code="one_claim_rules",
        level="warning",
        message=f"One claim of {amount(plan.figures.largest)}{plan.largest_place} rules the figures. "
        f"The {name} is {amount(found[key])} with it and {amount(without[key])} without it.",
        remedy="Check that amount. If it is mistyped, correct it, or leave it out with claims.exclude.",
    )
    return rows, [finding]


def alternatives(
    candidates: Candidates, less_largest: Posterior[Severity] | None, rivals: list[FitResult], largest: float
) -> Iterator[Fit]:
    """Small fits, each named after its case, for the yearly figures to be worked out again."""
    fits, weights = {(fit.facts.model, fit.facts.method): fit for fit in candidates.fits}, candidates.weights
    names = [name for name, weight in weights.items() if weight >= NOTABLE_WEIGHT]
    if len(weights) == 1:
        names = [rival.model for rival in rivals if rival.model not in weights]
    cases = {f"Model {name}": (fits[name, "bayes"].posterior, "bayes") for name in names}
    twins = [
        em for name in sorted(weights, key=lambda name: -weights[name]) if (em := fits.get((name, "em")))
    ]
    if twins and twins[0].facts.converged:
        cases["No priors (EM)"] = twins[0].posterior, "em"
    cases["Without the largest claim"] = less_largest, "bayes"
    for case, (posterior, method) in cases.items():
        if posterior is not None:
            facts = FitResult.model_validate({"model": case, "method": method, "converged": True})
            yield Fit(facts, _stratified(posterior, largest))


def _stratified(severity: Posterior[Severity], largest: float) -> Posterior[Severity]:
    """Few draws, evenly spread over how heavy the tail is, give tail figures closely."""
    order = np.argsort(severity.draws.log_survival([largest])[:, 0])
    weights = None if severity.weights is None else severity.weights[order]
    ranked = replace(severity.take(order), weights=weights, chains=None)
    return ranked.take(ranked.rows(WHAT_IF_DRAWS))
