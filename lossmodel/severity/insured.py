"""What the policy pays for a loss, over a mix of deductibles and limits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line


@dataclass(frozen=True)
class Cover:
    """A share of the losses, each of which is paid as max(min(X, limit) - deductible, 0)."""

    severity: Severity
    deductible: float = 0.0
    limit: float = np.inf  # the ground-up loss at which the payment stops growing
    share: float = 1.0

    def paid(self, losses: ArrayLike) -> Floats:
        return np.maximum(np.minimum(losses, self.limit) - self.deductible, 0)

    def inside(self, payments: ArrayLike) -> Floats:
        """The ground-up losses that bring these payments, held within the floor and the limit."""
        return np.maximum(np.minimum(np.add(payments, self.deductible), self.limit), self.severity.floor)

    @cached_property
    def beyond(self) -> Floats:
        """The smooth part's probability beyond the limit."""
        if np.isinf(self.limit):
            return np.zeros(len(self.severity))
        return self.severity.smooth_survival(self.inside([np.inf]))[:, 0]

    def point_masses(self) -> tuple[Floats, Floats]:
        """The severity's own, then nothing paid and the whole limit paid."""
        own = self.severity
        amounts, weights = [*self.paid(own.masses)], [*own.mass_weights.T]
        if self.deductible > own.floor:
            smooth = 1 - own.mass_weights.sum(axis=1)
            amounts.append(0.0)
            weights.append(np.maximum(smooth - own.smooth_survival(self.inside([0.0]))[:, 0], 0))
        if np.isfinite(self.limit):
            amounts.append(self.paid(self.limit))
            weights.append(self.beyond)
        return np.array(amounts), self.share * np.reshape(weights, (len(amounts), len(own))).T


@dataclass(frozen=True)
class Insured(Severity):
    """The payment for a loss that reaches the ground-up floor. A loss within its deductible pays nothing."""

    covers: tuple[Cover, ...]

    def __post_init__(self) -> None:
        amounts, weights = zip(*(cover.point_masses() for cover in self.covers), strict=True)
        masses, place = np.unique(np.concatenate(amounts), return_inverse=True)
        floor = min(float(cover.paid(cover.severity.floor)) for cover in self.covers)
        vars(self).update(
            floor=floor, masses=masses, _weights=np.hstack(weights) @ np.eye(len(masses))[place]
        )

    @staticmethod
    def of(*covers: Cover) -> Severity:
        """With no terms, the severity itself."""
        whole = covers[0].severity
        if all(one.severity is whole and (one.deductible, one.limit) == (0, np.inf) for one in covers):
            return whole
        return Insured(covers)

    def __len__(self) -> int:
        return len(self.covers[0].severity)

    def take(self, draws: Ints | slice) -> Self:
        distinct = {id(cover.severity): cover.severity for cover in self.covers}
        taken = {key: severity.take(draws) for key, severity in distinct.items()}
        return replace(
            self, covers=tuple(replace(one, severity=taken[id(one.severity)]) for one in self.covers)
        )

    @property
    def mass_weights(self) -> Floats:
        return vars(self)["_weights"]

    @property
    def line(self) -> Line:
        return self.floor, *self.covers[0].severity.line[1:]

    @property
    def kinks(self) -> Floats:
        each = [one.paid([one.severity.floor, *one.severity.kinks, one.limit]) for one in self.covers]
        return np.unique((found := np.concatenate(each))[np.isfinite(found)])

    def smooth_survival(self, x: Floats) -> Floats:
        total = np.zeros((len(self), x.shape[-1]))
        for cover in self.covers:
            paying = (x < cover.limit - cover.deductible).reshape(-1, x.shape[-1]).any(axis=0)
            above = cover.severity.smooth_survival(cover.inside(x[..., paying]))
            total[:, paying] += cover.share * np.maximum(above - cover.beyond[:, None], 0)
        return total

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        total = np.zeros(len(self))
        for cover in self.covers:
            own, start, end = cover.severity, cover.inside(low), cover.inside(high)
            # Payments that every loss at the floor already exceeds.
            sure = np.maximum(np.minimum(high, cover.paid(own.floor)) - low, 0)
            cost = sure * (1 - own.mass_weights.sum(axis=1) - cover.beyond) + own.smooth_layer(start, end)
            if np.isfinite(cover.limit):
                cost -= cover.beyond * np.maximum(end - start, 0)
            total += cover.share * np.maximum(cost, 0)
        return total

    def log_density(self, x: ArrayLike) -> Floats:
        total = np.zeros((len(self), np.shape(x)[-1]))
        for cover in self.covers:
            losses = np.add(x, cover.deductible)
            within = (losses >= cover.severity.floor) & (losses < cover.limit)
            total += cover.share * np.where(within, np.exp(cover.severity.log_density(cover.inside(x))), 0)
        with np.errstate(divide="ignore"):
            return np.log(total)

    def tail_index(self) -> Floats:
        unlimited = [cover.severity.tail_index() for cover in self.covers if np.isinf(cover.limit)]
        return np.min([self._each(np.inf), *unlimited], axis=0)
