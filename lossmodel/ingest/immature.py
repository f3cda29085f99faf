"""Latest years that look immature, in a file with no dates or histories to complete them from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.claims import Claims

SUSPICIOUS, LIKELY = 0.002, 0.1  # p-values: of the last year, and of each step down that leads to it
LEAST_FALL = {"count": 0.1, "size": 0.2}  # in logs
MOST_YEARS, BASE_YEARS, FEWEST = 4, 8, 8  # that may be immature; that they are compared with; claims a year
SLOPE_SD, YEAR_SD, YEAR_DF = 0.1, 0.05, 4  # priors of the base years' trend and of their scatter around it
MOST_CLAIMS = 200_000  # of a segment; a sample of more shows the same


@dataclass(frozen=True)
class Immature:
    years: tuple[int, ...] = ()
    count: float = 1.0  # the last year's claims over what the earlier years suggest, where that is suspicious
    size: float = 1.0  # the same for its typical claim


def immature_years(
    segments: Sequence[tuple[Claims, pl.DataFrame]],
    stated: Collection[int],
    sizes: bool = True,
    counts: bool = True,
) -> Immature:
    """From claims and their exposure's cells. Years with a `stated` share reported are taken as they are."""
    parts = [_by_year(claims, cells) for claims, cells in segments if claims.date is not None and len(claims)]
    if not parts:
        return Immature()
    years, expected, count, total, squares = pl.concat(parts).group_by("year").sum().sort("year").to_numpy().T
    most = 0
    while most < min(MOST_YEARS, len(years) - 1) and years[-1 - most] not in stated:
        most += 1
    if not most or count[-1 - BASE_YEARS : -1].mean() < FEWEST:
        return Immature()
    few, of_count, small, of_size = 0, 1.0, 0, 1.0
    if counts:  # a low count is less noisy in logs than it would seem from itself
        usual = np.maximum(expected * count.sum() / expected.sum(), count + 0.5)
        few, of_count = _falling(
            years,
            np.log((count + 0.5) / expected),
            ((count + 0.5) * usual) ** -0.5,
            most,
            LEAST_FALL["count"],
        )
    if sizes and squares.any():
        variance = squares.sum() / count.sum() / count.clip(1e-3)
        small, of_size = _falling(years, total / count.clip(1), variance, most, LEAST_FALL["size"])
    return Immature(tuple(int(year) for year in years[len(years) - max(few, small) :]), of_count, of_size)


def _by_year(claims: Claims, cells: pl.DataFrame) -> pl.DataFrame:
    """Claims expected at a constant rate and claims seen; sums of their centred log sizes and squares."""
    if (step := 1 + len(claims) // MOST_CLAIMS) > 1:
        runs = np.arange(0, len(claims) - step, step)  # one of each run, since the order may have a cycle
        some = _by_year(claims.take(runs + np.random.default_rng(0).integers(step, size=len(runs))), cells)
        return some.with_columns(pl.exclude("year") * step)
    rows = pl.DataFrame({"year": claims.date, "loss": claims.loss})
    rows = rows.with_columns(pl.col("year").dt.year(), capped="loss")
    if "limit" not in claims.shared_terms():  # only as much of each as every year's terms would have paid
        cap = rows.with_columns(cap=claims.limit).group_by("year").agg(pl.col("cap").quantile(0.25))["cap"]
        rows = rows.with_columns(capped=pl.col("loss").clip(upper_bound=cap.min()))  # type: ignore[arg-type]
    if "truncation" not in claims.shared_terms():  # only claims that every year's terms would have shown
        entry = (
            rows.with_columns(entry=claims.truncation).group_by("year").agg(pl.median("entry"))["entry"].max()
        )
        rows = rows.filter(pl.col("loss") >= entry)
    size = pl.col("capped").abs().log() if not claims.signed else pl.col("loss") * 0
    rows = rows.with_columns(size=size - size.mean())
    seen = rows.group_by("year").agg(
        count=pl.len().cast(float), total=pl.sum("size"), squares=(pl.col("size") ** 2).sum()
    )
    expected = cells.group_by("year").agg(
        expected=pl.sum("amount") * max(rows.height, 1) / cells["amount"].sum()
    )
    return expected.join(seen, on="year", how="left").fill_null(0.0)


def _falling(years: Floats, levels: Floats, variances: Floats, most: int, least: float) -> tuple[int, float]:
    """How many of the last years step down, each from the one before; and the last over what is expected.

    A level that fell and then stayed is a change in the book. Immature years keep falling.
    """
    for count in range(most, 0, -1):
        base, own = slice(-count - BASE_YEARS, -count), slice(-count, None)
        time = years - years[-count - 1]
        design = np.column_stack([np.ones(len(years)), time])
        scatter, df = YEAR_SD**2, YEAR_DF + max(len(years[base]) - 2, 0)
        for _ in range(3):
            weights = 1 / (variances[base] + scatter)
            covariance = np.linalg.inv(design[base].T * weights @ design[base] + np.diag([0, SLOPE_SD**-2]))
            line = covariance @ design[base].T @ (weights * levels[base])
            ratio = (weights * (levels[base] - design[base] @ line) ** 2).sum() / max(df - YEAR_DF, 1)
            excess = max(ratio / weights.mean() - 1 / weights.mean() + scatter, 0)
            scatter = (YEAR_DF * YEAR_SD**2 + (df - YEAR_DF) * excess) / df
        if line[1] > 0:  # growth may have stopped
            design[own, 1] = 0
        gaps = levels[own] - design[own] @ line
        noise = variances[own] + scatter
        spread = noise + (design[own] @ covariance * design[own]).sum(axis=1)
        p_values = special.stdtr(df * (noise / scatter) ** 2, gaps / np.sqrt(spread))
        steps = special.ndtr(np.diff(gaps) / np.sqrt(noise[1:] + noise[:-1]))
        if p_values[-1] < SUSPICIOUS and gaps[-1] < -least and max([p_values[0], *steps]) < LIKELY:
            return count, float(np.exp(gaps[-1]))
    return 0, 1.0
