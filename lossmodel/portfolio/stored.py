"""A segment's posteriors as files for its run's folder."""

import hashlib
import re
import unicodedata
from dataclasses import replace

from lossmodel.executor import Storing
from lossmodel.fitting.fit import Fit
from lossmodel.portfolio.plan import Plan
from lossmodel.portfolio.segment import FittedSegment, summarise_segment
from lossmodel.results import FitResult


def summarise_and_store(
    plan: Plan, fits: list[Fit], storing: Storing
) -> tuple[FittedSegment, dict[str, bytes]]:
    segment = summarise_segment(plan, fits)
    if storing == "memory":
        return segment, {}
    from lossmodel.fitting.posterior_file import posterior_netcdf  # `analyse` need not wait for HDF5

    reported, names, files = segment.reported, {}, {}
    weights = {reported.facts.model: 1.0, **(reported.facts.weights or {})} if reported else {}
    for fit in segment.candidates if storing != "none" else []:
        model, wanted = fit.facts.model, storing == "all" or weights.get(fit.facts.model)
        if wanted and fit.facts.method == "bayes" and fit.posterior:
            names[model] = posterior_name(plan.claims.segment, model)
            files[names[model]] = posterior_netcdf(fit)

    def named(facts: FitResult) -> FitResult:
        name = names.get(facts.model) if facts.method == "bayes" else None
        return facts.model_copy(update={"posterior_file": name})

    reported = reported and replace(reported, facts=named(reported.facts))
    return replace(segment, fits=list(map(named, segment.fits)), reported=reported, candidates=[]), files


def posterior_name(segment: str, model: str) -> str:
    """Safe on every file system. The digest tells apart names that differ in case or in what is dropped."""
    plain = (
        unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() for name in (segment, model)
    )
    words = [re.sub(r"\W+", "_", name).strip("_")[:30] for name in plain]
    mark = hashlib.sha256(ascii((segment, model)).encode()).hexdigest()[:12]
    return "-".join(["posterior", *filter(None, words), mark]) + ".nc"
