"""When claims were observed: the valuation date, stray dates, and the ends of each segment's window."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from lossmodel.config import Config
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.experience import Experience
from lossmodel.config.values import last_day
from lossmodel.findings import Finding
from lossmodel.formatting import counted
from lossmodel.ingest.adjustment import adjusts
from lossmodel.ingest.reading import PLACE, name_places
from lossmodel.ingest.rows import refuse_rows
from lossmodel.ingest.timeline import Timeline, as_date, day_number

type Window = tuple[date, date]
MOST_STRAYS = 0.05  # of the claims. More may be a part of the book, so the run stops
FIRST, LAST = pl.col("first"), pl.col("last")
MIDDLE = ((FIRST.to_physical() + LAST.to_physical()) // 2).cast(pl.Date)
DATES = ("first", "last", "reported", "settled", "entered")


def arrival_role(settings: ClaimSettings) -> str | None:
    """The column of the dates on which claims entered the file."""
    return "settled" if settings.settled_only else "reported" if settings.report_date else None


def needs_dates(config: Config) -> bool:
    """Whether a claim without a date cannot be used."""
    trend, development = config.claims.trend, config.claims.development
    return bool(config.experience or adjusts(trend) or (development and development.factors))


def outside(experience: Experience) -> pl.Expr:
    first, last = experience.days
    skipped = MIDDLE.dt.year().is_in(experience.skip) if experience.skip else pl.lit(False)
    return skipped | ((first or date.min) > LAST) | ((last or date.max) < FIRST)


def not_yet_known(settings: ClaimSettings) -> pl.Expr:
    """Claims that a file cut at the valuation date would not hold."""
    valuation = last_day(settings.valuation) if settings.valuation else date.max
    late = valuation < FIRST
    if settings.report_date:
        late |= pl.col("reported") > valuation
    if settings.settled_only:
        late |= pl.col("settled").is_null() | (pl.col("settled") > valuation)
    return late.fill_null(False)


@dataclass(frozen=True)
class Observation:
    """The loss dates of a book or a segment, nil and small claims included, since they too were observed."""

    timeline: Timeline
    arrivals: Timeline | None  # of the dates on which the claims entered the file
    delays: pl.Series | None  # in days, a sample
    entered: date | None  # the last day on which a claim has its first snapshot or transaction

    @classmethod
    def of(cls, rows: pl.DataFrame, config: Config) -> Self:
        stated, role = config.experience or Experience(), arrival_role(config.claims)
        rows = rows.select(name for name in (*DATES, "stray") if name in rows.columns)
        arrivals = None
        if role or config.claims.valuation:
            rows = rows.filter(~not_yet_known(config.claims))
        if role and rows[role].count():
            arrivals = Timeline.of(rows[role].to_numpy())
        if config.experience:
            rows = rows.filter(~outside(stated))
        if "stray" in rows.columns:
            rows = rows.filter(~pl.col("stray"))
        timeline = Timeline.of(rows.select(MIDDLE).to_series().to_numpy(), stated.skip + stated.quiet)
        delays, entered = None, rows.select(pl.max("entered")).item() if "entered" in rows.columns else None
        if role := role if arrivals else "entered" if entered else None:
            sample = rows.gather_every(1 + rows.height // 10_000)
            delays = sample.select((pl.col(role) - LAST).dt.total_days().drop_nulls()).to_series()
        return cls(timeline, arrivals, delays, entered)

    def arrived(self, config: Config) -> Window | None:
        """From the first arrival to the valuation date: the stated one, unless claims stop before it."""
        if not self.arrivals:
            return None
        stated = day_number(last_day(config.claims.valuation)) if config.claims.valuation else None
        return as_date(self.arrivals.extent[0]), as_date(self.arrivals.edge(-1, stated))

    def window(self, config: Config, first: date | None, last: date | None) -> Window | None:
        """Within these bounds, less any end that is too quiet to have been observed."""
        if not self.timeline:
            return (first, last) if first and last else None
        own = as_date(self.timeline.days[0]), as_date(self.timeline.days[-1])
        quiet = config.experience.quiet if config.experience else []
        slack = 0.0
        if self.delays is not None and len(self.delays) and last:
            slack = float(self.delays.clip(0, max((last - own[1]).days, 0)).to_numpy().mean())
        start = as_date(self.timeline.edge(1, day_number(first) if first else None))
        end = as_date(self.timeline.edge(-1, day_number(last) if last else None, slack))
        if last and last.year in config.reported:  # the stated share already says how few claims to expect
            end = last
        if quiet and min(quiet) <= own[0].year:
            start = min(start, max(date(min(quiet), 1, 1), first or date.min))
        if quiet and max(quiet) >= own[1].year:
            end = max(end, min(date(max(quiet), 12, 31), last or date.max))
        return start, max(start, end)


def without_strays(
    rows: pl.DataFrame, config: Config, files: list[str]
) -> tuple[pl.DataFrame, Observation, list[Finding]]:
    """Claims dated far from the rest are late reports, slips or placeholders. They count, at other dates.

    In a file cut by report date the stragglers of earlier years stand in for the claims yet to come. Where
    report dates let those be projected, the stragglers are marked `stray` instead, to be set aside.
    """
    seen = Observation.of(rows, config)
    if not seen.timeline or (config.exposure and config.exposure.period):
        return rows, seen, []
    core = seen.timeline.core(ramp=seen.arrivals is None)
    if len(core) == len(seen.timeline):
        return rows, seen, []
    first, last = as_date(core.days[0]), as_date(core.days[-1])
    stated = config.experience or Experience()
    counts = ~outside(stated) & ~not_yet_known(config.claims)
    stray = (counts & ~MIDDLE.is_between(first, last)).fill_null(False)
    strays, total = rows.filter(stray), int(seen.timeline.counts.sum())
    problem = f"{counted(strays.height, 'claim')} dated far from the rest, which run from {first} to {last}"
    doubtful = strays.filter(as_date(0) != FIRST)  # day 0 of computers' calendars is a common placeholder
    if doubtful.height > max(2, MOST_STRAYS * total * (len(core) > 1)):
        early, late = seen.timeline.days[0] < core.days[0], seen.timeline.days[-1] > core.days[-1]
        if (stated.start or not early) and (stated.end or not late):
            return rows, seen, []
        remedy = "Correct their dates, or empty those that are placeholders, or state experience.from and to."
        if early and seen.arrivals is None:
            remedy += " If the file starts at a report date, name that column in claims.report_date."
        raise refuse_rows(files, doubtful, f"{problem}. {remedy}")
    moved, fate = stray, "They count as claims of that period."
    if seen.arrivals:
        moved, fate = stray & (FIRST.dt.ordinal_day() == 1), "Late reports among them are set aside."
        rows = rows.with_columns(stray=stray & ~moved | pl.coalesce(pl.col("^stray$"), False))
    rows = redated(rows, moved, rows.filter(counts, MIDDLE.is_between(first, last)))
    places = name_places(files, strays.select(PLACE).to_series())
    finding = Finding(
        code="stray_dates",
        level="note",
        message=f"{places}: {problem}. {fate}",
        remedy="Correct the dates if they are slips, or set them aside with experience.from and to.",
    )
    return rows, Observation.of(rows, config), [finding]


def redated(rows: pl.DataFrame, chosen: pl.Expr, donors: pl.DataFrame) -> pl.DataFrame:
    """The chosen rows take their dates from donors spread evenly through time."""
    places = rows.select(chosen.arg_true()).to_series()
    if not len(places) or not donors.height:
        return rows
    donors = donors.select(name for name in DATES if name in rows.columns).sort(pl.all())
    # Steps of the golden ratio are even, and unrelated to any order of the rows.
    picked = donors[((0.5 + np.arange(len(places)) * 0.6180339887) % 1 * donors.height).astype(int)]
    return rows.with_columns(rows[column.name].clone().scatter(places, column) for column in picked)


def observed(
    rows: pl.DataFrame, config: Config, files: list[str]
) -> tuple[pl.DataFrame, Observation, list[Finding]]:
    """A book's claims, each with a date within its window where it can have one."""
    if config.claims.valuation and config.claims.settle_date and not config.claims.settled_only:
        settled = pl.col("settled")
        rows = rows.with_columns(pl.when(settled <= last_day(config.claims.valuation)).then(settled))
    rows, seen, findings = without_strays(rows, config, files)
    _refuse_late_arrivals(rows, seen, config, files)
    if (blank := rows["first"].null_count()) and seen.timeline and not needs_dates(config):
        places = name_places(files, rows.filter(FIRST.is_null()).select(PLACE).to_series())
        finding = Finding(
            code="dates_missing",
            level="warning" if blank > MOST_STRAYS * rows.height else "note",
            message=f"{places}: {counted(blank, 'claim')} without a date, spread over the years.",
            remedy="Fill in their dates, or a trend is understated.",
        )
        known = ~not_yet_known(config.claims)
        span = MIDDLE.is_between(as_date(seen.timeline.days[0]), as_date(seen.timeline.days[-1]))
        rows, findings = (
            redated(rows, FIRST.is_null() & known, rows.filter(span, known)),
            [*findings, finding],
        )
    return rows, seen, findings


def _refuse_late_arrivals(rows: pl.DataFrame, seen: Observation, config: Config, files: list[str]) -> None:
    """With no stated valuation, one slip in a report date would put it years late."""
    if seen.arrivals and not config.claims.valuation and (role := arrival_role(config.claims)):
        last = as_date(seen.arrivals.core(ramp=False).days[-1])
        if (late := rows.filter(pl.col(role) > last)).height:
            problem = f"{role} long after the other claims, which end on {last}"
            raise refuse_rows(files, late, f"{problem}. Correct the dates, or state claims.valuation.")
