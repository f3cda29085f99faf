"""Effective draws a second on two Student-t components, beside plain PyMC and Stan, in one run.

Then the time of a new Python process that makes that fit, and of the fits of all default candidates.

Usage: python -m benchmarks.sampling [SIZE ...]. Stan runs if CMDSTAN names its folder.
"""

import logging
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import arviz as az
import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from benchmarks import plain
from lossmodel.claims import Claims
from lossmodel.config.models import POSITIVE_MODELS, Model
from lossmodel.fitting.checked import compile_kernels
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.posterior_file import posterior_tree
from lossmodel.portfolio.study import hardware

PRIORS = [
    {"location": {"mean": centre, "sd": plain.CENTRE_SD}}
    | {name: {"between": ends} for name, ends in plain.RANGES.items()}
    for centre in plain.CENTRES
]
MODEL = Model.model_validate(
    {"components": [{"family": "student_t", "priors": priors} for priors in PRIORS], "weights": [0.5, 0.5]}
)
SEEDS = 40
TURNS = 3
SCRIPT = f"""
import sys, numpy, lossmodel
model = {MODEL.model_dump(exclude_unset=True)!r}
assert lossmodel.fit(numpy.loadtxt(sys.argv[1], skiprows=1), model, signed=True).converged
"""


class Timing(NamedTuple):
    posterior: xr.Dataset
    ess: float
    seconds: float  # without compilation


def sample(size: int) -> np.ndarray:
    rng = np.random.default_rng(size)
    return np.concatenate([160 + 2 * rng.standard_t(5, size // 2), 170 + 3 * rng.standard_t(6, size // 2)])


def least_ess(posterior: xr.Dataset) -> float:
    return float(az.ess(posterior).to_dataarray().min())


@cache
def in_pymc(size: int) -> Timing:
    posterior = plain.sample_in_pymc(sample(size)).posterior.to_dataset()
    return Timing(posterior, least_ess(posterior), float(posterior.attrs["sampling_time"]))


@cache
def in_stan(size: int) -> Timing:
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder) / "mixture.stan").write_text(plain.STAN)
        model, start = cmdstanpy.CmdStanModel(stan_file=source), {"location": list(plain.CENTRES)}
        started = time.perf_counter()
        fit = model.sample(
            {"n": size, "x": sample(size)},
            chains=4,
            parallel_chains=2,
            seed=1,
            inits=start,
            show_progress=False,
        )
        seconds = time.perf_counter() - started
    draws = {
        f"components.{k}.{name}": (("chain", "draw"), values[:, k].reshape(4, -1))
        for name, values in fit.stan_variables().items()
        for k in range(2)
    }
    return Timing(xr.Dataset(draws), least_ess(xr.Dataset(draws)), seconds)


# Each peer, with the most rows that it is given. Beyond that its time is scaled up with the rows.
PEERS = {"PyMC": (in_pymc, 200_000), "Stan": (in_stan, 2000)}


def ours(size: int) -> Timing:
    """On one core. The effective size is the lower of ArviZ's and what the scatter over seeds shows."""
    claims, seconds, posteriors = Claims.of(sample(size), signed=True), [], []
    with threadpool_limits(1):
        for seed in range(SEEDS):
            fit = Job("all", "two", "bayes", MODEL, FitData.of(claims), seed).run()
            assert fit.facts.converged
            seconds.append(fit.facts.seconds)
            posteriors.append(posterior_tree(fit).posterior.to_dataset())
    draws = np.array([posterior.to_dataarray().values.reshape(6, -1) for posterior in posteriors])
    scatter = 1 / np.mean(draws.mean(axis=2).var(axis=0, ddof=1) / draws.var(axis=(0, 2)))
    return Timing(
        posteriors[0], min(np.median([*map(least_ess, posteriors)]), scatter), float(np.median(seconds))
    )


def largest_gap(first: xr.Dataset, second: xr.Dataset) -> float:
    gap = float((abs(first.mean() - second.mean()) / second.std()).to_dataarray().max())
    widths = (first.std() / second.std()).to_dataarray()
    assert gap < 0.15 and 0.9 < widths.min() <= widths.max() < 1.1, "the posteriors differ"
    return gap


def new_processes() -> None:
    """Imports included. A first turn, which compiles, is left out; the peer's chains use both cores."""

    def seconds(*arguments: str) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments, str(path)], check=True)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "x.csv"), sample(2000), header="x", comments="")
        turns = [(seconds("-c", SCRIPT), seconds("-m", "benchmarks.plain")) for _ in range(TURNS + 1)]
    own, peer = np.median(turns[1:], axis=0)
    print("\n| New process, 2,000 claims | lossmodel.fit, s | Plain PyMC, s | Ratio |\n|---|---|---|---|")
    print(f"| Two Student-t | {own:.2f} | {peer:.2f} | {peer / own:.1f} |")


def candidates() -> None:
    """Bayes, and EM with its bootstrap, for every default mixture that the claims are enough for."""
    compile_kernels()
    print("\n| Claims | Mixtures | CPU-seconds |\n|---|---|---|")
    for count, deductibles in ((100, False), (500, False), (5000, False), (100_000, True)):
        rng = np.random.default_rng(count)
        loss = np.where(rng.random(count) < 0.9, rng.gamma(2, 2000, count), 60_000 * rng.pareto(2, count))
        deductible = rng.lognormal(6.5, 0.8, count) * deductibles
        claims = Claims.of(loss[loss > deductible], deductible=deductible[loss > deductible])
        models = {
            name: one for name, one in POSITIVE_MODELS.items() if count > 300 or len(one.components) == 1
        }
        started, data = time.process_time(), FitData.of(claims)
        for name, model in models.items():
            job = Job("all", name, "bayes", model, data, 1)
            assert job.run().facts.converged
            replace(job, method="em").run()
        label = f"{len(claims):,}" + ", a deductible each" * deductibles
        print(f"| {label} | {len(models)} | {time.process_time() - started:.2f} |", flush=True)


def main(sizes: list[int]) -> None:
    print(hardware(), end="\n\n")
    if "CMDSTAN" not in os.environ:
        print("Stan is skipped: CMDSTAN is not set.\n")
        del PEERS["Stan"]
    print("| Claims | Sampler | Seconds | Effective draws | We are ahead by | Largest gap in a mean, sd |")
    print("|---" * 6 + "|")
    for size in sizes:
        own = ours(size)
        print(f"| {size:,} | lossmodel | {own.seconds:.2f} | {own.ess:,.0f} | | |", flush=True)
        for name, (run, most) in PEERS.items():
            peer = run(min(size, most))
            seconds = peer.seconds * max(size / most, 1)
            gap = (
                f"{largest_gap(own.posterior, peer.posterior):.2f}"
                if size <= most
                else f"extrapolated from {most:,}"
            )
            ahead = own.ess / own.seconds / (peer.ess / seconds)
            print(f"| | {name} | {seconds:,.1f} | {peer.ess:,.0f} | {ahead:,.0f} | {gap} |", flush=True)
    new_processes()
    with threadpool_limits(1):
        candidates()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [2000, 20_000, 1_000_000])
