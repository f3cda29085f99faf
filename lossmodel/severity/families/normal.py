"""Normal on amounts."""

import math

from lossmodel.arrays import Floats
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import LOG_ROOT_TWO_PI, log_normal_tail


def log_density(
    x: Floats, log_x: Floats, out: Floats, mean: float, sd: float, _: float, floor: float
) -> None:
    constant = -LOG_ROOT_TWO_PI - math.log(sd)
    for i in range(len(x)):
        out[i] = constant - 0.5 * ((x[i] - mean) / sd) ** 2


def log_survival(x: float, mean: float, sd: float, _: float, floor: float) -> float:
    return log_normal_tail((x - mean) / sd)


def mean_excess(x: float, mean: float, sd: float, _: float, floor: float) -> float:
    z = (x - mean) / sd
    return sd * (math.exp(-0.5 * z * z - LOG_ROOT_TWO_PI - log_normal_tail(z)) - z)


NORMAL = Family(
    "normal",
    (Parameter("mean", "location"), Parameter("sd", "spread")),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, spread),
    signed=True,
)
