"""One segment's claims, as every fit sees them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Dates, Flags, Floats, Ints

TERMS = ("truncation", "strict", "limit", "censored", "deductible", "trend")
FACTS = ("date", "reported", "settled", "event", "row")
NO_EVENT = -1


@dataclass(frozen=True)
class Category:
    """A column of labels. Each claim has its label's place in `labels`, or -1 for an empty cell."""

    labels: tuple[str, ...]
    codes: Ints

    def __getitem__(self, which: Ints | Flags) -> "Category":
        return Category(self.labels, self.codes[which])


@dataclass(frozen=True)
class Claims:
    """Ground-up losses, after any stated trend, with the terms under which each was seen.

    All arrays have one entry per claim. A term that all claims share may be a broadcast view.
    """

    loss: Floats  # equal to `limit` where censored
    truncation: Floats  # the larger of threshold and deductible; 0 for none, -inf for none if signed
    strict: Flags  # seen only above its truncation point (a deductible), not at it (a threshold)
    limit: Floats  # the ground-up loss at which the claim is censored; inf for none
    censored: Flags
    deductible: Floats  # 0 for none
    trend: Floats  # the factor that the loss and its terms have been multiplied by
    signed: bool = False
    segment: str = "all"
    date: Dates | None = None  # of loss, or the middle of its month or year; NaT for an empty cell
    reported: Dates | None = None
    settled: Dates | None = None  # NaT for an open claim
    event: Ints | None = None  # equal for the claims of one event, across segments
    row: Ints | None = None  # its place in the input, which `Book.place` puts in words
    covariates: dict[str, Floats | Category] = field(default_factory=dict)  # NaN for an empty cell
    lowest: float = np.inf  # a floor below every truncation point, where the model must reach further down

    @classmethod
    def of(
        cls,
        loss: ArrayLike,
        *,
        threshold: ArrayLike | None = None,
        deductible: ArrayLike | None = None,
        limit: ArrayLike = np.inf,
        signed: bool = False,
        **facts: Any,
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
            deductible=np.broadcast_to(0.0 if deductible is None else retained, amounts.shape),
            trend=np.broadcast_to(1.0, amounts.shape),
            signed=signed,
            **facts,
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

    def take(self, which: Ints | Flags) -> Self:
        loss, shared = self.loss[which], self.shared_terms()
        taken: dict[str, Any] = {
            name: np.broadcast_to(values[:1], loss.shape) if name in shared else values[which]
            for name in (*TERMS, *FACTS)
            if (values := getattr(self, name)) is not None
        }
        covariates = {name: values[which] for name, values in self.covariates.items()}
        return replace(self, loss=loss, covariates=covariates, **taken)

    def scaled(self, factors: Floats) -> Self:
        """Each loss and its terms times its factor. Censoring is decided, so rounding cannot change it."""
        moved: dict[str, Any] = {
            name: getattr(self, name) * factors
            for name in ("loss", "truncation", "limit", "deductible", "trend")
            if name not in self.shared_terms() or np.abs(getattr(self, name)[:1]) not in (0, np.inf)
        }
        return replace(self, **moved)

    @cached_property
    def floor(self) -> float:
        """The lowest point above which a claim could be seen. Severities are conditional on reaching it."""
        if len(self):
            return min(float(self.truncation.min()), self.lowest)
        return -np.inf if self.signed else 0.0
