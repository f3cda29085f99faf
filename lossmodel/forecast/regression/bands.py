"""Costs and exposure curves by band of sum insured."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.forecast.regression.business import Business
from lossmodel.forecast.regression.coding import Coding, Values, term_names
from lossmodel.forecast.regression.policies import Policies
from lossmodel.forecast.regression.scales import Scales
from lossmodel.posterior import Posterior
from lossmodel.results.charts import Curve
from lossmodel.results.size import Band
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity
from lossmodel.severity.insured import Cover

QUANTILES = (0.2, 0.4, 0.6, 0.8, 0.95)  # of the sums insured, near which bands meet
CLASSES = 3  # of sum insured within a band
DRAWS = 512
BOUNDED = 0.95  # a column is a sum insured if this share of the claims lie within it
SHARES = np.array([0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1])
NAMED = {"Y1": 1.5, "Y2": 2.0, "Y3": 3.0, "Y4": 4.0, "Lloyd's": 5.0}


def swiss_re_curve(c: Floats | float, share: Floats) -> Floats:
    """Bernegger's exposure curve G, with b = exp(3.1 - 0.15 c (1 + c)) and g = exp(c (0.78 + 0.12 c))."""
    b, g = np.exp(3.1 - 0.15 * c * (1 + c)), np.exp(c * (0.78 + 0.12 * c))
    return np.log(((g - 1) * b + (1 - g * b) * b**share) / (1 - b)) / np.log(g * b)


def nearest_swiss_re(curve: Floats) -> float:
    """The c whose curve lies least far from this one at `SHARES`, by least squares."""
    trials = np.arange(0, 201) / 20
    return float(trials[((swiss_re_curve(trials[:, None], SHARES) - curve) ** 2).sum(axis=1).argmin()])


@dataclass(frozen=True)
class Bands:
    column: str
    bounded: bool  # whether a loss stops at the column's value
    edges: list[tuple[float, float]]
    each: list[Business]  # with the sums insured as their limits

    @staticmethod
    def of(
        claims: Claims, values: Values, policies: Policies, coding: Coding, effects: Floats, config: Config
    ) -> "Bands | None":
        """By a `log` covariate: the limit for choice, and then one that the claims stay within."""
        deductible, limit = term_names(config.claims)
        names = [one.name for one in coding.numeric if one.logged and one.sd and one.name != deductible]

        def bounds(name: str) -> bool:
            sums = np.asarray(values[name])
            paid = claims.loss - claims.deductible
            return bool((paid / claims.trend <= sums * (1 + 1e-6))[sums > 0].mean() >= BOUNDED)

        if (column := min(names, key=lambda name: (name != limit, not bounds(name)), default=None)) is None:
            return None
        sums = np.asarray(policies.values[column])
        if not (known := np.isfinite(sums) & (sums > 0)).any():
            return None
        policies, sums = policies.take(known), sums[known]
        cuts = np.quantile(sums, QUANTILES, weights=policies.weights, method="inverted_cdf")
        cuts = np.array([0, *sorted({float(f"{cut:.1g}") for cut in cuts}), np.inf])
        policies = replace(policies, deductible=np.zeros(len(sums)), limit=sums)
        edges = [(low, high) for low, high in pairwise(cuts) if ((low <= sums) & (sums < high)).any()]
        each = [
            policies.take((low <= sums) & (sums < high)).business(coding, effects, CLASSES)
            for low, high in edges
        ]
        return Bands(column, bounds(column), edges, each)

    def results(self, scales: Scales, reference: Posterior[Severity], config: Config) -> list[Band]:
        reference, estimator, found = reference.thinned(DRAWS), Estimator(), []
        losses = np.array([scales.losses(business, reference.point.reaching).sum() for business in self.each])
        for (low, high), business, share in zip(self.edges, self.each, losses / losses.sum(), strict=True):
            covers = scales.covers(reference, business)
            mean = self._cost(covers, 0, np.inf)
            estimates = [estimator.unbounded("mean", mean)] + [
                estimator.average("layer", (layer.attachment, layer.limit), self._cost(covers, *layer.ends))
                for layer in config.measures.layers
            ]
            curves = _exposure_curve(covers) if self.bounded else {}
            found.append(Band(low=low, high=high, share=share, estimates=estimates, **curves))
        return found

    def _cost(self, covers: Posterior[list[Cover]], low: float, high: float) -> Posterior[Floats]:
        def cost(one: Cover) -> Floats:
            return one.share * one.severity.layer(
                low, max(min(high, one.limit), low) if self.bounded else high
            )

        return covers.map(lambda each: np.sum([cost(one) for one in each], axis=0))


def _exposure_curve(covers: Posterior[list[Cover]]) -> dict:
    """G(d) = E min(X, d V) / E min(X, V), for sums insured V."""
    costs = [
        sum(one.share * one.severity.layer(0, share * one.limit) for one in covers.draws) for share in SHARES
    ]
    low, middle, high = np.quantile(np.array(costs) / costs[-1], [0.05, 0.5, 0.95], axis=1).tolist()
    c, x = nearest_swiss_re(np.array(middle)), SHARES.tolist()
    return {
        "exposure_curve": Curve(name="Fitted", x=x, y=middle, low=low, high=high),
        "swiss_re_c": c,
        "swiss_re_name": min(NAMED, key=lambda name: abs(NAMED[name] - c)),
        "swiss_re_curve": Curve(name=f"Swiss Re, c = {c:g}", x=x, y=swiss_re_curve(c, SHARES).tolist()),
    }
