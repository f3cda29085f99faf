"""Inflation in claim size."""

from typing import Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from lossmodel.config.base import Number, Positive
from lossmodel.config.statements import FORMS, Statement
from lossmodel.config.values import Year, YearOrDate, first_day


class Trend(Statement):
    """Inflation: a rate or an index, taken as stated, or a prior on the yearly rate, which the claims update.

    It moves each claim's amount, threshold, deductible and limit together.
    """

    to: YearOrDate | None = Field(
        None,
        description="The date whose money the results are in. A year means its middle. "
        "Default: the forecast year.",
    )
    rate: Number | None = Field(None, description="A yearly rate, such as `4%`. 0 is no trend.")
    index: dict[Year, Positive] | None = Field(
        None, description="Instead of a rate, an index for each year of loss and for the year of `to`."
    )

    @property
    def stated(self) -> bool:
        """True for a rate or an index, which is applied as the claims are read."""
        return self.rate is not None or self.index is not None

    @model_validator(mode="before")
    @classmethod
    def _a_known_value_is_a_rate(cls, given: Any) -> Any:
        if isinstance(given, dict) and "fixed" in given and "rate" not in given:
            return {"rate" if key == "fixed" else key: value for key, value in given.items()}
        return given

    @model_validator(mode="after")
    def _one_sound_form(self) -> Self:
        forms = [form for form in ("rate", "index", *FORMS) if getattr(self, form) is not None]
        if len(forms) != 1 or self.table:
            raise ValueError("give either rate or index, or one prior such as {between: [2%, 6%]}")
        if not self.stated:
            super()._one_sound_form()  # type: ignore[operator]
            self.require_within("real", "a trend")
            if self.improper:
                raise ValueError("a prior on the trend must be a proper distribution: give values above 0")
        centres = [view.normal.mean for view in self.views if view.normal]
        for rate in [self.rate or 0, *centres, *(rate for view in self.views for rate in view._values())]:
            if not -0.5 < rate < 1:
                raise ValueError(f"must lie between -50% and 100%, found {rate:g}. Did you mean {rate:g}%?")
        if self.index is not None and self.to is not None and first_day(self.to).year not in self.index:
            raise ValueError(f"add {first_day(self.to).year}, the year of `to`, to the index")
        return self

    @model_serializer(mode="wrap")
    def _without_a_priors_defaults(self, usual: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        unused = ("probability", "weight") if self.stated else ()
        return {key: value for key, value in usual(self).items() if key not in unused}
