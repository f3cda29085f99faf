"""From a segment's fits to all that its own claims say of next year."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.baselines import Baseline
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.update import Improper
from lossmodel.findings import Finding
from lossmodel.fitting.averaging import NOTABLE_WEIGHT, Candidates
from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.diagnostics import about_claims
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.selection import rivals
from lossmodel.forecast.backtest import backtest
from lossmodel.forecast.frequency import Frequency, fit_frequency
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.plan import Plan
from lossmodel.portfolio.priors import review
from lossmodel.portfolio.sensitivity import alternatives, sensitivities, without_largest
from lossmodel.portfolio.what_if import what_if
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult, Spread
from lossmodel.results.annual import WhatIf
from lossmodel.risk.estimates import estimates_of
from lossmodel.severity.base import Severity


@dataclass(frozen=True)
class FittedSegment:
    plan: Plan  # without its data and jobs
    fits: list[FitResult]  # the reported one's figures wait for pooling
    sections: dict[str, Any]  # finished fields of the `SegmentResult`
    findings: list[Finding]
    reported: Fit | None = None
    draws: SegmentDraws | None = None
    frequency: Frequency | None = None
    what_ifs: list[WhatIf] = field(default_factory=list)
    tail_shape: Floats | None = None  # for each draw, to compare with other segments


@np.errstate(all="ignore")  # infinite figures are answers
def summarise_segment(plan: Plan, fits: list[Fit]) -> FittedSegment:
    """`fits` are those of `plan.jobs`, in that order."""
    found = plan.combined(fits) if plan.data else Candidates([], None, [])
    reported, findings = found.reported, plan.findings + found.findings
    results = [
        fit.facts
        if fit is reported
        else fit.result(
            estimates_of(fit, plan.figures, _forecast(plan, fit)) + plan.size.estimates_by(fit.facts.method)
        )
        for fit in found.fits
    ]
    baselines, skipped = _baselines(plan)
    # Priors on parameters, and the plot of components, are shown for the mixture with the most weight.
    sampled = [
        (job, fit.posterior.draws)
        for job, fit in zip(plan.jobs, fits, strict=True)
        if job.method == "bayes" and fit.posterior and reported
    ]
    job, mixture = max(sampled, key=lambda pair: found.weights.get(pair[0].name, -1), default=(None, None))
    average = reported.posterior.draws if reported and reported.posterior else None
    priors, prior_findings = review(plan, job, mixture, reported=average)
    findings += (
        about_claims(plan.data.summary, len(plan.claims), plan.config) if plan.data else []
    ) + prior_findings
    sections: dict[str, Any] = {"priors": priors}
    segment = FittedSegment(
        replace(plan, data=None, jobs=[]), results + baselines, sections, findings + skipped
    )
    if not (reported and (reference := reported.posterior) and plan.data and mixture):
        return segment

    less_largest = without_largest(plan, reported)
    rows, ruling = sensitivities(plan, reference, less_largest) if less_largest else ([], [])
    carrying = [
        fit for fit in results if fit.method == "bayes" and found.weights.get(fit.model, 0) >= NOTABLE_WEIGHT
    ]
    fitting = carrying if reported.facts.weights else rivals(results, reported.facts.model)
    if len(fitting) > 1 and reported.facts in fitting:
        own = reported.result(estimates_of(reported, plan.figures, _forecast(plan, reported)))
        fitting = [own if fit is reported.facts else fit for fit in fitting]
    sections |= {
        "sensitivity": rows,
        "spreads": _spreads(fitting),
        "charts": claim_charts(plan.data.summary, reference.draws, mixture),
    }
    segment = with_forecast(
        replace(segment, reported=reported, findings=segment.findings + ruling), reference
    )
    if segment.frequency is None or plan.claims.floor < 0:
        return segment
    others = alternatives(found, less_largest, fitting, plan.figures.largest)
    cases = guarded("The sensitivities", segment.findings, lambda: [what_if(plan, one) for one in others])
    return replace(segment, what_ifs=cases or [])


def with_forecast(segment: FittedSegment, reference: Posterior[Severity]) -> FittedSegment:
    """From the reported fit to next year's draws, and their track record."""
    plan, findings = segment.plan, list(segment.findings)
    severity = plan.size.apply(reference, plan.generator("forecast"))
    sections = segment.sections | {"size": plan.size.result(reference, plan.config)}
    given = (plan.completion, plan.size, reference)
    frequency = guarded(
        "The frequency", findings, lambda: fit_frequency(*given, plan.config, plan.generator("frequency"))
    )
    if frequency:
        findings += frequency.findings
        past = (*given, frequency, plan.config, plan.generator("backtest"))
        if record := guarded("The backtest", findings, lambda: backtest(*past)):
            sections |= {"backtest": record.years, "forecast": record.result}
            findings += record.findings
    insured, counts = plan.size.insured(reference, severity), frequency.counts if frequency else None
    draws = SegmentDraws(plan.claims.segment, severity, insured, counts, insured is not severity)
    shape = _tail_shape(reference.draws) if plan.config.credibility and plan.config.claims.segment else None
    return replace(
        segment, sections=sections, findings=findings, draws=draws, frequency=frequency, tail_shape=shape
    )


def _tail_shape(severity: Severity) -> Floats:
    """Pickands' measure, which for a generalised Pareto tail is its shape."""
    low, middle, high = (severity.var(1 - 0.05 / 5**n) for n in range(3))
    return np.log((high - middle) / (middle - low)) / np.log(5)


def _forecast(plan: Plan, fit: Fit) -> Posterior[Severity] | None:
    return fit.posterior and plan.size.apply(fit.posterior, plan.generator("forecast"))


def _baselines(plan: Plan) -> tuple[list[FitResult], list[Finding]]:
    """Those that the config names, with a finding for each that is skipped; otherwise all that apply."""
    stated, claims = plan.config.baselines, plan.completion.claims
    usual = ("normal",) if claims.signed else ("exponential", "pareto", "lognormal")
    results, findings = [], []
    for name, baseline in (stated.chosen if stated else dict.fromkeys(usual, Baseline())).items():
        try:
            fit = fit_baseline(name, baseline, claims, plan.nil_claims)
        except (NotExact, Improper) as reason:
            message = f"The {name} baseline was skipped: {reason}."
            findings.append(
                Finding(code="baseline_skipped", level="warning" if stated else "note", message=message)
            )
            continue
        results.append(fit.result(estimates_of(fit, plan.figures), findings=[]))
        findings += fit.facts.findings
    return results, findings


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
