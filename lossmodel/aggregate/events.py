"""How a simulated event's total is split into claims: like an observed event of a similar size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from lossmodel.arrays import Floats, Ints

APART = 8  # an event's largest claims in a segment, which stay apart; the rest are grouped by rank


@dataclass(frozen=True)
class Events:
    """The observed events, by rising total. An entry is a claim, or a group of similar ones."""

    totals: Floats
    shares: sparse.csr_array  # (events, entries): each entry's share of its event
    segments: Ints  # of each entry
    counts: Floats  # its claims
    limits: Floats  # the most that one of them can be
    growth: float  # the elasticity of an event's claims in a segment to its total

    @classmethod
    def of(cls, event: Ints, segment: Ints, amounts: Floats, limits: Floats | float = np.inf) -> Self:
        """From claims whose events are numbered from 0."""
        totals = np.bincount(event, amounts)
        event = totals.argsort(stable=True).argsort()[event]
        order = np.lexsort([-amounts, segment, event])
        event, segment, amounts, totals = event[order], segment[order], amounts[order], np.sort(totals)
        starts = (np.diff(event, prepend=-1) != 0) | (np.diff(segment, prepend=-1) != 0)
        rank = np.arange(len(event)) - np.flatnonzero(starts)[starts.cumsum() - 1]
        first = np.flatnonzero((rank < APART) | (rank & (rank - 1) == 0))  # groups double in size
        shares = np.add.reduceat(amounts, first) / totals[event[first]]
        each = np.bincount(event) / np.bincount(event[starts])
        growth = np.polyfit(np.log(totals), np.log(each), 1)[0]
        return cls(
            totals,
            sparse.csr_array((shares, (event[first], np.arange(len(first))))),
            segment[first],
            np.diff(first, append=len(event)).astype(float),
            np.maximum.reduceat(np.broadcast_to(limits, len(order))[order], first),
            float(np.clip(growth, 0, 1)),
        )

    @property
    def entries(self) -> float:
        """Of an average event."""
        return len(self.segments) / len(self.totals)

    @property
    def _similar(self) -> int:
        """The usual number of nearest neighbours."""
        return int(np.ceil(np.sqrt(len(self.totals))))

    def split(self, totals: Floats, rng: np.random.Generator) -> tuple[Ints, Ints, Floats, Floats]:
        """For each entry: its event's place in `totals`, its segment, its amount and its number of claims.

        A larger storm has more claims, and a larger fire larger ones. `growth` says which these events are.
        Claims that would pass their limit become more claims at it.
        """
        first = np.searchsorted(self.totals, totals) - self._similar // 2
        like = first.clip(0, len(self.totals) - self._similar) + rng.integers(self._similar, size=len(first))
        found, more = self.shares[like].tocoo(), (totals / self.totals[like]) ** self.growth
        event, entry = found.row.astype(np.int64), found.col
        amounts, counts = found.data * totals[event], np.maximum(self.counts[entry] * more[event], 1)
        return event, self.segments[entry], amounts, np.maximum(counts, amounts / self.limits[entry])

    def mix(self, segments: int, up_to: float = np.inf) -> Floats:
        """Each segment's share of the money in the events up to a size."""
        count = max(int(np.searchsorted(self.totals, up_to)), self._similar)
        money = np.bincount(self.segments, self.totals[:count] @ self.shares[:count], segments)
        return money / money.sum()
