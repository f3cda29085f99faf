"""Inflation in claim size."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from lossmodel.config.base import Number, Positive, Section
from lossmodel.config.values import Year, YearOrDate, first_day


class Trend(Section):
    """Inflation. It moves each claim's amount, threshold, deductible and limit together."""

    to: YearOrDate = Field(description="The date whose money the results are in. A year means its middle.")
    rate: Number | None = Field(None, description="A yearly rate, such as `4%`.")
    index: dict[Year, Positive] | None = Field(
        None, description="Instead of a rate, an index for each year of loss and for the year of `to`."
    )

    @field_validator("rate")
    @classmethod
    def _a_fraction(cls, rate: float | None) -> float | None:
        if rate is not None and not -0.5 < rate < 1:
            raise ValueError(f"must lie between -50% and 100%, found {rate:g}. Did you mean {rate:g}%?")
        return rate

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.rate is None) == (self.index is None):
            raise ValueError("give either rate or index")
        if self.index is not None and first_day(self.to).year not in self.index:
            raise ValueError(f"add {first_day(self.to).year}, the year of `to`, to the index")
        return self
