"""The mixtures and baselines to fit."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self

from pydantic import Field, field_validator, model_validator

from lossmodel.config.base import Positive, Section
from lossmodel.config.statements import Statement
from lossmodel.families import FAMILIES

MAX_COMPONENTS = 20


def _require_known(name: str, known: Iterable[str], what: str) -> None:
    names = list(known)
    if name not in names:
        hint = "".join(f"did you mean {close}? " for close in get_close_matches(name, names, n=1))
        raise ValueError(f"{name!r} is not {what}: {hint}Choose from {', '.join(names)}")


class Component(Section):
    """One distribution in a mixture."""

    family: str = Field(description=f"One of {', '.join(FAMILIES)}.", json_schema_extra={"enum": [*FAMILIES]})
    priors: dict[str, Statement] = Field({}, description="Priors by parameter name; the rest stay weak.")

    @field_validator("family")
    @classmethod
    def _known_family(cls, family: str) -> str:
        _require_known(family, FAMILIES, "a family")
        return family

    @model_validator(mode="after")
    def _priors_fit_the_family(self) -> Self:
        kinds = {parameter.name: parameter.kind for parameter in FAMILIES[self.family].parameters}
        for name, statement in self.priors.items():
            _require_known(name, kinds, f"a parameter of {self.family}")
            if kinds[name] != "location":
                statement.require_positive(name)
        return self


class Model(Section):
    """A mixture."""

    components: list[Component] = Field(
        min_length=1, max_length=MAX_COMPONENTS, description="The distributions that are mixed."
    )
    weights: list[Positive] | None = Field(
        None, description="Known shares of the losses that reach the floor. Without them, weights are fitted."
    )

    @model_validator(mode="after")
    def _weights_are_shares(self) -> Self:
        if self.weights is not None:
            if len(self.weights) != len(self.components):
                raise ValueError(f"give one weight for each of the {len(self.components)} components")
            if not math.isclose(sum(self.weights), 1, abs_tol=2e-3):
                raise ValueError(f"weights must add up to 1, found {sum(self.weights):g}")
        if self.free_parameters == 0:
            raise ValueError("every parameter is fixed, so there is nothing to fit: leave one uncertain")
        return self

    @classmethod
    def of(cls, *families: str) -> Self:
        return cls(components=[Component(family=family) for family in families])

    @property
    def free_parameters(self) -> int:
        total = sum(len(FAMILIES[component.family].parameters) for component in self.components)
        fixed = sum(prior.fixed is not None for part in self.components for prior in part.priors.values())
        return total - fixed + (len(self.components) - 1 if self.weights is None else 0)


# Among tied models of one size the earlier is selected, so heavier tails come first.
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
DEFAULT_MODELS = POSITIVE_MODELS | SIGNED_MODELS

BASELINE_PARAMETERS = {"exponential": "rate", "pareto": "alpha"}


class Baseline(Section):
    """A one-family model whose posterior is exact."""

    priors: dict[str, Statement] = Field({}, description="Priors by parameter name; without them, weak ones.")


class Baselines(Section):
    """The conjugate baselines to run. Name one with no settings to give it weak priors."""

    exponential: Baseline | None = Field(
        None, description="Exponential above the floor; a Gamma prior on `rate`."
    )
    pareto: Baseline | None = Field(None, description="Pareto from the floor; a Gamma prior on `alpha`.")

    @model_validator(mode="before")
    @classmethod
    def _bare_names(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: {} if baseline is None else baseline for name, baseline in given.items()}
        return given

    @model_validator(mode="after")
    def _priors_fit_the_baseline(self) -> Self:
        for name, baseline in self.chosen.items():
            for parameter, statement in baseline.priors.items():
                _require_known(parameter, [BASELINE_PARAMETERS[name]], f"a parameter of the {name} baseline")
                statement.require_positive(parameter)
                if statement.fixed is not None:
                    raise ValueError(f"with {parameter} fixed, the {name} baseline has nothing to fit")
        return self

    @property
    def chosen(self) -> dict[str, Baseline]:
        return {name: baseline for name, baseline in self if baseline is not None}
