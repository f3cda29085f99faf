"""What would be said under another model, without priors, or had the largest claim not happened."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.fitting.averaging import Candidates
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.psis import smoothed
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.formatting import amount, level
from lossmodel.portfolio.plan import Plan, jobs_for
from lossmodel.posterior import Posterior, spread_over
from lossmodel.results import FitResult
from lossmodel.results.annual import WHAT_IF_DRAWS
from lossmodel.risk.beliefs import Draws, Table
from lossmodel.risk.figures import Key
from lossmodel.severity.base import Severity

RELIABLE = 0.7  # Pareto k of the importance weights
FAR_OUT = 10.0  # the largest claim over the next, which one Pareto sample in ten reaches at index 1
RULING = 1.5  # a figure over what it is without that claim
DRAWS = 512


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
) -> tuple[dict[Key, tuple[float, float]], list[Finding]]:
    """Each figure's median with the largest claim and without it, and a finding if it rules one of them."""

    def figures(posterior: Posterior[Severity]) -> dict[Key, Floats]:
        return plan.figures.of(plan.size.apply(posterior, plan.generator("forecast")).draws)

    rows = spread_over(len(reference), DRAWS)
    with_it, weights = figures(reference.take(rows)), np.ones(len(rows))
    if less_largest.draws is reference.draws:
        others = with_it
        weights = weights if less_largest.weights is None else less_largest.weights[rows]
    else:
        others = figures(less_largest.take(less_largest.rows(len(rows))))
    found = {key: Draws(each).quantile(0.5) for key, each in with_it.items()}
    without = {key: Table(each, weights).quantile(0.5) for key, each in others.items()}
    both = {key: (found[key], without[key]) for key in found}
    ruled = [key for key, value in without.items() if found[key] > RULING * value > 0]
    if not (ruled and _stands_out(plan)):
        return both, []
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
    return both, [finding]


def alternatives(candidates: Candidates, less_largest: Posterior[Severity] | None) -> Iterator[Fit]:
    """Small fits, each named after its case, for the yearly figures. The reported one is first."""
    fits, weights = {(fit.facts.model, fit.facts.method): fit for fit in candidates.fits}, candidates.weights
    names = [name for name in candidates.plausible if {name} != weights.keys()]
    cases = {"As reported": (candidates.reported.posterior if candidates.reported else None, "bayes")}
    cases |= {f"Model {name}": (fits[name, "bayes"].posterior, "bayes") for name in names}
    twins = [
        em for name in sorted(weights, key=lambda name: -weights[name]) if (em := fits.get((name, "em")))
    ]
    if twins and twins[0].facts.converged:
        cases["No priors (EM)"] = twins[0].posterior, "em"
    cases["Without the largest claim"] = less_largest, "bayes"
    for case, (posterior, method) in cases.items():
        if posterior is not None:
            facts = FitResult.model_validate({"model": case, "method": method, "converged": True})
            yield Fit(facts, posterior.take(posterior.rows(WHAT_IF_DRAWS)))
