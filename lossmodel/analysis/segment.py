"""From a segment's fits to its results."""

from dataclasses import dataclass, replace

import numpy as np

from lossmodel.analysis.planning import Plan, described
from lossmodel.config.baselines import Baseline
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.update import Improper
from lossmodel.findings import Finding
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.selection import compare, eligible, select
from lossmodel.results import FitResult, SegmentResult, Spread

THIN = 50  # claims
NOTABLE_INFINITY = 0.05
NOTABLE_SPREAD = 1.5  # the highest candidate's figure over the lowest's


@dataclass(frozen=True)
class Segment:
    """A segment's results, with the one posterior that later stages build on."""

    result: SegmentResult
    selected: Fit | None


def conclude_segment(plan: Plan, fits: list[Fit]) -> Segment:
    """`fits` are the described fits of `plan.jobs`, in that order."""
    claims, findings, name = plan.claims, list(plan.findings), None
    if plan.evidence is not None:
        fits = compare(fits, plan.evidence.sheet)
        name, doubts = select([fit.facts for fit in fits], plan.config.select)
        findings += doubts + _mass_findings(plan)
    selected = next((fit for fit in fits if (fit.facts.model, fit.facts.method) == (name, "bayes")), None)
    spreads = _spreads(eligible([fit.facts for fit in fits]))
    if selected is not None:
        findings += _doubts(selected.facts, spreads, len(claims))
    baselines, skipped = _baselines(plan)
    result = SegmentResult(
        name=claims.segment,
        claims=len(claims),
        censored=int(claims.censored.sum()),
        floor=claims.floor,
        largest=plan.figures.largest,
        selected=name,
        fits=[fit.facts for fit in (*fits, *baselines)],
        spreads=spreads,
        findings=findings + skipped,
    )
    return Segment(result, selected)


@np.errstate(all="ignore")
def _baselines(plan: Plan) -> tuple[list[Fit], list[Finding]]:
    """Those that the config names, with a finding for each that is skipped; otherwise all that apply."""
    stated = plan.config.baselines
    usual = ("normal",) if plan.claims.signed else ("exponential", "pareto", "lognormal")
    fits, findings = [], []
    for name, baseline in (stated.chosen if stated else dict.fromkeys(usual, Baseline())).items():
        try:
            fit = fit_baseline(name, baseline, plan.claims, plan.nil_claims)
        except (NotExact, Improper) as reason:
            message = f"The {name} baseline was skipped: {reason}."
            findings.append(
                Finding(code="baseline_skipped", level="warning" if stated else "note", message=message)
            )
            continue
        fits.append(described(fit, plan.figures))
        findings += fit.facts.findings
    return [replace(fit, facts=fit.facts.model_copy(update={"findings": []})) for fit in fits], findings


def _mass_findings(plan: Plan) -> list[Finding]:
    if plan.evidence is None or not len(masses := plan.evidence.tally.masses):
        return []
    listed = "; ".join(
        f"{amount:,.10g} ({count:,.0f})" for amount, count in zip(masses.values, masses.counts, strict=True)
    )
    message = f"{masses.counts.sum() / len(plan.claims):.0%} of the claims sit on point masses, which every figure includes: {listed}."
    return [
        Finding(
            code="point_masses",
            level="note",
            message=message,
            remedy="Check that these are real amounts and not standard reserves.",
        )
    ]


def _spreads(fitting: list[FitResult]) -> list[Spread]:
    if len(fitting) < 2:
        return []
    spreads = []
    for estimate in fitting[0].estimates:
        if "." not in estimate.quantity:
            values = [fit.estimate(estimate.quantity, estimate.at).value for fit in fitting]
            finite = [np.inf if value is None else value for value in values]
            models = [fit.model for fit in fitting]
            spreads.append(
                Spread(
                    quantity=estimate.quantity,
                    at=estimate.at,
                    low=min(finite),
                    high=max(finite),
                    models=models,
                )
            )
    return spreads


def _doubts(selected: FitResult, spreads: list[Spread], claims: int) -> list[Finding]:
    findings = [finding for finding in selected.findings if finding.level != "note"]
    if claims < THIN:
        findings.append(
            Finding(
                code="thin_segment",
                level="warning",
                message=f"With {claims} claims, the tail rests on the priors and the choice of family more than on data.",
                remedy="Use the intervals rather than single figures, and state an expert's opinion of the tail.",
            )
        )
    if (chance := selected.estimate("mean").p_infinite or 0) >= NOTABLE_INFINITY:
        findings.append(
            Finding(
                code="infinite_mean",
                level="warning",
                message=f"The tail is so heavy that the mean and the TVaRs are infinite with probability {chance:.0%}.",
                remedy="Use limited means and layers, at the largest loss that the policies can bring.",
            )
        )
    wide = [
        one
        for one in spreads
        if one.quantity == "var" and one.low and one.high and one.high > NOTABLE_SPREAD * one.low > 0
    ]
    if wide:
        findings.append(
            Finding(
                code="model_spread",
                level="warning",
                message=f"Candidates that all fit put the {100 * wide[0].at:g}% VaR per claim anywhere from {wide[0].low:,.4g} to {wide[0].high:,.4g}.",
                remedy="The intervals leave this out. Allow for it, or state an expert's opinion of the tail.",
            )
        )
    return findings
