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
from lossmodel.fitting.sampler import Sample, Sampler
from lossmodel.fitting.search import Runs
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.tail_check import check_tail
from lossmodel.posterior import Posterior
from lossmodel.priors.joint import JointPrior, Unmet
from lossmodel.priors.observables import Tilt, observables_of
from lossmodel.results import FitResult
from lossmodel.severity.mixture import Mixture


def fit_bayes(
    data: FitData,
    name: str,
    space: ParameterSpace,
    runs: Runs,
    opinions: Sequence[Opinion],
    rng: np.random.Generator,
) -> Fit:
    tilt = Tilt()
    if observables_of(space.model, opinions, data.summary.signed):
        try:
            tilt = JointPrior.of(space, opinions, rng).tilt
        except Unmet as reason:
            return Fit.failed(name, "bayes", f"{reason}.")

    def attempt(compression: Compression) -> tuple[Sample, Mixture] | None:
        if (sample := Sampler(space, compression, tilt, rng).run(runs)) is None:
            return None
        visited = space.severity(np.vstack([sample.positions[sample.log_likelihood.argmax()], sample.mode]))
        return sample, visited.take(compression.penalised(visited).argmax(keepdims=True))

    if (found := checked_fit(space, attempt)) is None:
        return Fit.failed(name, "bayes", "no start gave every claim a density above zero.")
    sample, facts = found
    severity, precision = space.severity(sample.positions), sample.convergence
    score, pointwise, pareto_k = data.loo_sample.leave_one_out(severity, float(sample.log_likelihood.mean()))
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
