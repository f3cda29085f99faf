"""Open claims taken to their final amounts, each by the steps that a like claim took at the same age.

A common factor would leave out the few claims that grow many times over, which make the tail. So each open
claim takes the next step of a claim of its age and about its size, and goes on until one of them closes.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.ingest.timeline import YEAR, month_start, months_of
from lossmodel.ingest.valuations import Valuations
from lossmodel.results.completion import DevelopmentStep

MOST_DONORS = 100_000  # claims whose steps are kept
PER_CLASS = 40  # steps in a class of age, at least
REPLICATES, MOST_REPLICATED = 16, 5_000  # bootstrap runs, and the claims of each
QUARTER = YEAR / 4


def _review_days(valuations: Valuations) -> Ints:
    """A year apart back from the valuation date, or a quarter if the history is under two years long."""
    valued, last = valuations.valued.days, valuations.last
    months = 12 if last - valued[0] > 1.9 * YEAR else 3
    ends = month_start(np.arange(int(months_of(last)), int(months_of(valued[0])) - 1, -months) + 1)
    days = ends - (ends[0] - last)
    if valuations.snapshots:  # on any other day the amounts would be stale
        days = valued[np.searchsorted(valued, days + 3, side="right") - 1]
    return np.unique(np.append(days[(days >= valued[0]) & (days <= last)], last))


@dataclass(frozen=True)
class Steps:
    """What open claims did between one review and the next, by class of age and then by size."""

    edges: Floats  # of the classes, in days of age
    starts: Ints  # of each class among the steps, and their end
    size: Floats  # the log amount before the step, in today's money
    amount: Floats
    factor: Floats
    days: Ints
    stays_open: Flags
    claim: Ints

    @classmethod
    def of(cls, valuations: Valuations) -> Self | None:
        claims = np.arange(0, len(valuations.place), 1 + len(valuations.place) // MOST_DONORS)
        reviews = [(day, *valuations.state(claims, day)) for day in _review_days(valuations)]
        parts = []
        for (day, amount, is_open), (then, after, still) in pairwise(reviews):
            age = day - valuations.occurred[claims]
            columns = age, amount, after, np.full(len(age), day), np.full(len(age), then - day), still, claims
            parts.append([column[is_open & (amount > 0)] for column in columns])
        if sum(len(part[0]) for part in parts) < PER_CLASS:
            return None
        age, amount, after, day, days, still, claim = map(np.concatenate, zip(*parts, strict=True))
        total, bounds, below = np.bincount((age.clip(0) / QUARTER).astype(int)).cumsum(), [0], 0
        for quarter, count in enumerate(total, start=1):
            if count - below >= PER_CLASS <= total[-1] - count:
                bounds, below = [*bounds, quarter], int(count)
        edges = QUARTER * np.array([*bounds, len(total)])
        group = np.searchsorted(edges[1:-1], age, side="right")
        # Sizes are matched after inflation: the slope of the log amount in time, within the classes.
        time = day - (np.bincount(group, day) / np.bincount(group))[group]
        size = np.log(amount) + (valuations.last - day) * (time @ np.log(amount)) / max(time @ time, YEAR**2)
        order = np.lexsort((size, group))
        fields: tuple[Any, ...] = size, amount, after.clip(0) / amount, days, still, claim
        return cls(edges, np.append(0, np.bincount(group).cumsum()), *(field[order] for field in fields))

    def resampled(self, rng: np.random.Generator) -> "Steps":
        """A Poisson bootstrap of the claims. Each class keeps a step."""
        copies = rng.poisson(1, self.claim.max() + 1)[self.claim]
        copies[self.starts[:-1]] = copies[self.starts[:-1]].clip(1)
        columns: tuple[Any, ...] = self.size, self.amount, self.factor, self.days, self.stays_open, self.claim
        starts = np.append(0, copies.cumsum())[self.starts]
        return Steps(self.edges, starts, *(column.repeat(copies) for column in columns))

    def factors(self, amount: Floats, age: Ints, rng: np.random.Generator) -> Floats:
        """To the final amount, or to the oldest age that any step starts from."""
        factor, age, going = np.ones(len(amount)), age.astype(float), np.arange(len(amount))
        while len(going := going[age[going] < self.edges[-1]]):
            group = np.searchsorted(self.edges[1:-1], age[going], side="right")
            sizes, step = np.log(amount[going] * factor[going]), np.empty(len(going), int)
            for one in np.unique(group):
                first, count, own = self.starts[one], np.diff(self.starts)[one], group == one
                rank = np.searchsorted(self.size[first : first + count], sizes[own])
                # As many neighbours on either side, or the largest claims would follow much smaller ones.
                reach = np.minimum(np.minimum(rank, count - rank) + 2, int(np.sqrt(count)) + 1)
                step[own] = first + rng.integers((rank - reach).clip(0), (rank + reach).clip(max=count))
            factor[going] *= self.factor[step]
            age[going] += self.days[step]
            going = going[self.stays_open[step] & (factor[going] > 0)]
        return factor

    def described(self) -> list[DevelopmentStep]:
        return [
            DevelopmentStep(
                age_from=low / YEAR,
                age_to=high / YEAR,
                years=self.days[own].mean() / YEAR,
                claims=own.stop - own.start,
                factor=np.average(self.factor[own], weights=self.amount[own]),
                low=np.quantile(self.factor[own], 0.05),
                high=np.quantile(self.factor[own], 0.95),
            )
            for (low, high), own in zip(
                pairwise(self.edges), (slice(*ends) for ends in pairwise(self.starts)), strict=True
            )
        ]


def rescaled(claims: Claims, factors: Floats, net: bool) -> tuple[Claims, Flags]:
    """Each amount times its factor, within its limit, and whether it is then large enough to be seen."""
    retained = claims.deductible * net
    loss = np.where(factors == 1, claims.loss, retained + (claims.loss - retained) * factors)
    seen = (factors > 0) & np.where(claims.strict, loss > claims.truncation, loss >= claims.truncation)
    return replace(claims, loss=np.minimum(loss, claims.limit), censored=loss >= claims.limit), seen


@dataclass(frozen=True)
class Development:
    claims: Claims  # without those that end nil or under their threshold
    open_claims: int
    steps: list[DevelopmentStep]  # none if the history is too short to learn from
    size_sd: float = 0.0  # of the log of the latest years' money, from the steps being a sample


def develop(claims: Claims, valuations: Valuations, rng: np.random.Generator) -> Development:
    own = valuations.index(claims)
    amount, is_open = valuations.state(own, valuations.last)
    is_open &= (amount > 0) & ~claims.censored
    if not is_open.any() or (steps := Steps.of(valuations)) is None:
        return Development(claims, int(is_open.sum()), [])
    age, factors = valuations.last - valuations.occurred[own], np.ones(len(claims))
    factors[is_open] = steps.factors(amount[is_open], age[is_open], rng)
    developed, seen = rescaled(claims, factors, valuations.net)

    latest = np.flatnonzero(age < age.min() + 3 * YEAR)
    sample = latest[:: 1 + len(latest) // MOST_REPLICATED]
    cap, going, totals = np.quantile((amount * factors)[sample], 0.99), sample[is_open[sample]], []
    for _ in range(REPLICATES):
        factors[going] = steps.resampled(rng).factors(amount[going], age[going], rng)
        totals.append(np.minimum(amount[sample] * factors[sample], cap).sum())
    size_sd = float(np.std(totals, ddof=1) / np.mean(totals)) if cap > 0 else 0.0
    return Development(developed.take(seen), int(is_open.sum()), steps.described(), size_sd)
