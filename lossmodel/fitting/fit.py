"""A finished fit."""

from dataclasses import dataclass, field
from typing import Any, Self

from lossmodel.arrays import Floats
from lossmodel.findings import Finding
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate, FitResult, Method
from lossmodel.severity.mixture import Mixture


@dataclass(frozen=True)
class Fit:
    facts: FitResult  # all but the estimates, which depend on the measures asked for
    posterior: Posterior[Any] | None = None  # of a `Severity`; for EM its bootstrap; None if the fit failed
    arrays: dict[str, Floats] = field(default_factory=dict)
    own_parameters: dict[str, Posterior[Floats]] | None = None  # where they are not those of a mixture

    @classmethod
    def failed(cls, model: str, method: Method, reason: str) -> Self:
        finding = Finding(
            code="fit_failed",
            level="note",
            message=f"The {method} fit of {model} failed: {reason}",
            remedy="Check that its fixed values and priors allow the claims that were seen.",
        )
        return cls(FitResult(model=model, method=method, converged=False, findings=[finding]))

    @property
    def parameters(self) -> dict[str, Posterior[Floats]]:
        """By their names in the results."""
        if self.own_parameters is not None or (posterior := self.posterior) is None:
            return self.own_parameters or {}
        point = named_parameters(posterior.point)
        return {
            name: Posterior(draws, point[name], posterior.weights, posterior.chains)
            for name, draws in named_parameters(posterior.draws).items()
        }

    def result(self, estimates: list[Estimate], **more: Any) -> FitResult:
        sizes = [one.ess for one in estimates if one.ess and "." not in one.quantity]
        ess = self.facts.ess and min([self.facts.ess, *sizes])
        return self.facts.model_copy(update={"estimates": estimates, "ess": ess, **more})


def named_parameters(severity: Mixture) -> dict[str, Floats]:
    """Each draw's parameters and weights, by their names in the results."""
    named = {}
    for k, family in enumerate(severity.families):
        named[f"components.{k}.weight"] = severity.weights[:, k]
        for p, name in enumerate(family.parameter_names):
            named[f"components.{k}.{name}"] = severity.parameters[:, k, p]
    return named | {f"masses.{m}.weight": weights for m, weights in enumerate(severity.mass_weights.T)}
