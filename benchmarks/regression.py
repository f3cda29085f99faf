"""The time of a regression on 10 columns: by the number of claims, and against the same model in plain PyMC.

Usage: python -m benchmarks.regression [peer]
"""

import sys
import time

import arviz as az
import numpy as np
import polars as pl
import pymc as pm

from lossmodel import analyse
from lossmodel.config import config_from
from lossmodel.ingest import read_book
from lossmodel.portfolio.plan import SegmentInput, plan_segment

NAMES = [f"x{number}" for number in range(10)]
SLOPES = np.linspace(-0.3, 0.3, len(NAMES))
LOGNORMAL = {"lognormal": {"components": [{"family": "lognormal"}]}}
LIMIT, THRESHOLD = 50_000, 500
TERMS = {"threshold": THRESHOLD, "limit": LIMIT, "covariates": dict.fromkeys(NAMES, "linear")}


def book(count: int) -> pl.DataFrame:
    rng = np.random.default_rng(count)
    columns = rng.standard_normal((2 * count, len(NAMES)))
    loss = np.exp(8 + columns @ SLOPES + rng.standard_normal(2 * count)).clip(max=LIMIT)
    return pl.DataFrame(columns, NAMES).with_columns(loss=loss).filter(loss >= THRESHOLD).head(count)


def ours(frame: pl.DataFrame, models: dict | None):
    """The best of three whole analyses, in seconds, with the estimates of the effects and of the mean."""
    times = []
    for seed in range(3):
        config = config_from({"claims": {"amount": "loss", **TERMS}, "models": models, "seed": seed})
        started = time.perf_counter()
        fit = analyse(config, frame).segments[0].fit()
        times.append(time.perf_counter() - started)
    return min(times), [*(fit.estimate(f"effects.{name}") for name in NAMES), fit.estimate("mean")]


def fit_alone(frame: pl.DataFrame) -> float:
    """The median seconds of the regression and the Bayesian fit, which is all that the peer does."""
    config = config_from({"claims": {"amount": "loss", **TERMS}, "models": LOGNORMAL})
    read, times = read_book(config, frame), []
    for seed in range(5):
        given = SegmentInput.of(read, read.segments[0], config.model_copy(update={"seed": 10 + seed}))
        started = time.perf_counter()
        assert plan_segment(given).jobs[0].run().facts.converged
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def plain(frame: pl.DataFrame):
    """Seconds, compilation included, and the draws."""
    logs, columns = np.log(frame["loss"].to_numpy()), frame[NAMES].to_numpy()
    started = time.perf_counter()
    with pm.Model():
        location = pm.Normal("level", 8, 3) + columns @ pm.Normal("slopes", 0, 1.5, shape=len(NAMES))
        normal = pm.Normal.dist(location, pm.LogNormal("sigma", 0, 1))
        pm.Potential("seen", -pm.logccdf(normal, np.log(THRESHOLD)).sum())
        pm.Censored("logs", normal, lower=None, upper=np.log(LIMIT), observed=logs)
        draws = pm.sample(chains=4, cores=2, random_seed=1, quiet=True, compute_convergence_checks=False)
    return time.perf_counter() - started, draws


if __name__ == "__main__":
    sizes = (("default candidates", None), ("one lognormal", LOGNORMAL))
    for name, models in () if sys.argv[1:] == ["peer"] else sizes:
        small, large = (ours(book(count), models)[0] for count in (2000, 1_000_000))
        print(f"{name}: 2,000 claims {small:.2f} s, 1,000,000 {large:.2f} s, ratio {large / small:.1f}")
    frame = book(20_000)
    (seconds, estimates), (their_seconds, draws) = ours(frame, LOGNORMAL), plain(frame)
    slopes = draws.posterior["slopes"].to_numpy().reshape(-1, len(NAMES))
    gap = np.abs(([one.value for one in estimates[:-1]] - slopes.mean(axis=0)) / slopes.std(axis=0)).max()
    assert gap < 0.5, f"the slopes differ by {gap:.2f} sd"
    rate = min(one.ess for one in estimates) / seconds
    their_rate = min(float(values.min()) for values in az.ess(draws).data_vars.values()) / their_seconds
    print(f"20,000 claims, least effective draws a second: {rate:,.0f} in {seconds:.2f} s")
    print(f"plain PyMC: {their_rate:,.0f} in {their_seconds:.1f} s, ratio {rate / their_rate:.0f}")
    alone, sampling = fit_alone(frame), float(draws.posterior.attrs["sampling_time"])
    lead = rate * seconds / alone / (their_rate * their_seconds / sampling)
    print(f"The fit alone, {alone:.3f} s, against PyMC's sampling alone, {sampling:.1f} s: ratio {lead:.0f}")
