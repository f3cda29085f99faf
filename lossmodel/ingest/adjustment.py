"""Factors for inflation and for the development of open claims."""

from datetime import date

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.config import Config
from lossmodel.config.origin import Problem
from lossmodel.config.terms import Development
from lossmodel.config.trend import Trend
from lossmodel.config.values import first_day, last_day
from lossmodel.ingest.labels import among
from lossmodel.ingest.rows import label, refuse_rows


def _in_years(first: pl.Expr, last: pl.Expr) -> pl.Expr:
    """The middle of a span within one year, as a year with a fraction: 2024 gives 2024.5."""
    days = 365 + first.dt.is_leap_year().cast(pl.Float64)
    return first.dt.year() + (first.dt.ordinal_day() - 1 + last.dt.ordinal_day()) / (2 * days)


def adjusts(trend: Trend | None) -> bool:
    """A rate or an index moves the amounts as they are read. Any other trend is estimated later."""
    return bool(trend and (trend.rate or trend.index))


def with_stated_trend(config: Config, end: date | None) -> Config:
    """A segment's settings with no trend but one that adjusts, and that with its `to`."""
    trend = config.claims.trend if adjusts(config.claims.trend) else None
    if trend and not trend.to:
        year = config.forecast.year or (end or date.min).year + 1
        if trend.index and year not in trend.index:
            problem = f"has no entry for {year}, the forecast year. Add it, or state trend.to"
            raise config.origin.refusal([Problem(("claims", "trend", "index"), problem)])
        trend = trend.model_copy(update={"to": year})
    return config.model_copy(update={"claims": config.claims.model_copy(update={"trend": trend})})


def trend_factors(claims: pl.DataFrame, trend: Trend, files: list[str]) -> Floats:
    assert trend.to
    if trend.index is not None:
        index = _by_year(claims, trend.index, pl.lit(True), "trend.index", files)
        return trend.index[first_day(trend.to).year] / index
    assert trend.rate is not None
    target = _in_years(pl.lit(first_day(trend.to)), pl.lit(last_day(trend.to)))
    years = claims.select(target - _in_years(pl.col("first"), pl.col("last"))).to_series().to_numpy()
    return (1 + trend.rate) ** years


def development_factors(
    claims: pl.DataFrame, development: Development, match_case: bool, files: list[str]
) -> Floats:
    assert development.factors
    is_open = among(claims[label(development.status)], development.open, match_case)[0]
    immature = pl.lit(is_open) & (pl.col("first").dt.year() >= min(development.factors))
    return _by_year(claims, development.factors, immature, "development.factors", files)


def _by_year(
    claims: pl.DataFrame, table: dict[int, float], applies: pl.Expr, key: str, files: list[str]
) -> Floats:
    year = pl.col("first").dt.year()
    entry = year.replace_strict(table, default=None, return_dtype=pl.Float64)
    factors = claims.with_columns(factor=pl.when(applies).then(entry).otherwise(1.0))
    if (missing := factors.filter(pl.col("factor").is_null())).height:
        years = ", ".join(map(str, missing.select(year.unique().sort()).to_series()))
        problem = f"claims.{key} has no entry for {years}. Add it, or narrow the experience window."
        raise refuse_rows(files, missing, problem)
    return np.asarray(factors["factor"])
