"""A mix of business, as a few sets of terms and, within each, a Gauss rule over the risks' scales."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.forecast.regression.design import Design
from lossmodel.posterior import Posterior

MOST_TERMS = 20
WIDTHS = (
    0.01,
    0.05,
    0.1,
    0.2,
    0.35,
    0.5,
    0.7,
    1.0,
    1.4,
    2.0,
    3.0,
    5.0,
    10.0,
    100.0,
)  # of a class of log limits
SCALES = 64  # classes of log scale
MOST_RULES = 10
ONE_SCALE = 0.02  # log scales with a smaller sd are as good as one


class Risks(NamedTuple):
    """Log scales with their shares, each (draws, risks)."""

    logs: Posterior[Floats]
    shares: Posterior[Floats]

    @classmethod
    def of(cls, logs: Posterior[Floats], weights: Floats) -> Self:
        shares = weights[None] / weights.sum()
        return cls(logs, Posterior(np.broadcast_to(shares, logs.draws.shape), shares))

    def crossed(self, other: "Risks") -> "Risks":
        """Each risk with each of the others, independently."""
        logs = self.logs.map(lambda a, b: (a[:, :, None] + b[:, None]).reshape(len(a), -1), other.logs)
        shares = self.shares.map(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), other.shares)
        return Risks(logs, shares)

    def compressed(self, spread: float) -> "Risks":
        """Gauss rules at the point estimate, each three times as wide as the `spread` of log claim size.

        In each draw, a node moves and grows as the risks around it do.
        """
        logs, shares = self.logs.point[0], self.shares.point[0]
        values, places = np.unique(logs[shares > 0], return_inverse=True)
        nodes, weights = np.array([shares @ logs]), np.ones(1)
        if shares @ (logs - nodes) ** 2 > ONE_SCALE**2:
            rules = min(int(np.ptp(values) / (3 * spread)) + 1, MOST_RULES)
            points = WeightedPoints(np.exp(values), np.bincount(places, shares[shares > 0]))
            rule = points.compressed(np.exp(np.linspace(values[0], values[-1], rules + 1)[1:-1]))
            nodes, weights = np.log(rule.values), rule.counts
        near = np.array([np.interp(logs, nodes, hat) for hat in np.eye(len(nodes))]).T + 1e-12

        def moved(own: Floats, portions: Floats) -> Floats:
            return (portions * own) @ near / (portions @ near)

        def grown(portions: Floats) -> Floats:
            each = weights * (portions @ near) / (shares @ near)
            return each / each.sum(axis=1, keepdims=True)

        offset = nodes - moved(logs, shares)
        return Risks(self.logs.map(lambda *own: offset + moved(*own), self.shares), self.shares.map(grown))


@dataclass(frozen=True)
class Business:
    """Cells of like claims or policies."""

    terms: Floats  # (sets, 2): the deductible, and the ground-up loss at which the payment stops growing
    sets: Ints  # each cell's set of terms
    columns: Floats  # (columns, cells): the averages
    weights: Floats
    entries: Floats | None  # for claims, the average entry point, as the candidates see it

    @classmethod
    def of(
        cls,
        design: Design,
        effects: Floats,
        terms: tuple[Floats, Floats],
        weights: Floats,
        entries: Floats | None = None,
        most: int = MOST_TERMS,
    ) -> Self:
        sets, logs = _sets(*terms, most), design.times(effects)
        scales = ((logs - logs.min()) * (SCALES - 1) / (np.ptp(logs) + 1e-9)).astype(np.int64)
        keys = sets * SCALES + scales
        occupied = np.bincount(keys) > 0
        cells, count = (occupied.cumsum() - 1)[keys], int(occupied.sum())
        totals = np.bincount(cells, weights)
        averages = [np.bincount(sets, weights * term) / np.bincount(sets, weights) for term in terms]
        return cls(
            np.array([[float(f"{amount:.10g}") for amount in row] for row in averages]).T,
            np.flatnonzero(occupied) // SCALES,
            design.sums_by(cells, count, weights) / totals,
            totals,
            None if entries is None else np.bincount(cells, weights * entries) / totals,
        )


def _sets(deductible: Floats, limit: Floats, most: int) -> Ints:
    """Each row's place among at most so many sets of like terms. No deductible and no limit stay apart."""
    if (deductible == deductible[0]).all() and (limit == limit[0]).all():
        return np.zeros(len(limit), np.int64)

    def keys(logs: Floats, width: float) -> Floats:
        return np.array([1e6, 1]) @ np.floor(logs / width + 0.5).clip(-1e5, 1e5)

    with np.errstate(divide="ignore"):
        logs = np.log([deductible**2, limit])  # a deductible touches every claim, so its classes are finer
    _, first, places = np.unique(keys(logs, WIDTHS[0]), return_index=True, return_inverse=True)
    for width in WIDTHS:
        found, sets = np.unique(keys(logs[:, first], width), return_inverse=True)
        if len(found) <= most:
            break
    return sets[places]
