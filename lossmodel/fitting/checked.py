"""What Bayesian and EM fits share: compiling ahead of the clock, and the check against every claim."""

from collections.abc import Callable
from functools import cache
from time import perf_counter

import numpy as np

from lossmodel import results
from lossmodel.claims import Claims
from lossmodel.config.models import Model
from lossmodel.findings import Finding
from lossmodel.fitting.compression import TOLERANCE, Compression, exact_log_likelihood
from lossmodel.fitting.sampler import Sampler
from lossmodel.fitting.search import Search
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.priors.observables import Tilt
from lossmodel.severity.mixture import Mixture

type Attempt[T] = Callable[[Compression], tuple[T, Mixture] | None]


@cache
@np.errstate(all="ignore")
def compile_kernels() -> None:
    """Compile every kernel, or load it from the cache, by using it on a few claims."""
    summary = ClaimSummary.of(Claims.of(np.arange(1.0, 9.0)))
    space, compression = ParameterSpace(Model.of("gamma"), summary), Compression(summary, summary.fine)
    rng = np.random.default_rng(0)
    Sampler(space, compression, Tilt(), rng).run(Search(space, compression).explore(rng))
    severity = space.severity(np.zeros(2))
    severity.log_density([1.0])
    severity.tvar(0.5)


def checked_fit[T](space: ParameterSpace, attempt: Attempt[T]) -> tuple[T, dict] | None:
    """Run `attempt`, which returns its outcome and its best draw, and check that draw against every claim.

    If the fine compression itself proves wrong there, the fit is made again against the claims themselves.
    Returns the outcome with the facts of a `FitResult` that follow from the check.
    """
    started, summary = perf_counter(), space.summary
    for reference in (summary.fine, summary.sums):
        compression = Compression(summary, reference)
        if (found := attempt(compression)) is None:
            return None
        outcome, best = found
        (compressed, penalty), exact = (
            compression.log_likelihood(best)[0],
            exact_log_likelihood(summary, best)[0],
        )
        if abs(compressed - exact) <= 2 * TOLERANCE:
            break
    findings = []
    if penalty > 1e-6:
        findings.append(
            Finding(
                code="narrow_component",
                level="note",
                message="A component is as narrow as the claims' rounding allows, so it probably sits on a "
                "heap of amounts.",
                remedy="Read that component as the heap, not as a kind of claim.",
            )
        )
    return outcome, {
        "families": [family.name for family in space.families],
        "free_parameters": space.size,
        "log_likelihood": float(exact),
        "compression": results.Compression(
            nodes=len(compression.nodes.claims), error=float(compressed - exact)
        ),
        "seconds": summary.seconds + perf_counter() - started,
        "findings": findings,
    }
