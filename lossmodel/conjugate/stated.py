"""Conjugate priors from a config's statements."""

import math

import numpy as np
from scipy import special

from lossmodel.config.statements import Statement, View
from lossmodel.conjugate.beta import Beta
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.normal import NormalInverseGamma, NormalMean
from lossmodel.priors.elicitation import elicit, gamma_through, solve_falling

WEAK = 0.1  # a default prior is worth this many typical claims


def gamma_of(view: View) -> Gamma:
    return Gamma(*elicit(view, "positive", conjugate=True).arguments.values())


def beta_of(view: View) -> Beta:
    return Beta(*elicit(view, "share").arguments.values())


def normal_of(view: View, noise: float, on_logs: bool) -> NormalMean:
    """With `on_logs` the view is of a lognormal's median, and the prior is on its log."""
    if on_logs and view.mean is not None and view.sd is not None:
        variance = math.log1p((view.sd / view.mean) ** 2)
        return NormalMean(math.log(view.mean) - variance / 2, variance, noise)
    mean, sd = elicit(view, "positive" if on_logs else "real").arguments.values()
    return NormalMean(mean, sd**2, noise)


def precision_of(view: View) -> Gamma:
    """The Gamma on 1 / sd^2 that meets a view of the sd."""
    if view.mean is None or view.sd is None:
        probabilities, values = np.array(view.points).T
        return Gamma(*gamma_through(1 - probabilities, values**-2).arguments.values())
    # E[sd^2] = rate / (shape - 1) and E[sd] = sqrt(rate) / poch(shape - 1/2, 1/2).
    second = view.mean**2 + view.sd**2
    ratio = second / view.mean**2
    excess = math.exp(
        solve_falling(lambda y: special.poch(math.exp(y) + 0.5, 0.5) ** 2 / math.exp(y) - ratio, -20, 20)
    )
    return Gamma(1 + excess, second * excess)


def normal_inverse_gamma_of(
    centre: Statement | None, spread: Statement | None, weak: NormalInverseGamma, on_logs: bool
) -> NormalInverseGamma:
    precision = weak.precision if spread is None else precision_of(spread)
    if centre is None:
        return NormalInverseGamma(weak.mean, weak.weight, precision.shape, precision.rate)
    # The belief about the mean is worth (typical variance) / (its own variance) claims.
    view = normal_of(centre, 1.0, on_logs)
    return NormalInverseGamma(
        view.mean, 1 / (precision.mean * view.variance), precision.shape, precision.rate
    )
