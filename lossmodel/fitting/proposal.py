"""A mixture of multivariate Student-t clusters that imitates the posterior, and the moves that it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.arrays import Floats

FITTING_STEPS = 8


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

    @property
    def df(self) -> float:
        """Tails heavier than a normal's, at a loss of acceptance that does not grow with the size."""
        return 6.0 + self.size

    @cached_property
    def roots(self) -> Floats:
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def _whitening(self) -> tuple[Floats, Floats, Floats]:
        inverses = np.linalg.inv(self.roots)
        log_heights = np.log(self.weights) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        shift = np.einsum("cij,cj->ci", inverses, self.centres).ravel()
        return inverses.reshape(-1, self.size), shift[:, None], log_heights[:, None]

    def assess(self, positions: Floats) -> tuple[Floats, Floats, Floats]:
        """The log density up to a constant, and (clusters, positions) of shares and of squared distances."""
        matrix, shift, log_heights = self._whitening
        white = (matrix @ positions.T - shift).reshape(len(self), self.size, -1)
        distances = np.einsum("cin,cin->cn", white, white)
        terms = log_heights - 0.5 * (self.df + self.size) * np.log(1 + distances / self.df)
        top = terms.max(axis=0)
        shares = np.exp(terms - top)
        total = shares.sum(axis=0)
        return top + np.log(total), shares / total, distances

    def move(
        self, rng: np.random.Generator, positions: Floats, shares: Floats, distances: Floats, strides: Floats
    ) -> Floats:
        """A step that is reversible for this mixture, so it is accepted by the ratio of posterior to mixture.

        A stride of 1 is a fresh draw. Below 1 it is a Crank-Nicolson step within the position's own cluster.
        """
        count, fresh = len(positions), strides == 1
        probabilities = np.where(fresh, self.weights[:, None], shares)
        cluster = np.minimum((probabilities.cumsum(axis=0) < rng.random(count)).sum(axis=0), len(self) - 1)
        # A Student-t is a normal with a random scale, which is drawn given the position.
        seen = np.where(fresh, 0, distances[cluster, np.arange(count)])
        scale = np.sqrt((self.df + seen) / rng.chisquare(np.where(fresh, self.df, self.df + self.size)))
        noise = np.einsum("nij,nj->ni", self.roots[cluster], rng.standard_normal(positions.shape))
        centres = self.centres[cluster]
        return (
            centres
            + np.sqrt(1 - strides**2)[:, None] * (positions - centres)
            + (strides * scale)[:, None] * noise
        )

    def blended(self, other: Self, share: float) -> "Proposal":
        return Proposal(
            np.concatenate([(1 - share) * self.weights, share * other.weights]),
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.covariances, other.covariances]),
        )

    def refitted(self, rng: np.random.Generator, draws: Floats, clusters: int, masses: int) -> "Proposal":
        """Fit the draws by EM from these clusters, splitting the largest until there are `clusters`.

        The last `masses` coordinates are near normal given the rest, so all clusters share one regression for
        them.
        """
        own = self.size - masses
        shares = self.assess(draws)[1]
        inner = draws[:, :own]
        fitted = Proposal(self.weights, self.centres[:, :own], self.covariances[:, :own, :own])._maximised(
            inner, shares
        )
        while len(fitted) < clusters:
            fitted = fitted._split(rng)
        for _ in range(FITTING_STEPS if len(fitted) > 1 else 0):
            fitted = fitted._maximised(inner, fitted.assess(inner)[1])
        return fitted._extended(inner, draws[:, own:]) if masses else fitted

    def _maximised(self, draws: Floats, shares: Floats) -> "Proposal":
        counts = shares.sum(axis=1)
        kept = np.flatnonzero(counts >= min(4, counts.max()))
        centres = shares[kept] @ draws / counts[kept, None]
        covariances = np.empty((len(kept), self.size, self.size))
        memory = 3.0 * self.size  # draws' worth of the old shape, so that a thin cluster cannot go flat
        for new, old in enumerate(kept):
            near = np.flatnonzero(shares[old] > 1e-3)
            gaps = draws[near] - centres[new]
            scatter = (gaps.T * shares[old, near]) @ gaps
            covariances[new] = (scatter + memory * self.covariances[old]) / (counts[old] + memory)
        return Proposal(counts[kept] / counts[kept].sum(), centres, covariances + 1e-14 * np.eye(self.size))

    def _split(self, rng: np.random.Generator) -> "Proposal":
        largest = int(self.weights.argmax())
        direction = rng.standard_normal(self.size)
        step = 0.7 * self.roots[largest] @ direction / np.linalg.norm(direction)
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
