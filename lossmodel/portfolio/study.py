"""Run time and precision by sample size. It runs one fit at a time, because it times them."""

import os
import platform
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.baselines import Baseline
from lossmodel.config.models import DEFAULT_MODELS, Model
from lossmodel.config.origin import Problem
from lossmodel.config.study import Study, TrueComponent
from lossmodel.conjugate.baselines import NotExact, fit_baseline
from lossmodel.findings import Finding, InputError
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job, generator
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.ingest import Book
from lossmodel.results import FitResult, Results
from lossmodel.results.methods import StudyResult, StudyRow
from lossmodel.risk.estimates import estimates_of
from lossmodel.risk.figures import Figures
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture
from lossmodel.severity.simulation import simulate


def hardware() -> str:
    machine = f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}"
    return f"{machine}, Python {platform.python_version()}"


def stated_severity(components: list[TrueComponent], floor: float) -> Mixture:
    families = tuple(FAMILIES[component.family] for component in components)
    parameters = np.ones((1, len(components), 3))
    for k, (component, family) in enumerate(zip(components, families, strict=True)):
        parameters[0, k, : len(family.parameters)] = [
            component.parameters[name] for name in family.parameter_names
        ]
    weights = np.array([[component.weight for component in components]])
    return Mixture(families, parameters, weights / weights.sum(), floor)


def study_inputs(config: Config, book: Book) -> tuple[Config, Claims]:
    """The largest segment's."""
    claims = max(book.segments, key=len)
    return config.for_segment(claims.segment), claims


def with_study(results: Results, study: Callable[[], StudyResult]) -> Results:
    """Claims that allow no study still get the rest of their report."""
    try:
        return results.model_copy(update={"study": study()})
    except InputError as refusal:
        finding = Finding(code="study_skipped", level="note", message=str(refusal))
        return results.model_copy(update={"findings": [*results.findings, finding]})


@np.errstate(all="ignore")
def run_study(config: Config, claims: Claims) -> StudyResult:
    study = config.study or Study()
    usual = config.select or ("two_student_t" if claims.signed else "gamma_t")
    models = config.models or {usual: DEFAULT_MODELS[usual]}
    with threadpool_limits(1):
        truth, source = _source(config, study, claims, models)
        rows = []
        for size in sorted(set(study.sizes)):
            simulated = truth is not None and (study.truth is not None or size > len(claims))
            runs: dict[tuple[str, str], list[FitResult]] = {}
            for repeat in range(study.repeats):
                label = f"study {size} {repeat}"
                sample = _sample(claims, size, truth if simulated else None, generator(config.seed, label))
                for fit in _fits(replace(sample, segment=label), models, config.seed, study.level):
                    runs.setdefault((fit.model, fit.method), []).append(fit)
            true_var = float(truth.var(study.level)[0]) if truth is not None and simulated else None
            rows += [_row(size, fits, study.level, true_var) for fits in runs.values()]
    return StudyResult(
        source=source, level=study.level, repeats=study.repeats, hardware=hardware(), rows=rows
    )


def _source(
    config: Config, study: Study, claims: Claims, models: dict[str, Model]
) -> tuple[Mixture | None, str]:
    """The mixture to draw from where the claims will not do, and the study's source in words."""
    if study.truth is not None:
        if claims.signed and not all(FAMILIES[component.family].signed for component in study.truth):
            raise config.origin.refusal(
                [Problem(("study", "truth"), "signed claims need normal or student_t")]
            )
        return stated_severity(study.truth, claims.floor), "Draws from the stated mixture."
    source = f"Subsamples of the {len(claims):,} claims of segment {claims.segment}."
    if max(study.sizes) <= len(claims):
        return None, source
    name, model = next(iter(models.items()))
    try:
        fitted = Job(claims.segment, name, "em", model, FitData.of(claims), config.seed).run().posterior
    except TooFewClaims:
        fitted = None
    if fitted is None:
        problem = f"{len(claims)} claims give no fit to draw from. State a mixture as study.truth"
        raise config.origin.refusal([Problem(("study",), problem)])
    return fitted.point, f"{source} Larger sizes are draws from {name}, as EM fitted it to them."


def _sample(claims: Claims, size: int, truth: Mixture | None, rng: np.random.Generator) -> Claims:
    if truth is None:
        return claims.take(rng.choice(len(claims), size, replace=False))
    return Claims.of(simulate(truth, size, rng), threshold=claims.floor, signed=claims.signed)


def _fits(claims: Claims, models: dict[str, Model], seed: int, level: float) -> list[FitResult]:
    fits = []
    try:
        data = FitData.of(claims)
        for name, model in models.items():
            bayes = Job(claims.segment, name, "bayes", model, data, seed)
            fits += [bayes.run(), replace(bayes, method="em").run()]
        fits.append(fit_baseline("normal" if claims.signed else "exponential", Baseline(), claims))
    except (TooFewClaims, NotExact):
        pass  # this sample has no such fit, which the row's count of converged repeats shows
    figures = Figures([level], [], [], float(claims.loss.max()), {})
    return [fit.result(estimates_of(fit, figures)) for fit in fits]


def _row(size: int, fits: list[FitResult], level: float, true_var: float | None) -> StudyRow:
    sound = [fit for fit in fits if fit.converged]
    each = [fit.estimate("var", level) for fit in sound]
    low, value, high = (
        np.array([(one.low, one.value, one.high) for one in each], dtype=float).reshape(-1, 3).T
    )
    ess = np.array([fit.ess for fit in sound], dtype=float)

    def median(values: np.ndarray) -> float | None:
        return float(np.median(values)) if len(values) else None

    return StudyRow(
        size=size,
        model=fits[0].model,
        method=fits[0].method,
        seconds=float(np.median([fit.seconds for fit in fits])),
        ess=median(ess),
        ess_per_second=median(ess / [fit.seconds for fit in sound]),
        interval_width=median((high - low) / np.abs(value)),
        error=median(np.abs(value / true_var - 1)) if true_var else None,
        simulated=true_var is not None,
        converged=len(sound),
    )
