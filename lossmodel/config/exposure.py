"""The exposure table, against which claims are counted."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from lossmodel.config.base import Positive, Section
from lossmodel.config.values import Text, Texts, Year

Reported = dict[Year, Annotated[Positive, Field(le=1)]]


class ExposureSettings(Section):
    """How much was at risk: policy years, vehicles, or premium at today's rates."""

    file: Text = Field(description="A CSV, TSV, Excel or Parquet file, relative to the config file.")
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
    sheet: Text | None = Field(None, description="The worksheet; required when several hold the columns.")
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark; required when every number could be read both ways."
    )

    @field_validator("file")
    @classmethod
    def _beside_the_config(cls, file: str, info: ValidationInfo) -> str:
        return str(((info.context or {}).get("folder", Path()) / Path(file).expanduser()).resolve())
