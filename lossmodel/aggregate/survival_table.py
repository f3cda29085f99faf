"""Every draw's survival function as a short table, so that any transform of it is one matrix product."""

from collections.abc import Iterable

import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse

from lossmodel.arrays import Floats, Ints
from lossmodel.severity.base import Severity

DEGREE = 8
NODES = chebyshev.chebpts2(DEGREE + 1)  # they include both ends, so no narrow component slips between panels
TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))
TOLERANCE = 2e-5  # of a panel's last two coefficients, as a share of its survival
POOLED_TOLERANCE = 4e-4
WIDE, VISIBLE = 0.5, 1e-8  # on so wide a panel, no single draw may have so large an error
WIDEST, NARROWEST = 3.0, 1e-4  # panels, in log(x - floor)
PROBES = 32
GAUSS_POINTS, GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(3)


class SurvivalTable:
    """S(x) is a sum of steps, for the floor and the point masses, and of a polynomial on each panel.

    `values` has a row for each draw: the steps' heights, then the survival at the panels' nodes. Panels are
    added as larger amounts are asked for, so one thread at a time may use a table.
    """

    def __init__(self, severity: Severity, breaks: Iterable[float] = ()) -> None:
        """`breaks` start panels of their own, which keeps a remote layer's small probabilities exact."""
        self.severity, self.floor = severity, severity.floor
        self._probes = severity.thinned(PROBES)
        breaks = [*breaks, *severity.kinks]
        self._breaks = sorted(np.log(amount - self.floor) for amount in breaks if amount > self.floor)
        trials = np.arange(-60.0, 100.0)
        survival = self._survival(self._probes, trials)
        halved = (survival < survival[:, :1] / 2).any(axis=0)
        self._edges = [float(trials[halved.argmax()]) - 12]  # below it, the survival is taken as flat
        self.steps = np.append(self.floor + np.exp(self._edges[0]), severity.masses)
        first = self._survival(self.severity, np.array(self._edges))
        self.values = np.column_stack([1 - severity.mass_weights.sum(axis=1), severity.mass_weights, first])

    def _survival(self, severity: Severity, logs: Floats) -> Floats:
        return severity.smooth_survival(self.floor + np.exp(logs))

    def _extend(self, amount: float) -> None:
        nodes, width = [], WIDEST
        while not len(self._edges) > 1 or self.floor + np.exp(self._edges[-1]) < amount:
            start = self._edges[-1]
            end = min([start + width, *(edge for edge in self._breaks if edge > start + NARROWEST)])
            logs = start + (end - start) * (NODES + 1) / 2
            survival = self._survival(self._probes, logs)
            error = np.abs(survival @ TO_COEFFICIENTS[-2:].T).sum(axis=1)
            if end - start > 2 * NARROWEST and self._too_rough(error, survival[:, 0], end - start):
                width = (end - start) / 1.6
            else:
                self._edges.append(end)
                nodes.append(logs[1:])
                width = min(1.3 * width, WIDEST)
        if nodes:
            self.values = np.hstack([self.values, self._survival(self.severity, np.concatenate(nodes))])

    @staticmethod
    def _too_rough(error: Floats, survival: Floats, width: float) -> bool:
        """For most draws, or on average. A kink that each draw has at a place of its own averages out."""
        rough = error > TOLERANCE * survival + 1e-17
        typical = rough.mean() >= 0.5 or (width > WIDE and (rough & (error > VISIBLE)).any())
        return bool(typical or error.sum() > POOLED_TOLERANCE * survival.sum() + 1e-17)

    def areas(self, low: float, high: float, cuts: Floats) -> tuple[Floats, sparse.csr_array]:
        """Quadrature from `low` to `high`, for integrands that are smooth between `cuts`.

        Gives the amounts, and S(x) dx at each as a linear function of a row of `values`.
        """
        self._extend(high)
        edges = np.array(self._edges)
        eighths = np.interp(np.arange(8 * len(edges) - 7) / 8, np.arange(len(edges)), edges)
        ends = np.concatenate([[low, high], cuts, self.steps, self.floor + np.exp(eighths)])
        ends = np.unique(ends.clip(low, high))
        half = np.diff(ends)[:, None] / 2
        x, dx = (ends[:-1, None] + half * (1 + GAUSS_POINTS)).ravel(), (half * GAUSS_WEIGHTS).ravel()

        logs = np.log(np.maximum(x - self.floor, np.exp(edges[0])))
        panel = (np.searchsorted(edges, logs) - 1).clip(0, len(edges) - 2)
        within = 2 * (logs - edges[panel]) / np.diff(edges)[panel] - 1
        curve = chebyshev.chebvander(within, DEGREE) @ TO_COEFFICIENTS * (x >= self.steps[0])[:, None]
        terms = np.hstack([x[:, None] < self.steps, curve]) * dx[:, None]
        columns = np.arange(terms.shape[1]) + np.outer(
            DEGREE * panel, np.arange(terms.shape[1]) >= len(self.steps)
        )
        starts = terms.shape[1] * np.arange(len(x) + 1)
        return x, sparse.csr_array((terms.ravel(), columns.ravel(), starts), (len(x), self.values.shape[1]))

    def combine(self, draws: Ints, columns: Floats) -> Floats:
        """A linear function of the survival, given by its value for each column, for these draws."""
        return self.values[draws, : len(columns)] @ columns
