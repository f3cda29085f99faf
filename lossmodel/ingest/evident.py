"""Terms that the amounts themselves show: a heap at the largest is a limit, a hard edge at the smallest a
threshold."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.formatting import in_full

NEIGHBOURS = 20  # distinct amounts below the largest, whose ties say how large a heap is ordinary
HEAP_P_VALUE = 0.002
FEWEST, LOWEST = 30, 200  # claims needed to see an edge, and the most that are looked at
EDGE_LOG_ODDS = 7.0
LEAST_CLUSTER, VALLEY, VALLEY_P_VALUE = 8, 5.0, 2e-4  # claims; how many times wider the gaps after them are


def evident_limit(amounts: Floats) -> float | None:
    """The largest amount, if more claims share it than the ties just below it can explain."""
    if not len(amounts) or (heap := np.count_nonzero(amounts == (top := amounts.max()))) < 2:
        return None
    below = amounts[amounts < top]
    if len(below) > (enough := NEIGHBOURS * (heap + 50)):
        below = np.partition(below, -enough)[-enough:]
    values, counts = np.unique(below, return_counts=True)
    values, counts = values[-NEIGHBOURS:], counts[-NEIGHBOURS:]
    if 2 * len(values) <= NEIGHBOURS or top <= 0:
        return None
    # Ties as a geometric variable, whose chance of one more has the prior Beta(1/2, 1).
    more = np.arange(heap - 1) + 0.5 + counts.sum() - len(counts)
    log_p_value = np.log(more / (more + len(counts) + 1)).sum()
    alone_round = _is_round(top) and not any(map(_is_round, values))
    return float(top) if log_p_value < np.log(HEAP_P_VALUE) or alone_round else None


def _is_round(amount: float) -> bool:
    return amount >= 1000 and float(f"{amount:.2g}") == amount


def evident_threshold(losses: Floats) -> float | None:
    """A round amount just under the smallest loss, if the losses start there at full density.

    Above an edge the gaps between the smallest log losses are alike. In a tail that fades the i-th gap
    shrinks like 1 / i, or a little more slowly. The two are compared by their exponential likelihoods.
    """
    if len(losses) < FEWEST:
        return None
    count = min(len(losses) // 2, LOWEST)
    # The cutoff of some of the losses is no lower, and spares a large book the copies.
    some = losses[:: 1 + len(losses) // 100_000]
    near = losses[losses <= np.partition(some, count)[count]]
    cutoff = np.partition(near, count)[count]
    values, ties = np.unique(near[near <= cutoff], return_counts=True)
    following = losses.min(where=losses > cutoff, initial=np.inf)
    if following == np.inf or values[0] <= 0:
        return None
    steps = np.diff(values, append=following)
    if np.median(steps[:5]) > values[0] / 4:  # rounded so coarsely that the smallest may be next to 0
        return None
    # Tied losses are spread evenly up to the next amount.
    ranks = np.arange(count + 1)
    spread = np.interp(ranks, np.append(0, ties.cumsum()), np.append(values, following))
    gaps = _before_a_valley(np.diff(np.log(spread)))
    order = ranks[1 : len(gaps) + 1]
    log_odds = order * np.log((gaps * order).cumsum() / gaps.cumsum()) - np.log(order).cumsum()
    reach = -values[0] * np.expm1(-5 * gaps.mean())  # how far under the smallest loss an edge may lie
    for unit in 10.0 ** (np.floor(np.log10(values[0])) - np.arange(10)):
        if values[0] - (edge := float(f"{np.floor(values[0] / unit + 1e-9) * unit:.12g}")) <= reach:
            break
    # By chance, a multiple of the unit is within reach once in unit / reach times.
    log_odds += np.log(max(unit / max(reach, np.median(steps[:5])), 1))
    # From afar a tight cluster of small claims is an edge too, so the odds must grow from the start.
    if log_odds[-1] < EDGE_LOG_ODDS or (log_odds < np.minimum(0.12 * order - 3, EDGE_LOG_ODDS)).any():
        return None
    return min(edge, float(values[0]))


def _before_a_valley(gaps: Floats) -> Floats:
    """Where the gaps widen abruptly, a cluster of small losses ends. Only its near side shows how it starts.

    A run of exponential gaps over those before it has an F distribution.
    """
    total, run = np.append(0, gaps.cumsum()), np.array([[1], [2], [4], [8]])
    before = np.arange(LEAST_CLUSTER, len(gaps))
    run = np.minimum(run, len(gaps) - before)
    ratio = (total[before + run] - total[before]) / run / (total[before] / before)
    p_values = np.where(ratio > VALLEY, special.fdtrc(2 * run, 2 * before, ratio), 1).min(axis=0)
    return gaps[: 2 * before[p_values.argmin()] // 3] if p_values.min() < VALLEY_P_VALUE else gaps


@dataclass(frozen=True)
class EvidentTerms:
    threshold: float | None = None
    limit: float | None = None

    @classmethod
    def of(cls, amounts: Floats, losses: Floats, deductibles: Floats, wanted: Collection[str]) -> Self:
        """A limit shows in the amounts, a threshold in the ground-up losses, if no deductible explains it."""
        threshold = evident_threshold(losses) if "threshold" in wanted else None
        explained = threshold and threshold <= 1.1 * deductibles.max()
        return cls(None if explained else threshold, evident_limit(amounts) if "limit" in wanted else None)

    def findings(self, no_threshold: str, no_limit: str, where: str = "") -> list[Finding]:
        """Each with the way to overrule it."""
        found = []
        if self.threshold:
            message = (
                f"The claims{where} start abruptly at {in_full(self.threshold)}, so that is taken as a "
                "threshold: the figures are for losses that reach it."
            )
            found.append(
                Finding(code="threshold_assumed", level="note", message=message, remedy=no_threshold)
            )
        if self.limit:
            message = (
                f"The claims{where} heap up at their largest amount, {in_full(self.limit)}, so that is taken "
                "as a limit: those losses were at least as large."
            )
            found.append(Finding(code="limit_assumed", level="note", message=message, remedy=no_limit))
        return found
