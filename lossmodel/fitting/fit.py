"""A finished fit."""

from dataclasses import dataclass, field
from typing import Self

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.results import FitResult, Method
from lossmodel.severity.mixture import Mixture


@dataclass(frozen=True)
class Fit:
    facts: FitResult  # all but the estimates, which depend on the measures asked for
    severity: Mixture | None = None  # the posterior, or EM's bootstrap; None if the fit failed
    plug_in: Mixture | None = None  # one draw: the best guess of the parameters
    arrays: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def failed(cls, model: str, method: Method, reason: str) -> Self:
        finding = Finding(
            code="fit_failed",
            level="note",
            message=f"The {method} fit of {model} failed: {reason}",
            remedy="Check that its fixed values and priors allow the claims that were seen.",
        )
        return cls(FitResult(model=model, method=method, converged=False, findings=[finding]))


def named_parameters(severity: Mixture) -> dict[str, Floats]:
    """Each draw's parameters and weights, by their names in the results."""
    named = {}
    for k, family in enumerate(severity.families):
        named[f"components.{k}.weight"] = severity.weights[:, k]
        for p, name in enumerate(family.parameter_names):
            named[f"components.{k}.{name}"] = severity.parameters[:, k, p]
    return named | {f"masses.{m}.weight": weights for m, weights in enumerate(severity.mass_weights.T)}
