"""What an immature file lacks."""

from pydantic import BaseModel


class CompletionResult(BaseModel, frozen=True):
    pass
