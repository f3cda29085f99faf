"""What each segment's claims are counted against: the observation window, or an exposure table."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.config import Config
from lossmodel.config.exposure import ExposureSettings
from lossmodel.config.origin import Problem
from lossmodel.config.schema import label_key
from lossmodel.config.trend import Trend
from lossmodel.config.values import first_day, last_day, suggestion
from lossmodel.findings import Finding, InputError
from lossmodel.ingest import sources
from lossmodel.ingest.adjustment import trend_factors
from lossmodel.ingest.rows import refuse_rows, term
from lossmodel.ingest.segments import BLANK
from lossmodel.ingest.side import SideTable

if TYPE_CHECKING:
    from lossmodel.ingest.book import Book

type Window = tuple[date, date]
UNDATED = 0  # stands for the year where there is none
QUIET_END = 5  # claims that a gap at an end of the dates would have held, before it counts as unobserved
FIRST, LAST, AMOUNT = pl.col("first"), pl.col("last"), pl.col("amount")


@dataclass(frozen=True)
class Exposure:
    """One segment's."""

    # `year` and `amount`, which is within the window and times the share reported. Where it is known,
    # also `entry`: the least loss, in today's money, that this part of the exposure would have shown.
    cells: pl.DataFrame
    forecast: float = 1.0
    unit: str = "years"
    comparable: bool = False  # measures the segment's size, so that rates compare across segments
    span: Window | None = None  # from the first day to the last of a table's periods


def with_exposure(book: "Book", config: Config) -> "Book":
    """The book with each segment's exposure, of which there is none without dates or a table."""
    days = {claims.segment: _daily(claims.date) for claims in book.segments if claims.date is not None}
    window, findings = _window(config, pl.concat(days.values()) if days else None)
    names = [claims.segment for claims in book.segments]
    if config.exposure is not None:
        table, source, notes = _read_table(config, config.exposure)
        if config.exposure.period and not config.experience:
            window, findings = None, []
        exposure, more = _from_table(table, names, config, config.exposure, window)
        book, findings = replace(book, sources=[*book.sources, source]), findings + notes + more
    elif window is not None:
        years = pl.DataFrame({"year": range(window[0].year, window[1].year + 1)})
        rows = years.select(first=pl.date("year", 1, 1), last=pl.date("year", 12, 31), amount=1.0)
        exposure = {name: Exposure(_cells(rows, window, config.for_segment(name))) for name in names}
    else:
        return book
    for claims in book.segments:
        _refuse_unexposed(claims.segment, len(claims), exposure, days.get(claims.segment), config)
    exposed = {name: one for name, one in exposure.items() if one.cells.height}
    return replace(book, exposure=exposed, findings=book.findings + findings)


def _daily(dates: np.ndarray) -> pl.DataFrame:
    undated = np.isnat(dates)
    days = (dates[~undated] if undated.any() else dates).view(np.int64)
    first = days.min(initial=0)
    counts = np.bincount(days - first if first else days)  # most books are spared both copies
    return pl.DataFrame(
        {"day": pl.Series(counts.nonzero()[0] + first).cast(pl.Date), "count": counts[counts > 0]}
    )


def _window(config: Config, daily: pl.DataFrame | None) -> tuple[Window | None, list[Finding]]:
    """The stated window, or whole calendar years less any end that is too quiet to have been observed."""
    if config.experience:
        return (first_day(config.experience.start), last_day(config.experience.end)), []
    if daily is None or daily.is_empty():
        return None, []
    days = daily["day"].unique().sort()
    start, end = first_day(days[0].year), last_day(days[-1].year)
    if len(days) > 1:
        # A date may stand for the middle of its month, quarter or year.
        half = timedelta(days=int(days.to_physical().diff().min()) // 2)  # type: ignore[arg-type]
        first, last = days[0] - half, days[-1] + half
        slack = max(QUIET_END * (last - first).days / int(daily["count"].sum()), 7)
        start, end = (
            first if (first - start).days > slack else start,
            last if (end - last).days > slack else end,
        )
    finding = Finding(
        code="window_assumed",
        level="note",
        message=f"The claims' dates suggest that they were observed from {start} to {end}, "
        "which the frequency assumes.",
        remedy="State the window under `experience`: empty years at its ends leave no trace in the claims.",
    )
    return (start, end), [finding]


def _read_table(
    config: Config, settings: ExposureSettings
) -> tuple[pl.DataFrame, sources.Source, list[Finding]]:
    """Read as a claims file is, so it may have titles, totals and any spelling of numbers and periods."""
    claims = config.claims
    table = SideTable(config, ("exposure",), settings, settings.amount, [*filter(None, [settings.period])])
    segment = settings.segment
    if segment is None:
        segment = claims.segment if any(map(table.has, claims.segment)) else []
    if segment and len(segment) != len(claims.segment):
        raise _refusal(
            config, "segment", f"needs one column for each of claims.segment, which has {len(claims.segment)}"
        )
    keys = {getattr(settings, key): key for key in ("amount", "period", "deductible")}
    keys |= dict.fromkeys(segment, "segment")
    rows = table.rows(keys, date=settings.period, segment=segment, deductible=settings.deductible)
    checks = {"the exposure is empty or negative. Write 0 for none.": AMOUNT.is_null() | (AMOUNT < 0)}
    if settings.period:
        checks["the period is not a year, a quarter or a month. Write it like 2024, 2024Q1 or 2024-01."] = (
            FIRST.is_null() | (FIRST == LAST)
        )
    for problem, wrong in checks.items():
        if (faulty := rows.filter(wrong)).height:
            raise refuse_rows(table.names, faulty, problem)
    if not rows["amount"].sum() > 0:
        raise InputError(f"{table.source.file}: holds no exposure. Export it again.")
    if settings.deductible:
        rows = rows.with_columns(deductible=pl.col(term(settings.deductible)).fill_null(0.0))
    return rows.filter(AMOUNT > 0), table.source, table.findings


def _from_table(
    table: pl.DataFrame, names: list[str], config: Config, settings: ExposureSettings, window: Window | None
) -> tuple[dict[str, Exposure], list[Finding]]:
    def key(name: str | None) -> str:
        return label_key(name or BLANK, config.claims.match_case)

    # A year's exposure: the latest year's, grossed up if the table ends within it.
    table, remarks, findings = table.with_columns(yearly=AMOUNT), [], []
    if settings.period:
        latest = FIRST.dt.year() == FIRST.dt.year().max()
        covered = _days(FIRST.filter(latest).min(), LAST.max()) / (
            365 + LAST.max().dt.is_leap_year().cast(int)
        )
        table = table.with_columns(yearly=latest * AMOUNT / covered)
    elif window:
        table = table.with_columns(yearly=AMOUNT * 365.25 / ((window[1] - window[0]).days + 1))
    elif settings.forecast is None:
        remarks.append("With no periods and no dates, all of the table's exposure is taken as one year's.")
    parts = dict.fromkeys(map(key, names), table)
    if split := "segment" in table.columns:
        parts = {key(name): part for (name,), part in table.partition_by("segment", as_dict=True).items()}
        if unused := sorted(parts.keys() - set(map(key, names))):
            message = (
                f"No claims belong to {', '.join(unused[:10])}, so no figure or total has that exposure."
            )
            remedy = "Check the spelling, or merge it with a segment that has claims."
            findings.append(Finding(code="exposure_unused", level="warning", message=message, remedy=remedy))
    stated = settings.forecast if isinstance(settings.forecast, dict) else {}
    for name in stated:
        if key(name) not in map(key, names):
            raise _refusal(config, "forecast", f"{name!r} names no segment.{suggestion(name, names)}")
    growth = settings.forecast / float(table["yearly"].sum()) if isinstance(settings.forecast, float) else 1.0
    forecasts, exposure = {key(name): amount for name, amount in stated.items()}, {}
    for name in names:
        if (rows := parts.get(key(name))) is not None:
            forecast = forecasts.get(key(name), growth * float(rows["yearly"].sum()))
            cells = _cells(rows, window, config.for_segment(name))
            span = rows.select(FIRST.min(), LAST.max()).row(0) if settings.period else None
            exposure[name] = Exposure(cells, forecast, settings.amount, split, span)
    if window and settings.period and table.filter((window[1] >= FIRST) & (window[1] < LAST)).height:
        remarks.append(
            f"The window ends within a period, whose exposure counts in proportion up to {window[1]}."
        )
    return exposure, findings + [
        Finding(code="exposure_assumed", level="note", message=remark) for remark in remarks
    ]


def _days(first: pl.Expr, last: pl.Expr) -> pl.Expr:
    return (last - first).dt.total_days() + 1


def _cells(rows: pl.DataFrame, window: Window | None, config: Config) -> pl.DataFrame:
    terms, dated = config.claims, "first" in rows.columns
    if dated and window:
        first, last = FIRST.clip(lower_bound=window[0]), LAST.clip(upper_bound=window[1])
        share = _days(first, last) / _days(FIRST, LAST)
        rows = rows.with_columns(first=first, last=last, amount=AMOUNT * share).filter(AMOUNT > 0)
    if config.reported and not dated:
        problem = "needs exposure by year. Add exposure.period, or remove one of the two"
        raise config.origin.refusal([Problem(("reported",), problem)])
    year = FIRST.dt.year() if dated else pl.lit(UNDATED, pl.Int32)
    reported = (
        year.replace_strict(config.reported, default=1.0, return_dtype=pl.Float64) if config.reported else 1.0
    )
    cells = rows.with_columns(
        year=year if terms.date else pl.lit(UNDATED, pl.Int32), amount=AMOUNT * reported
    )
    if (isinstance(terms.deductible, str) and "deductible" not in rows.columns) or (
        terms.trend and not dated
    ):
        return cells.select("year", "amount")
    deductible = rows["deductible"].to_numpy() if isinstance(terms.deductible, str) else terms.deductible
    threshold = -np.inf if terms.threshold is None else terms.threshold
    # A loss is seen at its threshold, but only above its deductible.
    entry = np.maximum(threshold, -np.inf if deductible is None else np.nextafter(deductible, np.inf))
    return cells.select("year", "amount", entry=pl.Series(entry * _trend(rows, terms.trend)))


def _trend(rows: pl.DataFrame, trend: Trend | None) -> Floats:
    """At the middle of each row's period. An index need not list the years that had no claims."""
    if trend is None:
        return np.ones(rows.height)
    if trend.index is not None:
        years, known = rows["first"].dt.year().unique().to_list(), sorted(trend.index)
        filled = np.exp(np.interp(years, known, np.log([trend.index[year] for year in known])))
        trend = trend.model_copy(
            update={"index": dict(zip(years, filled.tolist(), strict=True)) | trend.index}
        )
    return trend_factors(rows, trend, [])


def _refuse_unexposed(
    name: str, claims: int, exposure: dict[str, Exposure], daily: pl.DataFrame | None, config: Config
) -> None:
    years = set(exposure[name].cells["year"]) if name in exposure else set()
    if claims and not years:
        raise _refusal(
            config, "file", f"has no exposure for {name!r}, which has {claims:,} claims. Add its rows"
        )
    if daily is None or not years or (span := exposure[name].span) is None:
        return
    day = pl.col("day")
    bare = ~day.dt.year().is_in(years)
    if not daily.select(day.dt.ordinal_day().is_in([183, 184]).all()).item():  # else the dates are years
        bare |= ~day.is_between(*span)
    if len(days := daily.filter(bare)["day"].sort()):
        problem = (
            f"has no exposure for {name!r} when some of its claims occurred, from {days[0]} to {days[-1]}"
        )
        raise _refusal(config, "file", f"{problem}. Add those rows, or narrow the experience window")


def _refusal(config: Config, key: str, problem: str) -> InputError:
    return config.origin.refusal([Problem(("exposure", key), problem)])
