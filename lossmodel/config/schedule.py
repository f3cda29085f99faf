"""When a config runs by itself."""

import zoneinfo
from datetime import datetime

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from lossmodel.config.base import Section
from lossmodel.config.values import suggestion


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
            CronSim(cron, datetime(2000, 1, 1))
        except CronSimError as error:
            raise ValueError(
                f"{cron!r} is not a cron schedule ({str(error).lower()}). "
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
