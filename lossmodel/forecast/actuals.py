"""What happened in each past year, and a forecast of it judged against that."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lossmodel.arrays import Floats, Ints
from lossmodel.config import Config
from lossmodel.config.measures import Layer
from lossmodel.forecast.completion import Completion
from lossmodel.forecast.experience import years_of
from lossmodel.forecast.replay import payments
from lossmodel.forecast.track_record import (
    LEVELS,
    outcome,
    pinball,
    rules_of_thumb,
)
from lossmodel.results.forecast import BacktestYear, LayerOutcome, Outcome, PastYear

LEAST_HISTORY = 3  # years
MOST_YEARS = 10
WHOLE = 0.9  # of a year that the window must hold: less would test the seasons
MATURE = 0.5  # of its claims that must be in the file


@dataclass(frozen=True)
class Actuals:
    """What each year of the experience cost, in the money of the day."""

    years: Ints
    counts: Floats
    totals: Floats  # (1 + layers, years): insured, then each layer's
    layers: list[Layer]
    typical: Floats  # the median claim, or NaN
    observed: Floats  # the share of the year that lies within the window
    reported: Floats  # the share of those claims that are in the file
    exposure: Floats  # times both shares
    size: Floats  # of the claims in the file, over that of all the year's claims
    trend: Floats  # the stated factor
    unit: float  # is added to a total before its log is taken, so that an empty year has one

    @classmethod
    def of(cls, completion: Completion, config: Config, layers: list[Layer]) -> "Actuals":
        assert completion.exposure and completion.claims.date is not None
        claims, years, cells = completion.claims, completion.years, completion.exposure.cells
        losses = claims.loss / claims.trend
        paid = payments(losses, claims.deductible / claims.trend, layers)
        by_claim = pl.DataFrame(
            {"year": years_of(completion.claims.date), "typical": losses, "trend": claims.trend}
        )
        by_year = by_claim.with_columns(pl.Series(str(place), row) for place, row in enumerate(paid))
        by_year = by_year.group_by("year").agg(
            pl.len(), pl.median("typical"), pl.mean("trend"), pl.exclude("typical", "trend").sum()
        )
        days = (pl.col("last").max() - pl.col("first").min()).dt.total_days() + 1
        table = cells.group_by("year").agg(pl.sum("amount"), days=days).join(by_year, on="year", how="left")
        table = table.sort("year")
        counts, shares = table["len"].fill_null(0).to_numpy(), completion.shares.point[0]
        trend = (
            np.interp(years, years[counts > 0], table["trend"].drop_nulls())
            if counts.any()
            else np.ones(len(years))
        )
        return cls(
            years,
            counts.astype(float),
            table.select(map(str, range(len(paid)))).fill_null(0).to_numpy().T,
            layers,
            table["typical"].to_numpy(),
            np.minimum(table["days"].to_numpy() / 365, 1),
            shares * [config.reported.get(year, 1.0) for year in years],
            table["amount"].to_numpy() * shares,
            completion.money_shares / shares,
            trend,
            float(np.median(paid[0])),
        )

    def testable(self) -> Ints:
        """The places of the last years that can be forecast and judged."""
        earlier = self.counts.cumsum() - self.counts
        able = (self.observed >= WHOLE) & (self.reported >= MATURE) & (earlier > 0)
        return np.flatnonzero(able & (np.arange(len(able)) >= LEAST_HISTORY))[-MOST_YEARS:]

    def judged(self, place: int, counts: Floats, totals: Floats) -> BacktestYear:
        """Against equally likely values of the year's count, and rows of them for its `totals`."""
        actual, whole = self.totals[:, place], self.observed[:place] >= WHOLE
        past = np.flatnonzero(whole) if whole.sum() >= LEAST_HISTORY else np.arange(place)
        volume = self.exposure * self.size / self.trend
        as_if = self.totals[0, past] * volume[place] / volume[past]
        rules = rules_of_thumb(self.years[past].astype(float), np.log(as_if + self.unit), self.years[place])
        quantiles, seen = np.quantile(totals[0], LEVELS, method="inverted_cdf"), np.log(actual[0] + self.unit)
        return BacktestYear(
            year=int(self.years[place]),
            **outcome(actual[0], totals[0]),
            count=Outcome(**outcome(self.counts[place], counts)),
            layers=[
                LayerOutcome(attachment=layer.attachment, limit=layer.limit, **outcome(*pair))
                for layer, *pair in zip(self.layers, actual[1:], totals[1:], strict=False)
            ],
            score=pinball(np.log(quantiles + self.unit), seen),
            rules={name: pinball(rule, seen) for name, rule in rules.items()},
        )

    def listed(self) -> list[PastYear]:
        columns = self.years, self.totals[0], self.counts, self.typical
        return [
            PastYear(year=year, total=total, count=count, typical=typical if count else None, covered=covered)
            for year, total, count, typical, covered in zip(
                *columns, self.observed * self.reported, strict=True
            )
        ]
