"""The exposure table, against which claims are counted."""

from typing import Annotated

from pydantic import Field

from lossmodel.config.base import Positive
from lossmodel.config.source import SideSource
from lossmodel.config.values import Text, Texts, Year

Reported = dict[Year, Annotated[Positive, Field(le=1)]]


class ExposureSettings(SideSource):
    """How much was at risk: policy years, vehicles, or premium at today's rates."""

    amount: Text = Field(description="The column of exposure. Rows of the same segment and period add up.")
    period: Text | None = Field(
        None,
        description="The column of years, quarters or months. A row's exposure is for all of its period.",
    )
    segment: Texts | None = Field(
        None,
        description="The columns that match `claims.segment`. Default: those of the same names; "
        "a table with none of them holds for every segment.",
    )
    deductible: Text | None = Field(
        None, description="The column of deductibles, if exposure is split by them."
    )
    forecast: Positive | dict[Text, Positive] | None = Field(
        None,
        description="The exposure of the year to price, for the book or by segment. "
        "Default: that of the table's latest year.",
    )
