"""From a segment's fits to all that its own claims say of next year."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lossmodel.config.baselines import Baseline
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.update import Improper
from lossmodel.findings import Finding
from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.diagnostics import about_claims
from lossmodel.fitting.em_against_bayes import em_against_bayes
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.selection import compare, rivals, select
from lossmodel.forecast.backtest import backtest
from lossmodel.forecast.frequency import Frequency, fit_frequency
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.plan import Plan
from lossmodel.portfolio.priors import review
from lossmodel.portfolio.sensitivity import alternatives, without_largest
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


@np.errstate(all="ignore")  # infinite figures are answers
def summarise_segment(plan: Plan, fits: list[Fit]) -> FittedSegment:
    """`fits` are those of `plan.jobs`, in that order."""
    findings, name = list(plan.findings), None
    if plan.data is not None:
        fits = compare(fits, plan.data.loo_sample)
        name, doubts = select([fit.facts for fit in fits], plan.config.select)
        findings += doubts + about_claims(plan.data.summary, len(plan.claims))
    reported = next((fit for fit in fits if (fit.facts.model, fit.facts.method) == (name, "bayes")), None)
    results = [fit.result(estimates_of(fit, plan.figures, _forecast(plan, fit))) for fit in fits]
    job = next((job for job in plan.jobs if (job.name, job.method) == (name, "bayes")), None)
    reference = reported.posterior if reported else None
    figures = plan.figures.of(reference.draws) if reference else {}
    priors, prior_findings = review(plan, job, reference.draws if reference else None, figures)
    baselines, skipped = _baselines(plan)
    findings += prior_findings + skipped
    fitting = rivals(results, name)
    sections = {"spreads": _spreads(fitting), "priors": priors, "em_against_bayes": em_against_bayes(results)}
    segment = FittedSegment(replace(plan, data=None, jobs=[]), results + baselines, sections, findings)
    if not (reported and reference and job and plan.data):
        return segment

    sensitivity, less_largest = without_largest(plan, job, reference, figures)
    sections |= {"sensitivity": sensitivity, "charts": claim_charts(plan.data.summary, reference.draws)}
    segment = with_forecast(replace(segment, reported=reported), reference)
    if segment.frequency is None or plan.claims.floor < 0:
        return segment
    others = alternatives(reported, fits, fitting, less_largest, plan.figures.largest)
    cases = guarded("The sensitivities", segment.findings, lambda: [what_if(plan, one) for one in others])
    return replace(segment, what_ifs=cases or [])


def with_forecast(segment: FittedSegment, reference: Posterior[Severity]) -> FittedSegment:
    """From the reported fit to next year's draws, and their track record."""
    plan, findings = segment.plan, list(segment.findings)
    severity = plan.size.apply(reference, plan.generator("forecast"))
    sections = segment.sections | {"size": plan.size.result(severity, plan.config)}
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
    return replace(segment, sections=sections, findings=findings, draws=draws, frequency=frequency)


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
