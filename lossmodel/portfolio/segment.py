"""From a segment's fits to all that its own claims say of next year."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.baselines import Baseline
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.update import Improper
from lossmodel.findings import Finding
from lossmodel.fitting.averaging import Candidates
from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.diagnostics import about_claims
from lossmodel.fitting.fit import Fit
from lossmodel.forecast.backtest import backtest
from lossmodel.forecast.frequency import Frequency, fit_frequency
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.plan import Plan
from lossmodel.portfolio.priors import review
from lossmodel.portfolio.sensitivity import alternatives, sensitivities, without_largest
from lossmodel.portfolio.what_if import what_ifs
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult
from lossmodel.results.annual import WhatIf
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.figures import Key
from lossmodel.severity.base import Severity

FEWER_DRAWS = 1024  # for the figures of a candidate with little or no weight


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
    sensitivity: dict[Key, tuple[float, float]] = field(default_factory=dict)
    plausible: list[str] = field(default_factory=list)  # the models among which figures are compared
    candidates: list[Fit] = field(default_factory=list)  # those of `fits`; a flow stores and drops them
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
            estimates_of(fit, plan.figures, _forecast(plan, fit, found))
            + plan.size.estimates_by(fit.facts.method)
        )
        for fit in found.fits
    ]
    baselines, skipped = _baselines(plan)
    results += [fit.result(estimates_of(fit, plan.figures), findings=[]) for fit in baselines]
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
        replace(plan, data=None, jobs=[]),
        results,
        sections,
        findings + skipped,
        candidates=found.fits + baselines,
    )
    if not (reported and (reference := reported.posterior) and plan.data and mixture):
        return segment

    less_largest = without_largest(plan, reported)
    both, ruling = sensitivities(plan, reference, less_largest) if less_largest else ({}, [])
    sections["charts"] = claim_charts(plan.data.summary, reference.draws, mixture)
    known = {"sensitivity": both, "plausible": found.plausible, "findings": segment.findings + ruling}
    segment = with_forecast(replace(segment, reported=reported, **known), reference)  # type: ignore[arg-type]
    if (frequency := segment.frequency) is None or plan.claims.floor < 0:
        return segment
    others = alternatives(found, less_largest)
    cases = guarded("The sensitivities", segment.findings, lambda: what_ifs(plan, frequency, list(others)))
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


def _forecast(plan: Plan, fit: Fit, found: Candidates) -> Posterior[Severity] | None:
    if (posterior := fit.posterior) is None:
        return None
    ruled_out = found.reported and fit.facts.model not in found.plausible
    return plan.size.apply(
        posterior.thinned(FEWER_DRAWS) if ruled_out else posterior, plan.generator("forecast")
    )


def _baselines(plan: Plan) -> tuple[list[Fit], list[Finding]]:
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
        results.append(fit)
        findings += fit.facts.findings
    return results, findings
