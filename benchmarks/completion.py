"""The checks of docs/experience.md on immature files.

Usage: python -m benchmarks.completion [coverage constant chainladder australian timing] [--books 60]

The Australian file is read from the folder in $LOSSMODEL_PUBLIC_CLAIMS.
"""

import argparse
import os
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from lossmodel import analyse
from lossmodel.config import config_from
from lossmodel.forecast.arrivals import Arrivals
from lossmodel.forecast.completion import complete
from lossmodel.forecast.projection import Projection, Visibility
from lossmodel.ingest import read_book
from lossmodel.ingest.timeline import day_number
from tests.forecast.immature_books import chain_ladder, completed, simulate

BOOKS = {
    "Report dates": ("report", {}),
    "Settled claims only": ("settlement", {}),
    "The same, from a settlement date": ("settlement", {"years": 10, "start": "2021-01-01"}),
    "Snapshots": ("snapshots", {}),
    "Transactions": ("transactions", {}),
}
LOGNORMAL = {"models": {"lognormal": {"components": [{"family": "lognormal"}]}}}


def coverage(books: int) -> None:
    print("| File | Loss covered | Median over true | Unreported covered | Size trend | Frequency trend |")
    print("|---" * 6 + "|")
    for name, (kind, shape) in BOOKS.items():
        rows = []
        for seed in range(books):
            book = simulate(kind, seed, **shape)
            fit = analyse(book.config(LOGNORMAL), book.frame).segments[0].fit()
            truths = {"annual_mean": book.yearly_loss, "unreported_claims": book.unreported}
            truths |= {"severity_trend": 0, "frequency_trend": 0}
            covered = [(one := fit.estimate(key)).low <= truth <= one.high for key, truth in truths.items()]
            rows.append([*covered, fit.estimate("annual_mean").value / book.yearly_loss])
        loss, unreported, size, frequency, ratio = np.mean(rows, axis=0)
        cells = f"{loss:.0%} | {ratio:.3f} | {unreported:.0%} | {1 - size:.0%} | {1 - frequency:.0%}"
        print(f"| {name} | {cells} |", flush=True)


def constant(books: int) -> None:
    """With levels that are known not to move, only the completion and the claims make the interval."""
    print("| File | Loss covered | Median over true |\n|---|---|---|")
    for name, (kind, shape) in BOOKS.items():
        rows = []
        for seed in range(books):
            book = simulate(kind, seed, **shape)
            config = book.config(LOGNORMAL | {"forecast": {"frequency": "constant"}}, trend={"rate": 0})
            loss = analyse(config, book.frame).segments[0].fit().estimate("annual_mean")
            rows.append([loss.low <= book.yearly_loss <= loss.high, loss.value / book.yearly_loss])
        print("| {} | {:.0%} | {:.3f} |".format(name, *np.mean(rows, axis=0)), flush=True)


def chainladder(books: int) -> None:
    print("| Claims a year | Ours over the chain ladder: mean | 5% to 95% | Error, ours | Chain ladder's |")
    print("|---" * 5 + "|")
    for rate in (300, 10_000):
        rows = []
        for seed in range(min(books, 20)):
            book = simulate("report", seed, rate)
            ladder = chain_ladder(book.frame.with_columns(one=1.0), "day", "arrived", "one")
            theirs = float(np.nansum(ladder.ibnr_.values))
            rows.append([completed(book).estimates[0].predictive, theirs, book.unreported])
        ours, theirs, actual = np.transpose(rows)
        low, high = np.quantile(ours / theirs, [0.05, 0.95])
        errors = " | ".join(f"{np.sqrt(np.mean((one / actual - 1) ** 2)):.1%}" for one in (ours, theirs))
        print(f"| {rate:,} | {np.mean(ours / theirs):.3f} | {low:.3f} to {high:.3f} | {errors} |", flush=True)


def _ladder_on_seen_cells(known: pl.DataFrame, values: pl.Expr, months: int, ahead: int) -> float:
    """The chain ladder as a Poisson model, fitted only to the cells that the file could show."""
    origin, arrival = (
        known.select((pl.col(name).dt.year() * 12 + pl.col(name).dt.month() - 1) // months)
        .to_series()
        .to_numpy()
        for name in ("AccDate", "FinDate")
    )
    size = arrival.max() - origin.min() + 1
    cells = np.zeros((size, size))
    np.add.at(cells, (origin - origin.min(), arrival - origin), known.select(values).to_series().to_numpy())
    period = np.add.outer(np.arange(size), np.arange(size)) + origin.min()
    seen, pattern = (period >= arrival.min()) & (period <= arrival.max()), np.ones(size)
    for _ in range(2000):
        levels = cells.sum(axis=1) / (seen @ pattern).clip(1e-12)
        pattern = cells.sum(axis=0) / (levels @ seen).clip(1e-12)
    return np.outer(levels, pattern)[
        (period > arrival.max()) & (period <= arrival.max() + ahead // months)
    ].sum()


def australian(_: int) -> None:
    """Accidents up to a year's end that were settled after it, up to the end of the file or of 1998."""
    file = Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"]) / "australian_injury.csv"
    frame = pl.read_csv(file, try_parse_dates=True).with_columns(one=1.0)
    settings = {"amount": "AggClaim", "date": "AccDate", "settle_date": "FinDate", "settled_only": True}
    print("| Cut | Method | Claims | Error | Amount, millions | Error |\n" + "|---" * 6 + "|")
    for year in (1996, 1995, 1997):
        cut, end = date(year, 12, 31), date(1999, 3, 31)
        known, later = (
            frame.filter(pl.col("FinDate") <= cut),
            frame.filter(pl.col("AccDate") <= cut, pl.col("FinDate") > cut),
        )
        config = config_from({"claims": settings | {"valuation": cut}})
        book = read_book(config, frame)
        claims, exposure = book.segments[0], book.exposure["all"]
        arrivals = Arrivals.of(claims, exposure, config.claims)
        found = Projection.of(claims, exposure.cells, arrivals, config, np.random.default_rng(1))
        then = Visibility.of(exposure.cells, replace(arrivals, end=day_number(end) + 1), found.delays)
        arriving = found.in_all.mean(axis=0)[:, None] * (found.visible.later - then.later)
        ahead, quarters = 12 * (1998 - year) + 3, 4 * (1998 - year) + 1
        ladders = [
            chain_ladder(known, "AccDate", "FinDate", column, "OQDQ") for column in ("one", "AggClaim")
        ]
        methods = {
            "What happened": [later.height, later["AggClaim"].sum()],
            "lossmodel": [
                (arriving @ found.delays.shares.mean(axis=0)).sum(),
                (arriving * found.money).sum(),
            ],
            "`chainladder`, by quarter": [_next_periods(ladder, quarters) for ladder in ladders],
            "Chain ladder on the cells that the file covers": [
                _ladder_on_seen_cells(known, pl.col(column), 3, ahead) for column in ("one", "AggClaim")
            ],
        }
        for name, (count, amount) in methods.items():
            errors = np.divide([count, amount], methods["What happened"]) - 1
            print(
                f"| {year} | {name} | {count:,.0f} | {errors[0]:+.0%} | {amount / 1e6:,.0f} | "
                f"{errors[1]:+.0%} |"
            )


def _next_periods(ladder, periods: int) -> float:
    full = np.nan_to_num(ladder.full_triangle_.values[0, 0])
    latest = np.nan_to_num(ladder.latest_diagonal.values[0, 0, :, 0])
    ages = np.minimum(np.arange(len(full))[::-1] + periods, full.shape[1] - 1)
    return float((full[np.arange(len(full)), ages] - latest).sum())


def timing(_: int) -> None:
    print("| File of 1,000,000 claims | CPU seconds to read | To complete |\n|---|---|---|")
    for kind in ("report", "settlement", "transactions"):
        book = simulate(kind, 0, rate=125_000)
        config, started = book.config(), time.process_time()
        read = read_book(config, book.frame)
        between = time.process_time()
        complete(read.segments[0], read.exposure["all"], config, np.random.default_rng(0))
        print(f"| {kind} | {between - started:.2f} | {time.process_time() - between:.2f} |", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (coverage, constant, chainladder, australian, timing)}
    parser = argparse.ArgumentParser()
    parser.add_argument("checks", nargs="*", choices=checks)
    parser.add_argument("--books", type=int, default=60)
    arguments = parser.parse_args()
    for name in arguments.checks or checks:
        print(f"\n## {name}\n", flush=True)
        checks[name](arguments.books)
