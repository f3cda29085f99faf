"""The distribution that meets an expert's view. Two quantiles are met exactly, and more by least squares."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special
from scipy.optimize import brentq, least_squares

from lossmodel.arrays import Floats
from lossmodel.config.statements import Domain, View
from lossmodel.priors.distributions import Part, Prior


def stated_prior(views: Sequence[View], domain: Domain, conjugate: bool = False) -> Prior:
    return Prior(
        tuple(elicit(view, domain, conjugate) for view in views), tuple(view.weight for view in views)
    )


def elicit(view: View, domain: Domain, conjugate: bool = False) -> Part:
    """A normal for any number, a Beta for a share, and for a positive number a Gamma from mean and sd or a
    lognormal from quantiles. With `conjugate`, quantiles give a Gamma too.
    """
    if (named := _named(view)) is not None:
        return named
    if view.mean is not None and view.sd is not None:
        mean, variance = view.mean, view.sd**2
        if domain == "share":
            worth = mean * (1 - mean) / variance - 1
            return Part("Beta", {"alpha": mean * worth, "beta": (1 - mean) * worth})
        if domain == "positive":
            return Part("Gamma", {"alpha": mean**2 / variance, "beta": mean / variance})
        return Part("Normal", {"mu": mean, "sigma": view.sd})
    probabilities, values = np.array(view.points).T
    if domain == "share":
        return _beta_through(probabilities, values)
    if domain == "positive" and conjugate:
        return gamma_through(probabilities, values)
    sigma, mu = np.polyfit(special.ndtri(probabilities), values if domain == "real" else np.log(values), 1)
    return Part("Normal" if domain == "real" else "LogNormal", {"mu": float(mu), "sigma": float(sigma)})


def _named(view: View) -> Part | None:
    if view.gamma:
        return Part("Gamma", {"alpha": view.gamma.shape, "beta": view.gamma.rate})
    if view.normal:
        return Part("Normal", {"mu": view.normal.mean, "sigma": view.normal.sd})
    if view.lognormal:
        return Part("LogNormal", {"mu": float(np.log(view.lognormal.median)), "sigma": view.lognormal.sigma})
    if view.beta:
        return Part("Beta", {"alpha": view.beta.a, "beta": view.beta.b})
    if view.between and view.uniform:
        return Part("Uniform", {"lower": view.between[0], "upper": view.between[1]})
    return None


def solve_falling(function: Callable[[float], float], low: float, high: float) -> float:
    """The root of a falling function, or the nearer end of the range if it has none there."""
    if function(low) <= 0 or function(high) >= 0:
        return low if function(low) <= 0 else high
    return float(brentq(function, low, high, xtol=1e-13))


def gamma_through(probabilities: Floats, values: Floats) -> Part:
    def log_quantiles(log_shape: float) -> Floats:
        return np.log(np.maximum(special.gammaincinv(np.exp(log_shape), probabilities), 1e-300))

    # The quantiles' spread on the log scale falls as the shape rises, whatever the rate.
    log_shape = solve_falling(
        lambda log_shape: log_quantiles(log_shape).std() - np.log(values).std(), -4.5, 30
    )
    log_rate = (log_quantiles(log_shape) - np.log(values)).mean()
    return Part("Gamma", {"alpha": float(np.exp(log_shape)), "beta": float(np.exp(log_rate))})


def _beta_through(probabilities: Floats, values: Floats) -> Part:
    def misses(logs: Floats) -> Floats:
        below = np.clip(special.betainc(*np.exp(logs), values), 1e-300, 1 - 1e-16)
        return special.ndtri(below) - special.ndtri(probabilities)

    # A Beta's log odds are near normal, with variance 1 / a + 1 / b.
    sigma, mu = np.polyfit(special.ndtri(probabilities), special.logit(values), 1)
    start = np.logaddexp(0, [mu, -mu]) + np.log(sigma**-2 + 0.3 / sigma)
    a, b = np.exp(least_squares(misses, start, xtol=1e-14, ftol=1e-14, gtol=1e-14).x)
    return Part("Beta", {"alpha": float(a), "beta": float(b)})
