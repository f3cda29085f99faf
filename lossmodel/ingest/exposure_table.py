"""The exposure table: its rows for each segment, and the exposure of the year to price."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.exposure import ExposureSettings
from lossmodel.config.origin import Problem
from lossmodel.config.schema import label_key
from lossmodel.config.values import suggestion
from lossmodel.findings import Finding, InputError
from lossmodel.ingest import sources
from lossmodel.ingest.rows import refuse_rows, term
from lossmodel.ingest.segments import BLANK
from lossmodel.ingest.side import SideTable
from lossmodel.ingest.timeline import YEAR, Timeline, as_date, calendar_years, day_number, new_year
from lossmodel.ingest.window import FIRST, LAST, Window

AMOUNT = pl.col("amount")


@dataclass(frozen=True)
class ExposureTable:
    config: Config
    settings: ExposureSettings
    rows: pl.DataFrame
    parts: dict[str, pl.DataFrame]  # for the segments that have rows
    source: sources.Source
    findings: list[Finding]

    @classmethod
    def read(cls, config: Config, settings: ExposureSettings, names: list[str]) -> Self:
        rows, source, findings = _read_table(config, settings)
        keys = {name: _key(name, config) for name in names}
        parts = dict.fromkeys(keys.values(), rows)
        if "segment" in rows.columns:
            split = rows.partition_by("segment", as_dict=True)
            parts = {_key(name, config): part for (name,), part in split.items()}
            if unused := sorted(parts.keys() - keys.values()):
                message = (
                    f"No claims belong to {', '.join(unused[:10])}, so no figure or total has that exposure."
                )
                remedy = "Check the spelling, or merge it with a segment that has claims."
                findings = [
                    *findings,
                    Finding(code="exposure_unused", level="warning", message=message, remedy=remedy),
                ]
        for name in settings.forecast if isinstance(settings.forecast, dict) else ():
            if _key(name, config) not in keys.values():
                raise _refusal(config, "forecast", f"{name!r} names no segment.{suggestion(name, names)}")
        own = {name: parts[key] for name, key in keys.items() if key in parts}
        return cls(config, settings, rows, own, source, findings)

    def span(self, name: str | None = None) -> Window | None:
        """From the first day to the last of the periods, of a segment or of the book."""
        rows = self.rows if name is None else self.parts.get(name)
        return (
            rows.select(FIRST.min(), LAST.max()).row(0) if self.settings.period and rows is not None else None
        )

    def forecasts(self, windows: dict[str, Window | None], whole: Window | None) -> dict[str, float]:
        """As stated; else the latest year's, grossed up if the table ends within it; else an average."""
        if span := self.span():
            first = self.rows.select(FIRST.filter(FIRST.dt.year() == FIRST.dt.year().max()).min()).item()
            latest = FIRST.dt.year() == first.year
            covered = ((span[1] - first).days + 1) / first.replace(month=12, day=31).timetuple().tm_yday

        def yearly(rows: pl.DataFrame, window: Window | None) -> float:
            if span:
                return float(rows.filter(latest)["amount"].sum()) / covered
            return float(rows["amount"].sum()) * (YEAR / ((window[1] - window[0]).days + 1) if window else 1)

        stated = self.settings.forecast
        growth = stated / yearly(self.rows, whole) if isinstance(stated, float) else 1.0
        given = (
            {_key(name, self.config): amount for name, amount in stated.items()}
            if isinstance(stated, dict)
            else {}
        )
        return {
            name: given.get(_key(name, self.config), growth * yearly(rows, windows[name]))
            for name, rows in self.parts.items()
        }

    def remarks(self, window: Window | None) -> list[Finding]:
        remark = None
        if window is None and not self.settings.period and self.settings.forecast is None:
            remark = "With no periods and no dates, all of the table's exposure is taken as one year's."
        if window and self.settings.period and self.rows.filter(window[1] >= FIRST, window[1] < LAST).height:
            remark = (
                f"The window ends within a period, whose exposure counts in proportion up to {window[1]}."
            )
        return [Finding(code="exposure_assumed", level="note", message=remark)] if remark else []

    def refuse_unexposed(self, claims: Claims, years: set[int]) -> None:
        name = claims.segment
        if len(claims) and not years:
            problem = f"has no exposure for {name!r}, which has {len(claims):,} claims. Add its rows"
            raise _refusal(self.config, "file", problem)
        if claims.date is None or not years or (span := self.span(name)) is None:
            return
        dates = Timeline.of(claims.date)
        bare = ~np.isin(calendar_years(dates.days), list(years))
        if not np.isin(dates.days - new_year(calendar_years(dates.days)), [182, 183]).all():  # else years
            bare |= (dates.days < day_number(span[0])) | (dates.days > day_number(span[1]))
        if len(days := dates.days[bare]):
            when = f"from {as_date(days[0])} to {as_date(days[-1])}"
            problem = f"has no exposure for {name!r} when some of its claims occurred, {when}"
            raise _refusal(self.config, "file", f"{problem}. Add those rows, or narrow the experience window")


def _key(name: str | None, config: Config) -> str:
    return label_key(name or BLANK, config.claims.match_case)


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
    column = claims.deductible
    if settings.deductible is None and isinstance(column, str) and table.has(column):
        settings = settings.model_copy(update={"deductible": column})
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


def _refusal(config: Config, key: str, problem: str) -> InputError:
    return config.origin.refusal([Problem(("exposure", key), problem)])
