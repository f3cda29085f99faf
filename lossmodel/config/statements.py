"""What an expert may say about one uncertain number."""

from itertools import pairwise
from typing import Self

from pydantic import Field, model_validator

from lossmodel.config.base import Number, Positive, Probability, Section

FORMS = "mean with sd, between (with probability), quantiles, or fixed"


class Statement(Section):
    """A prior in exactly one of four forms."""

    mean: Number | None = Field(None, description="The expected value; give `sd` with it.")
    sd: Positive | None = Field(None, description="The standard deviation around `mean`.")
    between: tuple[Number, Number] | None = Field(None, description="A range, lower end first.")
    probability: Probability = Field(
        0.9, description="The chance of lying in `between`; the rest is split evenly between both sides."
    )
    quantiles: dict[Probability, Number] | None = Field(
        None, description="Two or more probabilities, each with the value that it lies below."
    )
    fixed: Number | None = Field(None, description="A value taken as known.")

    @model_validator(mode="after")
    def _one_sound_form(self) -> Self:
        if (self.mean is None) != (self.sd is None):
            raise ValueError("mean and sd go together: give both")
        given = [
            form for form in ("mean", "between", "quantiles", "fixed") if getattr(self, form) is not None
        ]
        if len(given) != 1:
            raise ValueError(f"give one of: {FORMS}; found {' and '.join(given) or 'none'}")
        if self.between is None and self.probability != 0.9:
            raise ValueError("probability belongs with between: give the range too")
        if self.quantiles is not None and len(self.quantiles) < 2:
            raise ValueError("give at least two quantiles, such as {0.5: 10000, 0.9: 30000}")
        for (_, lower), (_, upper) in pairwise(self.points):
            if lower >= upper:
                raise ValueError(
                    f"values must rise, found {lower:g} and then {upper:g}; use fixed for a known value"
                )
        return self

    @property
    def points(self) -> list[tuple[float, float]]:
        """The stated (probability, quantile) pairs, in order."""
        if self.between is not None:
            outside = (1 - self.probability) / 2
            return [(outside, self.between[0]), (1 - outside, self.between[1])]
        return sorted((self.quantiles or {}).items())

    def require_positive(self, name: str) -> None:
        stated = [self.mean, self.fixed, *(value for _, value in self.points)]
        lowest = min(value for value in stated if value is not None)
        if lowest <= 0:
            raise ValueError(f"{name} is always above 0, but its prior states {lowest:g}")
