"""Past years, the forecast and its track record."""

from pydantic import BaseModel


class ForecastResult(BaseModel, frozen=True):
    pass


class BacktestYear(BaseModel, frozen=True):
    pass
