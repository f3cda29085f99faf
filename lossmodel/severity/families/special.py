"""Tail integrals on the log scale. SciPy has them only on the plain scale, where far tails underflow."""

import math

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
PRECISION = 1e-15
LEAST_SHAPE = 1e-7
MAX_TERMS = 50_000  # the expansions need about sqrt(shape) terms; past this the answer is NaN

type Convergents = tuple[float, float, float, float]  # of a continued fraction: p / q, then the one before


def _deepened(convergents: Convergents, numerator: float, denominator: float) -> Convergents:
    """Wallis's recurrence, which unlike Lentz's waits on no division."""
    p, q, old_p, old_q = convergents
    return denominator * p + numerator * old_p, denominator * q + numerator * old_q, p, q


def _converged(convergents: Convergents) -> bool:
    p, q, old_p, old_q = convergents
    return not abs(p * old_q - old_p * q) > PRECISION * abs(p * old_q)  # an overflow ends it too


def _rescaled(convergents: Convergents) -> Convergents:
    p, q, old_p, old_q = convergents
    return convergents if 1e-50 < abs(q) < 1e50 else (p / q, 1.0, old_p / q, old_q / q)


def log_one_plus_exp(y: float) -> float:
    return max(y, 0.0) + math.log1p(math.exp(-abs(y)))


def log_beta(a: float, b: float) -> float:
    small, large = min(a, b), max(a, b)
    if large < 100:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    # Stirling's series for the two large terms, whose difference would otherwise be lost to rounding.
    first, second = 1 / large, 1 / (a + b)
    series = (first - second) / 12 - (first**3 - second**3) / 360 + (first**5 - second**5) / 1260
    ratio = small * (1 - math.log(a + b)) - (large - 0.5) * math.log1p(small * first)
    return math.lgamma(small) + ratio + series


def log_normal_tail(z: float) -> float:
    """log P(Z > z)."""
    if z < 0:
        return math.log1p(-0.5 * math.erfc(-z / math.sqrt(2.0)))
    if z < 35:
        return math.log(0.5 * math.erfc(z / math.sqrt(2.0)))
    r = 1 / (z * z)  # asymptotic series of Mills' ratio
    series = r * (-1 + r * (3 + r * (-15 + r * (105 - 945 * r))))
    return -0.5 * z * z - math.log(z) - LOG_ROOT_TWO_PI + math.log1p(series)


def log_gamma_tail(shape: float, z: float) -> float:
    """log Q(shape, z), the regularised upper incomplete gamma function (DLMF 8.7.1, 8.9.2)."""
    if z <= 0:
        return 0.0
    if z > 1e300:
        return -z
    # For a tiny shape 1 - P is all rounding, which a search would take for likelihood. Q is then
    # proportional to the shape.
    smaller, shape = math.log(min(shape / LEAST_SHAPE, 1.0)), max(shape, LEAST_SHAPE)
    front = shape * math.log(z) - z - math.lgamma(shape)
    if z < shape + 1:
        term = total = 1 / shape
        for n in range(1, MAX_TERMS):
            term *= z / (shape + n)
            total += term
            if term < total * PRECISION:
                return smaller + math.log1p(-math.exp(front) * total)
        return math.nan
    first = z + 1 - shape  # of the continued fraction's denominators
    convergents = (1 / first, 1.0, 0.0, 1 / first)
    for n in range(1, MAX_TERMS):
        convergents = _deepened(convergents, n * (shape - n), first + 2 * n)
        if _converged(convergents):
            return smaller + front + math.log(convergents[0] / convergents[1])
        convergents = _rescaled(convergents)
    return math.nan


def log_beta_head(a: float, b: float, log_odds: float) -> float:
    """log I_y(a, b), the regularised incomplete beta function, at log(y / (1 - y)) (DLMF 8.17.22)."""
    lesser_odds = math.exp(-abs(log_odds))
    log_larger, larger = -math.log1p(lesser_odds), 1 / (1 + lesser_odds)  # of y and 1 - y
    front = a * (log_larger + min(log_odds, 0.0)) + b * (log_larger - max(log_odds, 0.0)) - log_beta(a, b)
    y, rest = (larger, lesser_odds * larger) if log_odds > 0 else (lesser_odds * larger, larger)
    mirrored = y > (a + 1) / (a + b + 2)  # the fraction converges fast only below this point
    if mirrored:
        a, b, y = b, a, rest
    convergents = (1.0, 1 - (a + b) * y / (a + 1), 1.0, 1.0)
    for n in range(1, MAX_TERMS):
        even = n * (b - n) * y / ((a + 2 * n - 1) * (a + 2 * n))
        odd = -(a + n) * (a + b + n) * y / ((a + 2 * n) * (a + 2 * n + 1))
        convergents = _deepened(_deepened(convergents, even, 1.0), odd, 1.0)
        if _converged(convergents):
            head = front + math.log(convergents[0] / convergents[1] / a)
            return math.log1p(-math.exp(head)) if mirrored else head
        convergents = _rescaled(convergents)
    return math.nan


def log_student_peak(df: float) -> float:
    """The log density of a standard Student-t at zero."""
    return -0.5 * math.log(df) - log_beta(0.5 * df, 0.5)


def log_student_tail(z: float, df: float) -> float:
    """log P(T > z), from P(|T| > z) = I_y(df / 2, 1 / 2) with y = df / (df + z^2)."""
    if z == 0:
        return math.log(0.5)
    one_side = math.log(0.5) + log_beta_head(0.5 * df, 0.5, math.log(df) - 2 * math.log(abs(z)))
    return one_side if z > 0 else math.log1p(-math.exp(one_side))
