"""When a config runs by itself."""

import zoneinfo
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from lossmodel.config.base import Section
from lossmodel.config.values import suggestion

LEAP_YEAR = datetime(2000, 1, 1)
CLOCK_CHANGE = timedelta(hours=2)  # the most by which summer time moves a clock


class Schedule(Section):
    """When `lossmodel serve` runs this config."""

    cron: str = Field(description="Minute, hour, day of month, month and day of week, such as `0 6 1 * *`.")
    timezone: str = Field("UTC", description="An IANA time zone, such as `Europe/Madrid`.")

    @field_validator("cron")
    @classmethod
    def _valid_cron(cls, cron: str) -> str:
        try:
            if len(cron.split()) != 5:
                raise CronSimError("it needs five fields")
            if next(CronSim(cron, LEAP_YEAR), None) is None:
                raise CronSimError("no day matches it")
            _spelt_out(cron)
        except CronSimError as error:
            raise ValueError(
                f"{cron!r} is not a cron schedule that can be served ({str(error).lower()}). "
                "Write minute, hour, day, month and weekday, like '0 6 1 * *'"
            ) from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            zoneinfo.ZoneInfo(zone)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            hint = suggestion(zone, zoneinfo.available_timezones()) or " Write it like Europe/Madrid"
            raise ValueError(f"{zone!r} is not a time zone.{hint}") from None
        return zone

    def spelt_out(self) -> list[tuple[str, bool]]:
        """The same times as lines of plain lists, each with whether its date or its weekday is enough.

        Prefect has a parser of its own, which differs from ours on ranges and steps but not on lists.
        """
        return _spelt_out(self.cron)

    def times(self, after: datetime) -> Iterator[datetime]:
        """A time that the clocks skip is taken that much later, and one that they repeat the first time."""
        zone, coming = zoneinfo.ZoneInfo(self.timezone), set[datetime]()
        for wall in CronSim(self.cron, after.astimezone(zone).replace(tzinfo=None) - CLOCK_CHANGE):
            coming.add(instant := wall.replace(tzinfo=zone).astimezone(UTC))
            for due in sorted(one for one in coming if after < one <= instant - CLOCK_CHANGE):
                yield due.astimezone(zone)
            coming = {one for one in coming if one > instant - CLOCK_CHANGE}

    def preview(self) -> str:
        coming = islice(self.times(datetime.now(UTC)), 3)
        return f"Next runs ({self.timezone}): {', '.join(f'{time:%a %Y-%m-%d %H:%M}' for time in coming)}"


def _spelt_out(cron: str) -> list[tuple[str, bool]]:
    parsed = CronSim(cron, LEAP_YEAR)
    if CronSim.LAST_WEEKDAY in parsed.days:
        raise CronSimError("the last working day of a month is not supported, though its last day is")
    any_date = parsed.days >= set(range(1, 32))
    if nth := {day for day in parsed.weekdays if isinstance(day, tuple)}:
        if nth != parsed.weekdays or not (any_date and parsed.day_and):
            raise CronSimError("a numbered or last weekday cannot be combined with other kinds of day")
        weekdays = _listed({f"L{day % 7}" if n == CronSim.LAST else f"{day % 7}#{n}" for day, n in nth})
    else:
        every = {day % 7 for day in parsed.weekdays if isinstance(day, int)}
        weekdays = "*" if len(every) == 7 else _listed(every)
    if not parsed.day_and and (any_date or weekdays == "*"):
        any_date, weekdays = True, "*"
    # Each month gets only the dates that it has. Looking for 31 February, Prefect would miss 1 March.
    months_with = defaultdict(list)
    for month in sorted(parsed.months):
        dates = (day for day in parsed.days if day <= monthrange(LEAP_YEAR.year, month)[1])
        listed = _listed("L" if day == CronSim.LAST else day for day in dates)
        months_with["*" if any_date else listed].append(month)
    time = f"{_listed(parsed.minutes)} {_listed(parsed.hours)}"
    return [
        (f"{time} {dates or '*'} {_listed(months)} {weekdays}", bool(dates) and not parsed.day_and)
        for dates, months in months_with.items()
        if dates or not parsed.day_and
    ]


def _listed(values: Iterable[object]) -> str:
    return ",".join(sorted(map(str, values), key=lambda value: value.zfill(2)))
