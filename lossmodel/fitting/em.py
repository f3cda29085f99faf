"""The maximum-likelihood fit of one mixture. Of the priors it keeps only fixed values and hard ranges."""

import numpy as np

from lossmodel.config.models import Model
from lossmodel.fitting.bootstrap import bootstrap
from lossmodel.fitting.checked import checked_fit, compile_kernels
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.evidence import Evidence
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.search import Peak, Search, highest
from lossmodel.fitting.space import Space
from lossmodel.results import FitResult
from lossmodel.severity import Severity

TOLERANCE = 1e-9


def fit_em(evidence: Evidence, name: str, model: Model, rng: np.random.Generator) -> Fit:
    compile_kernels()
    space = Space(model, evidence.tally)

    def attempt(compression: Compression) -> tuple[tuple[Peak, Compression], Severity] | None:
        search = Search(space, compression)
        rough = highest([peak for run in search.explore(rng) for peak in run], within=2, most=3)
        search.narrow_to(rough)
        [peaks] = search.checked([[search.climb(peak.position, 0, TOLERANCE) for peak in rough]], TOLERANCE)
        return ((peaks[0], compression), space.severity(peaks[0].position)) if peaks else None

    if (found := checked_fit(space, attempt)) is None:
        return Fit.failed(name, "em", "no start gave every claim a density above zero.")
    (peak, compression), facts = found
    best = space.matched_to_priors(peak.position)
    refits, optimism = bootstrap(space, compression, evidence.sheet, best, rng)
    deviance = -2 * facts["log_likelihood"]
    result = FitResult(
        model=name,
        method="em",
        converged=peak.settled,
        aic=deviance + 2 * space.size,
        bic=deviance + np.log(evidence.claims) * space.size,
        held_out_score=facts["log_likelihood"] - optimism,
        **facts,
    )
    return Fit(result, space.severity(refits), space.severity(best))
