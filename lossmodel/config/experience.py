"""The period in which claims were observed."""

from datetime import date
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from lossmodel.config.base import Section
from lossmodel.config.values import Year, YearOrDate, first_day, last_day, listed

Years = Annotated[list[Year], BeforeValidator(listed, json_schema_input_type=int | list[int])]


class Experience(Section):
    """The observation window. Claims outside it are set aside."""

    start: YearOrDate | None = Field(
        None, alias="from", description="The first year or day, included. Default: as the dates show."
    )
    end: YearOrDate | None = Field(
        None, alias="to", description="The last year or day, included. Default: as the dates show."
    )
    skip: Years = Field([], description="Years that are missing from the file, or are to be left out.")
    quiet: Years = Field(
        [], description="Years that look missing from the file, but were observed and had few claims or none."
    )

    @property
    def days(self) -> tuple[date | None, date | None]:
        """The first and the last, where they are stated."""
        return first_day(self.start) if self.start else None, last_day(self.end) if self.end else None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        first, last = self.days
        if first and last and first > last:
            raise ValueError(f"from ({self.start}) is after to ({self.end}). Swap them")
        if first and last and set(range(first.year, last.year + 1)) <= set(self.skip):
            raise ValueError("skip holds every year of the window. Remove some")
        if both := set(self.skip) & set(self.quiet):
            raise ValueError(f"{min(both)} is under both skip and quiet. Remove one")
        return self
