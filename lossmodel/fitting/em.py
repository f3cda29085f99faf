"""The maximum-likelihood fit of one mixture. Of the priors it keeps only fixed values and hard ranges."""

import numpy as np

from lossmodel.fitting.bootstrap import bootstrap
from lossmodel.fitting.checked import checked_fit
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.search import Mode, Runs, Search
from lossmodel.fitting.space import ParameterSpace
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult
from lossmodel.severity.mixture import Mixture

TOLERANCE = 1e-9


def fit_em(
    data: FitData, name: str, space: ParameterSpace, runs: Runs | None, rng: np.random.Generator
) -> Fit:
    """`runs` are the posterior's modes, if the search may start from them."""

    def attempt(compression: Compression) -> tuple[tuple[Mode, Compression], Mixture] | None:
        search = Search(space, compression, priors=False)
        found = search.explore(rng) if runs is None else search.continued(rng, runs)
        modes = search.finished(found, within=2, most=3, tolerance=TOLERANCE)
        return ((modes[0], compression), space.severity(modes[0].position)) if modes else None

    if (found := checked_fit(space, attempt)) is None:
        return Fit.failed(name, "em", "no start gave every claim a density above zero.")
    (mode, compression), facts = found
    best = space.matched_to_priors(mode.position)
    refits, optimism = bootstrap(space, compression, data.loo_sample, best, rng)
    deviance = -2 * facts["log_likelihood"]
    result = FitResult(
        model=name,
        method="em",
        converged=mode.settled,
        aic=deviance + 2 * space.size,
        bic=deviance + np.log(data.claims) * space.size,
        held_out_score=facts["log_likelihood"] - optimism,
        **facts,
    )
    return Fit(result, Posterior(space.severity(refits), space.severity(best)))
