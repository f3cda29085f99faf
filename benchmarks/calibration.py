"""Simulation-based calibration of the sampler, and its stated errors against the scatter over seeds.

Usage: python -m benchmarks.calibration [BOOKS]
"""

import sys

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config.models import DEFAULT_MODELS, Model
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


def scatter(model: str, seeds: int = 20) -> np.ndarray:
    """(2, figures): the sd over seeds, over what the Monte Carlo error and the effective size promise."""
    rng = np.random.default_rng(0)
    data = FitData.of(book(rng, prior_draws(rng, 1)))
    fits = [Job("all", model, "bayes", DEFAULT_MODELS[model], data, seed).run() for seed in range(seeds)]
    ratios = []
    for figure in FIGURES.values():
        draws = np.array([figure(fit.posterior.draws) for fit in fits])
        stated = [precision(each) for each in draws]
        scores = stats.norm.ppf(stats.rankdata(draws).reshape(draws.shape) / (draws.size + 1))
        ratios.append(
            [
                np.median(draws, axis=1).std(ddof=1) / np.sqrt(np.mean([one.mc_error**2 for one in stated])),
                scores.mean(axis=1).std(ddof=1) / np.sqrt(np.mean([1 / one.ess for one in stated])),
            ]
        )
    return np.array(ratios).T


def main(books: int) -> None:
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
    print(
        "\n| Model, 60 seeds | Scatter over Monte Carlo error | Over what the effective size promises "
        "|\n|---|---|---|"
    )
    for model in ("burr", "gamma_t", "two_gammas_t", "three_gammas_t"):
        ranges = [f"{ratios.min():.2f} to {ratios.max():.2f}" for ratios in scatter(model, 60)]
        print(f"| `{model}` | {' | '.join(ranges)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
