"""The terms under which claims were seen, and how mature they are."""

from typing import Literal

from pydantic import Field

from lossmodel.config.base import Positive, Section
from lossmodel.config.trend import Trend
from lossmodel.config.values import ColumnOrAmount, Money, Text, Texts, Year, YearOrDate


class Development(Section):
    """Factors that take open claims to their ultimate amount. They never carry a claim past its limit."""

    status: Text = Field(description="The column that tells open claims from closed ones.")
    open: Texts = Field(min_length=1, description="Its values that mean open.")
    factors: dict[Year, Positive] = Field(
        min_length=1, description="A factor for each year of loss. Years before the first have factor 1."
    )


class Terms(Section):
    """The settings under `claims` that a segment may have for itself."""

    threshold: Money | None = Field(
        None, description="Model ground-up losses at or above this. Smaller ones are set aside and counted."
    )
    deductible: ColumnOrAmount | None = Field(None, description="A column or a number. An empty cell is 0.")
    basis: Literal["ground_up", "payment"] | None = Field(
        None,
        description="Required with a deductible. `ground_up`: the amount is the whole loss. "
        "`payment`: it is what is left after the deductible.",
    )
    limit: ColumnOrAmount | None = Field(
        None,
        description="A column or a number: the most that the amount can show, on the same basis. "
        "A claim that reaches it is censored. An empty cell is no limit.",
    )
    trend: Trend | None = Field(None, description="Inflation, by a yearly rate or an index.")
    development: Development | None = Field(None, description="Development factors for open claims.")


class Maturity(Section):
    """The settings under `claims` that say which claims are not yet in the file."""

    valuation: YearOrDate | None = Field(
        None, description="The date at which the file was cut. Rows whose `as_of` is later are set aside."
    )
    report_date: Text | None = Field(None, description="The column of dates on which claims were reported.")
    settle_date: Text | None = Field(
        None, description="The column of dates on which claims were settled; empty for an open claim."
    )
    settled_only: bool = Field(
        False, description="True if claims still open at `valuation` are not in the file."
    )
