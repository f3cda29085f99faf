"""Pareto-smoothed importance weights (Vehtari and others), for many sets of ratios at once.

ArviZ gives the same, but takes the sets one by one and is slow to import.
"""

import numpy as np
from scipy import special

from lossmodel.arrays import Floats

RELIABLE_K = 0.7  # above this Pareto k, the weights' variance is too large for any practical number of draws


def _generalised_pareto(excesses: Floats) -> tuple[Floats, Floats]:
    """Each rising row's shape and scale, by Zhang and Stephens's rule, the shape drawn a little to 0.5."""
    count = excesses.shape[1]
    points = 30 + int(np.sqrt(count))
    spacing = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    grid = spacing / (3 * excesses[:, [int(count / 4 + 0.5) - 1]]) + 1 / excesses[:, -1:]
    shapes = np.log1p(-grid[:, :, None] * excesses[:, None, :]).mean(axis=2)
    best = (grid * special.softmax(count * (np.log(-grid / shapes) - shapes - 1), axis=1)).sum(axis=1)
    shape = np.log1p(-best[:, None] * excesses).mean(axis=1)
    return (count * shape + 5) / (count + 10), -shape / best


@np.errstate(all="ignore")
def smoothed(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Log weights that add up to 1 along the last axis, and each set's Pareto k.

    k is infinite where no tail can be fitted to the ratios, unless they are all equal.
    """
    logs = log_ratios.reshape(-1, log_ratios.shape[-1])
    logs = logs - logs.max(axis=1, keepdims=True)
    count, k = int(min(logs.shape[1] / 5, 3 * np.sqrt(logs.shape[1]))), np.full(len(logs), np.inf)
    if count >= 5:
        rows, top = np.arange(len(logs))[:, None], logs.argpartition(-count - 1)[:, -count - 1 :]
        top = top[rows, logs[rows, top].argsort()]
        ratios = np.exp(logs[rows, top])
        shape, scale = _generalised_pareto(ratios[:, 1:] - ratios[:, :1])
        quantiles = scale[:, None] * special.boxcox(
            1 / (1 - (np.arange(count) + 0.5) / count), shape[:, None]
        )
        fitted = np.isfinite(quantiles).all(axis=1)
        logs[rows[fitted], top[fitted, 1:]] = np.minimum(np.log(ratios[:, :1] + quantiles), 0)[fitted]
        k[fitted] = shape[fitted]
    k[logs.min(axis=1) > -1e-12] = 0.0
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs.reshape(log_ratios.shape), k.reshape(log_ratios.shape[:-1])
