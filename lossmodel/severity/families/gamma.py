"""Gamma, by mean and shape."""

import math

from lossmodel.arrays import Floats
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import log_gamma_tail


def log_density(
    x: Floats, log_x: Floats, out: Floats, mean: float, shape: float, _: float, floor: float
) -> None:
    rate = shape / mean
    constant = shape * math.log(rate) - math.lgamma(shape)
    for i in range(len(x)):
        out[i] = constant + (shape - 1) * log_x[i] - rate * x[i]


def log_survival(x: float, mean: float, shape: float, _: float, floor: float) -> float:
    return log_gamma_tail(shape, x * shape / mean)


def mean_excess(x: float, mean: float, shape: float, _: float, floor: float) -> float:
    z = x * shape / mean
    return mean * math.exp(log_gamma_tail(shape + 1, z) - log_gamma_tail(shape, z)) - x


GAMMA = Family(
    "gamma",
    (Parameter("mean", "size"), Parameter("shape", "shape", 2.0, 1.5)),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, (centre / spread) ** 2),
)
