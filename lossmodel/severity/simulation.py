"""Losses drawn from a severity."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr

from lossmodel.arrays import Floats
from lossmodel.severity.mixture import Mixture

SCORES = np.linspace(-6.5, 6.5, 521)


def simulate(severity: Mixture, count: int, rng: np.random.Generator) -> Floats:
    """From the first draw, by inverting each component's distribution function through a spline."""
    components = len(severity.families)
    source = rng.choice(severity.weights.shape[1], count, p=severity.weights[0])
    losses = np.append(np.zeros(components), severity.masses)[source]
    for k, family in enumerate(severity.families):
        parameters = np.tile(severity.parameters[0, k], (len(SCORES), 1, 1))
        quantiles = Mixture((family,), parameters, np.ones((len(SCORES), 1)), severity.floor).var(
            ndtr(SCORES)
        )
        scores = np.clip(rng.standard_normal((source == k).sum()), SCORES[0], SCORES[-1])
        if np.isfinite(severity.floor):
            logs = np.log(np.clip(quantiles - severity.floor, 1e-300, 1e300))
            losses[source == k] = severity.floor + np.exp(CubicSpline(SCORES, logs)(scores))
        else:
            centre, spread = severity.parameters[0, k, :2]
            losses[source == k] = centre + spread * np.sinh(
                CubicSpline(SCORES, np.arcsinh((quantiles - centre) / spread))(scores)
            )
    return losses
