"""An exact update of one unknown, from any prior that a config can state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from lossmodel.arrays import Floats
from lossmodel.conjugate.beta import Beta
from lossmodel.conjugate.discrete import Discrete
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.normal import NormalMean
from lossmodel.priors.distributions import Prior
from lossmodel.quadrature import PROBABILITIES, SCORES
from lossmodel.results import ExactPosterior

type Conjugate = Gamma | Beta | NormalMean


@dataclass(frozen=True)
class Solution:
    values: Floats  # the unknown at the quadrature points, or at the table's values
    probabilities: Floats
    mean: float
    below_one: float  # the probability that the unknown is at most 1, where a Pareto has no mean
    log_marginal_likelihood: float
    conflict: float  # in sd, between what the prior predicts of the data and the data
    description: ExactPosterior


def solve(
    priors: list[Conjugate], weights: list[float], data: Any, claims_needed: Callable[[Any], int]
) -> Solution:
    """Pooled experts stay conjugate: each is updated, and reweighted by how well it predicted the data."""
    posteriors = [prior.updated(data) for prior in priors]
    evidence = (
        np.log(weights) - np.log(sum(weights)) + [prior.log_marginal_likelihood(data) for prior in priors]
    )
    shares = np.exp(evidence - logsumexp(evidence)) if len(priors) > 1 else np.ones(1)
    pooled = Prior(tuple(posterior.part for posterior in posteriors), tuple(np.maximum(shares, 1e-300)))
    values = pooled.at_scores(SCORES)
    if pooled.support[0] == 0:
        values = np.maximum(values, 1e-100 * np.median(values))

    def listed(parts: list[Conjugate], weights: Any) -> dict[str, Any]:
        if len(parts) == 1:
            return {name: value for name, value in vars(parts[0]).items() if np.isfinite(value)}
        return {name: [vars(part)[name] for part in parts] for name in vars(parts[0])} | {
            "weight": list(weights)
        }

    description = ExactPosterior(
        distribution={Gamma: "gamma", Beta: "beta", NormalMean: "normal"}[type(priors[0])],
        prior=listed(priors, weights),
        posterior=listed(posteriors, shares),
        credibility=float(shares @ [prior.credibility(data) for prior in priors]),
        claims_needed=claims_needed(priors[int(shares.argmax())]),
    )
    total, conflict = float(logsumexp(evidence)), 0.0
    if np.isfinite(total):
        conflict = Prior(tuple(prior.part for prior in priors), tuple(weights)).conflict(
            values, PROBABILITIES
        )
    mean = float(shares @ [posterior.mean for posterior in posteriors])
    below_one = float(shares @ [posterior.part.ask("cdf", 1.0) for posterior in posteriors])
    return Solution(values, PROBABILITIES, mean, below_one, total, conflict, description)


def solve_table(prior: Discrete, log_likelihood: Callable[[Floats], Floats]) -> Solution:
    posterior = prior.updated(log_likelihood)
    description = ExactPosterior(
        distribution="table",
        prior={"values": prior.values.tolist(), "probabilities": prior.probabilities.tolist()},
        posterior={"values": prior.values.tolist(), "probabilities": posterior.probabilities.tolist()},
    )
    possible = posterior.probabilities > 0
    below_one = float(posterior.probabilities @ (posterior.values <= 1))
    evidence = prior.log_marginal_likelihood(log_likelihood)
    return Solution(
        posterior.values[possible],
        posterior.probabilities[possible],
        posterior.mean,
        below_one,
        evidence,
        0.0,
        description,
    )
