"""What a reader should know about a segment's claims and its selected model."""

import numpy as np

from lossmodel.findings import Finding
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.wording import amount
from lossmodel.results import FitResult, Spread

THIN = 50  # claims
COARSE = 0.1  # the rounding, as a share of the median claim
NOTABLE_INFINITY = 0.05
NOTABLE_SPREAD = 1.5  # the highest candidate's figure over the lowest's


def about_claims(summary: ClaimSummary, claims: int) -> list[Finding]:
    findings, masses, exact = [], summary.masses, summary.sums.exact
    if len(masses):
        pairs = zip(masses.values, masses.counts, strict=True)
        findings.append(
            Finding(
                code="point_masses",
                level="note",
                message=f"{masses.counts.sum() / claims:.0%} of the claims sit on point masses, which every "
                f"figure includes: {'; '.join(f'{value:,.10g} ({count:,.0f})' for value, count in pairs)}.",
                remedy="Check that these are real amounts and not standard reserves.",
            )
        )
    step = float(np.diff(exact.values).min()) if exact.counts.sum() > 3 * len(exact) else 0.0
    if step > COARSE * (summary.spread if summary.signed else summary.median):
        findings.append(
            Finding(
                code="coarse_rounding",
                level="warning",
                message=f"The amounts move in steps of {amount(step)}, and the fit takes them as exact. "
                "Every figure is less certain than its interval says.",
                remedy="Supply the amounts before rounding.",
            )
        )
    if claims < THIN:
        findings.append(
            Finding(
                code="thin_segment",
                level="warning",
                message=f"With {claims} claims, the tail rests more on priors and families than on data.",
                remedy="Use the intervals, not single figures, and state an expert's opinion of the tail.",
            )
        )
    return findings


def about_selected(selected: FitResult, spreads: list[Spread]) -> list[Finding]:
    findings = []
    if (probability := selected.estimate("mean").p_infinite or 0) >= NOTABLE_INFINITY:
        findings.append(
            Finding(
                code="infinite_mean",
                level="warning",
                message="The tail is so heavy that the mean and TVaRs are infinite "
                f"with probability {probability:.0%}.",
                remedy="Use limited means and layers, up to the largest loss that the policies can bring.",
            )
        )
    for one in spreads:
        level = one.at if one.quantity == "var" and isinstance(one.at, float) else None
        if level and one.low and one.high and one.high > NOTABLE_SPREAD * one.low > 0:
            wide = Finding(
                code="model_spread",
                level="warning",
                message=f"Candidates that fit about as well put the {100 * level:g}% VaR per claim "
                f"anywhere from {amount(one.low)} to {amount(one.high)}.",
                remedy="The intervals leave this out. Allow for it, or state an expert's "
                "opinion of the tail.",
            )
            return [*findings, wide]
    return findings
