"""Credibility: each segment's figure is drawn towards the book's, by as much as segments prove alike.

Segment j's own posterior has centre m_j and variance v_j, and its true value is normal around the book's mean
with sd `spread`. A few segments may be further out, or of another kind altogether, so that one unlike line
neither is pulled in nor keeps the others apart. The mean and the spread fit on a grid.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats

LEAST_SEGMENTS = 3  # with fewer, the book says next to nothing about their spread
KINDS = np.array([0.92, 0.05, 0.03])  # the prior probabilities of a usual, an unusual and an unlike segment
UNUSUAL = 3.0  # times the spread
MEANS, SPREADS = 61, 48


@dataclass(frozen=True)
class Scale:
    """How far segments may differ in one figure, before their claims are seen."""

    spread: float  # the mean of the spread's exponential prior
    unlike: float  # the sd of an unlike segment around the book's mean
    common_error: float  # the share of a segment's own sd that all have in common, such as a model's bias


def centre_and_variance(draws: Floats) -> tuple[float, float]:
    """From quantiles, which a few wild draws cannot move."""
    low, centre, high = np.quantile(draws, special.ndtr([-1.0, 0.0, 1.0]))
    return float(centre), max(float(high - low) ** 2 / 4, 1e-12)


def _variances(spread: Floats, scale: Scale) -> Floats:
    """(..., kinds)."""
    return np.stack([spread**2, (UNUSUAL * spread) ** 2, (UNUSUAL * spread) ** 2 + scale.unlike**2], axis=-1)


def _log_kinds(gap: Floats, variances: Floats) -> Floats:
    return np.log(KINDS) - 0.5 * (gap[..., None] ** 2 / variances + np.log(variances))


@dataclass(frozen=True)
class Collective:
    """Draws of the book's mean and spread. Draw i serves every segment's draw i, so they share its error."""

    scale: Scale
    mean: Floats
    spread: Floats
    error: Floats  # that pooling cannot average out

    @classmethod
    def of(
        cls, own: list[tuple[float, float]], scale: Scale, draws: int, rng: np.random.Generator
    ) -> Self | None:
        """From each segment's centre and variance."""
        if len(own) < LEAST_SEGMENTS:
            return None
        centres, variances = np.array(own).T
        middle = np.quantile(centres, 0.5, weights=1 / (variances + variances.min()), method="inverted_cdf")
        finest = (1 / variances).sum() ** -0.5
        # Cells as narrow as the mean can be known, widening to cover every segment.
        reach = np.arcsinh(
            (np.abs(centres - middle).max() + 3 * np.median(variances) ** 0.5 + scale.spread) / finest
        )
        edges = middle + finest * np.sinh(np.linspace(-reach, reach, MEANS + 1))
        means = (edges[:-1] + edges[1:]) / 2
        spreads = np.geomspace(min(finest, scale.spread / 10) / 3, 6 * scale.spread, SPREADS)
        logs = np.log(np.outer(spreads, np.diff(edges))) - spreads[:, None] / scale.spread
        for centre, variance in own:
            logs += np.logaddexp.reduce(
                _log_kinds(centre - means, _variances(spreads, scale)[:, None] + variance), axis=-1
            )
        spread, cell = np.divmod(rng.choice(logs.size, draws, p=special.softmax(logs.ravel())), MEANS)
        mean = edges[cell] + np.diff(edges)[cell] * rng.random(draws)
        error = scale.common_error * np.median(variances) ** 0.5 * rng.standard_normal(draws)
        return cls(scale, mean, spreads[spread], error)

    def _between(self, logs: Floats, rng: np.random.Generator) -> Floats:
        """For each draw, the variance of the kind that is drawn with these log probabilities."""
        kind = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
        return _variances(self.spread, self.scale)[np.arange(len(kind)), kind]

    def shrunk(self, draws: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
        """A segment's draws after pooling, and its credibility Z = between / (between + own variance).

        They become Z m + (1 - Z) mean + sqrt(Z) (x - m), which keeps their shape and their order.
        """
        centre, variance = centre_and_variance(draws)
        between = self._between(
            _log_kinds(centre - self.mean, _variances(self.spread, self.scale) + variance), rng
        )
        own = between / (between + variance)
        error = self.error * min(1, variance**0.5 / max(2 * self.error.std(), 1e-300))
        pooled = own * centre + (1 - own) * (self.mean + error) + np.sqrt(own) * (draws - centre)
        return pooled, float(own.mean())

    def unseen(self, rng: np.random.Generator) -> Floats:
        """For a segment that says nothing of its own, and is taken to be like the others."""
        between = self._between(np.tile([*np.log(KINDS[:2]), -np.inf], (len(self.mean), 1)), rng)
        return self.mean + self.error + np.sqrt(between) * rng.standard_normal(len(between))
