"""An average over models: each draw comes from one of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.arrays import Floats, Ints
from lossmodel.posterior import Chains, Posterior
from lossmodel.severity.base import Severity
from lossmodel.severity.kernels.quantiles import Line


@dataclass(frozen=True)
class Average(Severity):
    """The members share their floor and the amounts of their point masses."""

    members: tuple[Severity, ...]  # each holds its own draws, in their order here
    member: Ints  # for each draw

    def __post_init__(self) -> None:
        vars(self).update(floor=self.members[0].floor, masses=self.members[0].masses)

    def __len__(self) -> int:
        return len(self.member)

    @cached_property
    def _places(self) -> list[Ints]:
        return [np.flatnonzero(self.member == m) for m in range(len(self.members))]

    def take(self, draws: Ints | slice) -> Self:
        within = self._joined(lambda one: np.arange(len(one)))[draws].astype(np.int64)
        present, member = np.unique(self.member[draws], return_inverse=True)
        members = tuple(self.members[m].take(within[member == n]) for n, m in enumerate(present))
        return replace(self, members=members, member=member)

    def _joined(self, figure: Callable[..., Any], *each: Floats) -> Floats:
        """`figure` of every member, given its own draws' part of the arrays."""
        if len(self.members) == 1:
            return figure(self.members[0], *each)
        parts = [
            figure(one, *(values[places] for values in each))
            for one, places in zip(self.members, self._places, strict=True)
        ]
        found = np.empty((len(self), *parts[0].shape[1:]))
        for places, part in zip(self._places, parts, strict=True):
            found[places] = part
        return found

    def _at(self, method: str, x: ArrayLike) -> Floats:
        if (amounts := np.asarray(x, dtype=float)).ndim == 2:
            return self._joined(lambda one, own: getattr(one, method)(own), amounts)
        return self._joined(lambda one: getattr(one, method)(amounts))

    @cached_property
    def mass_weights(self) -> Floats:
        return self._joined(lambda one: one.mass_weights)

    @property
    def line(self) -> Line:
        return self.members[0].line

    @property
    def kinks(self) -> Floats:
        return np.unique(np.concatenate([one.kinks for one in self.members]))

    def smooth_survival(self, x: Floats) -> Floats:
        return self._at("smooth_survival", x)

    def log_density(self, x: ArrayLike) -> Floats:
        return self._at("log_density", x)

    def log_reaching(self, x: ArrayLike) -> Floats:
        return self._at("log_reaching", x)

    def smooth_layer(self, low: Floats, high: Floats) -> Floats:
        return self._joined(lambda one, *ends: one.smooth_layer(*ends), low, high)

    def smooth_var(self, wanted: Floats) -> Floats:
        return self._joined(lambda one, own: one.smooth_var(own), wanted)

    def tail_index(self) -> Floats:
        return self._joined(lambda one: one.tail_index())

    def mean(self) -> Floats:
        return self._joined(lambda one: one.mean())


def averaged(
    members: Sequence[Posterior[Any]], weights: Floats, draws: int, rng: np.random.Generator
) -> Posterior[Severity]:
    """Draws of the members in proportion to their weights, with the heaviest one's point estimate.

    They are shuffled, since draws pair by position with those of other segments.
    """
    counts = np.diff(np.round(np.append(0, weights.cumsum()) / weights.sum() * draws)).astype(np.int64)
    parts = [
        one.take(rng.permutation(one.rows(count)))
        for one, count in zip(members, counts, strict=True)
        if count
    ]
    member = rng.permutation(np.repeat(np.arange(len(parts)), counts[counts > 0]))
    labels, first = np.empty((3, draws), np.int64), 0
    for m, part in enumerate(parts):
        alone = np.arange(len(part))
        own = part.chains or Chains(np.zeros_like(alone), alone, np.zeros_like(alone))
        labels[:, member == m] = own.run, own.chain + first, own.step
        first += int(own.chain.max()) + 1
    shared = np.hypot.reduce(
        [0.0, *(len(one) / draws * one.chains.shared_error for one in parts if one.chains)]
    )
    chains = (
        Chains(labels[0], labels[1], labels[2], float(shared)) if all(part.chains for part in parts) else None
    )
    point = members[int(weights.argmax())].point
    return Posterior(Average(tuple(part.draws for part in parts), member), point, None, chains)
