"""A year's loss, gross, ceded and net, as the figures that are reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from lossmodel.annual.compound import Compound, ceded, retained
from lossmodel.annual.distribution import Distribution
from lossmodel.annual.estimates import Estimator
from lossmodel.annual.solver import solve
from lossmodel.annual.treaty import NetOfTreaty, Recoveries
from lossmodel.arrays import Floats
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.results import Estimate
from lossmodel.results.annual import ONE_IN_200, AnnualLoss
from lossmodel.results.charts import Curve

RETURN_LEVELS = (0.5, 0.9, 0.99, ONE_IN_200, 0.999)  # 2 to 1,000 years
CURVE_POINTS = 48
NOTABLE_ERROR = 0.005
LAYER_STRIDE, TREATY_STRIDE = 4, 16  # a layer's distributions use every so many draws


@dataclass(frozen=True)
class Tails:
    """What is kept of a distribution. Rows are VaR and then TVaR at each level."""

    levels: list[float]
    each: Floats  # (2, levels, draws + 1)
    predictive: Floats  # (2, levels)
    curves: list[Curve]
    error: float

    @classmethod
    def of(cls, found: Distribution | Recoveries, levels: Sequence[float], error: float) -> Self:
        draws, best = found.take(slice(-1)), found.take(slice(-1, None))
        var, pooled = (
            [found.var(level) for level in levels],
            [draws.predictive_var(level) for level in levels],
        )
        each = np.array([var, list(map(found.tvar, levels, var))])
        predictive = np.array(
            [pooled, [draws.tvar(*pair).mean() for pair in zip(levels, pooled, strict=True)]]
        )
        shown = [amount for amount in pooled if 0 < amount < np.inf]
        if not shown:
            return cls(list(levels), each, predictive, [], error)
        x = np.geomspace(
            shown[0] if pooled[0] > 0 and shown[0] < shown[-1] else shown[0] / 30, shown[-1], CURVE_POINTS
        )
        survival = np.array([draws.survival(amount) for amount in x])
        low, high = np.quantile(survival, [0.05, 0.95], axis=1).tolist()
        curves = [
            Curve(name="predictive", x=x.tolist(), y=survival.mean(axis=1).tolist(), low=low, high=high),
            Curve(name="plug-in", x=x.tolist(), y=[best.survival(amount)[0] for amount in x]),
        ]
        return cls(list(levels), each, predictive, curves, error)

    def described(
        self,
        view: Literal["gross", "ceded", "net"],
        mean: Estimate,
        estimator: Estimator,
        layer: int | None = None,
    ) -> AnnualLoss:
        var, tvar = (
            list(zip(self.levels, each, pooled, strict=True))
            for each, pooled in zip(self.each, self.predictive, strict=True)
        )
        # A TVaR exists just where the mean does.
        known: dict[str, Any] = {"p_infinite": mean.p_infinite}
        return AnnualLoss(
            view=view,
            layer=layer,
            mean=mean,
            var=[estimator("annual_var", level, values, predictive=pooled) for level, values, pooled in var],
            tvar=[
                estimator(
                    "annual_tvar",
                    level,
                    values,
                    predictive=None if mean.predictive is None else pooled,
                    **known,
                )
                for level, values, pooled in tvar
            ],
            exceedance=self.curves,
            numerical_error=self.error,
            draws=self.each.shape[-1] - 1,
        )


def grid_findings(annual: list[AnnualLoss]) -> list[Finding]:
    return [
        Finding(
            code="grid_error",
            level="warning",
            message=f"The VaRs and TVaRs of the {loss.view} annual loss may be off by "
            f"{loss.numerical_error:.1%}, even on the finest grid.",
            remedy="Allow for it beside their intervals.",
        )
        for loss in annual
        if (loss.numerical_error or 0) > NOTABLE_ERROR
    ]


def gross_tails(gross: Compound, levels: Sequence[float], estimator: Estimator) -> Tails:
    solution = solve(gross, estimator.every(1), levels)
    return Tails.of(solution.distribution, levels, solution.error)


def layer_tails(
    gross: Compound, layer: Layer, levels: Sequence[float], estimator: Estimator
) -> tuple[Floats, Tails, Tails]:
    """The expected recoveries of every draw, then the ceded and the net loss."""
    in_layer = replace(gross, slices=ceded(layer.attachment, layer.limit))
    if not layer.has_aggregate_terms:
        rest = replace(gross, slices=retained(layer.attachment, layer.limit))
        solutions = [solve(part, estimator.every(LAYER_STRIDE), levels) for part in (in_layer, rest)]
        paid, kept = (Tails.of(solution.distribution, levels, solution.error) for solution in solutions)
        return gross.counts.mean * gross.sizes.severity.layer(*in_layer.slices[0]), paid, kept
    losses = solve(
        in_layer, estimator.every(1), levels, layer.aggregate_deductible + (layer.aggregate_limit or 0)
    )
    recoveries, draws = Recoveries(losses.distribution, layer), estimator.every(TREATY_STRIDE)
    net = solve(NetOfTreaty(gross, layer, draws), draws, levels)
    return (
        recoveries.stop_loss(0),
        Tails.of(recoveries, levels, losses.error),
        Tails.of(net.distribution, levels, net.error),
    )
