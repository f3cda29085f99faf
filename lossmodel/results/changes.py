"""What changed since the last good run."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.results.fits import At, Figure

type Cause = Literal[
    "claims", "exposure", "trend", "opinions", "terms", "settings", "programme", "weights", "version", "noise"
]


class Step(BaseModel, frozen=True):
    """The part of a move that has one cause."""

    cause: Cause
    amount: float


class Move(BaseModel, frozen=True):
    """A headline figure in both runs, as the first screen quotes it."""

    name: str = Field(description="The segment's name, or which total this is.")
    total: bool
    quantity: str
    at: At
    statistic: str = Field("median", description="'median' or 'predictive'.")
    terms: str = Field("", description="A layer's aggregate terms, in words.")
    was: str | None = Field(None, description="The figure's name in the last run, if its terms differed.")
    before: Figure
    after: Figure
    noise: Figure = Field(description="The largest move that sampling alone explains; null if unknown.")
    beyond_noise: bool | None = Field(description="Null where the noise is unknown.")
    bridge: list[Step] = Field(
        [], description="For the expected loss and the 1-in-200 year: steps that add up to the move."
    )


class Switch(BaseModel, frozen=True):
    """Something named that was one thing and is now another. Null means that it was, or is, absent."""

    name: str
    before: str | None
    after: str | None


class Changes(BaseModel, frozen=True):
    since: datetime = Field(description="When the last good run was made.")
    claims_before: int
    data_changed: bool = Field(description="Whether the input files' contents differ, whatever their names.")
    config: list[Switch] = Field(description="Settings that differ, by their dotted path.")
    versions: list[Switch]
    models: list[Switch] = Field(description="Segments whose heaviest model differs.")
    moves: list[Move]
    causes: dict[Cause, list[str]] = Field({}, description="What changed, in words, by step of the bridge.")
    other: list[str] = Field([], description="Changes in words that move no step, such as a layer's terms.")
