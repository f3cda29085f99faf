"""Steady books whose slow claims are larger, as three kinds of file cut at the end of 2026."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats

from lossmodel.config import config_from
from lossmodel.forecast.completion import complete
from lossmodel.ingest import read_book

END = np.datetime64("2026-12-31")
SIGMA, POWER = 0.8, 0.7  # a loss is 1,000 (1 + years of delay) ** POWER times a lognormal
DELAYS = {
    "report": stats.lognorm(1.0, scale=0.4),
    "settlement": stats.gamma(2, scale=1.0),
    "snapshots": stats.expon(scale=0.4),
    "transactions": stats.expon(scale=0.4),
}


@dataclass(frozen=True)
class Simulated:
    frame: pl.DataFrame
    settings: dict
    yearly_loss: float  # expected
    unreported: int
    total: float  # of all the claims of the window, at their final amounts

    def config(self, top=None, **claims):
        return config_from({"claims": self.settings | claims, **(top or {})})


def _days(years):
    return np.floor(years * 365.25).astype("timedelta64[D]")


def simulate(kind, seed, rate=300, years=8, start=None):
    """`start` is the first day on which a claim can enter the file."""
    rng, delay = np.random.default_rng(seed), DELAYS[kind]
    count = rng.poisson(rate * years)
    occurred, waited = END - _days(rng.uniform(0, years, count)), delay.rvs(count, random_state=rng)
    loss = 1000 * (1 + waited) ** POWER * rng.lognormal(0, SIGMA, count)
    mean = 1000 * np.exp(SIGMA**2 / 2) * np.mean((1 + delay.ppf((np.arange(4000) + 0.5) / 4000)) ** POWER)
    arrived = occurred + _days(waited)
    frame = pl.DataFrame({"id": np.arange(count), "day": occurred, "arrived": arrived, "paid": loss})
    settings = {"amount": "paid", "date": "day", "valuation": "2026-12-31"}
    if kind in ("report", "settlement"):
        frame = frame.filter((arrived <= END) & (arrived >= np.datetime64(start or "1900-01-01")))
        settings |= (
            {"report_date": "arrived"}
            if kind == "report"
            else {"settle_date": "arrived", "settled_only": True}
        )
    else:
        frame = _history(frame, kind, rng)
        settings |= {"id": "id", "rows": kind, "as_of": "as_of", "settle_date": "closed"}
    return Simulated(frame, settings, rate * mean, int((arrived > END).sum()), loss.sum())


def _history(claims, kind, rng):
    """Larger claims stay open longer, and stand too low, each by its own amount, until they close."""
    arrived, final = claims["arrived"].to_numpy(), claims["paid"].to_numpy()
    length = rng.gamma(2, 0.6 * (final / 2000) ** 0.25)
    closed, error = arrived + _days(length), rng.normal(0.6, 0.4, len(final))
    ends = np.arange("2015", "2028", dtype="datetime64[Y]").astype("datetime64[D]") - np.timedelta64(1, "D")
    days = ends if kind == "snapshots" else [arrived + _days(part * length) for part in (0, 0.3, 0.7, 1)]
    parts, before = [], 0
    for day in days:
        day = np.broadcast_to(day, len(final))
        left = np.where(day >= closed, 0, 1 - (day - arrived).astype(int) / 365.25 / length).clip(0, 1)
        amount = final * np.exp(-error * left)
        shut = np.where(closed <= (day if kind == "snapshots" else END), closed, np.datetime64("NaT", "D"))
        part = claims.with_columns(as_of=day.copy(), paid=amount - before, closed=shut)
        parts.append(part.filter((day >= arrived) & (day <= END)))
        before = amount if kind == "transactions" else 0
    return pl.concat(parts).drop("arrived")


def completed(book, top=None, **claims):
    config = book.config(top, **claims)
    read = read_book(config, book.frame)
    return complete(read.segments[0], read.exposure["all"], config, np.random.default_rng(0))


def chain_ladder(frame, origin, development, column, grain="OYDY"):
    import chainladder

    months = frame.group_by(pl.col(origin, development).dt.truncate("1mo")).agg(pl.sum(column)).to_pandas()
    triangle = chainladder.Triangle(months, origin, development, column, cumulative=False)
    return chainladder.Chainladder().fit(triangle.grain(grain).incr_to_cum())
