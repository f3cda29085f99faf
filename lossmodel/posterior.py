"""A posterior: draws of anything, with their weights, their chains and a point estimate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lossmodel.arrays import Floats, Ints


@dataclass(frozen=True)
class Chains:
    """Where each draw came from. Draws of different chains are independent; those of one chain are not."""

    run: Ints  # a group of chains with starting points of its own
    chain: Ints  # numbered through all runs
    step: Ints
    shared_error: float = (
        0.0  # in posterior sds: what all chains may err by together, unseen in their scatter
    )

    @classmethod
    def of(cls, runs: int, per_run: int, length: int) -> Self:
        """For draws ordered by run, then chain, then time."""
        chain, step = np.divmod(np.arange(runs * per_run * length), length)
        return cls(chain // per_run, chain, step)

    def take(self, rows: Ints) -> "Chains":
        return Chains(self.run[rows], self.chain[rows], self.step[rows], self.shared_error)


def spread_over(count: int, most: int) -> Ints:
    """At most this many of `count` places, evenly spread."""
    return np.arange(min(most, count)) * count // min(most, count)


@dataclass(frozen=True)
class Posterior[T]:
    """`T` has a leading draw axis: an array, or anything with `len` and `take`.

    A sampler gives thousands of draws, an exact update weighted quadrature points, and EM its bootstrap.
    """

    draws: T
    point: T  # one draw: the posterior mode, or EM's estimate
    weights: Floats | None = None  # each draw's probability, if they are not equal
    chains: Chains | None = None  # None for independent draws

    @staticmethod
    def of(draws: Floats) -> "Posterior[Floats]":
        """Of independent draws, with their median as the point estimate."""
        return Posterior(draws, np.median(draws, axis=0, keepdims=True))

    def __len__(self) -> int:
        return len(self.draws)  # type: ignore[arg-type]

    def take(self, rows: Ints) -> "Posterior[T]":
        """These draws, as equally likely."""
        draws: Any = self.draws
        taken: Any = draws[rows] if isinstance(draws, np.ndarray) else draws.take(rows)
        return Posterior(taken, self.point, None, self.chains and self.chains.take(rows))

    def rows(self, count: int) -> Ints:
        """The places of this many equally likely draws, by systematic resampling."""
        if self.weights is None:
            return np.arange(count) * len(self) // count
        return np.searchsorted(self.weights.cumsum()[:-1], (np.arange(count) + 0.5) / count)

    def thinned(self, most: int) -> "Posterior[T]":
        """At most this many equally likely draws."""
        if self.weights is None and len(self) <= most:
            return self
        return self.take(self.rows(min(most, len(self))))

    def map[U](self, function: Callable[..., U], *others: "Posterior[Any]") -> "Posterior[U]":
        """A function of this and other posteriors, draw by draw. All are thinned to the shortest."""
        parts = [self, *others]
        if others:
            parts = [part.thinned(min(map(len, parts))) for part in parts]
        chains = next((part.chains for part in parts if part.chains), None)
        draws, point = function(*(part.draws for part in parts)), function(*(part.point for part in parts))
        return Posterior(draws, point, parts[0].weights, chains)

    def average(self, values: Any) -> Any:
        """The posterior mean of a value, or of a row of them, for each draw."""
        return np.average(values, axis=0, weights=self.weights)
