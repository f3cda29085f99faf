"""The mixtures and baselines to fit."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from lossmodel.config.base import Positive, Section
from lossmodel.config.statements import Domain, Statement
from lossmodel.severity.families import FAMILIES, Parameter

MAX_COMPONENTS = 20


def require_known(name: str, known: Iterable[str], what: str) -> None:
    names = list(known)
    if name not in names:
        hint = "".join(f"did you mean {close}? " for close in get_close_matches(name, names, n=1))
        raise ValueError(f"{name!r} is not {what}: {hint}Choose from {', '.join(names)}")


def domain_of(parameter: Parameter) -> Domain:
    return "real" if parameter.kind == "location" else "positive"


class Component(Section):
    """One distribution in a mixture."""

    family: str = Field(description=f"One of {', '.join(FAMILIES)}.", json_schema_extra={"enum": [*FAMILIES]})
    priors: dict[str, Statement] = Field(
        {}, description="Priors by parameter name, or on `weight`; the rest stay weak."
    )

    @field_validator("family")
    @classmethod
    def _known_family(cls, family: str) -> str:
        require_known(family, FAMILIES, "a family")
        return family

    @model_validator(mode="after")
    def _priors_fit_the_family(self) -> Self:
        domains = {parameter.name: domain_of(parameter) for parameter in FAMILIES[self.family].parameters}
        domains["weight"] = "share"
        for name, statement in self.priors.items():
            require_known(name, domains, f"a parameter of {self.family}")
            statement.require_within(domains[name], name)
            if statement.table is not None or statement.improper:
                raise ValueError(f"{name}: tables and improper priors are for baselines only")
            if name == "weight" and any(view.uniform for view in statement.views):
                raise ValueError("a weight's range needs a probability below 1")
            if name == "weight" and statement.fixed is not None:
                raise ValueError("give known weights as the model's weights, such as weights: [0.9, 0.1]")
        return self


class Tail(Section):
    """A generalised Pareto tail, above a threshold that is averaged over."""

    family: Literal["generalised_pareto"] = Field("generalised_pareto", description="The only choice.")
    priors: dict[Literal["shape"], Statement] = Field(
        {}, description="A prior on `shape`, which is 1 / tail index, and negative for a bounded loss."
    )

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: object) -> object:
        return {"family": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _a_distribution(self) -> Self:
        for statement in self.priors.values():
            statement.require_within("real", "shape")
            if statement.table is not None or statement.improper or statement.fixed is not None:
                raise ValueError("shape: give a range or a distribution, such as between: [0.3, 0.7]")
        return self


class Model(Section):
    """A mixture, or a mixture spliced to a tail."""

    components: list[Component] = Field(
        [],
        max_length=MAX_COMPONENTS,
        description="The distributions that are mixed. A spliced model without them takes the average of the "
        "other models as its body.",
    )
    tail: Tail | None = Field(None, description="`generalised_pareto` makes the model a splice.")
    weights: list[Positive] | None = Field(
        None, description="Known shares of the losses that reach the floor. Without them, weights are fitted."
    )

    @model_validator(mode="after")
    def _weights_are_shares(self) -> Self:
        if not (self.components or self.tail):
            raise ValueError("give at least one of components, such as components: [{family: gamma}]")
        if self.weights is not None:
            if len(self.weights) != len(self.components):
                raise ValueError(f"give one weight for each of the {len(self.components)} components")
            if not math.isclose(sum(self.weights), 1, abs_tol=2e-3):
                raise ValueError(f"weights must add up to 1, found {sum(self.weights):g}")
        stated = any("weight" in component.priors for component in self.components)
        if stated and (self.weights is not None or len(self.components) == 1):
            raise ValueError("a weight has a prior, but the weights are known: keep one or the other")
        return self

    @classmethod
    def of(cls, *families: str) -> Self:
        return cls(components=[Component(family=family) for family in families])

    @property
    def free_parameters(self) -> int:
        total = sum(len(FAMILIES[component.family].parameters) for component in self.components)
        fixed = sum(prior.fixed is not None for part in self.components for prior in part.priors.values())
        return total - fixed + (len(self.components) - 1 if self.weights is None else 0)


POSITIVE_MODELS = {
    "pareto": Model.of("pareto"),
    "lognormal": Model.of("lognormal"),
    "burr": Model.of("burr"),
    "lognormal_pareto": Model.of("lognormal", "pareto"),
    "two_gammas": Model.of("gamma", "gamma"),
    "gamma_t": Model.of("gamma", "student_t"),
    "two_burrs": Model.of("burr", "burr"),
    "two_gammas_t": Model.of("gamma", "gamma", "student_t"),
    "three_gammas_t": Model.of("gamma", "gamma", "gamma", "student_t"),
}
SIGNED_MODELS = {
    "normal": Model.of("normal"),
    "student_t": Model.of("student_t"),
    "two_normals": Model.of("normal", "normal"),
    "two_student_t": Model.of("student_t", "student_t"),
}
SPLICED_MODELS = {"spliced": Model(tail=Tail())}
DEFAULT_MODELS = POSITIVE_MODELS | SPLICED_MODELS | SIGNED_MODELS
