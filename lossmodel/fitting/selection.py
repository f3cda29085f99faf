"""The candidates compared by their ELPD."""

from dataclasses import replace

import numpy as np

from lossmodel.fitting.fit import Fit
from lossmodel.fitting.scoring import LooSample
from lossmodel.results import Comparison, FitResult

TIE_ERRORS = 2.0
RULED_OUT = 3.0  # standard errors
# In score. Near-identical models have a standard error too small to mean anything, while a model that
# predicts the claims e^5 times worse is no tie, however noisy the difference.
TIE_RANGE = (2.0, 5.0)


def eligible(candidates: list[FitResult]) -> list[FitResult]:
    """The converged candidates that pass the tail check or, if none does, all that converged."""
    converged = [
        fit for fit in candidates if fit.method == "bayes" and fit.converged and fit.score is not None
    ]
    return [fit for fit in converged if fit.fits_tail] or converged


def compare(fits: list[Fit], loo_sample: LooSample) -> list[Fit]:
    """The same fits, each scored one compared with the best eligible score."""
    contenders = eligible([fit.facts for fit in fits])
    if not contenders:
        return fits
    top = max(contenders, key=lambda facts: facts.score or 0.0)
    best = next(fit for fit in fits if fit.facts is top)

    def compared(fit: Fit) -> Fit:
        if fit.facts.score is None or top.score is None or "pointwise" not in fit.arrays:
            return fit
        behind = top.score - fit.facts.score
        error = loo_sample.paired_error(best.arrays["pointwise"], fit.arrays["pointwise"])
        comparison = Comparison(
            behind=behind, standard_error=error, tied=behind <= np.clip(TIE_ERRORS * error, *TIE_RANGE)
        )
        return replace(fit, facts=fit.facts.model_copy(update={"comparison": comparison}))

    return [compared(fit) for fit in fits]


def rivals(fits: list[FitResult], selected: str | None) -> list[FitResult]:
    """The candidates that fit: the eligible ones that the score does not rule out, and the reported one."""
    plausible = [
        fit
        for fit in eligible(fits)
        if (gap := fit.comparison)
        and (gap.tied or (gap.behind or 0) <= RULED_OUT * (gap.standard_error or 0))
    ]
    return [fit for fit in fits if fit in plausible or (fit.model, fit.method) == (selected, "bayes")]
