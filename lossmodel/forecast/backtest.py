"""Forecasts of past years, beside what happened."""

from dataclasses import dataclass, field

import numpy as np

from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.frequency import Frequency
from lossmodel.forecast.size import SizeModel
from lossmodel.posterior import Posterior
from lossmodel.results.forecast import BacktestYear, ForecastResult
from lossmodel.severity.base import Severity


@dataclass(frozen=True)
class Backtest:
    years: list[BacktestYear] = field(default_factory=list)
    result: ForecastResult | None = None
    findings: list[Finding] = field(default_factory=list)


def backtest(
    completion: Completion,
    size: SizeModel,
    reference: Posterior[Severity],
    frequency: Frequency,
    config: Config,
    rng: np.random.Generator,
) -> Backtest:
    """`reference` is the reported fit to `size.claims`, before `size.apply`."""
    return Backtest()
