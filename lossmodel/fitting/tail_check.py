"""Actual against expected counts and amounts in the top layers."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

from lossmodel.arrays import Flags, Floats
from lossmodel.claims import Claims
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.summary import counted_entries
from lossmodel.results import TailTest
from lossmodel.severity.base import Severity
from lossmodel.severity.lattice import Lattice

RANKS = (50, 20, 5, 1)  # layers attach at these largest uncensored claims
LEVEL = 0.005  # on each side
DRAWS = (512, 192)  # for counts, and for amounts
STEPS = 16  # across a layer
NEAR_NORMAL = 1024  # steps, from which a total holds so many claims that it is near normal


@dataclass(frozen=True)
class TopLayer:
    """A count above `attachment`, or an amount up to `exhaustion`, among claims that could show all of it."""

    attachment: float
    exhaustion: float | None
    actual: float
    entries: WeightedPoints  # those claims' entry points

    def test(self, severity: Severity) -> TailTest:
        # Each claim seen stands for 1 / S(d) losses that reached the floor.
        losses = np.exp(-severity.log_reaching(self.entries.values)) @ self.entries.counts
        count = losses * severity.survival(self.attachment)
        if self.exhaustion is None:
            expected, sides = count, _count_chances(count, self.actual, self.entries.counts.sum())
        else:
            marks = np.linspace(self.attachment, self.exhaustion, STEPS + 1)
            above = (
                np.column_stack([severity.layer(mark, self.exhaustion) for mark in marks]) * losses[:, None]
            )
            step = marks[1] - marks[0]
            expected, sides = above[:, 0], _amount_probabilities(-np.diff(above) / step, self.actual / step)
        probability = float(np.clip(np.nan_to_num(min(sides)), 0, 1))
        return TailTest(
            attachment=self.attachment,
            exhaustion=self.exhaustion,
            actual=self.actual,
            expected=float(expected.mean()),
            p_value=probability,
            passes=probability >= LEVEL,
        )


def _count_chances(expected: Floats, actual: float, claims: float) -> tuple[float, float]:
    """P(N <= actual) and P(N >= actual), for a binomial count."""
    share, n = np.clip(expected / claims, 0, 1), round(claims)
    at_least = special.bdtrc(actual - 1, n, share).mean() if actual else 1.0
    return special.bdtr(actual, n, share).mean(), at_least


def _amount_probabilities(reaching: Floats, actual: float) -> tuple[float, float]:
    """The same for a compound Poisson total, in steps.

    `reaching` (draws, steps) is the mean number of claims that reach each step.
    """
    rates = np.zeros((len(reaching), STEPS + 1))
    rates[:, 1:] = -np.diff(reaching, append=0.0)
    mean, variance = rates @ np.arange(STEPS + 1), rates @ np.arange(STEPS + 1) ** 2
    if max(actual, np.median(mean)) > NEAR_NORMAL:
        probability = float(special.ndtr((actual - mean) / np.sqrt(variance)).mean())
        return probability, 1 - probability
    points = 4 * fft.next_fast_len(int(actual) // 2 + STEPS, real=True)
    lattice = Lattice(3 * points // 4, points)  # whose step is 1
    transform = np.exp(rates @ (lattice.of_amounts(np.arange(STEPS + 1.0)) - 1)).mean(axis=0, keepdims=True)
    below = lattice.probabilities(np.asarray(transform, complex))[0].cumsum()
    return below[int(np.ceil(actual))], 1 - below[int(actual) - 1] if actual >= 1 else 1.0


def top_layers(claims: Claims, masses: Floats) -> list[TopLayer]:
    uncensored = claims.loss[~claims.censored]
    ranks = np.array([rank for rank in RANKS if rank <= max(len(uncensored) / 4, 1)])
    marks = np.unique(np.partition(uncensored, -ranks)[-ranks])

    def entries(which: Flags) -> WeightedPoints:
        points = counted_entries(claims, which)
        return points.compressed(np.union1d(points.edges(6), masses))

    layers = []
    for attachment, exhaustion in zip(marks.tolist(), [*marks[1:].tolist(), None], strict=True):
        seen = claims.truncation <= attachment
        if (counted := seen & (claims.limit > attachment)).any():
            layers.append(
                TopLayer(
                    attachment, None, float((counted & (claims.loss > attachment)).sum()), entries(counted)
                )
            )
        if exhaustion is not None and (covered := seen & (claims.limit >= exhaustion)).any():
            inside = np.minimum(claims.loss[covered & (claims.loss > attachment)], exhaustion) - attachment
            layers.append(TopLayer(attachment, exhaustion, float(inside.sum()), entries(covered)))
    return layers


def check_tail(layers: list[TopLayer], severity: Severity) -> list[TailTest]:
    for_counts, for_amounts = map(severity.thinned, DRAWS)
    return [layer.test(for_counts if layer.exhaustion is None else for_amounts) for layer in layers]
