"""The annual loss against gemact, and pooled segments against held-out claims.

Usage: python -m benchmarks.annual [FOLDER OF PUBLIC CLAIM FILES]
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special
from threadpoolctl import threadpool_limits

from lossmodel.aggregate.compound import Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import RETURN_LEVELS
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.config import config_from
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture
from lossmodel.workflow import analyse

DRAWS, RATE, SIGMA = 1000, 100.0, 2.0
ACCURACY = 1e-3
REPEATS = 9
SPLITS = 3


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
        severity=gemact.Mixture("lognormal", {"scale": 1.0, "shape": SIGMA}),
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


def held_out_errors(public: Path, share: float, seed: int) -> dict[str, np.ndarray]:
    """By way of fitting: the counts' deviance, and the weighted squared errors of capped claim and loss cost.

    Each claim is fitted with probability `share`, like observing that share of every region's exposure.
    """
    claims, table = pl.read_csv(public / "french_motor.csv"), public / "french_motor_exposure.csv"
    fitted = pl.Series(np.random.default_rng(seed).random(claims.height) < share)
    shared = {"models": {"burr": {"components": [{"family": "burr"}]}}, "measures": {"levels": [0.995]}}
    shared["exposure"] = {"file": str(table), "amount": "Exposure"}
    by_region = config_from(shared | {"claims": {"amount": "ClaimAmount", "segment": "Region"}})
    pooled = {one.name: one.money.pooled for one in analyse(by_region, claims.filter(fitted)).segments}
    cap = next(iter(pooled.values())).cap
    as_one = config_from(shared | {"claims": {"amount": "ClaimAmount"}, "measures": {"limits": [cap]}})
    book = analyse(as_one, claims.filter(fitted)).segments[0].fit()

    exposure = dict(pl.read_csv(table).iter_rows())
    held = claims.filter(~fitted).group_by("Region").agg(pl.len(), pl.col("ClaimAmount").clip(0, cap).mean())
    errors = {way: np.zeros(3) for way in ("pooled", "separate", "common")}
    for region, count, size in held.iter_rows():
        if region in pooled and pooled[region].own:  # the separate fits need a few claims
            rate = book.estimate("frequency").predictive * exposure[region] / sum(exposure.values())
            guesses = {"common": (book.estimate("limited_mean", cap).predictive, rate)}
            for way, figures in (("pooled", pooled[region].pooled), ("separate", pooled[region].own)):
                guesses[way] = figures[0].predictive, figures[1].predictive
            for way, (mean, frequency) in guesses.items():
                expected = frequency * (1 - share) / share
                cost = (expected * mean - count * size) ** 2 / exposure[region]
                errors[way] += 2 * special.kl_div(count, expected), count * (mean - size) ** 2, cost
    return errors


def pooling(public: Path) -> None:
    print("\nHeld-out error as a multiple of the pooled figures' (below 1, pooling loses):\n")
    print("| Claims fitted | Fit | Counts | Capped claim | Capped loss cost |\n|---|---|---|---|---|")
    for share in (0.1, 0.5):
        splits = [held_out_errors(public, share, seed) for seed in range(SPLITS)]
        for way in ("separate", "common"):
            ratios = sum(errors[way] for errors in splits) / sum(errors["pooled"] for errors in splits)
            print(f"| {share:.0%} | {way} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        against_gemact()
        if sys.argv[1:]:
            pooling(Path(sys.argv[1]))
