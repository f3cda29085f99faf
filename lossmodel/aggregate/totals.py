"""The book's total, with segments that are independent and with segments that move together."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from polars import thread_pool_size

from lossmodel.aggregate.compound import Compound, Independent
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import CURVE_POINTS, RiskMeasures, tails_of
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.arrays import Floats
from lossmodel.config.measures import Layer
from lossmodel.results.annual import ONE_IN_200, Headline, Total
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

LABELS = {
    "independent": "Segments independent: one's bad year says nothing about another's",
    "comonotonic": "Segments moving together: all have their bad years at once",
}
MOST_TABLES = 100_000  # segments times draws
MOST_THREADS = 8


def side_by_side() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(thread_pool_size(), MOST_THREADS))


@dataclass(frozen=True)
class Year:
    """One segment's year. Arrays end with the best guess."""

    severity: Severity
    counts: Counts
    cost: Floats
    layer_costs: dict[Layer, Floats]
    tails: RiskMeasures
    largest: float  # claim


def totals(years: list[Year], estimator: Estimator) -> list[Total]:
    levels = sorted(set.intersection(*(set(year.tails.levels) for year in years)))
    cost = np.sum([year.cost for year in years], axis=0)
    mean = estimator.unbounded("annual_mean", cost)
    frequency = estimator.average("frequency", None, np.sum([year.counts.mean for year in years], axis=0))
    layer_costs = [
        estimator.average(
            "annual_layer",
            (layer.attachment, layer.limit),
            np.sum([year.layer_costs[layer] for year in years], axis=0),
            extrapolated=layer.attachment + layer.limit > max(year.largest for year in years),
        )
        for layer in years[0].layer_costs
        if all(layer in year.layer_costs for year in years)
    ]
    found = []
    for dependence, tails in (
        ("independent", _independent(years, levels, estimator)),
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


def _independent(years: list[Year], levels: list[float], estimator: Estimator) -> RiskMeasures:
    """Draw by draw, the product of the segments' transforms."""
    stride = next((step for step in (1, 4) if len(years) * estimator.draws / step <= MOST_TABLES), 16)
    draws = estimator.every(stride)
    parts = [Compound(SurvivalTable(year.severity.take(draws)), year.counts.take(draws)) for year in years]
    with side_by_side() as threads:
        return tails_of(Independent(parts, threads.map), np.arange(len(draws)), levels)


def _comonotonic(years: list[Year], levels: list[float]) -> RiskMeasures:
    """Quantiles add up, and so do TVaRs."""
    places = [(year.tails, np.searchsorted(year.tails.levels, levels)) for year in years]
    each = np.sum([tails.each[:, place] for tails, place in places], axis=0)
    predictive = np.sum([tails.predictive[:, place] for tails, place in places], axis=0)
    probabilities, x = np.geomspace(1 - levels[0], 1 - levels[-1], CURVE_POINTS), np.zeros(CURVE_POINTS)
    for curve in (year.tails.curves[0] for year in years if year.tails.curves):
        logs = -np.log(np.maximum(np.array(curve.y, dtype=float), 1e-300))
        x += np.exp(np.interp(-np.log(probabilities) + 1e-6, logs, np.log(curve.x), left=-np.inf))
    curve = Curve(name="predictive", x=x[x > 0].tolist(), y=probabilities[x > 0].tolist())
    return RiskMeasures(levels, each, predictive, [curve], max(year.tails.error for year in years))
