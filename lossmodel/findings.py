"""Findings and refusals. A finding is data that travels with the results; a refusal stops the run."""

from typing import Literal

from pydantic import BaseModel


class Finding(BaseModel, frozen=True):
    code: str
    level: Literal["note", "warning", "error"]
    message: str
    remedy: str = ""


class InputError(Exception):
    """Bad config or data. The message names file, line or row, what was found and what to do."""
