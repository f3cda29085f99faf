"""EM against Bayes, and run time by sample size."""

from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.results.fits import Figure, Method


class MethodComparison(BaseModel, frozen=True):
    """Where one model's two fits differ and why it matters, in sentences. The figures are in the fits."""

    model: str
    remarks: list[str]


class StudyRow(BaseModel, frozen=True):
    """Medians over the repeats. Widths and errors are those of the VaR at the study's level."""

    size: int
    model: str
    method: Method
    seconds: float
    ess: Figure = None
    ess_per_second: Figure = None
    interval_width: Figure = Field(None, description="The 90% interval's width, as a share of the figure.")
    error: Figure = Field(None, description="The distance from the truth, as a share of it.")
    simulated: bool = Field(False, description="Drawn from a mixture, and not from the claims themselves.")
    converged: int = Field(description="How many of the repeats converged.")


class StudyResult(BaseModel, frozen=True):
    format: Literal[1] = 1
    source: str = Field(description="What the samples were drawn from, in words.")
    level: float
    repeats: int
    hardware: str
    rows: list[StudyRow]
