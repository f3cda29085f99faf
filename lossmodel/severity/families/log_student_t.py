"""Student-t on log amounts. It has no mean at any degrees of freedom."""

import math

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.severity.families.elementary import log_of_positive
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import log_student_peak, log_student_tail


def log_density(
    x: Floats, log_x: Floats, out: Floats, median: float, sigma: float, df: float, floor: float
) -> None:
    mu, constant = math.log(median), log_student_peak(df) - math.log(sigma)
    precision = 1 / (sigma * sigma * df)
    for i in range(len(x)):
        out[i] = constant - log_x[i] - 0.5 * (df + 1) * log_of_positive(1 + (log_x[i] - mu) ** 2 * precision)


def log_survival(x: float, median: float, sigma: float, df: float, floor: float) -> float:
    return log_student_tail((math.log(x) - math.log(median)) / sigma, df) if x > 0 else 0.0


def mean_excess(x: float, median: float, sigma: float, df: float, floor: float) -> float:
    return math.inf


LOG_STUDENT_T = Family(
    "log_student_t",
    (Parameter("median", "size"), Parameter("sigma", "shape", 0.8, 1.0), Parameter("df", "shape", 8.0, 1.0)),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, np.log1p(spread / centre), 8.0),
    has_mean=False,
)
