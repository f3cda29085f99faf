"""Burr, by its tail index: survival (1 + (x / scale) ** shape) ** (-alpha / shape)."""

import math

from lossmodel.arrays import Floats
from lossmodel.severity.families.elementary import exp_of_negative, log_of_positive
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import log_beta, log_beta_head, log_one_plus_exp


def log_density(
    x: Floats, log_x: Floats, out: Floats, scale: float, shape: float, alpha: float, floor: float
) -> None:
    log_scale, log_alpha = math.log(scale), math.log(alpha)
    for i in range(len(x)):
        power = shape * (log_x[i] - log_scale)
        # log(1 + e^p) = max(p, 0) + log(1 + u); the last term restores what rounding 1 + u loses.
        u = exp_of_negative(-abs(power))
        softplus = max(power, 0.0) + log_of_positive(1 + u) + (u - ((1 + u) - 1)) * (1 - u)
        out[i] = log_alpha - log_x[i] + power - (alpha / shape + 1) * softplus


def log_survival(x: float, scale: float, shape: float, alpha: float, floor: float) -> float:
    return -alpha / shape * log_one_plus_exp(shape * (math.log(x) - math.log(scale))) if x > 0 else 0.0


def mean_excess(x: float, scale: float, shape: float, alpha: float, floor: float) -> float:
    if alpha <= 1:
        return math.inf
    # The survival integrates to scale / shape * B(y; a, b), with y = 1 / (1 + (x / scale) ** shape).
    a, b = (alpha - 1) / shape, 1 / shape
    log_integral = log_beta(a, b)
    if x > 0:
        power = shape * math.log(x / scale)
        log_integral += log_beta_head(a, b, -power) + alpha / shape * log_one_plus_exp(power)
    return scale / shape * math.exp(log_integral)


BURR = Family(
    "burr",
    (
        Parameter("scale", "size"),
        Parameter("shape", "shape", 2.0, 1.2),
        Parameter("alpha", "shape", 2.5, 1.0),
    ),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, 1 + centre / spread, 1 + centre / spread),
    tail_index="alpha",
)
