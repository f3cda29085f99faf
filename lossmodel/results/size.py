"""Claim size by year and by risk."""

from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.results.charts import Curve
from lossmodel.results.fits import Estimate, Figure


class SizeTrend(BaseModel, frozen=True):
    """Rates are growth a year, as a fraction."""

    basis: Literal["estimated", "prior", "stated"] = Field(
        description="From the claims alone, from them and an expert's prior, or a stated rate or index."
    )
    rate: Estimate = Field(description="Of the whole loss: `severity_trend`.")
    excess: Estimate | None = Field(
        None,
        description="Of the excess over a common threshold, which is what the forecast then projects. "
        "The rest of the inflation shows in the frequency.",
    )
    remaining: Estimate | None = Field(None, description="What is left after a stated trend; not applied.")
    level: Curve | None = Field(
        None, description="The median claim of a typical risk in each year, the forecast year last."
    )
    actual: Curve | None = Field(None, description="The same from each year's own claims alone.")


class Effect(BaseModel, frozen=True):
    """A slope in log claim size, or for a `value`, claim size over that of the column's commonest value."""

    column: str
    kind: Literal["linear", "log", "category"]
    value: str | None = Field(description="Of a category. `(blank)` is a column's empty cells.")
    claims: int | None = Field(description="That have the value.")
    bayes: Estimate
    em: Estimate = Field(description="By maximum likelihood, with no pooling and no prior.")
    by_default: bool = Field(False, description="True for a deductible or limit that explains claim size.")


class GroupCheck(BaseModel, frozen=True):
    """Whether one group of claims differs from the others in scale alone."""

    column: str
    group: str
    claims: int
    spread: Figure = Field(description="Of its log claims about the regression, over the book's.")
    large: int = Field(description="Its claims among the tenth that are largest for their risk.")
    expected_large: Figure
    p_value: float = Field(description="Of the spread, before allowing for the number of groups.")
    passes: bool


class Band(BaseModel, frozen=True):
    """The risks whose sum insured is at least `low` and below `high`."""

    low: float
    high: Figure
    share: float = Field(description="Of the losses that reach the floor.")
    estimates: list[Estimate] = Field(
        description="For one such loss, `mean` and each `layer`: ground-up, and capped at the sum insured "
        "where the band has an exposure curve."
    )
    exposure_curve: Curve | None = Field(
        None, description="The share of the loss cost below each share of the sum insured."
    )
    swiss_re_c: float | None = Field(None, description="Of the nearest Swiss Re (MBBEFD) curve.")
    swiss_re_name: str | None = Field(None, description="The nearest of Y1 to Y4 and Lloyd's.")
    swiss_re_curve: Curve | None = None


class SizeResult(BaseModel, frozen=True):
    year: int | None = Field(None, description="Whose money the figures are in; null without dates.")
    trend: SizeTrend | None = None
    mix: str | None = Field(None, description="The business that the figures are for, in words.")
    effects: list[Effect] = []
    checks: list[GroupCheck] = []
    banded_by: str | None = Field(None, description="The column that is taken as the sum insured.")
    bands: list[Band] = []
