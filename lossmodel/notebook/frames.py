"""Results as pandas frames, and as HTML for Jupyter."""

from collections.abc import Iterable
from html import escape

import numpy as np
import pandas as pd

from lossmodel.findings import Finding
from lossmodel.formatting import three_figures
from lossmodel.results import Estimate, FitResult, Results, SegmentResult
from lossmodel.results.annual import ONE_IN_200
from lossmodel.results.names import period

NUMBERS = ("value", "low", "high", "predictive", "plug_in", "sd", "mc_error", "ess", "r_hat", "p_infinite")
CANDIDATE = ("method", "converged", "free_parameters", "log_likelihood", "score", "pareto_k", "seconds")


def _number(estimate: Estimate, name: str) -> float:
    found = getattr(estimate, name)
    return found if found is not None else np.inf if estimate.absent.get(name) == "infinite" else np.nan


def estimates(listed: Iterable[Estimate]) -> pd.DataFrame:
    rows = [
        {"quantity": one.quantity, "at": one.at, "per": period(one.quantity)}
        | {name: _number(one, name) for name in NUMBERS}
        | {"extrapolated": one.extrapolated}
        for one in listed
    ]
    return pd.DataFrame(rows, columns=["quantity", "at", "per", *NUMBERS, "extrapolated"])


def every_estimate(results: Results) -> pd.DataFrame:
    frames = {
        (segment.name, fit.model, fit.method): estimates(fit.estimates)
        for segment in results.segments
        for fit in segment.fits
    }
    if not frames:
        return estimates([])
    return pd.concat(frames, names=["segment", "model", "method", None]).droplevel(-1).reset_index()


def _candidates(segment: SegmentResult) -> pd.DataFrame:
    weights = (segment.fit().weights or {segment.selected: 1.0}) if segment.selected else {}
    rows = [
        {"model": fit.model, "weight": weights.get(fit.model) if fit.method == "bayes" else None}
        | {name: getattr(fit, name) for name in CANDIDATE}
        for fit in segment.fits
    ]
    return pd.DataFrame(rows, columns=["model", "weight", *CANDIDATE]).rename(columns={"score": "elpd"})


def _headlines(results: Results) -> pd.DataFrame:
    """What the policies pay. Expected figures are posterior medians, and the 1-in-200 year is predictive."""
    wanted = {
        ("insured_mean", None): ("mean_claim", "value"),
        ("frequency", None): ("claims_a_year", "predictive"),
        ("insured_annual_mean", None): ("expected_loss", "value"),
        ("insured_annual_var", ONE_IN_200): ("one_in_200_year", "predictive"),
    }
    rows = []
    for segment in results.segments:
        own = {(one.quantity, one.at): one for one in (segment.fit().estimates if segment.selected else [])}
        row = {"segment": segment.name, "claims": segment.claims, "model": segment.selected}
        for (quantity, at), (column, field) in wanted.items():
            # Results of format 1 have no insured figures.
            if one := own.get((quantity, at)) or own.get((quantity.removeprefix("insured_"), at)):
                row[column] = _number(one, field)
        rows.append(row)
    return pd.DataFrame(rows).set_index("segment")


def summary(result: FitResult | SegmentResult | Results) -> pd.DataFrame:
    if isinstance(result, FitResult):
        return estimates(result.estimates)
    return _candidates(result) if isinstance(result, SegmentResult) else _headlines(result)


def html(result: FitResult | SegmentResult | Results) -> str:
    findings: list[Finding] = list(result.findings)
    if isinstance(result, FitResult):
        title, frame = f"{result.model} ({result.method})", summary(result).iloc[:, :7]
    elif isinstance(result, SegmentResult):
        title, frame = f"{result.name}: {result.claims:,} claims", summary(result)
    else:
        title, frame = f"{result.run.name}: {result.status}", summary(result).reset_index()
        findings += [
            one.model_copy(update={"message": f"{segment.name}: {one.message}"})
            for segment in result.segments
            for one in segment.findings
        ]
    remarks = [getattr(result, "reason", None), *(one.message for one in findings if one.level != "note")]
    table = frame.to_html(index=False, na_rep="", float_format=three_figures, max_rows=60)
    return f"<p><b>{escape(title)}</b></p>{table}" + "".join(
        f"<p>{escape(one)}</p>" for one in remarks[:12] if one
    )
