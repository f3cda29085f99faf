"""From a year's distribution in a sample of draws to the figures that are reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Literal, Self

import numpy as np

from lossmodel.aggregate.distribution import Distribution
from lossmodel.aggregate.sample import DrawSample
from lossmodel.arrays import Flags, Floats
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate
from lossmodel.results.annual import AnnualLoss
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator

CURVE_POINTS = 48
# The probabilities of the book's exceedance curves.
TAILS = np.unique(
    [0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.05, 0.01, 0.005, 0.001, *np.geomspace(0.6, 0.0012, 23)]
)[::-1]
WINDOW = 0.2  # of the tail probability, on each side of a VaR, over which its slope is taken


def near(level: Any) -> tuple[Any, Any]:
    """The levels on each side of a VaR."""
    half = WINDOW * np.minimum(level, 1 - level)
    return level - half, level + half


@dataclass(frozen=True)
class RiskMeasures:
    """What is kept of a distribution. Rows are VaR and then TVaR at each level."""

    levels: list[float]
    each: Posterior[Floats]  # (all draws, 2, levels)
    matching_error: Floats  # (2, levels): what sampling the draws adds to 1 / ESS
    predictive: Floats  # (2, levels)
    predictive_error: Floats
    amounts: Floats  # that the predictive year exceeds with the probabilities `TAILS`
    curves: list[Curve]
    error: float  # of the grid
    draws: int  # that had their own distribution

    @classmethod
    def of(cls, found: Posterior[Any], sample: DrawSample, levels: Sequence[float], error: float) -> Self:
        """From a `Distribution` or `Recoveries` for each sampled draw."""
        draws, wanted = found.draws, np.array(levels)

        def measured(one: Distribution) -> Floats:
            var = one.var(wanted)
            return np.stack([var, one.tvar(wanted, var)], axis=1)

        each = found.map(measured)
        pooled = draws.predictive_var(np.concatenate([wanted, *near(wanted), 1 - TAILS]), sample.weights)
        var, below, above, amounts = np.split(pooled, len(levels) * np.arange(1, 4))
        tvar = draws.tvar(wanted, var[None])
        slopes = (above - below) / np.subtract(*near(wanted)[::-1])
        errors = sample.error(np.stack([slopes * draws.survival(var[None]), tvar], axis=1))
        return cls(
            list(levels),
            sample.spread(each),
            sample.matching_error(each.draws),
            np.array([var, sample.weights @ tvar]),
            errors,
            amounts,
            _curves(found, sample.weights, var),
            error,
            len(sample),
        )

    def infinite_in(self, draws: Flags) -> Self:
        """A TVaR is infinite in just the draws whose mean is, whichever they were matched with."""
        each = self.each.draws.copy()
        finite = np.minimum(each[:, 1], each[:, 1].max(axis=0, where=np.isfinite(each[:, 1]), initial=0))
        each[:, 1] = np.where(draws[:, None], np.inf, np.maximum(finite, each[:, 0]))
        return replace(self, each=replace(self.each, draws=each))

    def within(self, least: "RiskMeasures | None", most: "RiskMeasures") -> Self:
        """Where next to nothing separates two losses, numerical errors could reverse their order."""
        order = self.each.draws.argsort(axis=0)
        ordered, point, predictive = (
            np.clip(part(self), part(least) if least else 0, part(most))
            for part in (
                lambda one: np.sort(one.each.draws, axis=0),
                lambda one: one.each.point,
                lambda one: one.predictive,
            )
        )
        np.put_along_axis(draws := np.empty_like(ordered), order, ordered, axis=0)
        return replace(self, each=replace(self.each, draws=draws, point=point), predictive=predictive)

    def described(
        self,
        view: Literal["gross", "ceded", "net"],
        mean: Estimate,
        estimator: Estimator,
        layer: int | None = None,
    ) -> AnnualLoss:
        def estimate(row: int, n: int) -> Estimate:
            known = {"predictive": self.predictive[row, n]} | (like_the_mean(mean) if row else {})
            values = self.each.map(itemgetter((slice(None), row, n)))
            found = estimator(("annual_var", "annual_tvar")[row], self.levels[n], values, **known)
            more = 1 + (found.ess or 0) * float(self.matching_error[row, n])
            errors = {
                "ess": found.ess and found.ess / more,
                "mc_error": found.mc_error and found.mc_error * more**0.5,
            }
            return found.model_copy(update=errors)

        var, tvar = ([estimate(row, n) for n in range(len(self.levels))] for row in range(2))
        return AnnualLoss(
            view=view,
            layer=layer,
            mean=mean,
            var=var,
            tvar=tvar,
            exceedance=self.curves,
            numerical_error=self.error,
            draws=self.draws,
        )


def like_the_mean(mean: Estimate) -> dict[str, Any]:
    """A TVaR exists just where the mean does."""
    missing = {"predictive": np.inf if mean.p_infinite else np.nan} if mean.predictive is None else {}
    return {"p_infinite": mean.p_infinite} | missing


def _curves(found: Posterior[Any], weights: Floats, var: Floats) -> list[Curve]:
    if not len(shown := var[(var > 0) & (var < np.inf)]):
        return []
    x = np.geomspace(
        shown[0] if var[0] > 0 and shown[0] < shown[-1] else shown[0] / 30, shown[-1], CURVE_POINTS
    )
    survival = found.draws.survival(x[None])
    low, high = np.quantile(survival, [0.05, 0.95], axis=0, weights=weights, method="inverted_cdf").tolist()
    return [
        Curve(name="predictive", x=x.tolist(), y=(weights @ survival).tolist(), low=low, high=high),
        Curve(name="plug-in", x=x.tolist(), y=found.point.survival(x[None])[0].tolist()),
    ]
