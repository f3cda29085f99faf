"""Which of an estimate's numbers is quoted, and how far sampling alone can move it."""

import math

from lossmodel.results.fits import Estimate
from lossmodel.results.names import INSURED

NOISE = 3.0  # standard errors; at two, one of a report's twenty figures would cry wolf on every rerun
# The slightest probability of no mean makes their predictive value infinite, so their median is quoted.
_BY_MEDIAN = ("mean", "annual_mean")


def by_median(estimate: Estimate) -> bool:
    no_predictive = estimate.predictive is None and "predictive" not in estimate.absent
    return no_predictive or estimate.quantity.removeprefix(INSURED) in _BY_MEDIAN


def quoted(estimate: Estimate) -> float | None:
    return estimate.value if by_median(estimate) else estimate.predictive


def _error(estimate: Estimate) -> float | None:
    """A predictive figure is an average over the draws, whose error can exceed the median's."""
    if estimate.mc_error is None or by_median(estimate) or not (estimate.sd and estimate.ess):
        return estimate.mc_error
    return max(estimate.mc_error, estimate.sd / math.sqrt(estimate.ess))


def noise(one: Estimate, other: Estimate) -> float | None:
    """The largest difference between two fits' quoted numbers that sampling explains; None if unknown."""
    errors = [error for error in map(_error, (one, other)) if error is not None]
    return NOISE * math.hypot(*errors) if len(errors) == 2 else None
