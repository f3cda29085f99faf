"""Simulated years: each segment's total, and the claims that are large enough to matter one by one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossmodel.arrays import Floats, Ints


@dataclass(frozen=True)
class Years:
    """An occurrence is an event, or a claim that belongs to none. Claims are in the order of time."""

    totals: Floats  # (segments, years), with small and large claims
    year: Ints  # of each large claim
    occurrence: Ints  # rising from 0, through all the years
    segment: Ints
    amount: Floats
    count: Floats  # of equal claims that share the amount: 1, but for the smaller claims of an event

    def __len__(self) -> int:
        return self.totals.shape[1]

    def by_segment(self, amounts: Floats, claims: Ints) -> Floats:
        """(segments, years): the sums of an amount for each of these claims."""
        cells = self.segment[claims] * len(self) + self.year[claims]
        return np.bincount(cells, amounts, self.totals.size).reshape(self.totals.shape).astype(float)

    @cached_property
    def occurrence_year(self) -> Ints:
        return self.year[np.flatnonzero(np.diff(self.occurrence, prepend=-1))]

    def largest(self) -> Floats:
        """Each year's largest occurrence."""
        found = np.zeros(len(self))
        np.maximum.at(found, self.occurrence_year, np.bincount(self.occurrence, self.amount))
        return found
