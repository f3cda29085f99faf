"""The per-claim figures, each defined once for any severity."""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.measures import Layer, Loss, Measures
from lossmodel.findings import Finding
from lossmodel.posterior import Posterior
from lossmodel.results import At
from lossmodel.severity.base import Severity

type Key = tuple[str, At]
NEED_A_MEAN = ("mean", "tvar")


@dataclass(frozen=True)
class Figures:
    """The figures to report for one segment."""

    levels: list[float]
    limits: list[float]
    layers: list[tuple[float, float]]  # attachment and limit
    largest: float
    losses: dict[str, Loss]

    @classmethod
    def asked(cls, measures: Measures, floor: float, largest: float) -> tuple["Figures", list[Finding]]:
        """What the config asks for, less what lies below the floor, where nothing was seen."""
        limits = sorted(set(measures.limits)) or [largest]
        layers = list(dict.fromkeys((layer.attachment, layer.limit) for layer in measures.layers))
        refused = [f"the limited mean at {limit:,.10g}" for limit in limits if limit < floor]
        refused += [
            f"the layer {limit:,.10g} xs {attachment:,.10g}"
            for attachment, limit in layers
            if attachment < floor
        ]
        finding = Finding(
            code="below_floor",
            level="warning",
            message=f"Not given: {', '.join(refused)}. No loss below {floor:,.10g} was seen, so nothing "
            "is known there.",
            remedy="Ask for amounts at or above the floor, or supply the smaller claims.",
        )
        figures = cls(
            sorted(set(measures.levels)),
            [limit for limit in limits if limit >= floor],
            [layer for layer in layers if layer[0] >= floor],
            largest,
            measures.losses,
        )
        return figures, [finding] if refused else []

    def priced(self, measures: Measures) -> list[Layer]:
        """The layers that lie at or above the floor, with their aggregate terms."""
        return [one for one in dict.fromkeys(measures.layers) if (one.attachment, one.limit) in self.layers]

    def of(self, severity: Severity) -> dict[Key, Floats]:
        """Each figure, for each draw."""
        quantiles = {level: severity.var(level) for level in self.levels}
        values: dict[Key, Floats] = {("mean", None): severity.mean()}
        values |= {("var", level): var for level, var in quantiles.items()}
        values |= {("tvar", level): severity.tvar(level, var) for level, var in quantiles.items()}
        values |= {("limited_mean", limit): severity.limited_mean(limit) for limit in self.limits}
        return values | {("layer", layer): severity.layer(layer[0], sum(layer)) for layer in self.layers}

    def predictive(self, posterior: Posterior[Severity], values: dict[Key, Floats]) -> dict[Key, float]:
        """The same figures of the pooled distribution. Means average over draws; quantiles do not."""
        severity = posterior.draws
        pooled = {key: posterior.average(each) for key, each in values.items()}
        for level in self.levels:
            var = pooled["var", level] = severity.predictive_var(
                level, values["var", level], posterior.weights
            )
            pooled["tvar", level] = (
                posterior.average(severity.tvar(level, var)) if np.isfinite(var) else np.inf
            )
        return pooled

    def beyond_claims(self, key: Key, value: float) -> bool:
        quantity, at = key
        if isinstance(at, tuple):
            return sum(at) > self.largest
        return (at if quantity == "limited_mean" and at is not None else value) > self.largest
