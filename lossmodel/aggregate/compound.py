"""A year's total of a segment's claims, or of a part of each: a layer, or what a layer leaves."""

import heapq
import math
import operator
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple, Protocol

import numpy as np
from scipy import fft, linalg, sparse

from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.arrays import Floats, Ints
from lossmodel.severity.lattice import Lattice, Spectra

type Slices = tuple[tuple[float, float], ...]  # the stretches of a claim that count, rising

WHOLE: Slices = ((0.0, np.inf),)
LOG_NEVER = -28.0  # a probability that even the tilt cannot make visible
LEAST_ATOM, MOST_ATOMS = 1e-6, 48
CHUNK = 1 << 17  # points transformed at once, which keeps the work in the processor's cache


def ceded(attachment: float, limit: float) -> Slices:
    return ((attachment, attachment + limit),)


def retained(attachment: float, limit: float) -> Slices:
    return ((0.0, attachment), (attachment + limit, np.inf))


class Atoms(NamedTuple):
    """Totals that have a probability of their own, such as nothing or two full limits. The first is zero."""

    sizes: Floats  # the amounts that single claims have a probability of
    claims: Ints  # (atoms, sizes): how many of each make up the atom
    probabilities: Floats  # (draws, atoms)

    @property
    def amounts(self) -> Floats:
        return self.claims @ self.sizes


class Outline(NamedTuple):
    """A year's loss with claims capped at `largest`, for each draw."""

    least: Floats  # that it surely exceeds
    mean: Floats
    variance: Floats
    largest: float

    def bounds(self, tail: float) -> tuple[Floats, Floats]:
        return self.least, self.mean + np.sqrt(-2 * np.log(tail) * self.variance) + self.largest


class Loss(Protocol):
    """A year's loss for each draw, as the solver needs it."""

    def effort(self, points: int) -> int:
        """The work for one draw on a lattice of this many points."""

    def chunk(self, points: int) -> int:
        """How many draws to transform at once."""
        return 1 + CHUNK // self.effort(points)

    def atoms(self, draws: Ints) -> Atoms: ...

    def bounds(self, draws: Ints, tail: float) -> tuple[Floats, Floats]:
        """An amount that the loss surely exceeds, and roughly the one exceeded with probability `tail`."""

    def mean(self, draws: Ints, lattice: Lattice) -> Floats:
        """With the same tiny errors as the transform on this lattice, since a TVaR magnifies a mismatch."""

    def transform(self, draws: Ints, lattice: Lattice, shift: Floats) -> Spectra:
        """Of the loss plus `shift`, which has one entry or one for each draw."""


def in_chunks(loss: Loss, draws: Ints, lattice: Lattice) -> list[Ints]:
    return np.array_split(draws, math.ceil(len(draws) / loss.chunk(lattice.points)))


@dataclass(frozen=True)
class Compound(Loss):
    sizes: SurvivalTable
    counts: Counts
    slices: Slices = WHOLE
    _latest: dict[Lattice, list[sparse.csc_array]] = field(default_factory=dict, init=False, repr=False)

    def effort(self, points: int) -> int:
        return points

    def part_of(self, claims: Floats) -> Floats:
        return np.sum([claims.clip(low, high) - low for low, high in self.slices], axis=0)

    def _areas(self, cuts: Floats) -> list[tuple[Floats, sparse.csr_array]]:
        """Each slice's quadrature, in terms of the part that counts, which is capped at the last cut."""
        pieces, below = [], 0.0
        for low, high in self.slices:
            x, areas = self.sizes.areas(
                low, low + np.clip(cuts[-1] - below, 0, high - low), cuts + (low - below)
            )
            pieces.append((x - (low - below), areas))
            below += high - low
        return pieces

    def changes(self, draws: Ints, lattice: Lattice) -> list[Spectra]:
        """Each slice's share of one claim's transform less 1."""
        if lattice not in self._latest:  # draws come in chunks, which share this work
            self._latest.clear()
            self._latest[lattice] = [lattice.of_survival(*piece) for piece in self._areas(lattice.edges)]
        values = self.sizes.values[draws].T
        return [fft.rfft((part @ values[: part.shape[1]]).T) for part in self._latest[lattice]]

    def log_transform(self, draws: Ints, lattice: Lattice) -> Spectra:
        first, *others = self.changes(draws, lattice)
        return self.counts.take(draws).log_generating(sum(others, first))

    def transform(self, draws: Ints, lattice: Lattice, shift: Floats) -> Spectra:
        return lattice.shifted(self.log_transform(draws, lattice), shift)

    def mean(self, draws: Ints, lattice: Lattice) -> Floats:
        severity, each, left = self.sizes.severity.take(draws), np.zeros(len(draws)), lattice.edges[-1]
        for (low, high), (_, areas) in zip(self.slices, self._areas(lattice.edges[-1:]), strict=True):
            each += self.sizes.combine(draws, areas.sum(axis=0))
            if left < high - low:
                each += severity.layer(low + max(left, 0), high)
            left -= high - low
        return self.counts.mean[draws] * each

    def bounds(self, draws: Ints, tail: float) -> tuple[Floats, Floats]:
        return self.outline(draws, tail).bounds(tail)

    def outline(self, draws: Ints, tail: float) -> Outline:
        counts = self.counts.take(draws)
        # The largest claim that matters, for a typical draw. Capping claims there can only lower the total.
        share = min(tail / np.median(counts.mean), 0.5)
        probes = self.sizes.severity.take(draws).thinned(9)
        trials = self.sizes.floor + (self.sizes.steps[0] - self.sizes.floor) * 1.5 ** np.arange(250)
        survival = np.median(np.exp(probes.log_survival(trials)), axis=0)
        # A layer that is hardly ever reached gets the scale of the claims that do reach it.
        share = min(share, np.median(probes.survival(self.slices[0][0])) / 2)
        largest = float(self.part_of(trials[np.count_nonzero(survival[:-1] > share), None])[0])
        largest = largest or min(self.slices[0][1] - self.slices[0][0], self.slices[0][0])
        rates = 2.0 ** np.arange(-16, 24, 0.5) / largest
        sums = np.zeros((len(draws), 2 + len(rates)))
        for y, areas in self._areas(np.array([largest])):
            integrands = np.column_stack([np.ones_like(y), 2 * y, -rates * np.exp(-np.outer(y, rates))])
            sums += self.sizes.combine(draws, areas.T @ integrands)
        # Chernoff: P(S < x) <= exp(t x) E[exp(-t S)] for every t > 0.
        least = ((LOG_NEVER - counts.log_generating(sums[:, 2:].clip(-1, 0))) / rates).max(axis=1)
        mean = counts.mean * sums[:, 0]
        variance = counts.mean * sums[:, 1] + counts.contagion * mean**2
        return Outline(np.maximum(least, 0), mean, np.abs(variance), largest)

    @cached_property
    def _claim_atoms(self) -> tuple[Floats, Floats]:
        """The amounts, from zero, that one claim's part has a probability of, and those probabilities."""
        severity = self.sizes.severity
        # Between slices the part stands still.
        gaps = np.array([0, *np.ravel(self.slices), np.inf]).reshape(-1, 2)
        gaps = gaps[np.isfinite(gaps[:, 0])]
        survival = np.zeros((len(severity), gaps.size))
        finite = np.isfinite(gaps.ravel())
        survival[:, finite] = severity.smooth_survival(np.maximum(gaps.ravel()[finite], severity.floor))
        amounts, place = np.unique(self.part_of(np.append(gaps[:, 0], severity.masses)), return_inverse=True)
        probabilities = np.hstack(
            [np.maximum(survival[:, ::2] - survival[:, 1::2], 0), severity.mass_weights]
        )
        return amounts, probabilities @ np.eye(len(amounts))[place]

    def atoms(self, draws: Ints) -> Atoms:
        """The likeliest years whose claims all have such amounts, found by adding one claim at a time."""
        counts, (amounts, shares) = self.counts.take(draws), self._claim_atoms
        paying, shares = np.maximum(1 - shares[draws, 0], 0), shares[draws, 1:]
        rates = (counts.mean / (1 + counts.contagion * counts.mean * paying))[:, None] * shares
        found: dict[tuple[int, ...], Floats] = {}
        waiting = [(0.0, (0,) * shares.shape[1], 0, np.exp(counts.log_generating(-paying)))]
        while waiting and len(found) < MOST_ATOMS:
            _, claims, last, probability = heapq.heappop(waiting)
            found[claims] = probability
            for size in range(last, len(claims)):
                more = (
                    probability * rates[:, size] * (1 + counts.contagion * sum(claims)) / (claims[size] + 1)
                )
                if more.max() > LEAST_ATOM:
                    added = (*claims[:size], claims[size] + 1, *claims[size + 1 :])
                    heapq.heappush(waiting, (-more.mean(), added, size, more))
        return Atoms(
            amounts[1:], np.array(list(found), dtype=np.int64), np.column_stack(list(found.values()))
        )


@dataclass(frozen=True)
class Independent(Loss):
    """The sum of several segments' years."""

    parts: list[Compound]

    def effort(self, points: int) -> int:
        return points

    def chunk(self, points: int) -> int:
        """All, so that only one segment's share of the work is in memory at a time."""
        return sys.maxsize

    def atoms(self, draws: Ints) -> Atoms:
        """The years in which at most one segment has claims."""
        each = [part.atoms(draws) for part in self.parts]
        quiet = np.array([atoms.probabilities[:, 0] for atoms in each])
        probabilities = [quiet.prod(axis=0)[:, None]]
        if probabilities[0].max() < LEAST_ATOM:
            return Atoms(np.empty(0), np.zeros((1, 0), np.int64), probabilities[0])
        probabilities += [
            atoms.probabilities[:, 1:] * np.delete(quiet, n, axis=0).prod(axis=0)[:, None]
            for n, atoms in enumerate(each)
        ]
        sizes = np.concatenate([atoms.sizes for atoms in each])
        claims = linalg.block_diag(*(atoms.claims[1:] for atoms in each))
        return Atoms(
            sizes, np.vstack([np.zeros(len(sizes)), claims]).astype(np.int64), np.hstack(probabilities)
        )

    def bounds(self, draws: Ints, tail: float) -> tuple[Floats, Floats]:
        each = [part.outline(draws, tail) for part in self.parts]
        least, mean, variance = np.sum([(one.least, one.mean, one.variance) for one in each], axis=0)
        # Claims are not negative, so P(S < mean - x) <= exp(-x^2 / (2 variance)).
        least = np.maximum(least, mean - np.sqrt(-2 * LOG_NEVER * variance))
        return Outline(least, mean, variance, max(one.largest for one in each)).bounds(tail)

    def mean(self, draws: Ints, lattice: Lattice) -> Floats:
        return np.sum([part.mean(draws, lattice) for part in self.parts], axis=0)

    def transform(self, draws: Ints, lattice: Lattice, shift: Floats) -> Spectra:
        def log_transform(part: Compound) -> Spectra:
            own = replace(part)  # the copy takes what its chunks share away with it
            return np.vstack([own.log_transform(rows, lattice) for rows in in_chunks(own, draws, lattice)])

        return lattice.shifted(reduce(operator.iadd, map(log_transform, self.parts)), shift)
