"""A finished fit, which stores itself as plain arrays and JSON."""

from dataclasses import dataclass, field
from typing import BinaryIO, Self

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.families import FAMILIES
from lossmodel.findings import Finding
from lossmodel.results import FitResult, Method
from lossmodel.severity import Severity

SEVERITIES = ("severity", "plug_in")
PARTS = ("parameters", "weights", "floor", "masses", "chances")


@dataclass(frozen=True)
class Fit:
    facts: FitResult  # all but the estimates, which depend on the measures asked for
    severity: Severity | None = None  # the posterior, or EM's bootstrap; None if the fit failed
    plug_in: Severity | None = None  # one draw: the best guess of the parameters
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

    def save(self, file: BinaryIO) -> None:
        stored = {f"arrays/{name}": values for name, values in self.arrays.items()}
        for name in SEVERITIES:
            for part in PARTS:
                if (values := getattr(getattr(self, name), part, None)) is not None:
                    stored[f"{name}/{part}"] = values
        facts = np.frombuffer(self.facts.model_dump_json().encode(), dtype=np.uint8)
        np.savez(file, allow_pickle=False, facts=facts, **stored)

    @classmethod
    def load(cls, file: BinaryIO) -> Self:
        with np.load(file, allow_pickle=False) as stored:
            facts = FitResult.model_validate_json(stored["facts"].tobytes())
            groups: dict[str, dict] = {name: {} for name in ("arrays", *SEVERITIES)}
            for group, _, name in (key.partition("/") for key in stored if key != "facts"):
                groups[group][name] = stored[f"{group}/{name}"][()]
        families = tuple(FAMILIES[family] for family in facts.families)
        severity, plug_in = (
            Severity(families, **groups[name]) if groups[name] else None for name in SEVERITIES
        )
        return cls(facts, severity, plug_in, groups["arrays"])


def named_parameters(severity: Severity) -> dict[str, Floats]:
    """Each draw's parameters and weights, by their names in the results."""
    named = {}
    for k, family in enumerate(severity.families):
        named[f"components.{k}.weight"] = severity.weights[:, k]
        for p, name in enumerate(family.parameter_names):
            named[f"components.{k}.{name}"] = severity.parameters[:, k, p]
    return named | {f"masses.{m}.weight": weights for m, weights in enumerate(severity.mass_weights.T)}
