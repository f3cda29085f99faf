"""A fit's parameters and per-claim figures, as estimates."""

from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.convergence import Convergence
from lossmodel.fitting.fit import Fit
from lossmodel.posterior import Posterior
from lossmodel.quadrature import COLUMN_SCORES, ROW_SCORES, SCORES
from lossmodel.results import Estimate
from lossmodel.risk.beliefs import Belief, Exact, Table
from lossmodel.risk.estimator import Estimator
from lossmodel.risk.figures import NEED_A_MEAN, Figures
from lossmodel.severity.base import Severity


def exact_belief(fit: Fit, values: Posterior[Floats]) -> Belief | None:
    """A figure's posterior under a conjugate update, whose draws are quadrature points."""
    if fit.facts.posterior is None:
        return None
    if fit.facts.posterior.distribution == "table" and values.weights is not None:
        return Table(values.draws, values.weights)
    if len(values) == len(SCORES):
        return Exact(values.draws)
    return Exact.of_rows(values.draws.reshape(len(ROW_SCORES), len(COLUMN_SCORES)))


def parameter_estimates(fit: Fit, estimator: Estimator) -> list[Estimate]:
    found = []
    for name, values in fit.parameters.items():
        if fit.facts.method == "em":
            found.append(estimator.frequentist(name, None, values))
            continue
        one = estimator(name, None, values, name.endswith(".weight"), exact_belief(fit, values))
        settled = one.ess is None or Convergence(one.r_hat or np.inf, one.ess, np.nan).passes
        identified = settled and name not in fit.facts.unidentified
        found.append(one if identified else one.model_copy(update={"identified": False}))
    return found


@np.errstate(all="ignore")  # infinite figures are answers
def claim_estimates(fit: Fit, severity: Posterior[Severity], figures: Figures) -> list[Estimate]:
    """`severity` is the fit's own, or what became of it in the forecast year."""
    estimator, by_em = Estimator(figures.losses), fit.facts.method == "em"
    each, at_point = figures.of(severity.draws), figures.of(severity.point)
    predictive = {} if by_em else figures.predictive(severity, each)
    without_mean = ~severity.point.has_mean()[0] if by_em else severity.average(~severity.draws.has_mean())
    found = []
    for key, draws in each.items():
        values, known = Posterior(draws, at_point[key], severity.weights, severity.chains), dict[str, Any]()
        if key[0] in NEED_A_MEAN:
            known["p_infinite"] = float(fit.arrays.get("p_infinite", without_mean))
        if by_em:
            beyond = figures.beyond_claims(key, values.point[0])
            found.append(estimator.frequentist(*key, values, extrapolated=beyond, **known))
            continue
        exact = exact_belief(fit, values)
        known["extrapolated"] = figures.beyond_claims(key, exact.quantile(0.5) if exact else np.median(draws))
        bounded, needs_mean = key[0] in ("limited_mean", "layer"), key[0] in NEED_A_MEAN
        found.append(estimator(*key, values, bounded, exact, needs_mean, predictive=predictive[key], **known))
    return found


def estimates_of(fit: Fit, figures: Figures, severity: Posterior[Severity] | None = None) -> list[Estimate]:
    severity = severity or fit.posterior
    return parameter_estimates(fit, Estimator(figures.losses)) + (
        claim_estimates(fit, severity, figures) if severity else []
    )
