"""Simulated books whose level moves: does the 90% interval hold next year's true expected loss?

Usage: python -m benchmarks.trends [BOOKS OF EACH KIND [CLAIMS A YEAR [all]]]; `all` fits every default model.
"""

import sys
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from lossmodel import analyse
from lossmodel.config import config_from

YEARS = np.arange(2017, 2028)  # the last is forecast
TIME = YEARS - YEARS[5]
SIGMA, MEDIAN = 1.2, 2000.0
LOGNORMAL = {"models": {"lognormal": {"components": [{"family": "lognormal"}]}}}


class Kind(NamedTuple):
    rates: np.ndarray = TIME * 0 + 1.0
    prices: np.ndarray = TIME * 0 + 1.0
    threshold: float = 0.0


KINDS = {
    "Inflation of 8%": Kind(prices=1.08**TIME),
    "Growth of 8%": Kind(rates=1.08**TIME),
    "A step of 50% in the count": Kind(rates=np.where(TIME > 0, 1.5, 1.0)),
    "Inflation of 8% above a fixed threshold": Kind(TIME * 0 + 3.0, 1.08**TIME, 3500.0),
    "Steady": Kind(),
}


def year_of(kind: Kind, place: int, claims: int, rng: np.random.Generator) -> np.ndarray:
    losses = rng.lognormal(
        np.log(MEDIAN * kind.prices[place]), SIGMA, rng.poisson(claims * kind.rates[place])
    )
    return losses[losses >= kind.threshold]


def book(kind: Kind, claims: int, rng: np.random.Generator) -> pl.DataFrame:
    years = [year_of(kind, place, claims, rng) for place in range(len(YEARS) - 1)]
    return pl.DataFrame({"loss": np.concatenate(years), "year": np.repeat(YEARS[:-1], list(map(len, years)))})


def expected_loss(kind: Kind, claims: int) -> float:
    severity = stats.lognorm(SIGMA, scale=MEDIAN * kind.prices[-1])
    # A lognormal's share of the money above an amount is the survival of one with a larger median.
    above = stats.lognorm.sf(kind.threshold, SIGMA, scale=severity.median() * np.exp(SIGMA**2))
    return claims * kind.rates[-1] * severity.mean() * above


def settings(kind: Kind, seed: int, **claims: object) -> dict:
    terms = {"amount": "loss", "date": "year", "threshold": kind.threshold or None}
    return {"claims": terms | claims, "seed": seed}


def score(segment, totals: np.ndarray) -> float:
    """The pinball loss of the log total at the fan's levels, over many true next years."""
    levels, gaps = np.array(segment.forecast.fan.x), np.log(totals[:, None] / segment.forecast.fan.y)
    return np.maximum(levels * gaps, (levels - 1) * gaps).mean()


def main(books: int = 200, claims: int = 100, models: dict = LOGNORMAL) -> None:
    print("| Book | Covered | Median over the truth | Backtests failed |\n" + "|---" * 4 + "|")
    for number, (name, kind) in enumerate(KINDS.items()):
        rng, truth, rows, scores = np.random.default_rng(number), expected_loss(kind, claims), [], []
        totals = np.array([year_of(kind, -1, claims, rng).sum() for _ in range(2000)])
        for seed in range(books):
            frame = book(kind, claims, rng)
            (segment,) = analyse(config_from(settings(kind, seed) | models), frame).segments
            cost, record = segment.money.headline.loss_cost, segment.forecast.track_record
            rows.append([cost.low < truth < (cost.high or np.inf), cost.value / truth, not record.passes])
            if name == "Steady" and seed < books // 2:
                fixed = settings(kind, seed, trend={"rate": 0}) | {"forecast": {"frequency": "constant"}}
                (constant,) = analyse(config_from(fixed | models), frame).segments
                scores.append([score(segment, totals), score(constant, totals)])
        covered, ratio, failed = np.transpose(rows)
        print(f"| {name} | {covered.mean():.0%} | {np.median(ratio):.3f} | {failed.mean():.1%} |", flush=True)
    moving, constant = np.mean(scores, axis=0)
    print(f"\nOn steady books the score is {moving / constant:.3f} times the constant model's.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), **({"models": {}} if sys.argv[3:] == ["all"] else {}))
