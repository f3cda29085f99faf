"""The settings of the runtime study."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lossmodel.config.base import Number, Positive, Probability, Section
from lossmodel.config.models import MAX_COMPONENTS, domain_of, require_known
from lossmodel.severity.families import FAMILIES


class TrueComponent(Section):
    """One component of a mixture to draw from."""

    family: str = Field(description=f"One of {', '.join(FAMILIES)}.", json_schema_extra={"enum": [*FAMILIES]})
    weight: Positive = Field(1.0, description="Its share, in proportion to the others'.")
    parameters: dict[str, Number] = Field(description="A value for each of the family's parameters.")

    @model_validator(mode="after")
    def _whole(self) -> Self:
        require_known(self.family, FAMILIES, "a family")
        family = FAMILIES[self.family]
        for name in self.parameters:
            require_known(name, family.parameter_names, f"a parameter of {self.family}")
        for parameter in family.parameters:
            if parameter.name not in self.parameters:
                raise ValueError(f"{self.family} needs a value for {parameter.name}")
            if domain_of(parameter) == "positive" and self.parameters[parameter.name] <= 0:
                raise ValueError(
                    f"{parameter.name} must be above 0, found {self.parameters[parameter.name]:g}"
                )
        return self


class Study(Section):
    """Run time and precision by sample size."""

    sizes: list[Annotated[int, Field(ge=10, le=10_000_000)]] = Field(
        [200, 2000, 20000], min_length=1, max_length=30, description="The numbers of claims to fit."
    )
    repeats: int = Field(3, ge=1, le=100, description="Samples of each size; medians are reported.")
    level: Probability = Field(0.99, description="The level of the VaR whose width and error are reported.")
    truth: list[TrueComponent] | None = Field(
        None,
        min_length=1,
        max_length=MAX_COMPONENTS,
        description="A mixture to draw from. Without it, samples come from the largest segment's claims.",
    )
