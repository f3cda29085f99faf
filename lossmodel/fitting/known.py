"""A model with nothing to fit: every draw is the stated curve."""

import numpy as np

from lossmodel.fitting.checked import checked_fit
from lossmodel.fitting.convergence import CHAINS, KEPT, LAYOUT
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.tail_check import check_tail
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult, Method


def fit_known(data: FitData, name: str, space: ParameterSpace, method: Method) -> Fit:
    curve, draws = (space.severity(np.zeros((count, 0))) for count in (1, CHAINS * KEPT))
    _, facts = checked_fit(space, lambda _: (None, curve)) or (None, {})
    if not np.isfinite(score := facts["log_likelihood"]):
        return Fit.failed(name, method, "it gives some claims no density.")
    if method == "em":
        facts |= {"aic": -2 * score, "bic": -2 * score, "held_out_score": score}
        return Fit(FitResult(model=name, method=method, converged=True, **facts), Posterior(draws, curve))
    facts |= {"score": score, "tail_tests": check_tail(data.top_layers, draws)}
    pointwise, each = data.loo_sample.log_likelihoods(curve)[0], np.full(len(draws), score)
    arrays = {
        "pointwise": pointwise,
        "pareto_k": 0 * pointwise,
        "log_posterior": each,
        "log_likelihood": each,
    }
    result = FitResult(model=name, method=method, converged=True, **facts)
    return Fit(result, Posterior(draws, curve, None, LAYOUT), arrays)
