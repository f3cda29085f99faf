"""exp and log in plain arithmetic, so that a compiled loop takes several at once. libm's go one by one."""

import math

import numpy as np

LEAST = -708.0  # below it, the exponential would be subnormal
TINY = 2.0**-1022  # the least normal number
LOG_TWO = (6.93147180369123816490e-01, 1.90821492927058770002e-10)  # the first times a whole number is exact
ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the last bits
ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))  # its bits
TAYLOR = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
ARTANH = tuple(2 / n for n in range(21, 0, -2))


def exp_of_negative(x: float) -> float:
    """exp(x) = 2^k exp(r) with |r| <= log(2) / 2, for x <= 0, to the last bit or so."""
    rounded = x * (1 / math.log(2)) + ROUNDER
    k = rounded - ROUNDER
    r, total = x - k * LOG_TWO[0] - k * LOG_TWO[1], 0.0
    for n in range(len(TAYLOR)):
        total = total * r + TAYLOR[n]
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < LEAST else total * power


def log_of_positive(x: float) -> float:
    """log(2^k m) = k log(2) + 2 artanh((m - 1) / (m + 1)) with m near 1, to the last bit or so."""
    bits = np.float64(x).view(np.int64)
    k = (bits - ROOT_HALF) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s, total = (m - 1) / (m + 1), 0.0
    for n in range(len(ARTANH)):
        total = total * (s * s) + ARTANH[n]
    result = np.int32(k) * math.log(2) + s * total
    return -math.inf if x < TINY else result if x < math.inf else x
