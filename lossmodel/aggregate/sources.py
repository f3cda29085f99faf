"""The streams of losses that make up a year: a segment's claims, or the totals of events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity

PROBES = 16
RAREST = 1e-5  # losses a year, at the end of a rough curve


@dataclass(frozen=True)
class Source:
    """One draw of both holds for a whole year."""

    severity: Posterior[Severity]
    counts: Posterior[Counts]
    cost: Posterior[Floats]  # the expected loss of a year

    @classmethod
    def of(cls, severity: Posterior[Severity], counts: Posterior[Counts]) -> Self:
        draws = min(len(severity), len(counts))
        severity, counts = severity.thinned(draws), counts.thinned(draws)
        return cls(severity, counts, severity.map(lambda each, number: number.mean * each.mean(), counts))

    def __len__(self) -> int:
        return len(self.counts)

    def thinned(self, most: int) -> "Source":
        if len(self) <= most:
            return self
        return Source(self.severity.thinned(most), self.counts.thinned(most), self.cost.thinned(most))

    def layer_cost(self, low: float, high: float) -> Posterior[Floats]:
        return self.severity.map(lambda each, counts: counts.mean * each.layer(low, high), self.counts)

    @cached_property
    def rough_rates(self) -> tuple[Floats, Floats]:
        """Rising amounts and, from a few draws, about how many losses a year exceed each."""
        severity, rate = self.severity.thinned(PROBES).draws, float(np.median(self.counts.draws.mean))
        logs = np.arange(-40.0, 100.0, 2)
        for _ in range(2):  # the second pass covers finely what the first finds
            amounts = severity.floor * 0.999 + np.exp(logs)  # every payment may be the floor itself
            survival = survivals(severity, amounts).mean(axis=0)
            first = max(int(np.count_nonzero(survival > 0.999 * survival[0])) - 1, 0)
            last = int(np.count_nonzero(survival[:-1] > RAREST / max(rate, 1)))
            logs = np.linspace(logs[first], logs[max(last, first + 1)], 160)
        return amounts, rate * survival.clip(1e-100)  # a deductible may leave nothing to pay


def paired(sources: Sequence[Source]) -> list[Source]:
    """With as many draws each, so that they go together by position."""
    draws = min(map(len, sources))
    return [source.thinned(draws) for source in sources]


def added(parts: Sequence[Posterior[Floats]]) -> Posterior[Floats]:
    return parts[0].map(lambda *each: np.sum(each, axis=0), *parts[1:])


def survivals(severity: Severity, amounts: ArrayLike) -> Floats:
    """P(X > amount): (draws, amounts)."""
    return severity.reaching(np.nextafter(amounts, np.inf))


def amounts_exceeded(sources: Sequence[Source], rates: Sequence[float] | Floats) -> Floats:
    """Roughly, the amounts that so many losses a year exceed, in all sources together."""
    curves = [source.rough_rates for source in sources]
    amounts = np.unique(np.concatenate([amounts for amounts, _ in curves]))
    amounts = amounts[np.linspace(0, len(amounts) - 1, min(len(amounts), 1000)).astype(int)]
    total = np.sum([np.interp(amounts, *curve) for curve in curves], axis=0)
    return np.exp(np.interp(-np.log(rates), -np.log(total + 1e-300), np.log(amounts)))
