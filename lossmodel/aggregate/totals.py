"""The book's total, with segments that are independent and with segments that move together."""

from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

import numpy as np
from polars import thread_pool_size

from lossmodel.aggregate.compound import Compound, Independent
from lossmodel.aggregate.measures import CURVE_POINTS, AggregateLoss, RiskMeasures, tails_of
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.arrays import Floats
from lossmodel.posterior import Posterior
from lossmodel.results.annual import ONE_IN_200, Headline, Total
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator

LABELS = {
    "independent": "Segments independent: one's bad year says nothing about another's",
    "comonotonic": "Segments moving together: all have their bad years at once",
}
MOST_TABLES = 100_000  # segments times draws
MOST_THREADS = 8


def side_by_side() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(thread_pool_size(), MOST_THREADS))


def added(parts: list[Posterior[Floats]]) -> Posterior[Floats]:
    return parts[0].map(lambda *each: np.sum(each, axis=0), *parts[1:])


def totals(years: list[AggregateLoss], estimator: Estimator) -> list[Total]:
    levels = sorted(set.intersection(*(set(year.tails.levels) for year in years)))
    cost = added([year.cost for year in years])
    mean = estimator.unbounded("annual_mean", cost)
    frequency = estimator.average(
        "frequency", None, added([year.counts.map(lambda each: each.mean) for year in years])
    )
    layer_costs = [
        estimator.average(
            "annual_layer",
            (layer.attachment, layer.limit),
            added([year.layer_costs[layer] for year in years]),
            extrapolated=layer.attachment + layer.limit > max(year.largest for year in years),
        )
        for layer in years[0].layer_costs
        if all(layer in year.layer_costs for year in years)
    ]
    found = []
    for dependence, tails in (
        ("independent", _independent(years, levels, len(cost))),
        ("comonotonic", _comonotonic(years, levels)),
    ):
        annual = tails.described("gross", mean, estimator)
        headline = Headline(
            frequency=frequency, loss_cost=mean, one_in_200=annual.var_at(ONE_IN_200), layer_costs=layer_costs
        )
        found.append(
            Total.model_validate(
                {
                    "dependence": dependence,
                    "label": LABELS[dependence],
                    "headline": headline,
                    "annual": annual,
                }
            )
        )
    return found


def _independent(years: list[AggregateLoss], levels: list[float], draws: int) -> RiskMeasures:
    """Draw by draw, the product of the segments' transforms."""
    draws //= next((step for step in (1, 4) if len(years) * draws / step <= MOST_TABLES), 16)
    parts = [
        year.severity.thinned(draws).map(
            lambda each, counts: Compound(SurvivalTable(each), counts), year.counts
        )
        for year in years
    ]
    with side_by_side() as threads:
        whole = [
            Independent([getattr(one, name) for one in parts], threads.map) for name in ("draws", "point")
        ]
        return tails_of(Posterior(whole[0], whole[1], None, parts[0].chains), draws, levels)


def _comonotonic(years: list[AggregateLoss], levels: list[float]) -> RiskMeasures:
    """Quantiles add up, and so do TVaRs."""
    places = [(year.tails, np.searchsorted(year.tails.levels, levels)) for year in years]
    each = added([tails.each.map(itemgetter((..., place))) for tails, place in places])
    predictive = np.sum([tails.predictive[:, place] for tails, place in places], axis=0)
    probabilities, x = np.geomspace(1 - levels[0], 1 - levels[-1], CURVE_POINTS), np.zeros(CURVE_POINTS)
    for curve in (year.tails.curves[0] for year in years if year.tails.curves):
        logs = -np.log(np.maximum(np.array(curve.y, dtype=float), 1e-300))
        x += np.exp(np.interp(-np.log(probabilities) + 1e-6, logs, np.log(curve.x), left=-np.inf))
    curve = Curve(name="predictive", x=x[x > 0].tolist(), y=probabilities[x > 0].tolist())
    return RiskMeasures(levels, each, predictive, [curve], max(year.tails.error for year in years))
