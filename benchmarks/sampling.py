"""Effective draws a second on two Student-t components, beside plain PyMC on every row, in one run.

Usage: python benchmarks/sampling.py [SIZE ...]
"""

import logging
import sys
import time

import arviz as az
import numpy as np
import pymc as pm
from threadpoolctl import threadpool_limits

from lossmodel.analysis.jobs import Job
from lossmodel.analysis.study import hardware
from lossmodel.claims import Claims
from lossmodel.config.models import Model
from lossmodel.fitting.evidence import Evidence
from lossmodel.fitting.posterior_file import posterior_tree
from lossmodel.fitting.space import Space

PRIORS = [
    {"location": {"mean": centre, "sd": 2}, "scale": {"between": [1, 6]}, "df": {"between": [3, 8]}}
    for centre in (160, 170)
]
MODEL = Model.model_validate(
    {"components": [{"family": "student_t", "priors": priors} for priors in PRIORS], "weights": [0.5, 0.5]}
)
SEEDS = 40
LARGEST_FOR_PEER = 200_000  # beyond it, the peer's rate is extrapolated in proportion to the rows


def sample(size: int) -> np.ndarray:
    rng = np.random.default_rng(size)
    return np.concatenate([160 + 2 * rng.standard_t(5, size // 2), 170 + 3 * rng.standard_t(6, size // 2)])


def plain_model(x: np.ndarray) -> pm.Model:
    """With the same priors."""
    space = Space(MODEL, Evidence.of(Claims.of(x, signed=True)).tally)
    with pm.Model() as model:
        parts = [(one.name, *one.prior.parts) for one in space.unknowns]
        free = [getattr(pm, part.name)(name, **part.arguments) for name, part in parts]
        components = [pm.StudentT.dist(mu=mu, sigma=sigma, nu=nu) for mu, sigma, nu in (free[:3], free[3:])]
        pm.Mixture("x", [0.5, 0.5], components, observed=x)
    return model


def plain_pymc(x: np.ndarray):
    """Four chains of 1,000 draws after warm-up, by the default sampler on all cores. Seconds omit
    compilation.
    """
    tree = pm.sample(
        chains=4, model=plain_model(x), random_seed=1, progressbar=False, compute_convergence_checks=False
    )
    posterior = tree.posterior.to_dataset()
    ess = float(az.ess(posterior).to_dataarray().min())
    return (
        posterior,
        ess,
        float(tree.posterior.attrs["sampling_time"]),
        tree.posterior.attrs["inference_library"],
    )


def ours(x: np.ndarray):
    """On one core. The effective size is the lower of ArviZ's and what the scatter over seeds shows."""
    seconds, posteriors = [], []
    with threadpool_limits(1):
        for seed in range(SEEDS):
            fit = Job("all", "two", "bayes", MODEL, Evidence.of(Claims.of(x, signed=True)), seed).run()
            assert fit.facts.converged
            seconds.append(fit.facts.seconds)
            posteriors.append(posterior_tree(fit).posterior.to_dataset())
    stated = np.median([float(az.ess(posterior).to_dataarray().min()) for posterior in posteriors])
    draws = np.array([posterior.to_dataarray().values.reshape(6, -1) for posterior in posteriors])
    scatter = 1 / np.mean(draws.mean(axis=2).var(axis=0, ddof=1) / draws.var(axis=(0, 2)))
    return posteriors[0], min(stated, scatter), float(np.median(seconds))


def main(sizes: list[int]) -> None:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    print(f"{hardware()}, {time.strftime('%Y-%m-%d')}\n")
    print(
        "| Claims | Ours: seconds, effective draws | Plain PyMC: seconds, effective draws | Times ahead | "
        "Largest gap in a mean, sd |"
    )
    print("|---" * 5 + "|")
    peers = {}
    for size in sizes:
        x, measured = sample(size), min(size, LARGEST_FOR_PEER)
        posterior, ess, seconds = ours(x)
        if measured not in peers:
            peers[measured] = plain_pymc(sample(measured))
        theirs, their_ess, their_seconds, library = peers[measured]
        their_seconds *= size / measured
        gap = "peer extrapolated"
        if size == measured:
            gaps = [
                abs(float(posterior[name].mean() - theirs[name].mean())) / float(theirs[name].std())
                for name in posterior
            ]
            widths = [float(posterior[name].std() / theirs[name].std()) for name in posterior]
            assert max(gaps) < 0.15 and 0.9 < min(widths) <= max(widths) < 1.1, "the posteriors differ"
            gap = f"{max(gaps):.2f}"
        ratio = (ess / seconds) / (their_ess / their_seconds)
        print(
            f"| {size:,} | {seconds:.2f}, {ess:,.0f} | {their_seconds:,.1f}, {their_ess:,.0f} ({library}) | "
            f"{ratio:,.0f} | {gap} |",
            flush=True,
        )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [2000, 20_000])
