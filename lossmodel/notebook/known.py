"""A model with every parameter fixed: a known curve, which is priced with no claims."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lossmodel.config import config_from
from lossmodel.config.study import Study
from lossmodel.findings import InputError
from lossmodel.portfolio.study import stated_severity
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate, FitResult
from lossmodel.results.charts import Curve
from lossmodel.risk.figures import Figures
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.predictive import Predictive


@dataclass(frozen=True)
class KnownCurve:
    severity: Predictive

    def charts(self) -> dict[str, list[Curve]]:
        levels = np.geomspace(0.99, 1e-4, 60)
        return {"known": [Curve(name="Model", x=self.severity.isf(levels).tolist(), y=levels.tolist())]}

    def __getattr__(self, name: str) -> Any:
        if name in ("idata", "to_pymc", "fit"):
            raise InputError("A known curve has no claims and no posterior.")
        raise AttributeError(name)


def _fixed(component: dict[str, Any]) -> dict[str, Any]:
    priors = component.get("priors", {})
    return {
        name: prior["fixed"]
        for name, prior in priors.items()
        if isinstance(prior, dict) and prior.get("fixed") is not None
    }


def is_known(model: dict[str, Any]) -> bool:
    parts = model["components"]
    return bool(parts and not model.get("tail") and (len(parts) == 1 or model.get("weights"))) and all(
        (family := FAMILIES.get(part.get("family"))) and set(family.parameter_names) == set(_fixed(part))
        for part in parts
    )


def known_curve(
    name: str, model: dict[str, Any], measures: dict[str, Any], threshold: float | None, signed: bool
) -> FitResult:
    parts, weights = model["components"], model.get("weights") or [1]
    if len(weights) != len(parts):
        raise InputError(f"Give one weight for each of the {len(parts)} components.")
    truth = [
        {"family": part["family"], "parameters": _fixed(part), "weight": weight}
        for part, weight in zip(parts, weights, strict=True)
    ]
    config = config_from({"claims": {"amount": "amount"}, "measures": measures, "study": {"truth": truth}})
    floor = float(threshold) if threshold is not None else -np.inf if signed else 0.0
    curve = stated_severity((config.study or Study()).truth or [], floor)
    figures, findings = Figures.asked(config.measures, floor, np.inf)
    estimates = [
        Estimate(
            quantity=quantity,
            at=at,
            **dict.fromkeys(("value", "low", "high", "predictive", "plug_in"), value),
        )
        for (quantity, at), (value,) in figures.of(curve).items()
        if at != np.inf
    ]
    families = [family.name for family in curve.families]
    result = FitResult(
        model=name, method="bayes", converged=True, families=families, estimates=estimates, findings=findings
    )
    return result.with_draws(KnownCurve(Predictive(Posterior(curve, curve))))
