"""The Bayesian fit of one mixture."""

from collections.abc import Sequence

import numpy as np

from lossmodel.config.statements import Opinion
from lossmodel.findings import Finding
from lossmodel.fitting import convergence
from lossmodel.fitting.checked import checked_fit
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.influence import mended, unmended
from lossmodel.fitting.sampler import Sample, Sampler
from lossmodel.fitting.search import Runs
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.tail_check import check_tail
from lossmodel.posterior import Posterior
from lossmodel.priors.joint import Unmet, opinions_tilt
from lossmodel.results import FitResult
from lossmodel.severity.mixture import Mixture


def fit_bayes(
    data: FitData,
    name: str,
    space: ParameterSpace,
    runs: Runs,
    opinions: Sequence[Opinion],
    sampler: str,
    rng: np.random.Generator,
) -> Fit:
    try:
        tilt = opinions_tilt(space, opinions, rng)
    except Unmet as reason:
        return Fit.failed(name, "bayes", f"{reason}.")

    def attempt(compression: Compression) -> tuple[tuple[Sample, Sampler], Mixture] | None:
        chains = Sampler(space, compression, tilt, rng)
        if sampler == "nuts":
            from lossmodel.fitting.pymc_model import sample_by_nuts  # PyMC is slow to load

            sample = sample_by_nuts(space, compression, tilt, runs, rng)
        else:
            sample = chains.run(runs)
        if sample is None:
            return None
        visited = space.severity(np.vstack([sample.positions[sample.log_likelihood.argmax()], sample.mode]))
        return (sample, chains), visited.take(compression.penalised(visited).argmax(keepdims=True))

    if (found := checked_fit(space, attempt)) is None:
        return Fit.failed(name, "bayes", "no start gave every claim a density above zero.")
    (sample, chains), facts = found
    severity, precision = space.severity(sample.positions), sample.convergence
    loo = data.loo_sample.leave_one_out(severity, float(sample.log_likelihood.mean()))
    score, pointwise, pareto_k = mended(loo, data.loo_sample, sample, chains) if precision.passes else loo
    facts["findings"] += unmended(name, loo)
    if not precision.passes:
        facts["findings"].append(
            Finding(
                code="not_converged",
                level="note",
                message=f"{name} did not converge, so its figures are not to be used: R-hat is "
                f"{precision.r_hat:.3f} ({convergence.MOST_R_HAT} passes) and the effective size "
                f"{precision.ess:,.0f} ({convergence.PASSING_ESS} passes).",
                remedy="Use fewer components, or state priors that tell them apart.",
            )
        )
    result = FitResult(
        model=name,
        method="bayes",
        converged=precision.passes,
        r_hat=precision.r_hat,
        ess=precision.ess,
        score=score,
        pareto_k=pareto_k.max(),
        unidentified=space.unidentified(sample.positions),
        tail_tests=check_tail(data.top_layers, severity),
        **facts,
    )
    arrays = {
        "pointwise": pointwise,
        "pareto_k": pareto_k,
        "log_posterior": sample.log_posterior,
        "log_likelihood": sample.log_likelihood,
    }
    return Fit(result, Posterior(severity, space.severity(sample.mode), None, sample.chains), arrays)
