"""A fit's figures with their intervals, point estimates and Monte Carlo errors."""

from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.measures import Loss
from lossmodel.fitting.convergence import precision
from lossmodel.fitting.fit import Fit, named_parameters
from lossmodel.quadrature import COLUMN_SCORES, ROW_SCORES, SCORES
from lossmodel.results import Estimate, FitResult
from lossmodel.risk.beliefs import Belief, Draws, Exact, Table
from lossmodel.risk.figures import NEED_A_MEAN, Figures, Key
from lossmodel.risk.losses import STANDARD, decide

INTERVAL = {"low": 0.05, "value": 0.5, "high": 0.95}


def belief_of(fit: Fit, values: Floats, bounded: bool = False) -> Belief:
    """The posterior of a figure, given its value for each of the fit's draws."""
    if fit.facts.posterior is None:
        return Draws(values, bounded)
    if fit.facts.posterior.distribution == "table":
        return Table(values, fit.arrays["probabilities"])
    if len(values) == len(SCORES):
        return Exact(values)
    return Exact.of_rows(values.reshape(len(ROW_SCORES), len(COLUMN_SCORES)))


def describe(belief: Belief, losses: dict[str, Loss]) -> dict[str, Any]:
    """The fields of an `Estimate` that follow from a figure's posterior."""
    decisions = {name: decide(belief, loss) for name, loss in (STANDARD | losses).items()}
    return {name: belief.quantile(probability) for name, probability in INTERVAL.items()} | {
        "sd": np.sqrt(decisions["squared"].expected_loss),
        "point_estimates": {name: decision.estimate for name, decision in decisions.items()},
        "expected_losses": {name: decision.expected_loss for name, decision in decisions.items()},
    }


@np.errstate(all="ignore")  # infinite figures are answers
def with_estimates(fit: Fit, figures: Figures) -> FitResult:
    severity, facts = fit.severity, fit.facts
    risks: dict[Key, Floats] = {}
    at_best, predictive, p_infinite = _parameters(fit, plug_in=True), {}, 0.0
    if severity is not None and fit.plug_in is not None:
        risks, at_best = figures.of(severity), at_best | figures.of(fit.plug_in)
        if facts.method == "em":
            p_infinite = float(not fit.plug_in.has_mean()[0])
        else:
            predictive = figures.predictive(severity, risks)
            p_infinite = float(fit.arrays.get("p_infinite", severity.average(~severity.has_mean())))
    plug_in = {key: float(values[0]) for key, values in at_best.items()}

    def estimate(key: Key, values: Floats) -> Estimate:
        quantity, at = key
        belief = belief_of(
            fit, values, bounded=quantity in ("limited_mean", "layer") or quantity.endswith(".weight")
        )
        fields: dict[str, Any] = {"value": plug_in[key]}
        if facts.method != "em":
            fields = describe(belief, figures.losses) | {
                "plug_in": plug_in[key],
                "predictive": predictive.get(key),
            }
        else:
            fields |= {name: belief.quantile(INTERVAL[name]) for name in ("low", "high")}
        if facts.method == "bayes":
            found = precision(values)
            fields |= vars(found)
            fields["identified"] = key in risks or (found.passes and quantity not in facts.unidentified)
        if quantity in NEED_A_MEAN:
            fields["p_infinite"] = p_infinite
            if p_infinite > 0 or not belief.has_moment(1):
                fields["predictive"] = None
        return Estimate(
            quantity=quantity,
            at=at,
            extrapolated=key in risks and figures.beyond_claims(key, fields["value"]),
            **fields,
        )

    estimates = [estimate(key, values) for key, values in (_parameters(fit) | risks).items()]
    update: dict[str, Any] = {"estimates": estimates}
    if facts.ess is not None:
        update["ess"] = min(
            facts.ess, *(one.ess or facts.ess for one in estimates if (one.quantity, one.at) in risks)
        )
    return facts.model_copy(update=update)


def _parameters(fit: Fit, plug_in: bool = False) -> dict[Key, Floats]:
    severity = fit.plug_in if plug_in else fit.severity
    if severity is not None and fit.facts.method != "conjugate":
        return {(name, None): values for name, values in named_parameters(severity).items()}
    prefix = "plug_in." if plug_in else "parameters."
    return {
        ("parameters." + name.removeprefix(prefix), None): np.atleast_1d(values)
        for name, values in fit.arrays.items()
        if name.startswith(prefix)
    }
