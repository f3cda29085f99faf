"""Lognormal, by median and log-scale sd."""

import math

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import LOG_ROOT_TWO_PI, log_normal_tail


def log_density(
    x: Floats, log_x: Floats, out: Floats, median: float, sigma: float, _: float, floor: float
) -> None:
    mu, constant = math.log(median), -LOG_ROOT_TWO_PI - math.log(sigma)
    for i in range(len(x)):
        out[i] = constant - log_x[i] - 0.5 * ((log_x[i] - mu) / sigma) ** 2


def log_survival(x: float, median: float, sigma: float, _: float, floor: float) -> float:
    return log_normal_tail(math.log(x / median) / sigma) if x > 0 else 0.0


def mean_excess(x: float, median: float, sigma: float, _: float, floor: float) -> float:
    z = math.log(x / median) / sigma if x > 0 else -math.inf
    return median * math.exp(0.5 * sigma * sigma + log_normal_tail(z - sigma) - log_normal_tail(z)) - x


LOGNORMAL = Family(
    "lognormal",
    (Parameter("median", "size"), Parameter("sigma", "shape", 0.8, 1.0)),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, np.log1p(spread / centre)),
)
