"""Whole books, real and simulated, that small samples are asked to predict."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

# A file's column of amounts, and its threshold.
LARGE = {
    "soa_1991": ("size", 25_000),
    "french_motor": ("ClaimAmount", None),
    "australian_injury": ("AggClaim", None),
    "us_auto": ("PAID", None),
    "wisconsin_property": ("Claim", None),
}
SMALL = {
    "danish_2167": ("Loss", 1),
    "belgian_fire": ("ClaimCost", None),
    "liability_limits": ("Loss", None),
    "chicago_liability": ("paid", None),
    "french_marine": ("ClaimCharge", None),
}


def _with_pareto_tail(rng, n):
    return np.where(rng.random(n) < 0.01, 30_000 * (1 + rng.pareto(1.5, n)), rng.lognormal(8, 1, n))


# None of these is among the default candidates.
SIMULATED: dict[str, Callable] = {
    "lognormal with a 1% Pareto(1.5) tail": _with_pareto_tail,
    "Weibull(0.5)": lambda rng, n: 3000 * rng.weibull(0.5, n),
    "inverse Gaussian": lambda rng, n: rng.wald(3000, 800, n),
    "log-gamma": lambda rng, n: 100 * np.exp(rng.gamma(8, 0.35, n)),
    "two lognormals": lambda rng, n: rng.lognormal(np.where(rng.random(n) < 0.85, 7, 9.5), 0.9),
    "Beta(0.8, 4), bounded": lambda rng, n: 50_000 * rng.beta(0.8, 4, n),
}


def whole_book(name):
    """Its amounts, and its threshold."""
    if name in SIMULATED:
        return SIMULATED[name](np.random.default_rng(0), 2_000_000), None
    column, threshold = (LARGE | SMALL)[name]
    path = Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"]) / f"{name}.csv"
    amounts = pl.read_csv(path, infer_schema_length=None)[column].cast(float).drop_nulls().to_numpy()
    return amounts[amounts > 0], threshold


def true_figures(amounts):
    """The 99% and 99.8% points, and the cost per claim of the layer between them."""
    low, high = np.quantile(amounts, [0.99, 0.998])
    return low, high, (amounts.clip(low, high) - low).mean()
