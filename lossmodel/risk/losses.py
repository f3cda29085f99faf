"""Point estimates: the number that makes a loss function's posterior average least."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from lossmodel.arrays import Floats
from lossmodel.config.measures import Loss
from lossmodel.risk.beliefs import Belief, Table

STANDARD = {
    "squared": Loss(kind="squared"),
    "absolute": Loss(kind="linear"),
    "zero_one": Loss(kind="zero_one"),
}


class Decision(NamedTuple):
    """Either is NaN or infinite where it does not exist."""

    estimate: float
    expected_loss: float


def decide(belief: Belief, loss: Loss) -> Decision:
    if loss.kind == "zero_one":
        mode = belief.mode()
        # The loss is the probability of missing, which is 1 unless the figure has an atom there.
        return Decision(mode, 1 - float(belief.probabilities.max()) if isinstance(belief, Table) else 1.0)
    power, tilt = loss.error_power, loss.weight_power
    # Differences between losses need one moment less than the losses themselves.
    if tilt and not (belief.has_moment(tilt) and belief.quantile(1e-9) > 0):
        return Decision(np.nan, np.nan)
    if power > 1 and not belief.has_moment(tilt + power - 1):
        return Decision(np.nan, np.nan)

    def sided(estimate: float, exponent: float, sign: float) -> float:
        def cost(truth: Floats) -> Floats:
            weight = np.where(truth > estimate, loss.under, sign * loss.over)
            return weight * np.abs(truth - estimate) ** exponent * (truth**tilt if tilt else 1.0)

        return belief.average(cost, None if (power, loss.under) == (2, loss.over) else estimate)

    median = belief.quantile(0.5)
    if power == 1:
        estimate = belief.quantile(loss.under / (loss.under + loss.over))
    elif belief.quantile(1e-9) == belief.quantile(1 - 1e-9):
        estimate = median
    elif (power, loss.under) == (2, loss.over):
        estimate = belief.average(lambda x: x ** (tilt + 1)) / belief.average(lambda x: x**tilt)
    elif power > 1:
        # The loss is convex, so its slope crosses zero once.
        low, high = belief.quantile(1e-9), belief.quantile(1 - 1e-9)
        while sided(high, power - 1, -1) > 0:
            high += high - low
        while sided(low, power - 1, -1) < 0:
            low -= high - low
        estimate = brentq(sided, low, high, args=(power - 1, -1), xtol=1e-300, rtol=1e-12, maxiter=2000)
    elif belief.has_moment(power):
        # Not convex: the best of many quantiles, then the best near it.
        trials = np.unique([belief.quantile(probability) for probability in np.linspace(0.002, 0.998, 100)])
        best = int(np.argmin([sided(trial, power, 1) for trial in trials]))
        bounds = trials[max(best - 1, 0)], trials[min(best + 1, len(trials) - 1)]
        near = minimize_scalar(
            sided, bounds=bounds, args=(power, 1), options={"xatol": 1e-8 * np.ptp(bounds)}
        ).x
        estimate = min((near, trials[best]), key=lambda trial: sided(trial, power, 1))
    else:
        return Decision(np.nan, np.nan)
    exists = np.isfinite(estimate) and belief.has_moment(tilt + power)
    return Decision(float(estimate), sided(estimate, power, 1) if exists else np.inf)
