"""EM against Bayes, in words."""

from lossmodel.priors.wording import amount
from lossmodel.results import FitResult
from lossmodel.results.methods import MethodComparison

NOTABLE = 0.25  # a relative difference in an interval's width
SCORE_GAP = 2.0


def em_against_bayes(fits: list[FitResult]) -> list[MethodComparison]:
    by_em = {fit.model: fit for fit in fits if fit.method == "em" and fit.converged}
    return [
        MethodComparison(model=fit.model, remarks=_remarks(by_em[fit.model], fit))
        for fit in fits
        if fit.method == "bayes" and fit.converged and fit.model in by_em
    ]


def _remarks(em: FitResult, bayes: FitResult) -> list[str]:
    remarks = []
    # The highest VaR and the highest layer: where two methods part, if they do.
    for quantity in ("var", "layer"):
        for theirs in [estimate for estimate in bayes.estimates if estimate.quantity == quantity][-1:]:
            ours, at = em.estimate(quantity, theirs.at), theirs.at
            if (
                ours.value is None
                or theirs.value is None
                or theirs.low is None
                or theirs.high is None
                or at is None
            ):
                continue
            name = (
                f"the layer {amount(at[1])} xs {amount(at[0])}"
                if isinstance(at, tuple)
                else f"the {100 * at:g}% VaR"
            )
            text = f"For {name}, EM gives {amount(ours.value)} and Bayes {amount(theirs.value)}"
            if theirs.low <= ours.value <= theirs.high:
                remarks.append(f"{text}: they agree within the credible interval.")
            else:
                remarks.append(
                    f"{text}. EM lies outside the credible interval: it takes the one highest "
                    "mode and ignores "
                    "priors, so do not use its figure alone."
                )
            if (
                ours.low is not None
                and ours.high is not None
                and ours.high - ours.low < (1 - NOTABLE) * (theirs.high - theirs.low)
            ):
                remarks.append(
                    "Its bootstrap interval is "
                    f"{1 - (ours.high - ours.low) / (theirs.high - theirs.low):.0%} narrower. "
                    "Resampling brings no claim larger than those seen, so it understates doubt "
                    "about the tail."
                )
    probability = bayes.estimate("mean").p_infinite or 0
    if 0.01 <= probability <= 0.99:
        verdict = "infinite" if em.estimate("mean").p_infinite else "finite"
        remarks.append(
            f"EM calls the mean {verdict}; its posterior probability of being infinite is  {probability:.0%}."
        )
    if (
        em.held_out_score is not None
        and bayes.score is not None
        and abs(gap := bayes.score - em.held_out_score) > SCORE_GAP
    ):
        cause = (
            "averaging over parameters guards against overfitting"
            if gap > 0
            else "the priors hold the fit back"
        )
        remarks.append(
            f"Out of sample, {'Bayes' if gap > 0 else 'EM'} scores {abs(gap):.1f} higher: {cause}."
        )
    return remarks
