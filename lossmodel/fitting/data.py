"""All that a mixture fit needs of a segment's claims."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.claims import Claims
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.fitting.tail_check import TopLayer, top_layers


@dataclass(frozen=True)
class FitData:
    claims: int
    summary: ClaimSummary
    loo_sample: LooSample
    top_layers: list[TopLayer]

    @classmethod
    def of(cls, claims: Claims) -> Self:
        """Raises `TooFewClaims` where no mixture can be fitted."""
        summary = ClaimSummary.of(claims)
        return cls(len(claims), summary, LooSample.of(claims), top_layers(claims, summary.masses.values))

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that a fit reads does."""
        digest = hashlib.sha256(
            repr(
                (self.claims, self.summary.floor, self.summary.signed, self.summary.ceiling.stiffness)
            ).encode()
        )
        counted = [self.summary.masses, *self.summary.sums, *(layer.entries for layer in self.top_layers)]
        arrays = [part for one in counted for part in (one.values, one.counts)]
        for array in (*arrays, *vars(self.loo_sample).values(), self.summary.ceiling.log_density):
            digest.update(np.ascontiguousarray(array))
            digest.update(b"|")
        digest.update(
            repr([(layer.attachment, layer.exhaustion, layer.actual) for layer in self.top_layers]).encode()
        )
        return digest.hexdigest()
