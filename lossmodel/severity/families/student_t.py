"""Student-t on amounts."""

import math

from lossmodel.arrays import Floats
from lossmodel.severity.families.elementary import log_of_positive
from lossmodel.severity.families.family import Family, Parameter
from lossmodel.severity.families.special import log_student_peak, log_student_tail


def log_density(
    x: Floats, log_x: Floats, out: Floats, location: float, scale: float, df: float, floor: float
) -> None:
    constant = log_student_peak(df) - math.log(scale)
    precision = 1 / (scale * scale * df)
    for i in range(len(x)):
        out[i] = constant - 0.5 * (df + 1) * log_of_positive(1 + (x[i] - location) ** 2 * precision)


def log_survival(x: float, location: float, scale: float, df: float, floor: float) -> float:
    return log_student_tail((x - location) / scale, df)


def mean_excess(x: float, location: float, scale: float, df: float, floor: float) -> float:
    if df <= 1:
        return math.inf
    z = (x - location) / scale
    # E[T; T > z] = (df + z^2) f(z) / (df - 1)
    log_moment = log_student_peak(df) - 0.5 * (df - 1) * math.log1p(z * z / df)
    return scale * (df / (df - 1) * math.exp(log_moment - log_student_tail(z, df)) - z)


STUDENT_T = Family(
    "student_t",
    (Parameter("location", "location"), Parameter("scale", "spread"), Parameter("df", "shape", 3.0, 1.0)),
    log_density,
    log_survival,
    mean_excess,
    start=lambda centre, spread: (centre, spread, 3.0),
    tail_index="df",
    signed=True,
)
