"""Books of lognormal claims whose scale moves with the year and the risk, with their true figures."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr

from lossmodel.config import config_from
from lossmodel.ingest import read_book
from lossmodel.portfolio.plan import SegmentInput, plan_segment

REGIONS = np.array(["north", "south", "east", "west", "isles"])
SHARES = [0.4, 0.3, 0.2, 0.08, 0.02]
COVARIATES = {"value": "log", "age": "linear", "region": "category"}
LOGNORMAL = {"lognormal": {"components": [{"family": "lognormal"}]}}
YEAR = 2027


def planned(frame, claims=None, folder=".", **settings):
    settings = {"claims": {"amount": "loss", **(claims or {})}, "models": LOGNORMAL} | settings
    config = config_from(settings, folder)
    book = read_book(config, pl.DataFrame(frame))
    return plan_segment(SegmentInput.of(book, book.segments[0], config))


def fitted(plan):
    """The first candidate's posterior for the reference risk, and then for the business to price."""
    reference = plan.jobs[0].run().posterior
    return reference, plan.size.apply(reference, plan.generator("forecast"))


def effects_of(plan, method="bayes"):
    return {one.quantity.removeprefix("effects."): one for one in plan.size.estimates_by(method)}


def limited_mean(logs, sigma, limit):
    """E min(X, limit) of lognormals with these log medians."""
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (np.log(limit) - logs) / sigma
        return np.exp(logs + sigma**2 / 2) * ndtr(z - sigma) + np.where(np.isinf(limit), 0, limit * ndtr(-z))


@dataclass(frozen=True)
class Rated:
    """Larger risks have higher deductibles and limits."""

    value: float = 0.5
    age: float = -0.01
    regions: tuple = (0, 0.3, -0.2, 0.1, 0.4)
    growth: float = 0.0
    sigma: float = 1.0
    deductibles: tuple = (0.0,)
    limits: tuple = (np.inf,)
    threshold: float = 0.0

    def risks(self, count, rng, year=None):
        size, region = rng.standard_normal(count), rng.choice(len(REGIONS), count, p=SHARES)
        age, years = rng.uniform(20, 80, count), rng.integers(YEAR - 10, YEAR, count)
        rank = ndtr((size + rng.standard_normal(count)) / np.sqrt(2))
        years = years if year is None else np.full(count, year)
        logs = 8 + self.value * size + self.age * (age - 50) + np.take(self.regions, region)
        columns = {"value": 1e5 * np.exp(size), "age": age, "region": REGIONS[region], "year": years}
        for name, terms in (("deductible", self.deductibles), ("limit", self.limits)):
            columns[name] = np.take(terms, (rank * len(terms)).astype(int)).astype(float)
        return pl.DataFrame(columns | {"log": logs + np.log1p(self.growth) * (years - YEAR)})

    def claims(self, count, rng):
        """Those of `count` losses that are seen."""
        risks = self.risks(count, rng)
        loss = np.exp(risks["log"].to_numpy() + self.sigma * rng.standard_normal(count))
        frame = risks.with_columns(loss=np.minimum(loss, risks["limit"].to_numpy()))
        seen = (pl.col("loss") > pl.col("deductible")) & (pl.col("loss") >= self.threshold)
        return frame.filter(seen).with_columns(pl.col("limit").replace(np.inf, None))

    @property
    def terms(self):
        found = {"deductible": "deductible", "basis": "ground_up"} if max(self.deductibles) else {}
        found |= {"limit": "limit"} if min(self.limits) < np.inf else {}
        return found | ({"threshold": self.threshold} if self.threshold else {})

    def cost(self, low=None, high=None, risks=None):
        """Of a layer, or without one of the policy, for each loss of next year that reaches the floor."""
        risks = self.risks(40_000, np.random.default_rng(0), YEAR) if risks is None else risks
        logs, floor = risks["log"].to_numpy(), max(self.threshold, min(self.deductibles))
        if low is None:
            low, high = risks["deductible"].to_numpy(), risks["limit"].to_numpy()
        reaching = ndtr((logs - np.log(floor + 1e-300)) / self.sigma)
        above = limited_mean(logs, self.sigma, high) - limited_mean(logs, self.sigma, np.maximum(low, floor))
        return (above + np.maximum(floor - low, 0) * reaching).sum() / reaching.sum()
