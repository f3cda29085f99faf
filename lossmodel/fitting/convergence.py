"""How far a figure's draws can be trusted."""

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


def _error(values: Floats, groups: Ints) -> tuple[float, int]:
    """The variance of the mean if only the groups are independent, and its degrees of freedom."""
    totals, others = (
        np.bincount(groups, values - values.mean()),
        int(np.count_nonzero(np.bincount(groups))) - 1,
    )
    return float(totals @ totals) * (others + 1) / max(others, 1) / len(values) ** 2, others


def _effective_size(values: Floats, chains: Chains | None = LAYOUT) -> float:
    """From the scatter of the chains' means, or of the runs' where that is significantly larger."""
    if chains is None or not values.var() > 0:
        return float(len(values))
    (error, _), (between_runs, others) = _error(values, chains.chain), _error(values, chains.run)
    if others and between_runs > error * special.chdtri(others, 0.001) / others:
        error = between_runs
    return float(values.var() / max(error, values.var() / len(values)))


def _r_hat(values: Floats, chains: Chains) -> float:
    """Split by run and by half of the time, so that it also sees a drift that all runs share."""
    groups = 2 * chains.run + (2 * chains.step > chains.step.max())
    sizes, sums = np.bincount(groups), np.bincount(groups, values)
    means, count = sums / np.maximum(sizes, 1), np.count_nonzero(sizes)
    within = ((values - means[groups]) ** 2).sum() / (len(values) - count)
    return float(np.sqrt(1 - count / len(values) + means[sizes > 0].var(ddof=1) / within))


def _ranks(draws: Floats) -> Floats:
    _, place, counts = np.unique(draws, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(draws))[place]


def precision(draws: Floats, chains: Chains | None = LAYOUT) -> Convergence:
    """Based on ranks, so infinite draws count like any others."""
    if not np.ptp(rank := _ranks(draws)):
        return Convergence(1.0, float(len(draws)), 0.0)
    scores, folded = special.ndtri(rank), np.abs(rank - 0.5)
    r_hat = (
        max(_r_hat(values, chains) for values in (scores, folded) if np.ptp(values) > 1e-9) if chains else 1.0
    )
    error = 0.5 / np.sqrt(_effective_size((rank <= 0.5).astype(float), chains))
    if chains:  # a shift of one sd moves the probability below the median by 1 / sqrt(2 pi)
        error = np.hypot(error, chains.shared_error / np.sqrt(2 * np.pi))
    # The slope of the quantile function is taken over two standard errors on each side.
    low, high = np.quantile(draws, np.clip([0.5 - 2 * error, 0.5 + 2 * error], 0, 1), method="inverted_cdf")
    return Convergence(
        r_hat,
        _effective_size(scores, chains),
        float(high - low) / 4 if np.isfinite([low, high]).all() else np.inf,
    )


def worst(figures: list[Floats], chains: Chains) -> Convergence:
    each = [precision(draws, chains) for draws in figures]
    return Convergence(max(one.r_hat for one in each), min(one.ess for one in each), np.nan)


def drift(figures: list[Floats]) -> float:
    """The largest move of a figure's mean rank between the chains' two halves, in standard errors."""
    halves = np.array([_ranks(draws) for draws in figures]).reshape(-1, CHAINS, 2, KEPT // 2).mean(axis=3)
    moves = halves[..., 1] - halves[..., 0]
    return float((np.abs(moves.mean(axis=1)) / (moves.std(axis=1, ddof=1) + 1e-12)).max() * np.sqrt(CHAINS))


def fixed_figures(severity: Severity, summary: ClaimSummary) -> list[Floats]:
    """What convergence is judged by: six tail probabilities, and the mean limited at the largest claim.

    VaR(p) <= x just when P(X > x) <= 1 - p, so these speak for the VaRs too.
    """
    amounts = summary.quantile(np.array([0.1, 0.5, 0.9, 0.99, 1.0]))
    beyond = amounts[-1] + 2 * (amounts[-1] - amounts[1])
    return [*severity.log_survival([*amounts, beyond]).T, severity.limited_mean(amounts[-1])]
