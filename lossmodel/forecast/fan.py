"""The forecast year's total and count as quantiles, to set beside the past years."""

import numpy as np

from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.measures import AggregateLoss
from lossmodel.aggregate.tails import TAILS
from lossmodel.arrays import Floats
from lossmodel.results.charts import Curve
from lossmodel.results.forecast import ForecastResult
from lossmodel.results.size import SizeResult

FAN = [0.05, 0.25, 0.5, 0.75, 0.95]


def yearly_rates(counts: Counts, rng: np.random.Generator) -> Floats:
    """Each draw's mean, times a year's own noise."""
    contagion = counts.contagion.clip(1e-12)
    return counts.mean * rng.gamma(1 / contagion, contagion)


def claim_counts(loss: AggregateLoss, seen_share: float, rng: np.random.Generator) -> Floats:
    """Equally likely numbers of claims in the year."""
    rates = np.sum([yearly_rates(source.counts.draws, rng) for source in loss.sources], axis=0)
    return rng.poisson(np.tile(rates, 4) * seen_share).astype(float)


def with_fan(
    result: ForecastResult, size: SizeResult | None, insured: AggregateLoss, rng: np.random.Generator
) -> ForecastResult:
    """The past's level of the total is the forecast's median, taken back by the levels of count and size."""
    totals = np.interp(FAN, 1 - TAILS, insured.tails.amounts)
    years, count = np.array(result.count.x), np.array(result.count.y)
    prices, trend = np.ones(len(years)), size.trend if size else None
    if trend and trend.basis == "stated":
        prices = (1 + (trend.rate.value or 0)) ** (years - result.year)
    elif trend and trend.level:
        prices = np.interp(years, trend.level.x, np.array(trend.level.y, dtype=float))
    level = totals[FAN.index(0.5)] * count * prices / (count[-1] * prices[-1])
    counts = claim_counts(insured, result.seen_share, rng)
    fans = {
        "total": Curve(name="total", x=result.count.x, y=level.tolist()),
        "fan": Curve(name="total", x=FAN, y=totals.tolist()),
        "count_fan": Curve(name="claims", x=FAN, y=np.quantile(counts, FAN, method="inverted_cdf").tolist()),
    }
    return result.model_copy(update=fans)
