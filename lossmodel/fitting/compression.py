"""A fit's own compressed claims, which check themselves and refine where they are wrong."""

from functools import cached_property

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.kernels.likelihood import Nodes, Work, log_likelihood_each
from lossmodel.fitting.summary import ClaimSummary, Sums
from lossmodel.severity.kernels.mixture import Points
from lossmodel.severity.mixture import Mixture

FIRST_BINS = (24, 6, 6)  # for exact, censored and truncated claims; survival is smoother than density
TOLERANCE = 0.05  # log-likelihood units, summed over the bins without regard to sign
CHUNK = 1 << 15  # claims evaluated at once, which keeps scratch space in the processor's cache


class Compression:
    """Gauss rules over `reference`. Refining changes `nodes`, so earlier likelihood values go stale."""

    def __init__(self, summary: ClaimSummary, reference: Sums) -> None:
        self.summary, self.reference = summary, reference
        self.coarsen()

    def coarsen(self, finer: int = 1) -> None:
        """Back to the first bins, or to this many times as many."""
        self._edges = [
            part.edges(finer * bins) for part, bins in zip(self.reference, FIRST_BINS, strict=True)
        ]
        for cuts in (1, 2):  # the survival jumps at a point mass
            self._edges[cuts] = np.union1d(self._edges[cuts], self.summary.masses.values)
        self._compress()

    def _compress(self) -> None:
        self.sums = Sums(
            *(part.compressed(edges) for part, edges in zip(self.reference, self._edges, strict=True))
        )
        self.nodes = self.summary.nodes(self.sums)

    def log_likelihood(self, severity: Mixture) -> Floats:
        """(draws, 2): the log-likelihood and the collapse penalty."""
        return _evaluate(severity, self.nodes)

    @cached_property
    def reference_nodes(self) -> Nodes:
        return self.summary.nodes(self.reference)

    def penalised(self, severity: Mixture) -> Floats:
        both = self.log_likelihood(severity)
        return both[:, 0] - both[:, 1]

    def _errors(self, probes: Mixture, which: int) -> Floats:
        """(probes, bins): compressed less reference, in one of the three sums."""
        edges = self._edges[which]
        errors = np.zeros((len(probes), len(edges) + 1))
        for sign, part in ((1, self.sums[which]), (-1, self.reference[which])):
            for piece in _chunks(part):
                points = Points.at(probes.floor, probes.masses, **{"cut" if which else "x": piece.values})
                bins, first = np.unique(piece.bin_of(edges), return_index=True)
                errors[:, bins] += sign * np.add.reduceat(probes.terms(points) * piece.counts, first, axis=1)
        return np.nan_to_num(np.abs(errors), nan=np.inf)

    def refine(self, probes: Mixture, slack: float = 1.0, ranking: bool = False) -> bool:
        """Split bins until the likelihood is right at every probe. True if any were split.

        Splitting starts only past `slack` times the tolerance, so that sampling is not redone for a trifle.
        For `ranking` the probes, each may err a little more, and by a quarter of its distance from the best.
        """
        refined, allowance = False, np.ones((len(probes), 1))
        if ranking:
            true = np.subtract(*_evaluate(probes, self.reference_nodes).T)
            allowance[:, 0] = np.nan_to_num(4 + (true.max() - true) / 4 / TOLERANCE, nan=1, posinf=1)
        while True:
            errors = [self._errors(probes, which) / allowance for which in range(3)]
            together = np.hstack(errors)
            if together.sum(axis=1).max() <= TOLERANCE * (1 if refined else slack):
                return refined
            worst = max(TOLERANCE / together.shape[1], min(together.max(), 1.0) / 10)
            before = sum(map(len, self._edges))
            for which, part in enumerate(self.reference):
                wrong = np.flatnonzero(errors[which].max(axis=0) >= worst)
                if len(wrong):
                    self._edges[which] = np.union1d(
                        self._edges[which], part.middles(self._edges[which], wrong)
                    )
            if sum(map(len, self._edges)) == before:
                return refined
            self._compress()
            refined = True


def _evaluate(severity: Mixture, nodes: Nodes) -> Floats:
    work = Work.of(len(severity.families), nodes)
    return log_likelihood_each(severity.codes, severity.parameters, severity.weights, nodes, work)


def _chunks(part: WeightedPoints) -> list[WeightedPoints]:
    return [
        WeightedPoints(part.values[i : i + CHUNK], part.counts[i : i + CHUNK])
        for i in range(0, len(part), CHUNK)
    ]


def exact_log_likelihood(summary: ClaimSummary, severity: Mixture) -> Floats:
    """The log-likelihood of every claim, for each draw."""
    none = WeightedPoints(np.empty(0), np.empty(0))
    total = np.zeros(len(severity))
    for name, part in summary.sums._asdict().items():
        for piece in _chunks(part):
            nodes = summary.nodes(Sums(none, none, none)._replace(**{name: piece}))
            total += severity.terms(nodes.points) @ nodes.claims
    return total + np.log(severity.mass_weights) @ summary.masses.counts
