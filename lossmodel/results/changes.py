"""What changed since the last good run."""

from datetime import datetime

from pydantic import BaseModel, Field

from lossmodel.results.fits import At, Figure


class Move(BaseModel, frozen=True):
    """A headline figure in both runs: its posterior median, whose Monte Carlo error is known."""

    name: str = Field(description="The segment's name, or which total this is.")
    total: bool
    quantity: str
    at: At
    terms: str = Field("", description="A layer's aggregate terms, in words.")
    before: Figure
    after: Figure
    noise: Figure = Field(description="The largest move that sampling alone explains; null if unknown.")
    beyond_noise: bool | None = Field(description="Null where the noise is unknown.")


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
    models: list[Switch] = Field(description="Segments whose selected model differs.")
    moves: list[Move]
