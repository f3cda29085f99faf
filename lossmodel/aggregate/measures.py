"""A year's loss, gross, ceded and net, as the figures that are reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from lossmodel.aggregate.compound import Compound, Loss, ceded, retained
from lossmodel.aggregate.distribution import Distribution
from lossmodel.aggregate.solver import solve
from lossmodel.arrays import Floats, Ints
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.reinsurance.aggregate_terms import NetOfTreaty, Recoveries
from lossmodel.results import Estimate
from lossmodel.results.annual import ONE_IN_200, AnnualLoss
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator

RETURN_LEVELS = (0.5, 0.9, 0.99, ONE_IN_200, 0.999)  # 2 to 1,000 years
CURVE_POINTS = 48
NOTABLE_ERROR = 0.005
TREATY_STRIDE = 16  # the loss net of aggregate terms is computed for every so many draws


@dataclass(frozen=True)
class RiskMeasures:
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

    def at_most(self, whole: "RiskMeasures") -> Self:
        """Where next to nothing is ceded, the grids' errors could put net a trifle above gross."""
        each, predictive = np.minimum(self.each, whole.each), np.minimum(self.predictive, whole.predictive)
        return replace(self, each=each, predictive=predictive)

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


def tails_of(loss: Loss, draws: Ints, levels: Sequence[float]) -> RiskMeasures:
    solution = solve(loss, draws, levels)
    return RiskMeasures.of(solution.distribution, levels, solution.error)


def layer_tails(
    gross: Compound, whole: RiskMeasures, layer: Layer, estimator: Estimator
) -> tuple[Floats, RiskMeasures, RiskMeasures]:
    """Each draw's expected recoveries, then the ceded and the net loss. `whole` is the gross loss."""
    everyone, levels = estimator.every(1), whole.levels
    in_layer = replace(gross, slices=ceded(layer.attachment, layer.limit))
    rest = replace(gross, slices=retained(layer.attachment, layer.limit))
    kept = tails_of(rest, everyone, levels).at_most(whole)
    if not layer.has_aggregate_terms:
        cost = gross.counts.mean * gross.sizes.severity.layer(*in_layer.slices[0])
        return cost, tails_of(in_layer, everyone, levels), kept
    losses = solve(in_layer, everyone, levels, layer.aggregate_deductible + (layer.aggregate_limit or 0))
    recoveries, few = Recoveries(losses.distribution, layer), estimator.every(TREATY_STRIDE)
    net, low, high = (tails_of(loss, few, levels) for loss in (NetOfTreaty(gross, layer, few), rest, gross))
    return (
        recoveries.stop_loss(0),
        RiskMeasures.of(recoveries, levels, losses.error),
        _anchored(net, (low, high), (kept, whole)),
    )


def _anchored(
    net: RiskMeasures, few: tuple[RiskMeasures, RiskMeasures], every: tuple[RiskMeasures, RiskMeasures]
) -> RiskMeasures:
    """A treaty's net loss lies between the net loss without aggregate terms and the gross loss.

    It is too dear to compute for every draw. So a few draws say where between the two it lies, and all
    draws say where the two are, which removes most of the noise and keeps net below gross.
    """

    def between(values: Floats, ends: list[Floats], moved: list[Floats]) -> Floats:
        share = np.nan_to_num((values - ends[0]) / (ends[1] - ends[0]), nan=1).clip(0, 1)
        return np.where(np.isfinite(moved[1]), moved[0] + share * (moved[1] - moved[0]), values)

    def at_same_ranks(some: Floats, full: Floats) -> Floats:
        ranks = some[..., :-1].argsort(stable=True).argsort() * TREATY_STRIDE + TREATY_STRIDE // 2
        return np.concatenate([np.take_along_axis(np.sort(full[..., :-1]), ranks, -1), full[..., -1:]], -1)

    moved = [at_same_ranks(some.each, full.each) for some, full in zip(few, every, strict=True)]
    each = between(net.each, [one.each for one in few], moved)
    predictive = between(net.predictive, [one.predictive for one in few], [one.predictive for one in every])
    return replace(net, each=np.minimum(each, moved[1]), predictive=predictive)
