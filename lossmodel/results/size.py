"""Claim size by year and by risk."""

from pydantic import BaseModel


class SizeResult(BaseModel, frozen=True):
    pass
