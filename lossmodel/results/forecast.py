"""Next year beside the past years, and how such forecasts have fared.

Totals are of the insured loss, in the money of each year, for the claims that are in the file.
"""

from math import inf
from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.formatting import amount, counted, percent
from lossmodel.results.charts import Curve
from lossmodel.results.fits import Figure

type Rule = Literal["all_years", "last_five", "trend_line"]


class PastYear(BaseModel, frozen=True):
    year: int
    total: float = Field(description="What the year's claims in the file cost, after deductibles and limits.")
    count: int
    typical: float | None = Field(description="The median ground-up claim; null for a year with none.")
    covered: float = Field(description="The share of the year's claims that the file is expected to hold.")


class Outcome(BaseModel, frozen=True):
    """What happened, and the forecast's median and 90% interval."""

    actual: float
    median: Figure
    low: Figure
    high: Figure
    percentile: float = Field(description="The forecast's probability of less, plus half that of a tie.")

    @property
    def inside(self) -> bool:
        return (self.low or 0) <= self.actual and (self.high is None or self.actual <= self.high)


class LayerOutcome(Outcome, frozen=True):
    attachment: float
    limit: float


class BacktestYear(Outcome, frozen=True):
    """A year's total, forecast from the years before it."""

    year: int
    count: Outcome | None = None
    layers: list[LayerOutcome] = Field([], description="Of the ground-up loss, before aggregate terms.")
    score: Figure = Field(None, description="The mean pinball loss of the log total. Lower is better.")
    rules: dict[Rule, Figure] = Field({}, description="The same score of each rule of thumb.")


class TrackRecord(BaseModel, frozen=True):
    """The backtest's years together."""

    years: int
    coverage: float = Field(description="The share of totals inside their 90% interval.")
    count_coverage: float
    layer_coverage: float | None = Field(description="Over all layers and years; null with no layers.")
    score: Figure = Field(description="The mean of the years' scores.")
    rules: dict[Rule, Figure] = Field(
        description="That of a Student-t forecast from the log totals of all earlier years, of the last "
        "five, and around their trend line."
    )
    p_value: float = Field(description="The probability that a sound forecast misses by as much.")
    passes: bool = Field(description="False where that is below 1%: the forecast is then not usable.")


class ForecastResult(BaseModel, frozen=True):
    year: int = Field(description="The year that the figures are for.")
    frequency: Literal["moving", "constant"]
    years: list[PastYear] = Field(description="Every year of the experience, empty or not.")
    count: Curve = Field(
        description="The level of claims in a whole year (y) at each year's exposure (x), the forecast year "
        "last, with its 90% band."
    )
    seen_share: float = Field(
        1.0, description="Of the last year's losses, those that passed their deductible."
    )
    total: Curve | None = Field(
        None, description="The median total of a whole year at each year's level, the forecast year last."
    )
    fan: Curve | None = Field(
        None, description="The forecast year's total (y) at the probabilities (x) 5, 25, 50, 75 and 95%."
    )
    count_fan: Curve | None = Field(None, description="The same for its number of claims.")
    track_record: TrackRecord | None = Field(None, description="Null with too few years for a backtest.")


class SegmentBacktest(BaseModel, frozen=True):
    name: str
    backtest: list[BacktestYear]
    track_record: TrackRecord


class Validation(BaseModel, frozen=True):
    """What `lossmodel backtest` writes: forecasts for which every model was fitted again."""

    name: str
    segments: list[SegmentBacktest]

    @property
    def passes(self) -> bool:
        return all(segment.track_record.passes for segment in self.segments)

    def lines(self) -> list[str]:
        found = []
        for segment in self.segments:
            record, inside = segment.track_record, sum(one.inside for one in segment.backtest)
            best = min(filter(None, record.rules.values()), default=None)
            score = (
                f"; score {record.score:.3f}, best rule of thumb {best:.3f}" if record.score and best else ""
            )
            found.append(
                f"{segment.name} {'passes' if record.passes else 'fails'}: {inside} of "
                f"{counted(record.years, 'year')} inside the 90% interval{score}"
            )
            for one in segment.backtest:
                low, median, high = (amount(inf if x is None else x) for x in (one.low, one.median, one.high))
                found.append(
                    f"  {one.year}: actual {amount(one.actual)}, forecast {median} ({low} to {high}), "
                    f"percentile {percent(one.percentile)}"
                )
        return found
