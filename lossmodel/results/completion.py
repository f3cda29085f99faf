"""What an immature file lacks. This is completion for pricing, and no estimate of reserves."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.results.charts import Curve


class CompletedYear(BaseModel, frozen=True):
    """One loss year. Money is ground-up, within limits, and after any stated trend."""

    year: int
    known_claims: int = Field(description="Claims in the file.")
    projected_claims: float = Field(description="Claims expected to enter the file later.")
    projected_low: float = Field(description="The lower end of their 90% interval.")
    projected_high: float
    earlier_claims: float = Field(0, description="Claims expected to have arrived before the file starts.")
    share: float = Field(description="The share of the year's claims that is in the file.")
    known_amount: float = Field(description="The claims in the file, as they stand.")
    development_amount: float = Field(0, description="The growth expected in those that are open.")
    projected_amount: float = Field(description="The money of `projected_claims`.")


class DevelopmentStep(BaseModel, frozen=True):
    """How open claims of one class of age changed by their next review."""

    age_from: float = Field(description="In years since the loss.")
    age_to: float
    years: float = Field(description="The length of the step.")
    claims: int = Field(description="The steps seen.")
    factor: float = Field(description="Their amounts after the step over those before it.")
    low: float = Field(description="The 5% point of a single claim's factor.")
    high: float = Field(description="Its 95% point.")


class CompletionResult(BaseModel, frozen=True):
    """What the latest years lack. This is completion for pricing, and no estimate of reserves."""

    delay: Literal["report", "settlement", "entry"] | None = Field(
        None,
        description="What a claim's delay runs to; `entry` is the first snapshot or transaction that makes "
        "it a claim. Null where the file shows no delays.",
    )
    valuation: date | None = Field(None, description="The last day that the file covers.")
    start: date | None = Field(
        None, description="The first, if the file lacks claims that arrived before it."
    )
    years: list[CompletedYear] = []
    curve: Curve | None = Field(
        None, description="The share of all claims in the file (y) by years since the loss (x)."
    )
    money_curve: Curve | None = Field(None, description="The same share of their money.")
    longest_delay: float | None = Field(None, description="The longest delay seen, in years.")
    beyond_claims: float | None = Field(None, description="The share of all claims with a longer delay.")
    beyond_money: float | None = Field(None, description="The share of all money that they hold.")
    beyond_stated: bool = Field(False, description="True if an expert stated that share.")
    open_claims: int = Field(0, description="Claims that were open at the valuation date.")
    development: list[DevelopmentStep] = []
    immature_years: list[int] = Field([], description="Years left out because they look immature.")
