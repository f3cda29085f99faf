"""A mixture of multivariate Student-t clusters that imitates the posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.kernels.chains import Clusters, cluster_moments


@dataclass(frozen=True)
class Proposal:
    weights: Floats  # (clusters,)
    centres: Floats  # (clusters, size)
    covariances: Floats  # (clusters, size, size)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def size(self) -> int:
        return self.centres.shape[1]

    @cached_property
    def clusters(self) -> Clusters:
        roots = np.linalg.cholesky(self.covariances)
        inverses = np.linalg.inv(roots)
        return Clusters(
            6.0 + self.size,  # tails heavier than a normal's, at the same cost in acceptance for any size
            self.weights,
            np.ascontiguousarray(self.centres),
            roots,
            np.ascontiguousarray(inverses.T).reshape(self.size, -1),
            np.einsum("cij,cj->ic", inverses, self.centres).ravel(),
            np.log(self.weights) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1),
        )

    def blended(self, other: Self, share: float) -> "Proposal":
        return Proposal(
            np.concatenate([(1 - share) * self.weights, share * other.weights]),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.covariances, other.covariances]),
        )

    def refitted(self, rng: np.random.Generator, draws: Floats, clusters: int, masses: int) -> "Proposal":
        """Move these clusters towards the draws, splitting the largest until there are `clusters`.

        Two steps of EM do: more would fit the draws' noise, and the chains would mix worse.
        The last `masses` coordinates are near normal given the rest, so all clusters share one regression for
        them.
        """
        own = self.size - masses
        inner, fitted = np.ascontiguousarray(draws[:, :own]), self._maximised(draws, own)
        while len(fitted) < clusters:
            fitted = fitted._split(rng)
        if len(fitted) > 1:
            fitted = fitted._maximised(inner, own)
        return fitted._extended(inner, draws[:, own:]) if masses else fitted

    def _maximised(self, draws: Floats, own: int) -> "Proposal":
        """One step of EM, for the first `own` coordinates. Clusters with next to no draws are dropped."""
        counts, sums, scatter = cluster_moments(draws, self.clusters, own)
        kept = counts >= min(4, counts.max())
        counts, moves, lower = counts[kept, None, None], sums[kept] / counts[kept, None], scatter[kept]
        scatter = lower + np.tril(lower, -1).mT - counts * moves[:, :, None] * moves[:, None, :]
        memory = 3.0 * own  # draws' worth of the old shape, so that a thin cluster cannot go flat
        covariances = (scatter + memory * self.covariances[kept, :own, :own]) / (counts + memory)
        return Proposal(
            counts.ravel() / counts.sum(), self.centres[kept, :own] + moves, covariances + 1e-14 * np.eye(own)
        )

    def _split(self, rng: np.random.Generator) -> "Proposal":
        largest = int(self.weights.argmax())
        direction = rng.standard_normal(self.size)
        step = 0.7 * np.linalg.cholesky(self.covariances[largest]) @ direction / np.linalg.norm(direction)
        order = np.append(np.arange(len(self)), largest)
        weights, centres, covariances = self.weights[order], self.centres[order], self.covariances[order]
        for half, sign in ((largest, 1), (-1, -1)):
            weights[half] /= 2
            centres[half] += sign * step
            covariances[half] -= np.outer(step, step)
        return Proposal(weights, centres, covariances)

    def _extended(self, inner: Floats, outer: Floats) -> "Proposal":
        inner_mean, outer_mean = inner.mean(axis=0), outer.mean(axis=0)
        slopes = np.linalg.lstsq(inner - inner_mean, outer - outer_mean)[0]
        residuals = outer - outer_mean - (inner - inner_mean) @ slopes
        lift = np.hstack([np.eye(self.size), slopes])
        covariances = lift.T @ self.covariances @ lift
        covariances[:, self.size :, self.size :] += residuals.T @ residuals / len(outer) + 1e-12 * np.eye(
            outer.shape[1]
        )
        return Proposal(
            self.weights,
            np.hstack([self.centres, outer_mean + (self.centres - inner_mean) @ slopes]),
            covariances,
        )
