"""Weighted points on a line, and their compression into Gauss rules."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from lossmodel.arrays import Floats, Ints

ORDER = 4  # nodes to a bin: the rule is exact for polynomials of degree 7
BATCH = 1 << 16  # points compressed at once, in whole bins, which keeps the work in the processor's cache


@dataclass(frozen=True)
class WeightedPoints:
    """Rising values, each with a count of claims."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        return cls(distinct, counts.astype(float))

    def __len__(self) -> int:
        return len(self.values)

    def quantile(self, probability: Floats) -> Floats:
        below = np.cumsum(self.counts)
        return np.interp(probability * below[-1], below - self.counts / 2, self.values)

    @property
    def _on_logs(self) -> bool:
        return bool(self.values[0] > 0)

    def edges(self, bins: int) -> Floats:
        """Cuts into about this many bins, half of them by width and half by count."""
        if len(self) <= ORDER * bins // 2:
            return self.values
        spacing = np.geomspace if self._on_logs else np.linspace
        by_width = spacing(self.values[0], self.values[-1], bins // 2 + 1)
        return np.union1d(by_width[1:-1], self.quantile(np.linspace(0, 1, bins // 2 + 1)[1:-1]))

    def bin_of(self, edges: Floats) -> Ints:
        """A value equal to an edge lies in the bin below it."""
        return np.searchsorted(edges, self.values)

    def middles(self, edges: Floats, bins: Ints) -> Floats:
        """The midpoints of what these bins hold."""
        bounds = np.concatenate([[0], np.searchsorted(self.values, edges, side="right"), [len(self)]])
        low, high = self.values[bounds[bins]], self.values[bounds[bins + 1] - 1]
        return np.sqrt(low) * np.sqrt(high) if self._on_logs else (low + high) / 2

    def compressed(self, edges: Floats) -> "WeightedPoints":
        """Each bin replaced by the Gauss rule of its own points. A bin with few points keeps them."""
        bounds = np.unique(
            np.concatenate([[0], np.searchsorted(self.values, edges, side="right"), [len(self)]])
        )
        stops = np.unique(bounds[np.searchsorted(bounds, [*range(0, len(self), BATCH), len(self)])])
        pieces = [(self.values[:0], self.counts[:0])]
        for start, stop in pairwise(stops):
            values, counts = self.values[start:stop], self.counts[start:stop]
            sizes = np.diff(bounds[(start <= bounds) & (bounds <= stop)])
            dense = np.repeat(sizes > ORDER, sizes)
            pieces.append((values[~dense], counts[~dense]))
            if dense.any():
                pieces.append(_gauss_rules(values[dense], counts[dense], sizes[sizes > ORDER], self._on_logs))
        values, counts = (np.concatenate(parts, axis=None) for parts in zip(*pieces, strict=True))
        order = np.argsort(values, kind="stable")
        return WeightedPoints(values[order], counts[order])


def _gauss_rules(values: Floats, counts: Floats, sizes: Ints, on_logs: bool) -> tuple[Floats, Floats]:
    """Nodes and weights (bins, ORDER): Lanczos steps give each bin's Jacobi matrix (Golub and Welsch)."""
    first = np.cumsum(sizes) - sizes
    last = first + sizes - 1
    line = np.log(values) if on_logs else values
    low, width = line[first], np.maximum(line[last] - line[first], 1e-300)
    within = (line - np.repeat(low, sizes)) / np.repeat(width, sizes)
    totals = np.add.reduceat(counts, first)
    jacobi = np.zeros((len(sizes), ORDER, ORDER))
    vector, carried = np.sqrt(counts / np.repeat(totals, sizes)), np.zeros(1)
    for step in range(ORDER):
        following = within * vector - carried
        jacobi[:, step, step] = np.add.reduceat(following * vector, first)
        if step < ORDER - 1:
            following -= np.repeat(jacobi[:, step, step], sizes) * vector
            norm = np.sqrt(np.add.reduceat(following * following, first))
            jacobi[:, step + 1, step] = norm
            norms = np.repeat(np.maximum(norm, 1e-150), sizes)
            vector, carried = following / norms, vector * norms
    roots, vectors = np.linalg.eigh(jacobi)
    nodes = low[:, None] + width[:, None] * np.clip(roots, 0, 1)
    nodes = np.clip(np.exp(nodes) if on_logs else nodes, values[first, None], values[last, None])
    return nodes, totals[:, None] * vectors[:, 0, :] ** 2
