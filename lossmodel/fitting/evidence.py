"""All that a mixture fit needs of a segment's claims."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.claims import Claims
from lossmodel.fitting.scoring import Scoresheet
from lossmodel.fitting.tail_check import TopLayer, top_layers
from lossmodel.fitting.tally import Tally


@dataclass(frozen=True)
class Evidence:
    claims: int
    tally: Tally
    sheet: Scoresheet
    top_layers: list[TopLayer]

    @classmethod
    def of(cls, claims: Claims) -> Self:
        """Raises `TooFewClaims` where no mixture can be fitted."""
        tally = Tally.of(claims)
        return cls(len(claims), tally, Scoresheet.of(claims), top_layers(claims, tally.masses.values))

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that a fit reads does."""
        digest = hashlib.sha256(
            repr((self.claims, self.tally.floor, self.tally.signed, self.tally.ceiling.stiffness)).encode()
        )
        counted = [self.tally.masses, *self.tally.sums, *(layer.entries for layer in self.top_layers)]
        arrays = [part for one in counted for part in (one.values, one.counts)]
        for array in (*arrays, *vars(self.sheet).values(), self.tally.ceiling.log_density):
            digest.update(np.ascontiguousarray(array))
            digest.update(b"|")
        digest.update(
            repr([(layer.attachment, layer.exhaustion, layer.actual) for layer in self.top_layers]).encode()
        )
        return digest.hexdigest()
