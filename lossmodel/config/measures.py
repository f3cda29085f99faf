"""The figures to report."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from lossmodel.config.base import Number, Positive, Probability, Section


class Layer(Section):
    """A per-claim layer: `limit` in excess of `attachment`."""

    limit: Positive = Field(description="The width of the layer.")
    attachment: Number = Field(description="The ground-up loss at which it starts to pay.")
    aggregate_deductible: Number = Field(
        0.0, ge=0, description="The part of a year's losses to the layer that is not recovered."
    )
    aggregate_limit: Positive | None = Field(None, description="The most that the layer pays in a year.")

    @property
    def ends(self) -> tuple[float, float]:
        return self.attachment, self.attachment + self.limit

    @property
    def has_aggregate_terms(self) -> bool:
        return self.aggregate_deductible > 0 or self.aggregate_limit is not None


class Loss(Section):
    """The cost of a wrong estimate. The point estimate makes its posterior average least."""

    kind: Literal["linear", "squared", "power", "weighted_squared", "zero_one"] = Field(
        description="How the cost grows with the error."
    )
    under: Positive = Field(1.0, description="The weight on an estimate that is too low.")
    over: Positive = Field(1.0, description="The weight on an estimate that is too high.")
    power: Number | None = Field(
        None,
        ge=-8,
        le=8,
        description="For `power`, the exponent of the error. For `weighted_squared`, the squared error is "
        "weighted by the true value to this power: -2 gives the squared relative error.",
    )

    @model_validator(mode="after")
    def _settings_fit_the_kind(self) -> Self:
        if (self.power is None) == (self.kind in ("power", "weighted_squared")):
            raise ValueError("power goes with the kinds power and weighted_squared, which both need it")
        if self.kind == "power" and self.error_power <= 0:
            raise ValueError(f"power must be above 0, found {self.power:g}")
        if self.kind == "zero_one" and self.under != self.over:
            raise ValueError("zero_one takes no weights")
        return self

    @property
    def error_power(self) -> float:
        return {"linear": 1.0, "power": self.power or 0.0}.get(self.kind, 2.0)

    @property
    def weight_power(self) -> float:
        return (self.power or 0.0) if self.kind == "weighted_squared" else 0.0


class Measures(Section):
    """Figures per claim."""

    levels: list[Probability] = Field(
        [0.5, 0.9, 0.99, 0.995], max_length=100, description="Levels of VaR and TVaR."
    )
    limits: list[Number] = Field(
        [],
        max_length=100,
        description="Limits for limited means. Without any, the largest claim is the limit.",
    )
    layers: list[Layer] = Field([], max_length=100, description="Layers to cost.")
    losses: dict[str, Loss] = Field(
        {}, description="Named loss functions, beside squared, absolute and zero_one, which are always given."
    )

    @field_validator("losses")
    @classmethod
    def _own_names(cls, losses: dict[str, Loss]) -> dict[str, Loss]:
        for name in losses.keys() & {"squared", "absolute", "zero_one"}:
            raise ValueError(f"{name} is always given: choose another name for this loss")
        return losses
