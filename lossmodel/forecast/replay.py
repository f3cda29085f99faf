"""A past year's claims as a forecast would have had them, simulated at a cost that no count changes.

The severity is tabulated once. A year's largest claims are drawn one by one, and the sum of the others is
Gamma with its exact mean and variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config.measures import Layer
from lossmodel.severity.base import Severity

DRAWS = 32  # of the severity
LARGE = 24  # claims a year that are drawn one by one
RISKS = 48
SCALES = 9  # at which the moments are computed, and between which they are interpolated
SAMPLE = 20_000


def payments(losses: Floats, deductible: Floats, layers: Sequence[Layer]) -> Floats:
    """What the policy pays, then each layer's part, of losses that are capped at their limits already."""
    ceded = [(losses - layer.attachment).clip(0, layer.limit) for layer in layers]
    return np.array([losses - deductible, *ceded])


@dataclass(frozen=True)
class Risks:
    """A few weighted risks that stand for a year's claims. Amounts are in the money of the severity."""

    scale: Floats  # over the reference risk's
    entry: Floats
    deductible: Floats
    limit: Floats
    trend: Floats  # the stated factor, from the money of the day
    weights: Floats

    @classmethod
    def of(cls, claims: Claims, scale: Floats) -> Self:
        """A systematic sample that favours the large risks."""
        terms = np.array([scale, claims.truncation, claims.deductible, claims.limit, claims.trend])
        order = np.lexsort([scale / claims.trend, *(terms[[3, 2]] / claims.trend).astype(np.float32)])
        odds = 1 + scale[order] / scale.mean()
        picked = np.searchsorted(odds.cumsum(), (np.arange(RISKS) + 0.5) / RISKS * odds.sum())
        distinct, place = np.unique(terms[:, order[picked]], axis=1, return_inverse=True)
        weights = np.bincount(place, 1 / odds[picked])
        return cls(*distinct, weights / weights.sum())  # type: ignore[call-arg]


@dataclass(frozen=True)
class SeverityBins:
    """Fine bins of the reference loss, by rising amount. A point mass is a bin that no scale moves."""

    amounts: Floats  # (3, bins): the lower end, the middle and the upper end
    fixed: Flags
    probabilities: Floats  # (draws, bins)
    origin: float  # what is scaled is the excess over this

    @classmethod
    def of(cls, severity: Severity, losses: Floats, origin: float) -> Self:
        severity, floor = severity.thinned(DRAWS), severity.floor
        excess = losses[:: len(losses) // SAMPLE + 1] - floor
        body = np.quantile(excess[excess > 0], special.expit(np.linspace(-4, 4, 24)))
        edges = np.union1d([0, *body], np.geomspace(body[0] / 10, 300 * (losses.max() - floor), 88))
        above = severity.smooth_survival(floor + edges)
        upper = np.append(edges[1:], 2 * edges[-1])
        smooth = floor + np.array([edges, np.sqrt(np.maximum(edges, upper / 4) * upper), upper])
        amounts = np.hstack([smooth, np.tile(severity.masses, (3, 1))])
        probabilities = np.hstack([-np.diff(above, append=0), severity.mass_weights]).clip(0)
        order = np.argsort(amounts[1])
        return cls(amounts[:, order], order >= len(edges), probabilities[:, order], origin)

    def _claims(
        self, bins: Ints, risks: Risks, risk: Ints, scale: Floats, layers: Sequence[Layer]
    ) -> tuple[Floats, Floats]:
        """The share of each bin that is seen, and its `payments` in the money of the day."""
        factor = np.where(self.fixed[bins], 1, risks.scale[risk] * scale)
        low, middle, high = (self.origin + (row[bins] - self.origin) * factor for row in self.amounts)
        entry, trend = risks.entry[risk], risks.trend[risk]
        seen = np.where(low >= entry, 1, (high - entry).clip(0) / np.maximum(high - low, 1e-300))
        losses = np.clip(middle, entry, risks.limit[risk])
        return seen, payments(losses / trend, risks.deductible[risk] / trend, layers)

    def years(
        self, risks: Risks, claims: Floats, logs: Floats, layers: Sequence[Layer], rng: np.random.Generator
    ) -> Floats:
        """(1 + layers, years): the sums of `payments`, given each year's expected claims and log scale."""
        years, (draws, bins) = len(claims), self.probabilities.shape
        draw, every = np.arange(years) % draws, np.arange(len(risks.weights))
        nodes = np.unique(np.quantile(logs, special.ndtr(np.linspace(-3.2, 3.2, SCALES))))
        # (risks, nodes, bins)
        seen, paid = self._claims(
            np.arange(bins), risks, every[:, None, None], np.exp(nodes)[:, None], layers
        )
        behind = risks.weights[:, None] / (seen @ self.probabilities.mean(axis=0)).clip(
            1e-9
        )  # losses a claim
        tail = self.probabilities[:, ::-1].cumsum(axis=1)[:, ::-1]
        usual = behind[:, len(nodes) // 2]
        first = min(int((tail.mean(axis=0) * claims.mean() * usual.sum() > LARGE).sum()), bins - 1)

        hats = np.array([np.interp(logs, nodes, hat) for hat in np.eye(len(nodes))]).T

        def small(power: int) -> Floats:
            by_bin = (paid[..., :first] ** power * (seen[..., :first] * behind[..., None])).sum(axis=1)
            at_nodes = (by_bin @ self.probabilities[:, :first].T).swapaxes(1, 2)[:, draw]
            return claims * np.vecdot(at_nodes, hats)

        mean, variance = small(1).clip(1e-150), small(2).clip(1e-300)
        totals = np.where(mean > 1e-150, rng.gamma(mean**2 / variance) * variance / mean, 0)

        year = np.repeat(
            np.arange(years), rng.poisson(claims * (hats @ behind.sum(axis=0)) * tail[draw, first])
        )
        # Each draw's row of rising probabilities is shifted by its number, so that one search serves all.
        below = self.probabilities[:, first:].cumsum(axis=1) / tail[:, first, None].clip(1e-300)
        found = np.searchsorted(
            (below + np.arange(draws)[:, None]).ravel(), draw[year] + rng.random(len(year))
        )
        risk = np.searchsorted(usual.cumsum(), rng.random(len(year)) * usual.sum())
        seen, paid = self._claims(first + found % (bins - first), risks, risk, np.exp(logs)[year], layers)
        kept = rng.random(len(year)) < seen
        return totals + [np.bincount(year, each * kept, years) for each in paid]
