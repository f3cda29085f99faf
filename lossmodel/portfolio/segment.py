"""From a segment's fits to its results."""

from dataclasses import replace

import numpy as np

from lossmodel.config.baselines import Baseline
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.conjugate.update import Improper
from lossmodel.findings import Finding
from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.diagnostics import about_claims, about_selected
from lossmodel.fitting.em_against_bayes import em_against_bayes
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.selection import compare, rivals, select
from lossmodel.portfolio.money import Segment, with_prices
from lossmodel.portfolio.plan import Plan, described
from lossmodel.portfolio.priors import review
from lossmodel.portfolio.sensitivity import alternatives, without_largest
from lossmodel.results import FitResult, SegmentResult, Spread
from lossmodel.results.fits import Sensitivity


@np.errstate(all="ignore")  # infinite figures are answers
def conclude_segment(plan: Plan, fits: list[Fit]) -> Segment:
    """`fits` are the described fits of `plan.jobs`, in that order."""
    claims, findings, name = plan.claims, list(plan.findings), None
    if plan.data is not None:
        fits = compare(fits, plan.data.loo_sample)
        name, doubts = select([fit.facts for fit in fits], plan.config.select)
        findings += doubts + about_claims(plan.data.summary, len(claims))
    selected = next((fit for fit in fits if (fit.facts.model, fit.facts.method) == (name, "bayes")), None)
    fitting = rivals([fit.facts for fit in fits], name)
    spreads = _spreads(fitting)
    job = next((job for job in plan.jobs if (job.name, job.method) == (name, "bayes")), None)
    posterior, figures, sensitivity, others = None, {}, list[Sensitivity](), iter(list[Fit]())
    if selected is not None and job is not None and (posterior := selected.severity) is not None:
        findings += about_selected(selected.facts, spreads)
        figures = plan.figures.of(posterior)
        sensitivity, less_largest = without_largest(plan, job, posterior, figures)
        others = alternatives(selected, fits, fitting, less_largest, plan.figures.largest)
    priors, prior_findings = review(plan, job, posterior, figures)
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
        priors=priors,
        sensitivity=sensitivity,
        charts=claim_charts(plan.data.summary, posterior) if plan.data and posterior else {},
        em_against_bayes=em_against_bayes([fit.facts for fit in fits]),
        findings=findings + prior_findings + skipped,
    )
    return with_prices(plan, result, selected, others)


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
