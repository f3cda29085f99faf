"""What each segment's claims are counted against: the observation window, or an exposure table."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.config import Config
from lossmodel.config.experience import Experience
from lossmodel.config.origin import Problem
from lossmodel.config.trend import Trend
from lossmodel.config.values import last_day
from lossmodel.findings import Finding
from lossmodel.formatting import listed
from lossmodel.ingest.adjustment import trend_factors
from lossmodel.ingest.exposure_table import AMOUNT, ExposureTable
from lossmodel.ingest.immature import Immature, immature_years
from lossmodel.ingest.terms import SegmentRows
from lossmodel.ingest.valuations import Valuations
from lossmodel.ingest.window import FIRST, LAST, Observation, Window

type Bounds = tuple[date | None, date | None]
UNDATED = 0  # stands for the year where there is none
MONTH, HALF_YEAR = timedelta(31), timedelta(183)


@dataclass(frozen=True)
class Exposure:
    """One segment's, and how it was observed."""

    # `year` and `amount`, which is within the window and times the stated share reported. Where they are
    # known, also the `first` and `last` day, and `entry`: the least loss, in today's money, that this part
    # of the exposure would have shown.
    cells: pl.DataFrame
    forecast: float = 1.0
    unit: str = "years"
    comparable: bool = False  # measures the segment's size, so that rates compare across segments
    window: Window | None = None  # the book's; a segment's cells may cover less
    arrivals: Window | None = None  # from the book's first report or settlement to its valuation date
    valuations: Valuations | None = field(default=None, repr=False)
    immature: Immature = field(default_factory=Immature)  # over the whole book, which shows it sooner


@dataclass(frozen=True)
class BookExposure:
    """What all segments share."""

    config: Config
    seen: Observation | None
    table: ExposureTable | None
    window: Window | None
    findings: list[Finding]

    @classmethod
    def of(cls, config: Config, seen: Observation | None, names: list[str]) -> Self:
        table = ExposureTable.read(config, config.exposure, names) if config.exposure else None
        window, findings = _book_window(config, seen, table) if seen else (None, [])
        if table:
            findings += table.findings + table.remarks(window)
        return cls(config, seen, table, window, findings)

    def by_segment(self, segments: list[SegmentRows]) -> tuple[dict[str, Exposure], list[Finding]]:
        """There is none without dates or a table."""
        table, whole, several = self.table, self.window, len(segments) > 1
        if table is None and whole is None:
            return {}, []
        windows, bounds = {one.name: whole for one in segments}, {}
        for one in segments:
            if several and whole and one.seen:
                bounds[one.name] = _within(whole, table.span(one.name) if table else None)
                windows[one.name] = one.seen.window(one.config, *bounds[one.name])
        forecasts = table.forecasts(windows, whole) if table else dict.fromkeys(windows, 1.0)
        shared = Exposure(pl.DataFrame(), window=whole)
        if self.seen:
            shared = replace(shared, arrivals=self.seen.arrived(self.config))
        if table:
            shared = replace(shared, unit=table.settings.amount, comparable="segment" in table.rows.columns)
        exposure = {}
        for one in segments:
            cells = pl.DataFrame(schema=["year"])
            if one.name in forecasts:
                cells = _cells(table.parts[one.name] if table else None, windows[one.name], one.config)
            if table:
                table.refuse_unexposed(one.claims, set(cells["year"]))
            if cells.height:
                exposure[one.name] = replace(shared, cells=cells, forecast=forecasts[one.name])
        if self.seen and whole and exposure:
            _refuse_holes(self.seen, list(exposure.values()), self.config, "")
        for one in segments:
            if several and whole and one.seen and one.name in exposure:
                _refuse_holes(one.seen, [exposure[one.name]], self.config, f" of {one.name!r}")
        if several and whole and not shared.arrivals:
            parts = [(one.claims, exposure[one.name].cells) for one in segments if one.name in exposure]
            immature = immature_years(parts, self.config.reported, sizes=not self.config.claims.development)
            exposure = {name: replace(one, immature=immature) for name, one in exposure.items()}
        return exposure, self.findings + _launched_and_closed(windows, bounds)


def _within(one: Bounds, other: Bounds | None) -> Bounds:
    firsts, lasts = ([day for day in days if day] for days in zip(one, other or one, strict=True))
    return max(firsts, default=None), min(lasts, default=None)


def _book_window(
    config: Config, seen: Observation, table: ExposureTable | None
) -> tuple[Window | None, list[Finding]]:
    stated, arrived = (config.experience or Experience()).days, seen.arrived(config)
    valuation = last_day(config.claims.valuation) if config.claims.valuation else None
    span = table.span() if table else None
    first, last = _within(stated, span)
    if arrived or last or seen.entered:  # the last days are observed, though their claims are yet to come
        first, last = _within((first, last), (None, arrived[1] if arrived else valuation or seen.entered))
    if (window := seen.window(config, first, last)) is None:
        return None, []
    start, end = window = window[0], min(window[1], valuation or date.max)
    findings = []
    if arrived and valuation and valuation - arrived[1] > MONTH:
        message = f"Claims stop entering the file on {arrived[1]}, so that is taken as its valuation date."
        remedy = f"Correct claims.valuation, or export the claims up to {valuation}."
        findings.append(Finding(code="valuation_early", level="warning", message=message, remedy=remedy))
    lost = max(start - (first or start), (last or end) - end)
    if lost > MONTH and (any(stated) or span):
        finding = Finding(
            code="window_narrowed",
            level="warning" if lost > HALF_YEAR and any(stated) else "note",
            message=f"The window runs from {first or start} to {last or end}, but the claims only from "
            f"{start} to {end}. The rest is taken as missing from the file, not as free of claims.",
            remedy="Correct `experience`, or list years that truly had no claims in experience.quiet.",
        )
        findings.append(finding)
    elif not span and not all(stated):
        finding = Finding(
            code="window_assumed",
            level="note",
            message=f"The claims' dates suggest that they were observed from {start} to {end}, "
            "which the frequency assumes.",
            remedy="State the window under `experience`: empty years at its ends leave no trace.",
        )
        findings.append(finding)
    return window, findings


def _launched_and_closed(windows: dict[str, Window | None], bounds: dict[str, Bounds]) -> list[Finding]:
    late, early, findings = [], [], []
    for name, (first, last) in bounds.items():
        if (window := windows[name]) and first and last:
            late += [f"{name} (from {window[0]})"] * (window[0] - first > MONTH)
            early += [f"{name} (to {window[1]})"] * (last - window[1] > HALF_YEAR)
    remedy = "If those years were observed and had no claims, list them in experience.quiet."
    if late:
        message = f"Claims start late in {listed(late)}. The time before is not counted as exposure."
        findings.append(Finding(code="segment_launched", level="note", message=message, remedy=remedy))
    if early:
        message = f"Claims stop early in {listed(early)}. The forecast is for that business as it was."
        remedy = f"If it is closed, leave it out with claims.drop. {remedy}"
        findings.append(Finding(code="segment_closed", level="warning", message=message, remedy=remedy))
    return findings


def _refuse_holes(seen: Observation, exposure: list[Exposure], config: Config, whose: str) -> None:
    if len(seen.timeline) < 2:
        return
    yearly = pl.concat(one.cells.select("year", "amount") for one in exposure).group_by("year").sum()
    if years := seen.timeline.holes(dict(yearly.iter_rows())):
        problem = (
            f"the claims{whose} have a gap in {listed([str(year) for year in years], 12)}, too long to "
            "be chance at the rate of the years around it. If those claims are missing from the file, add "
            f"`experience: {{skip: {years}}}`. If there were none, list the years in experience.quiet"
        )
        raise config.origin.refusal([Problem(("experience",), problem)])


def _days(first: pl.Expr, last: pl.Expr) -> pl.Expr:
    return (last - first).dt.total_days() + 1


def clipped(cells: pl.DataFrame, first: date, last: date) -> pl.DataFrame:
    """The part of the exposure that lies between two days."""
    start, end = FIRST.clip(lower_bound=first), LAST.clip(upper_bound=last)
    share = _days(start, end) / _days(FIRST, LAST)
    return cells.with_columns(first=start, last=end, amount=AMOUNT * share).filter(AMOUNT > 0)


def _cells(rows: pl.DataFrame | None, window: Window | None, config: Config) -> pl.DataFrame:
    """From a table's `rows`, or else one unit for each calendar year."""
    terms = config.claims
    if window:
        years = pl.DataFrame({"year": range(window[0].year, window[1].year + 1)})
        years = years.select(first=pl.date("year", 1, 1), last=pl.date("year", 12, 31))
        if rows is None:
            rows = years.with_columns(amount=1.0)
        elif "first" not in rows.columns:  # the table spans the window, evenly
            share = _days(FIRST, LAST) / ((window[1] - window[0]).days + 1)
            rows = rows.join(years, how="cross").with_columns(AMOUNT * share)
        skipped = FIRST.dt.year().is_in(config.experience.skip if config.experience else [])
        rows = clipped(rows, *window).filter(~skipped)
    assert rows is not None
    if config.reported and "first" not in rows.columns:
        problem = "needs exposure by year. Add exposure.period or claims.date, or remove it"
        raise config.origin.refusal([Problem(("reported",), problem)])
    reported = FIRST.dt.year().replace_strict(config.reported, default=1.0, return_dtype=pl.Float64)
    cells = rows.select(
        *[FIRST, LAST] * bool(window),
        year=FIRST.dt.year() if window else pl.lit(UNDATED, pl.Int32),
        amount=AMOUNT * reported if config.reported else AMOUNT,
    )
    if isinstance(terms.deductible, str) and "deductible" not in rows.columns:
        return cells
    deductible = rows["deductible"].to_numpy() if isinstance(terms.deductible, str) else terms.deductible
    threshold = -np.inf if terms.threshold is None else terms.threshold
    # A loss is seen at its threshold, but only above its deductible.
    entry = np.maximum(threshold, -np.inf if deductible is None else np.nextafter(deductible, np.inf))
    return cells.with_columns(entry=pl.Series(entry * _trend(rows, terms.trend if window else None)))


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
