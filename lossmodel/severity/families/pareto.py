"""Pareto above the floor: survival (1 + (x - floor) / scale) ** -alpha."""

import math

from lossmodel.arrays import Floats
from lossmodel.severity.families.elementary import log_of_positive
from lossmodel.severity.families.family import Family, Parameter


def log_density(
    x: Floats, log_x: Floats, out: Floats, scale: float, alpha: float, _: float, floor: float
) -> None:
    constant = math.log(alpha / scale)
    for i in range(len(x)):
        out[i] = constant - (alpha + 1) * log_of_positive(1 + (x[i] - floor) / scale)


def log_survival(x: float, scale: float, alpha: float, _: float, floor: float) -> float:
    return -alpha * math.log1p((x - floor) / scale)


def mean_excess(x: float, scale: float, alpha: float, _: float, floor: float) -> float:
    return (scale + x - floor) / (alpha - 1) if alpha > 1 else math.inf


PARETO = Family(
    "pareto",
    (Parameter("scale", "size"), Parameter("alpha", "shape", 2.5, 1.0)),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre + spread, 2.5),
    tail_index="alpha",
)
