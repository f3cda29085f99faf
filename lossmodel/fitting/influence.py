"""Leave-one-out densities of the claims that move the posterior too far for reweighting (Pareto k > 0.7)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.fitting.psis import RELIABLE_K
from lossmodel.fitting.sampler import Sample, Sampler
from lossmodel.fitting.scoring import Loo, LooSample
from lossmodel.severity.mixture import Mixture

MOST_CLAIMS = 3  # for which the posterior is sampled again


def _left_out(claim: LooSample, sample: Sample, chains: Sampler) -> float:
    """log p(claim | the others), by bridge sampling between the posteriors with and without the claim."""

    def density(severity: Mixture) -> Floats:
        return np.maximum(claim.log_likelihoods(severity)[:, 0], -1e9)

    others = chains.moved(sample.positions, lambda severity: -density(severity))
    held, left = (density(chains.space.severity(each)) for each in (sample.positions, others))
    low, high = min(held.min(), left.min()) - 1, max(held.max(), left.max()) + 1
    return brentq(lambda answer: expit(left - answer).mean() - expit(answer - held).mean(), low, high)


def mended(loo: Loo, claims: LooSample, sample: Sample, chains: Sampler) -> Loo:
    pointwise = loo.pointwise.copy()
    for place in np.argsort(-loo.pareto_k)[:MOST_CLAIMS]:
        if loo.pareto_k[place] > RELIABLE_K:
            pointwise[place] = _left_out(claims.take(place[None]), sample, chains)
    return Loo(loo.score + float(claims.weight @ (pointwise - loo.pointwise)), pointwise, loo.pareto_k)


def unmended(name: str, loo: Loo) -> list[Finding]:
    if (count := int((loo.pareto_k > RELIABLE_K).sum())) <= MOST_CLAIMS:
        return []
    finding = Finding(
        code="influential_claims",
        level="note",
        message=f"{count} claims each move the fit of {name} a long way (Pareto k above {RELIABLE_K}), so "
        "its leave-one-out score is probably too high.",
        remedy="Check those claims, which are usually the largest, or add a model with a heavier tail.",
    )
    return [finding]
