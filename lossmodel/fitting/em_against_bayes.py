"""EM against Bayes, in words: for each model, the figure on which they differ most."""

from lossmodel.formatting import amount, change
from lossmodel.results import Estimate, FitResult
from lossmodel.results.methods import MethodComparison
from lossmodel.results.names import figure_label, in_sentence

COMPARED = ("mean", "var", "limited_mean", "layer")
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
    by_em = {(one.quantity, one.at): one for one in em.estimates if one.value is not None}
    pairs = [
        (by_em[one.quantity, one.at], one)
        for one in bayes.estimates
        if one.quantity in COMPARED and one.value and (one.quantity, one.at) in by_em
    ]
    remarks = _widest(*max(pairs, key=lambda pair: _distance(*pair))) if pairs else []
    probability = next((one.p_infinite or 0 for one in bayes.estimates if one.quantity == "mean"), 0)
    if 0.01 <= probability <= 0.99:
        verdict = "finite" if ("mean", None) in by_em else "infinite"
        remarks.append(
            f"EM calls the mean {verdict}; its posterior probability of being infinite is {probability:.0%}."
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


def _distance(em: Estimate, bayes: Estimate) -> tuple[bool, float]:
    """Whether EM lies outside the credible interval, and the difference in proportion."""
    assert em.value is not None and bayes.value
    inside = (bayes.low is None or bayes.low <= em.value) and (bayes.high is None or em.value <= bayes.high)
    return not inside, abs(em.value - bayes.value) / max(abs(em.value), abs(bayes.value))


def _widest(em: Estimate, bayes: Estimate) -> list[str]:
    assert em.value is not None and bayes.value
    remarks = [
        f"They differ most on the {in_sentence(figure_label(bayes.quantity, bayes.at))}: the median "
        f"is {amount(bayes.value)} and EM gives {amount(em.value)} ({change(em.value / bayes.value - 1)})."
    ]
    if _distance(em, bayes)[0]:
        remarks.append(
            "EM lies outside the credible interval: it takes the one highest mode and ignores priors, "
            "so do not use its figure alone."
        )
    widths = [one.high - one.low for one in (em, bayes) if one.low is not None and one.high is not None]
    if len(widths) == 2 and widths[0] < (1 - NOTABLE) * widths[1]:
        remarks.append(
            f"Its bootstrap interval is {1 - widths[0] / widths[1]:.0%} narrower. Resampling brings no claim "
            "larger than those seen, so it understates the uncertainty of the tail."
        )
    return remarks
