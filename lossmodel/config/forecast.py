"""The year and the business to forecast."""

from typing import Literal

from pydantic import Field

from lossmodel.config.base import Positive, Section
from lossmodel.config.source import SideSource
from lossmodel.config.statements import NotNegative
from lossmodel.config.values import Text, Year


class Profile(SideSource):
    """The policies to price. Terms and covariates are in columns named as in the claims."""

    exposure: Text | None = Field(None, description="The column that weighs the rows. Default: all alike.")


class Forecast(Section):
    """The year and the business to forecast."""

    year: Year | None = Field(
        None, description="Default: that of `trend.to`, or the year after the experience."
    )
    frequency: Literal["moving", "constant"] = Field(
        "moving", description="`moving` projects a level learnt from the years; `constant` is their average."
    )
    deductible: NotNegative | None = Field(
        None, description="The deductible of the business to price. Default: the mix of the latest years."
    )
    limit: Positive | None = Field(None, description="Its limit. Default: the mix of the latest years.")
    profile: Profile | None = Field(None, description="Its mix of terms and covariates, from a file.")
