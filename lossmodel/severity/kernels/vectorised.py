"""The exponential in plain arithmetic, so that the compiler takes several at once. libm's go one by one."""

import math

import numpy as np

from lossmodel.compiler import part

LEAST = -708.0  # below it, the result would be subnormal
LOG_TWO = (6.93147180369123816490e-01, 1.90821492927058770002e-10)  # the first times a whole number is exact
ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the last bits
TAYLOR = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


@part
def exp_of_negative(x: float) -> float:
    """exp(x) = 2^k exp(r) with |r| <= log(2) / 2, for x <= 0, to the last bit or so."""
    rounded = x * (1 / math.log(2)) + ROUNDER
    k = rounded - ROUNDER
    r, total = x - k * LOG_TWO[0] - k * LOG_TWO[1], 0.0
    for n in range(len(TAYLOR)):
        total = total * r + TAYLOR[n]
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < LEAST else total * power
