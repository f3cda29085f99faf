"""The period in which claims were observed."""

from typing import Self

from pydantic import Field, model_validator

from lossmodel.config.base import Section
from lossmodel.config.values import YearOrDate, first_day, last_day


class Experience(Section):
    """The observation window. Claims outside it are set aside."""

    start: YearOrDate = Field(alias="from", description="The first year or day, included.")
    end: YearOrDate = Field(alias="to", description="The last year or day, included.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if first_day(self.start) > last_day(self.end):
            raise ValueError(f"from ({self.start}) is after to ({self.end}). Swap them")
        return self
