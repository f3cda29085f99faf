"""A year's loss, gross, ceded and net, as the figures that are reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Literal, Self

import numpy as np

from lossmodel.aggregate.compound import Compound, ceded, retained
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.distribution import Distribution
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.arrays import Floats, Ints
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.aggregate_terms import NetOfTreaty, Recoveries
from lossmodel.results import Estimate
from lossmodel.results.annual import ONE_IN_200, AnnualLoss
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

RETURN_LEVELS = (0.5, 0.9, 0.99, ONE_IN_200, 0.999)  # 2 to 1,000 years
CURVE_POINTS = 48
NOTABLE_ERROR = 0.005
TREATY_STRIDE = 16  # the loss net of aggregate terms is computed for every so many draws


@dataclass(frozen=True)
class RiskMeasures:
    """What is kept of a distribution. Rows are VaR and then TVaR at each level."""

    levels: list[float]
    each: Posterior[Floats]  # (draws, 2, levels)
    predictive: Floats  # (2, levels)
    curves: list[Curve]
    error: float

    @classmethod
    def of(cls, found: Posterior[Any], levels: Sequence[float], error: float) -> Self:
        """From a `Distribution` or `Recoveries`."""

        def measured(one: Distribution | Recoveries) -> Floats:
            var = [one.var(level) for level in levels]
            return np.moveaxis(np.array([var, list(map(one.tvar, levels, var))]), -1, 0)

        draws, best, each = found.draws, found.point, found.map(measured)
        pooled = [draws.predictive_var(level) for level in levels]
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
        each, predictive = (
            self.each.map(np.minimum, whole.each),
            np.minimum(self.predictive, whole.predictive),
        )
        return replace(self, each=each, predictive=predictive)

    def described(
        self,
        view: Literal["gross", "ceded", "net"],
        mean: Estimate,
        estimator: Estimator,
        layer: int | None = None,
    ) -> AnnualLoss:
        var, tvar = (
            [
                (level, self.each.map(itemgetter((slice(None), row, n))), self.predictive[row, n])
                for n, level in enumerate(self.levels)
            ]
            for row in range(2)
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
                    predictive=pooled
                    if mean.predictive is not None
                    else np.inf
                    if mean.p_infinite
                    else np.nan,
                    **known,
                )
                for level, values, pooled in tvar
            ],
            exceedance=self.curves,
            numerical_error=self.error,
            draws=len(self.each),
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


@dataclass(frozen=True)
class AggregateLoss:
    """One segment's year."""

    severity: Posterior[Severity]
    counts: Posterior[Counts]
    cost: Posterior[Floats]
    layer_costs: dict[Layer, Posterior[Floats]]
    tails: RiskMeasures
    largest: float  # claim


def annual_losses(
    severity: Posterior[Severity],
    counts: Posterior[Counts],
    layers: list[Layer],
    levels: list[float],
    largest: float,
    estimator: Estimator,
) -> tuple[AggregateLoss, list[AnnualLoss]]:
    """The gross loss first, then the ceded and the net loss of each layer."""
    ends = [end for layer in layers for end in layer.ends]
    gross = severity.map(lambda each, number: Compound(SurvivalTable(each, ends), number), counts)
    cost = severity.map(lambda each, number: number.mean * each.mean(), counts)
    tails, layer_costs = tails_of(gross, len(cost), levels), {}
    annual = [tails.described("gross", estimator.unbounded("annual_mean", cost), estimator)]
    for place, layer in enumerate(layers):
        paid, ceded, net = layer_tails(gross, tails, layer)
        layer_costs[layer] = paid
        annual += [
            ceded.described("ceded", estimator.average("annual_mean", None, paid), estimator, place),
            net.described(
                "net", estimator.unbounded("annual_mean", cost.map(np.subtract, paid)), estimator, place
            ),
        ]
    return AggregateLoss(severity, counts, cost, layer_costs, tails, largest), annual


def _solved(
    loss: Posterior[Any], rows: Ints, levels: Sequence[float], reach: float = 0.0
) -> tuple[Posterior[Distribution], float]:
    draws, point = solve(loss.draws, rows, levels, reach), solve(loss.point, np.arange(1), levels, reach)
    return Posterior(
        draws.distribution, point.distribution, None, loss.chains and loss.chains.take(rows)
    ), draws.error


def tails_of(loss: Posterior[Any], draws: int, levels: Sequence[float], stride: int = 1) -> RiskMeasures:
    """Of a `Loss` with this many draws."""
    found, error = _solved(loss, np.arange(0, draws, stride), levels)
    return RiskMeasures.of(found, levels, error)


def layer_tails(
    gross: Posterior[Compound], whole: RiskMeasures, layer: Layer
) -> tuple[Posterior[Floats], RiskMeasures, RiskMeasures]:
    """Each draw's expected recoveries, then the ceded and the net loss. `whole` is the gross loss."""
    draws, levels = len(whole.each), whole.levels
    in_layer = gross.map(lambda each: replace(each, slices=ceded(layer.attachment, layer.limit)))
    rest = gross.map(lambda each: replace(each, slices=retained(layer.attachment, layer.limit)))
    kept = tails_of(rest, draws, levels).at_most(whole)
    if not layer.has_aggregate_terms:
        cost = gross.map(lambda each: each.counts.mean * each.sizes.severity.layer(*layer.ends))
        return cost, tails_of(in_layer, draws, levels), kept
    reach = layer.aggregate_deductible + (layer.aggregate_limit or 0)
    losses, error = _solved(in_layer, np.arange(draws), levels, reach)
    recoveries = losses.map(lambda each: Recoveries(each, layer))
    treaty = gross.map(lambda each: NetOfTreaty(each, layer, np.arange(0, len(each.counts), TREATY_STRIDE)))
    net, low, high = (tails_of(loss, draws, levels, TREATY_STRIDE) for loss in (treaty, rest, gross))
    return (
        recoveries.map(lambda each: each.stop_loss(0)),
        RiskMeasures.of(recoveries, levels, error),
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

    def at_same_ranks(some: Posterior[Floats], full: Posterior[Floats]) -> Posterior[Floats]:
        ranks = (
            (2 * some.draws.argsort(axis=0, stable=True).argsort(axis=0) + 1) * len(full) // (2 * len(some))
        )
        return Posterior(np.take_along_axis(np.sort(full.draws, axis=0), ranks, 0), full.point)

    moved = [at_same_ranks(some.each, full.each) for some, full in zip(few, every, strict=True)]
    each = net.each.map(
        lambda values, *ends: np.minimum(between(values, list(ends[:2]), list(ends[2:])), ends[3]),
        *(one.each for one in few),
        *moved,
    )
    predictive = between(net.predictive, [one.predictive for one in few], [one.predictive for one in every])
    return replace(net, each=each, predictive=predictive)
