"""Which candidate a segment reports."""

from dataclasses import replace

import numpy as np

from lossmodel.findings import Finding
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.scoring import LooSample
from lossmodel.priors.wording import amount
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
    """The candidates that fit: the eligible ones that the score does not rule out, and the selected one."""
    plausible = [
        fit
        for fit in eligible(fits)
        if (gap := fit.comparison)
        and (gap.tied or (gap.behind or 0) <= RULED_OUT * (gap.standard_error or 0))
    ]
    return [fit for fit in fits if fit in plausible or (fit.model, fit.method) == (selected, "bayes")]


def select(fits: list[FitResult], pinned: str | None) -> tuple[str | None, list[Finding]]:
    """The pinned model, or the simplest of those tied with the best; the first in the config among equals."""
    contenders = eligible([fit for fit in fits if pinned in (None, fit.model)])
    if not contenders:
        what = "No candidate" if pinned is None else f"The pinned model, {pinned},"
        message = (
            f"{what} {'converged' if pinned is None else 'did not converge'}, so there are no figures to use."
        )
        return None, [
            Finding(
                code="no_fit",
                level="error",
                message=message,
                remedy="Read each fit's findings, and try simpler models.",
            )
        ]
    tied = [fit for fit in contenders if pinned or (fit.comparison and fit.comparison.tied)]
    chosen = min(tied, key=lambda fit: fit.free_parameters)
    if chosen.fits_tail:
        return chosen.model, []
    test = min(chosen.tail_tests, key=lambda test: test.p_value)
    what = "claims above" if test.exhaustion is None else f"in the layer up to {amount(test.exhaustion)} from"
    verdict = "The pinned model does not fit" if pinned else "No candidate fits"
    finding = Finding(
        code="tail_misfit",
        level="warning",
        message=f"{verdict} the tail. {chosen.model} expects {amount(test.expected or 0)} {what} "
        f"{amount(test.attachment)}, against an actual {amount(test.actual)}.",
        remedy="Do not price high layers from it. Fit the large claims apart with a threshold, "
        "or add a model with another tail.",
    )
    return chosen.model, [finding]
