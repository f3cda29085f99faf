"""What a reader should know about a segment's claims and its reported fit."""

import numpy as np

from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.formatting import amount, in_full, level, percent
from lossmodel.results import FitResult, Spread
from lossmodel.results.annual import ONE_IN_200, WhatIf

YEAR = ("insured_annual_var", ONE_IN_200)
THIN = 50  # claims
COARSE = 0.1  # the rounding, as a share of the median claim
NOTABLE_INFINITY = 0.05
NOTABLE_SPREAD = 2.0  # the highest candidate's figure over the lowest's


def about_claims(summary: ClaimSummary, claims: int, config: Config) -> list[Finding]:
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
                remedy="Use the intervals, not single figures." + _ask_an_expert(config),
            )
        )
    return findings


def spreads_of(fits: list[FitResult]) -> list[Spread]:
    """Of the figures per claim that all these fits have."""
    values = [{(one.quantity, one.at): one.value for one in fit.estimates} for fit in fits]
    spreads = []
    for quantity, at in values[0] if len(fits) > 1 else ():
        if quantity in ("mean", "var", "tvar", "limited_mean", "layer"):
            each = [np.inf if (value := own[quantity, at]) is None else value for own in values]
            models = [fit.model for fit in fits]
            spreads.append(Spread(quantity=quantity, at=at, low=min(each), high=max(each), models=models))
    return spreads


def _ask_an_expert(config: Config) -> str:
    return "" if config.opinions else " An expert's opinion of the tail would narrow them."


def about_reported(
    reported: FitResult, spreads: list[Spread], cases: list[WhatIf], config: Config
) -> list[Finding]:
    return _infinite_mean(reported) + _disagreement(reported, spreads, cases, config)


def _infinite_mean(reported: FitResult) -> list[Finding]:
    """Judged by what the policies pay. The expected loss that is shown is the posterior median."""
    insured = [one for one in reported.estimates if one.quantity == "insured_mean"]
    probability = (insured or [reported.estimate("mean")])[0].p_infinite or 0
    if probability < NOTABLE_INFINITY:
        return []
    message = (
        f"With probability {percent(probability)} the tail is so heavy that unlimited losses have no mean. "
    )
    if probability > 0.5:
        message += "So the expected loss is infinite, and the 1-in-200 year may rest on impossible losses."
    else:
        message += "The expected loss shown is the posterior median, and its interval has no upper end."
    remedy = "State the largest possible loss as forecast.limit, or the policies' limits as claims.limit."
    return [
        Finding(
            code="infinite_mean",
            level="warning" if probability > 0.5 else "note",
            message=message,
            remedy=remedy,
        )
    ]


def _disagreement(
    reported: FitResult, spreads: list[Spread], cases: list[WhatIf], config: Config
) -> list[Finding]:
    """The figures on which plausible models differ most: VaRs per claim, layers and the 1-in-200 year."""
    ranges = {}
    for one in spreads:
        if one.quantity == "var" and isinstance(one.at, float):
            ranges[f"the {level(one.at)} VaR per claim"] = one.low, one.high
        elif isinstance(one.at, tuple):
            ranges[f"the cost per claim of {in_full(one.at[1])} xs {in_full(one.at[0])}"] = one.low, one.high
    years = [case.one_in_200 for case in cases if case.case.startswith("Model ") and case.one_in_200]
    if not reported.weights:
        years += [
            one.predictive for one in reported.estimates if (one.quantity, one.at) == YEAR and one.predictive
        ]
    if years:
        ranges["the 1-in-200 year"] = min(years), max(years)
    wide = [
        f"{name} anywhere from {amount(low)} to {amount(high)}"
        for name, (low, high) in reversed(ranges.items())
        if low is not None and high and high > NOTABLE_SPREAD * low >= 0
    ]
    if not wide:
        return []
    covered = "The reported figures average over them, and the intervals cover the disagreement."
    return [
        Finding(
            code="model_spread",
            level="note" if reported.weights else "warning",
            message=f"Models that fit about as well put {', and '.join(wide[:3])}.",
            remedy=(covered if reported.weights else "The intervals leave this out. Allow for it.")
            + _ask_an_expert(config),
        )
    ]
