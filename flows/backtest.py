"""Forecast one config's past years from what was known before each."""

from lossmodel.pipeline.backtest import backtest_config

__all__ = ["backtest_config"]
