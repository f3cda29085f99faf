"""A synthetic motor book whose true distributions are known.

Each line's severity is stated as a fit reports it: for losses that reach the floor, with each component cut
off there and the weights as shares of those losses. It is that of the forecast year, as is the frequency.
Earlier years follow from the two trends, and deductibles and limits, which never change, then act on the
losses.
"""

from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from lossmodel.arrays import Floats

SEED = 20170101
FIRST_YEAR, FORECAST_YEAR = 2017, 2027

# `frequency` counts losses a year above the floor, the lowest deductible. A limit of None is no limit.
TRUTH: dict[str, dict[str, Any]] = {
    "bodily_injury": {
        "floor": 0,
        "frequency": 90,
        "frequency_trend": 0.0,
        "severity_trend": 0.06,
        "deductibles": [0],
        "limits": [500_000, 1_000_000, None],
        "components": [
            {"family": "gamma", "weight": 0.75, "mean": 9_000, "shape": 2.2},
            {"family": "student_t", "weight": 0.25, "location": 45_000, "scale": 40_000, "df": 1.9},
        ],
    },
    "own_damage": {
        "floor": 250,
        "frequency": 260,
        "frequency_trend": 0.0,
        "severity_trend": 0.0,
        "deductibles": [250, 500, 1_000],
        "limits": [30_000, 60_000],
        "components": [
            {"family": "gamma", "weight": 0.85, "mean": 2_200, "shape": 2.5},
            {"family": "student_t", "weight": 0.15, "location": 12_000, "scale": 5_000, "df": 3.5},
        ],
    },
    "property_damage": {
        "floor": 0,
        "frequency": 220,
        "frequency_trend": 0.05,
        "severity_trend": 0.04,
        "deductibles": [0],
        "limits": [250_000, 1_000_000],
        "components": [
            {"family": "gamma", "weight": 0.7, "mean": 1_800, "shape": 3.0},
            {"family": "pareto", "weight": 0.3, "scale": 12_000, "alpha": 2.2},
        ],
    },
}


def _distribution(component: dict[str, Any], floor: float) -> Any:
    if component["family"] == "gamma":
        return stats.gamma(component["shape"], scale=component["mean"] / component["shape"])
    if component["family"] == "student_t":
        return stats.t(component["df"], component["location"], component["scale"])
    return stats.lomax(component["alpha"], floor, component["scale"])


def draw_losses(line: dict[str, Any], count: int, rng: np.random.Generator) -> Floats:
    """Ground-up losses above the floor, by inversion: S(x) = u S(floor)."""
    components = line["components"]
    owners = rng.choice(len(components), count, p=[component["weight"] for component in components])
    levels = 1 - rng.random(count)
    losses = np.empty(count)
    for index, component in enumerate(components):
        distribution = _distribution(component, line["floor"])
        losses[owners == index] = distribution.isf(levels[owners == index] * distribution.sf(line["floor"]))
    return losses


def sample_book() -> pl.DataFrame:
    """Ground-up losses, capped at their limit, of the claims that passed their deductible."""
    rng = np.random.default_rng(SEED)
    days = np.arange(f"{FIRST_YEAR}", f"{FORECAST_YEAR}", dtype="datetime64[D]")
    years = (days - np.datetime64(f"{FORECAST_YEAR}-07-02")).astype(float) / 365.25
    lines = []
    for name, line in TRUTH.items():
        daily = rng.poisson(line["frequency"] / 365.25 * (1 + line["frequency_trend"]) ** years)
        count, prices = daily.sum(), np.repeat((1 + line["severity_trend"]) ** years, daily)
        claims = {
            "loss_date": np.repeat(days, daily),
            "line": name,
            "incurred": (draw_losses(line, count, rng) * prices).round(2),
            "deductible": rng.choice(line["deductibles"], count),
            "policy_limit": pl.Series(line["limits"]).gather(rng.integers(len(line["limits"]), size=count)),
        }
        lines.append(pl.DataFrame(claims))
    return (
        pl.concat(lines)
        .filter(pl.col("incurred") > pl.col("deductible"))
        .sort("loss_date", maintain_order=True)
        .select(
            pl.format("M{}", pl.int_range(1, pl.len() + 1).cast(pl.String).str.zfill(5)).alias("claim_id"),
            pl.all(),
        )
        .with_columns(incurred=pl.min_horizontal("incurred", "policy_limit"))
    )


def sample_csv() -> str:
    return sample_book().write_csv(float_precision=2)
