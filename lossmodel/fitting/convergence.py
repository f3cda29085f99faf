"""How far a figure's draws can be trusted."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints
from lossmodel.fitting.search import RUNS
from lossmodel.fitting.summary import ClaimSummary
from lossmodel.posterior import Chains
from lossmodel.severity.base import Severity

CHAINS = 64  # in all runs together
KEPT = 32  # draws of each chain
MOST_R_HAT = 1.01
LEAST_ESS = 400
# Chains that never move would still count as one draw each, so a pass needs this many on top.
PASSING_ESS = LEAST_ESS + CHAINS


@dataclass(frozen=True)
class Convergence:
    r_hat: float
    ess: float
    mc_error: float  # the standard error of the median

    @property
    def passes(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.ess >= PASSING_ESS


LAYOUT = Chains.of(RUNS, CHAINS // RUNS, KEPT)


def _effective_size(values: Floats, chains: Chains | None) -> float:
    """From the scatter of the chains' means, or of the runs' where that is significantly larger."""
    centred = values - values.sum() / len(values)
    if chains is None or not (squares := centred @ centred) > 0:
        return float(len(values))

    def scatter(groups: Ints) -> tuple[float, int]:
        """The variance of the values' sum if only the groups are independent, and its degrees of freedom."""
        totals, others = np.bincount(groups, centred), int(np.count_nonzero(np.bincount(groups))) - 1
        return float(totals @ totals) * (others + 1) / max(others, 1), others

    (error, _), (between_runs, others) = scatter(chains.chain), scatter(chains.run)
    if others and between_runs > error * special.chdtri(others, 0.001) / others:
        error = between_runs
    return float(len(values) * squares / max(error, float(squares)))


def _r_hat(values: Floats, groups: Ints) -> float:
    sizes, centred = np.bincount(groups), values - values.sum() / len(values)
    sums, sizes = np.bincount(groups, centred)[sizes > 0], sizes[sizes > 0]
    if (squares := centred @ centred) < 1e-18 * len(values) or not 1 < len(sizes) < len(values):
        return 1.0
    means = sums / sizes
    within, gaps = (
        max(float(squares - sums @ means), 1e-300) / (len(values) - len(sizes)),
        means - means.sum() / len(means),
    )
    return float(np.sqrt(1 - len(sizes) / len(values) + gaps @ gaps / (len(sizes) - 1) / within))


def _ranked(draws: Floats) -> tuple[Floats, Floats]:
    """The draws in order, and each draw's rank between 0 and 1. Ties share theirs."""
    order, ranks = draws.argsort(), np.empty(len(draws))
    rising, places = draws[order], np.arange(0.5, len(draws))
    if not (rising[1:] > rising[:-1]).all():
        places = (rising.searchsorted(rising) + rising.searchsorted(rising, "right")) / 2
    ranks[order] = places / len(draws)
    return rising, ranks


def precision(draws: Floats, chains: Chains | None = LAYOUT) -> Convergence:
    """Based on ranks, so infinite draws count like any others."""
    rising, rank = _ranked(draws)
    if (rank == rank[0]).all():
        return Convergence(1.0, float(len(draws)), 0.0)
    scores, r_hat, error = (
        special.ndtri(rank),
        1.0,
        0.5 / np.sqrt(_effective_size((rank <= 0.5).astype(float), chains)),
    )
    if chains:
        # Split by run and by half of the time, so that R-hat also sees a drift that all runs share.
        groups = 2 * chains.run + (2 * chains.step > chains.step.max())
        r_hat = max(_r_hat(scores, groups), _r_hat(np.abs(rank - 0.5), groups))
        # A shift of one sd moves the probability below the median by 1 / sqrt(2 pi).
        error = np.hypot(error, chains.shared_error / np.sqrt(2 * np.pi))
    # The slope of the quantile function is taken over two standard errors on each side.
    places = (math.ceil(len(draws) * (0.5 + side * error)) - 1 for side in (-2, 2))
    low, high = (float(rising[min(max(place, 0), len(draws) - 1)]) for place in places)
    mc_error = (high - low) / 4 if math.isfinite(high - low) and not math.isnan(rising[-1]) else math.inf
    return Convergence(r_hat, _effective_size(scores, chains), mc_error)


def worst(figures: list[Floats], chains: Chains) -> Convergence:
    each = [precision(draws, chains) for draws in figures]
    return Convergence(max(one.r_hat for one in each), min(one.ess for one in each), np.nan)


def drift(figures: list[Floats]) -> float:
    """The largest move of a figure's mean rank between the chains' two halves, in standard errors."""
    halves = np.array([_ranked(draws)[1] for draws in figures]).reshape(-1, CHAINS, 2, KEPT // 2).mean(axis=3)
    moves = halves[..., 1] - halves[..., 0]
    return float((np.abs(moves.mean(axis=1)) / (moves.std(axis=1, ddof=1) + 1e-12)).max() * np.sqrt(CHAINS))


def fixed_figures(severity: Severity, summary: ClaimSummary) -> list[Floats]:
    """What convergence is judged by: six tail probabilities, and the mean limited at the largest claim.

    VaR(p) <= x just when P(X > x) <= 1 - p, so these speak for the VaRs too.
    """
    amounts = summary.quantile(np.array([0.1, 0.5, 0.9, 0.99, 1.0]))
    beyond = amounts[-1] + 2 * (amounts[-1] - amounts[1])
    return [*severity.log_survival([*amounts, beyond]).T, severity.limited_mean(amounts[-1])]
