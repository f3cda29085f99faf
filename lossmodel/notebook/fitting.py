"""One set of claims, fitted without a config."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from lossmodel.config import config_from
from lossmodel.config.models import DEFAULT_MODELS, Model
from lossmodel.findings import InputError
from lossmodel.fitting.diagnostics import about_claims
from lossmodel.fitting.selection import compare as with_comparisons
from lossmodel.fitting.weights import Scored, TailScore
from lossmodel.ingest import read_book
from lossmodel.notebook.known import is_known, known_curve
from lossmodel.portfolio.plan import SegmentInput, plan_segment
from lossmodel.portfolio.posteriors import FitDraws
from lossmodel.results import FitResult
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.estimator import Estimator

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_NEGATIVE = 0.05  # of the amounts: more are no stray reversals

type ModelLike = str | Sequence[str | Mapping[str, Any]] | Mapping[str, Any] | Model | None


def _stated(model: ModelLike) -> tuple[str, dict[str, Any]] | None:
    """Its name, and its settings as a config would have them."""
    if model is None or model in ("average", "spliced"):
        return None
    if isinstance(model, str):
        return model, (_stated(DEFAULT_MODELS.get(model, [model])) or ("", {}))[1]
    if isinstance(model, Model):
        model = model.model_dump(exclude_unset=True)
    settings = dict(model) if isinstance(model, Mapping) else {"components": list(model)}
    if "family" in settings:
        settings = {"components": [settings]}
    parts = [{"family": part} if isinstance(part, str) else part for part in settings.get("components", [])]
    names = [str(part.get("family")) for part in parts] + ["spliced"] * bool(settings.get("tail"))
    return "_".join(names), settings | {"components": parts}


def _column(name: str, values: ArrayLike, count: int | None = None) -> pl.Series:
    array = np.asarray(values)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.dtype == object:
        with suppress(TypeError, ValueError):  # else text, which is read as a file's is
            array = array.astype(float)
    if array.ndim != 1 or count not in (None, len(array)):
        raise InputError(f"{name} must have one value for each claim, but its shape is {array.shape}.")
    if array.dtype.kind in "iuf":
        return pl.Series(
            name, np.where(array == np.inf, np.nan, array) if name == "limit" else array
        ).fill_nan(None)
    return pl.Series(
        name, [None if cell is None or cell != cell else str(cell) for cell in array.tolist()], pl.String
    )


@np.errstate(all="ignore")  # infinite figures are answers
def fit(
    amounts: ArrayLike | None,
    model: ModelLike = None,
    *,
    threshold: float | None = None,
    deductible: ArrayLike | None = None,
    limit: ArrayLike | None = None,
    basis: Literal["ground_up", "payment"] = "ground_up",
    signed: bool = False,
    method: Literal["bayes", "em"] = "bayes",
    sampler: str | None = None,
    opinions: Sequence[Mapping[str, Any]] = (),
    levels: Sequence[float] | None = None,
    limits: Sequence[float] = (),
    layers: Sequence[tuple[float, float]] = (),
    seed: int = 1,
) -> FitResult:
    """Fit a claim-size distribution. Bad input raises `InputError`.

    - `amounts`: an array or a series. With `None`, a model whose parameters are all fixed is priced as it is.
    - `model`: a list of families to mix, the name of a family or of a default candidate, or a model's
      settings as in a config. Without it, the fit is the average of the default candidates.
    - `threshold`: only losses at or above it are modelled; smaller ones are left out.
    - `deductible`, `limit`: one number, or one for each claim. A claim that reaches its limit is censored.
      Without a `threshold` or `limit`, one that the amounts show is taken; 0 and `numpy.inf` state none.
    - `basis`: whether the amounts and limits are whole losses, or payments after the deductible.
    - `signed`: true if amounts may be negative.
    - `method`: `em` gives maximum likelihood, and needs a mixture to be named.
    - `sampler`, `opinions`, `seed`: as in a config.
    - `levels`, `limits`, `layers`: the VaRs, limited means and layers to estimate. A layer is a pair of
      attachment and limit.
    """
    if np.ndim(threshold):  # type: ignore[arg-type]
        raise InputError("threshold is one number. Give each claim's own as deductible.")
    stated = _stated(model)
    measures: dict[str, Any] = {
        "limits": list(limits),
        "layers": [{"attachment": a, "limit": b} for a, b in layers],
    }
    measures |= {} if levels is None else {"levels": list(levels)}
    if stated and is_known(stated[1]):
        return known_curve(*stated, measures, threshold, signed)
    if amounts is None:
        raise InputError("With no claims, every parameter and weight of the model must be fixed.")
    columns = [_column("amount", amounts)]
    claims: dict[str, Any] = {"amount": "amount", "signed": signed, "total_rows": False}
    claims |= {} if threshold is None else {"threshold": float(threshold)}
    claims |= {} if limit is None else {"limit": None}  # an infinite one overrules a heap
    claims |= {} if deductible is None else {"basis": basis}
    for name, values in (("deductible", deductible), ("limit", limit)):
        if np.ndim(values):  # type: ignore[arg-type]
            claims[name] = name
            columns.append(_column(name, values, len(columns[0])))  # type: ignore[arg-type]
        elif values is not None and 0 != values != np.inf:
            claims[name] = float(values)  # type: ignore[arg-type]
    if "deductible" not in claims:
        claims.pop("basis", None)
    settings = {"claims": claims, "measures": measures, "opinions": list(opinions), "seed": seed}
    settings |= {"models": dict([stated])} if stated else {"select": model} if model == "spliced" else {}
    config = config_from(settings | ({"sampler": sampler} if sampler else {}))
    frame = pl.DataFrame(columns)
    if "limit" in claims and all(kind.is_numeric() for kind in frame.dtypes):
        frame = frame.with_columns(pl.col("amount").cast(float).clip(upper_bound=claims["limit"]))
    book = read_book(config, frame)
    negative = (frame["amount"] < 0).sum() if frame["amount"].dtype.is_numeric() else 0
    if negative > MOST_NEGATIVE * frame.height and not signed and threshold is None:
        raise InputError(
            f"{negative:,} of the {frame.height:,} amounts are negative. Pass signed=True to fit them too, "
            "or threshold=0 to leave them out."
        )
    with threadpool_limits(1):
        return _fitted(SegmentInput.of(book, book.segments[0], config), method, book.findings)


def _fitted(given: SegmentInput, method: str, findings: list[Any]) -> FitResult:
    plan = plan_segment(given)
    if plan.data is None:
        raise InputError(plan.findings[-1].message)
    jobs = [job for job in plan.jobs if job.method == method]
    if method != "bayes" and (len(jobs) != 1 or len(plan.models) != 1):
        raise InputError("The method is bayes or em, and em fits one mixture: name its families.")
    fits = [job.run() for job in jobs]
    own = fits[0]
    if method == "bayes":
        found = plan.combined(fits)
        fits, own, findings = found.fits, found.reported or own, findings + found.findings
    if own.posterior is None or not own.facts.converged:
        raise InputError(" ".join(one.message for one in own.facts.findings) or "The fit did not converge.")
    severity = plan.size.apply(own.posterior, plan.generator("forecast"))
    estimates = estimates_of(own, plan.figures, severity) + plan.size.estimates_by(method)
    if method == "bayes":
        paid = plan.size.insured(own.posterior, severity).map(lambda each: each.mean())
        estimates.append(Estimator().unbounded("insured_mean", paid))
    findings += (
        plan.findings + own.facts.findings + about_claims(plan.data.summary, len(plan.claims), plan.config)
    )
    return own.result(estimates, findings=findings).with_draws(FitDraws(replace(plan, jobs=[]), own, fits))


def compare(*fits: Any, **options: Any) -> "DataFrame":
    """Bayesian fits of the same claims, best first by their leave-one-out ELPD.

    Give the fits, or a list or dictionary of them. Or give amounts, a list of models and any options of
    `fit`; with amounts alone, the default candidates are compared. `weight` is each one's in their average.
    """
    import pandas as pd

    named = _named(fits, options)
    kept = [one.draws for one in named.values()]
    if any(draws.fit.facts.score is None for draws in kept):
        raise InputError("Only Bayesian fits to claims can be compared.")
    data = kept[0].data
    if any(draws.data.fingerprint != data.fingerprint for draws in kept):
        raise InputError("These fits are of different claims or terms, so their scores cannot be compared.")
    compared = with_comparisons([draws.fit for draws in kept], data.loo_sample)
    scored = [Scored(one.posterior.draws, one.facts.score, one.arrays["pointwise"]) for one in compared]  # type: ignore[union-attr, arg-type]
    with np.errstate(all="ignore"):
        weights = TailScore.of(data).weights(scored, np.ones(len(scored)))
    rows = [
        {
            "elpd": facts.score,
            "elpd_diff": facts.comparison and facts.comparison.behind,
            "dse": facts.comparison and facts.comparison.standard_error,
            "weight": weight,
            "pareto_k": facts.pareto_k,
            "fits_tail": facts.fits_tail,
        }
        for facts, weight in zip((one.facts for one in compared), weights, strict=True)
    ]
    return pd.DataFrame(rows, pd.Index(list(named), name="model")).sort_values("elpd", ascending=False)


def _named(given: tuple[Any, ...], options: dict[str, Any]) -> dict[str, FitResult]:
    if not given:
        raise InputError("Give the fits to compare.")
    first, *rest = given
    if isinstance(first, Mapping):
        return dict(first)
    if not isinstance(first, FitResult) and len(first) and isinstance(next(iter(first)), FitResult):
        first, *rest = first
    if isinstance(first, FitResult):
        fits = [first, *rest]
    elif models := (rest[0] if rest else options.pop("models", None)):
        if isinstance(models, Mapping):
            return {name: fit(first, model, **options) for name, model in models.items()}
        fits = [fit(first, model, **options) for model in models]
    else:
        whole = fit(first, **options)
        members = [one for one in whole.draws.candidates if one.facts.model in whole.weights]
        fits = [one.facts.with_draws(replace(whole.draws, fit=one)) for one in members]
    names = [one.model for one in fits]
    return {name + f" ({n + 1})" * (names.count(name) > 1): fits[n] for n, name in enumerate(names)}
