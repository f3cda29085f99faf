"""Claim size in the forecast year, for the business to be priced."""

from dataclasses import dataclass, field

import numpy as np

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate
from lossmodel.results.size import SizeResult
from lossmodel.severity.base import Severity
from lossmodel.severity.insured import Cover, Insured

MOST_COVERS = 8


@dataclass(frozen=True)
class SizeModel:
    claims: Claims  # in the forecast year and for the reference risk: what the candidates are fitted to
    estimates: list[Estimate] = field(default_factory=list)  # which the reported fit lists
    findings: list[Finding] = field(default_factory=list)

    def apply(self, reference: Posterior[Severity], rng: np.random.Generator) -> Posterior[Severity]:
        """The ground-up loss in the forecast year, over the mix of business."""
        return reference

    def insured(self, reference: Posterior[Severity], severity: Posterior[Severity]) -> Posterior[Severity]:
        """What the policies pay. `severity` is what `apply` gave; with no terms it is the answer too."""
        claims = self.claims
        if claims.signed or not (claims.deductible.any() or np.isfinite(claims.limit).any()):
            return severity
        some = claims.take(np.linspace(0, len(claims) - 1, min(len(claims), 2000)).astype(int))
        terms = np.column_stack([some.deductible, some.limit]) / some.trend[:, None]
        order = np.lexsort(terms.T)
        # High deductibles show fewer claims, so each stands for 1 / S(d) losses.
        below = (1 / severity.point.reaching(some.truncation[order])[0]).cumsum()
        chosen = order[np.searchsorted(below, (np.arange(MOST_COVERS) + 0.5) / MOST_COVERS * below[-1])]
        pairs, counts = np.unique(terms[chosen], axis=0, return_counts=True)
        mix = np.column_stack([pairs, counts / MOST_COVERS]).tolist()
        return severity.map(lambda each: Insured.of(*(Cover(each, *row) for row in mix)))

    def result(self, severity: Posterior[Severity], config: Config) -> SizeResult | None:
        """`severity` is what `apply` gave for the reported fit."""
        return None


def fit_size_model(completion: Completion, config: Config, rng: np.random.Generator) -> SizeModel:
    """`config` is the segment's own."""
    return SizeModel(completion.claims)
