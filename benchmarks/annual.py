"""The annual loss against gemact.

Usage: python -m benchmarks.annual
"""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import RETURN_LEVELS
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture

DRAWS, RATE, SIGMA = 1000, 100.0, 2.0
ACCURACY = 1e-3
REPEATS = 9


def seconds(work: Callable[[], object]) -> float:
    """The median of the processor's time, after a first call."""
    times = []
    for _ in range(REPEATS + 1):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return float(np.median(times[1:]))


def ours(levels: Sequence[float]) -> np.ndarray:
    """Draws scatter as after 1,000 claims. The first has the true parameters, and gives the quantiles."""
    noise = np.random.default_rng(1).normal(size=(3, DRAWS)) / np.sqrt(1000) * (np.arange(DRAWS) > 0)
    parameters = np.column_stack([np.exp(SIGMA * noise[0]), SIGMA * (1 + noise[1] / 2**0.5), np.ones(DRAWS)])
    severity = Mixture((FAMILIES["lognormal"],), parameters[:, None], np.ones((DRAWS, 1)))
    year = Compound(SurvivalTable(severity), Counts(RATE * (1 + noise[2]), np.zeros(DRAWS)))
    found = solve(year, np.arange(DRAWS), levels).distribution
    return np.array([found.var(level)[0] for level in levels])


def theirs(levels: Sequence[float], points: int, span: float) -> np.ndarray:
    import gemact
    import twiggy

    twiggy.emitters.clear()  # its log of every step
    model = gemact.LossModel(
        frequency=gemact.Frequency("poisson", {"mu": RATE}),
        severity=gemact.Severity("lognormal", {"scale": 1.0, "shape": SIGMA}),
        aggr_loss_dist_method="fft",
        tilt=True,
        n_aggr_dist_nodes=points,
        n_sev_discr_nodes=points,
        sev_discr_step=span / points,
    )
    return np.array(model.ppf(list(levels)))


def against_gemact() -> None:
    print("| Quantiles | gemact's points | Its error | One, ms | Our error | 1,000 draws, ms | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for levels in ([0.999], RETURN_LEVELS):
        # gemact is told where the answer lies, and gets its fastest grid of those that are accurate enough.
        span = 1.5 * ours(levels)[-1]
        exact = theirs(levels, 1 << 21, span)
        errors = {1 << k: np.abs(theirs(levels, 1 << k, span) / exact - 1).max() for k in range(8, 16)}
        accurate = [points for points, error in errors.items() if error <= ACCURACY]
        one, points = min((seconds(partial(theirs, levels, points, span)), points) for points in accurate)
        many = seconds(partial(ours, levels))
        assert np.allclose(ours(levels), exact, rtol=ACCURACY, atol=0), "the quantiles differ"
        print(
            f"| {', '.join(map(str, levels))} | {points:,} | {errors[points]:.3%} | {1e3 * one:.2f} | "
            f"{np.abs(ours(levels) / exact - 1).max():.3%} | {1e3 * many:.0f} | {many / one:.0f} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        against_gemact()
