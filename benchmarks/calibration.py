"""Simulation-based calibration of the sampler, and its stated errors against the scatter over seeds.

Usage: python -m benchmarks.calibration [BOOKS [SEEDS]]
"""

import sys
from unittest.mock import patch

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config.models import DEFAULT_MODELS, Model
from lossmodel.fitting import sampler
from lossmodel.fitting.compression import exact_log_likelihood
from lossmodel.fitting.convergence import precision
from lossmodel.fitting.data import FitData
from lossmodel.fitting.jobs import Job
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture

# Median and log-scale sd of each parameter's lognormal prior. None depends on the data.
PRIORS = {
    "gamma": {"mean": (4000, 0.7), "shape": (2, 0.4)},
    "student_t": {"location": (15_000, 0.7), "scale": (15_000, 0.7), "df": (2.5, 0.4)},
}
MODEL = Model.model_validate(
    {
        "components": [
            {
                "family": family,
                "priors": {
                    name: {"lognormal": {"median": median, "sigma": sigma}}
                    for name, (median, sigma) in priors.items()
                },
            }
            for family, priors in PRIORS.items()
        ]
    }
)
CLAIMS = 500
LONG_RUNS = 5
FIGURES = {
    "VaR 50%": lambda severity: severity.var(0.5),
    "VaR 99%": lambda severity: severity.var(0.99),
    "Limited mean at 25,000": lambda severity: severity.limited_mean(25_000),
    "Limited mean at 250,000": lambda severity: severity.limited_mean(250_000),
}


def prior_draws(rng, count: int) -> Mixture:
    parameters = np.ones((count, 2, 3))
    for k, priors in enumerate(PRIORS.values()):
        for p, (median, sigma) in enumerate(priors.values()):
            parameters[:, k, p] = rng.lognormal(np.log(median), sigma, count)
    return Mixture(tuple(FAMILIES[name] for name in PRIORS), parameters, rng.dirichlet([1, 1], count))


def book(rng, truth: Mixture) -> Claims:
    """Drawn with NumPy alone: each policy's losses are redrawn until one exceeds its deductible."""
    (mean, shape, _), (location, scale, df) = truth.parameters[0]
    deductible, loss = rng.choice([0, 1000, 5000], CLAIMS), np.zeros(CLAIMS)
    while count := (hidden := loss <= deductible).sum():
        tail = np.zeros(count)
        while (negative := tail <= 0).any():
            tail[negative] = location + scale * rng.standard_t(df, negative.sum())
        loss[hidden] = np.where(
            rng.random(count) < truth.weights[0, 0], rng.gamma(shape, mean / shape, count), tail
        )
    return Claims.of(loss, deductible=deductible, limit=rng.choice([50_000, 250_000, np.inf], CLAIMS))


def calibrate(books: int) -> dict:
    """For each book: each figure's rank among its draws and the width of its interval, on the log scale."""
    ranks, widths, converged = [], [], 0
    for number in range(books):
        rng = np.random.default_rng(number)
        truth = prior_draws(rng, 1)
        data = FitData.of(book(rng, truth))
        fit = Job("all", "model", "bayes", MODEL, data, number).run()
        converged += fit.facts.converged
        pairs = [(figure(fit.posterior.draws.thinned(1024)), figure(truth)) for figure in FIGURES.values()]
        widths.append([_width(draws) for draws, _ in pairs])
        pairs.append((fit.arrays["log_likelihood"], exact_log_likelihood(data.summary, truth)))
        ranks.append([(draws < true).mean() for draws, true in pairs])
    prior = prior_draws(np.random.default_rng(0), 4000)
    inside = np.abs(np.array(ranks) - 0.5) < 0.45
    return {
        "converged": converged,
        "coverage": inside.mean(axis=0),
        "uniformity": [stats.kstest(column, "uniform").pvalue for column in np.array(ranks).T],
        "narrowing": np.median(widths, axis=0) / [_width(figure(prior)) for figure in FIGURES.values()],
    }


def _width(draws) -> float:
    return np.log(np.quantile(draws, 0.95) / np.quantile(draws, 0.05))


def errors(model: str, seeds: int) -> np.ndarray:
    """Each figure's root mean square error over seeds, over the Monte Carlo error that the fits state.

    The reference pools runs that are six times as long, so an error that all seeds share counts too.
    """
    rng = np.random.default_rng(0)
    data = FitData.of(book(rng, prior_draws(rng, 1)))

    def posteriors(seeds: range) -> list:
        return [
            Job("all", model, "bayes", DEFAULT_MODELS[model], data, seed).run().posterior for seed in seeds
        ]

    usual = posteriors(range(seeds))
    with patch.multiple(sampler, LONG=6 * sampler.LONG, MOST_UNFILLED=-1):
        long = posteriors(range(seeds, seeds + LONG_RUNS))
    ratios = []
    for figure in FIGURES.values():
        reference, draws = (
            np.median([figure(one.draws) for one in long]),
            [figure(one.draws) for one in usual],
        )
        stated = [precision(each, one.chains).mc_error for each, one in zip(draws, usual, strict=True)]
        ratios.append(np.linalg.norm(np.median(draws, axis=1) - reference) / np.linalg.norm(stated))
    return np.array(ratios)


def main(books: int = 400, seeds: int = 60) -> None:
    found = calibrate(books)
    print(f"{found['converged']} of {books} fits converged.\n")
    print(
        "| Figure | Covered by the 90% interval | Ranks uniform, p | Interval over the prior's "
        "|\n|---|---|---|---|"
    )
    for i, name in enumerate([*FIGURES, "Log-likelihood"]):
        narrowing = f"{found['narrowing'][i]:.2f}" if i < len(FIGURES) else ""
        print(
            f"| {name} | {found['coverage'][i]:.1%} | {found['uniformity'][i]:.2f} | {narrowing} |",
            flush=True,
        )
    print(f"\n| Model, {seeds} seeds | Actual over stated Monte Carlo error |\n|---|---|")
    for model in ("burr", "gamma_t", "two_gammas_t", "three_gammas_t"):
        ratios = errors(model, seeds)
        print(f"| `{model}` | {ratios.min():.2f} to {ratios.max():.2f} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
