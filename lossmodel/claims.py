"""One segment's claims, as every fit sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Flags, Floats, Ints

TERMS = ("truncation", "strict", "limit", "censored")


@dataclass(frozen=True)
class Claims:
    """Ground-up losses in today's money, with the terms under which each was seen.

    All arrays have one entry per claim. A term that all claims share may be a broadcast view.
    """

    loss: Floats  # equal to `limit` where censored
    truncation: Floats  # the larger of threshold and deductible; 0 for none, -inf for none if signed
    strict: Flags  # seen only above its truncation point (a deductible), not at it (a threshold)
    limit: Floats  # the ground-up loss at which the claim is censored; inf for none
    censored: Flags
    signed: bool = False
    segment: str = "all"

    @classmethod
    def of(
        cls,
        loss: ArrayLike,
        *,
        threshold: ArrayLike | None = None,
        deductible: ArrayLike | None = None,
        limit: ArrayLike = np.inf,
        signed: bool = False,
        segment: str = "all",
    ) -> Self:
        """Claims from clean ground-up losses. A loss that reaches its limit is censored there."""
        amounts = np.asarray(loss, dtype=float)
        lowest = np.asarray((-np.inf if signed else 0.0) if threshold is None else threshold, dtype=float)
        retained = np.asarray(-np.inf if deductible is None else deductible, dtype=float)
        cap = np.asarray(limit, dtype=float)
        seen = np.isfinite(amounts) & (amounts >= lowest) & (amounts > retained) & (signed | (amounts > 0))
        if not (seen & (cap >= lowest) & (cap > retained)).all():
            raise ValueError(
                "every loss must be finite, positive unless signed, and, like its limit, "
                "at or above its threshold and above its deductible"
            )
        return cls(
            loss=np.minimum(amounts, cap),
            truncation=np.broadcast_to(np.maximum(lowest, retained), amounts.shape),
            strict=np.broadcast_to(retained >= lowest, amounts.shape),
            limit=np.broadcast_to(cap, amounts.shape),
            censored=amounts >= cap,
            signed=signed,
            segment=segment,
        )

    def __len__(self) -> int:
        return len(self.loss)

    def __getstate__(self) -> dict[str, Any]:
        """On the way to a worker, a shared term stays one value. NumPy would fill it in for every claim."""
        return vars(self) | {name: values[:1].copy() for name, values in self.shared_terms().items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **{name: np.broadcast_to(state[name], len(state["loss"])) for name in TERMS})

    def shared_terms(self) -> dict[str, Floats | Flags]:
        return {name: getattr(self, name) for name in TERMS if getattr(self, name).strides == (0,)}

    def take(self, which: Ints) -> Self:
        return replace(self, **{name: getattr(self, name)[which] for name in ("loss", *TERMS)})

    @cached_property
    def floor(self) -> float:
        """The lowest point above which a claim could be seen. Severities are conditional on reaching it."""
        if len(self):
            return float(self.truncation.min())
        return -np.inf if self.signed else 0.0
