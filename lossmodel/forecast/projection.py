"""From the delays to each loss year's share in the file, its missing claims, and their size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.terms import LateClaims
from lossmodel.forecast.arrivals import Arrivals, periods
from lossmodel.forecast.delay_bands import DelayBands
from lossmodel.forecast.delays import PROPOSALS, Delays, fit_delays, overlap
from lossmodel.ingest.timeline import YEAR, as_date, calendar_years, months_of
from lossmodel.posterior import Posterior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.results.charts import Curve
from lossmodel.results.completion import CompletedYear, CompletionResult

LEAST_SHARE = 1e-6
YEAR_SHAPE = 16  # of the Gamma prior that holds a barely seen year's rate near its neighbours'
COPIES = 4  # of each draw, so that no longer posterior is thinned to them


@dataclass(frozen=True)
class Visibility:
    """For each loss year and cell of delay, the part of its claims that the file would hold."""

    years: Ints
    exposure: Floats
    held: Floats  # (years, cells)
    later: Floats  # the part that arrives after the valuation date; the rest came before the file starts

    @classmethod
    def of(cls, cells: pl.DataFrame, arrivals: Arrivals, delays: Delays) -> Self:
        first, last = (cells[end].to_physical().to_numpy() for end in ("first", "last"))
        days, rate = np.arange(first.min(), last.max() + 1), cells["amount"].to_numpy() / (last - first + 1)
        changes = np.bincount(np.append(first, last + 1) - days[0], np.append(rate, -rate))
        years = np.unique(cells["year"].to_numpy()).astype(np.int64)
        exposure = changes.cumsum()[:-1].clip(1e-12 * rate.min())
        origins, ends = periods(days, arrivals.grain)
        since, until = arrivals.visible(origins)
        # A period that the valuation date cuts has had only a part of its losses.
        occurred = np.minimum(until / (ends - origins), 1)[:, None]
        until = np.minimum(until, delays.edges[-2])  # the last cell is never seen
        arrived = overlap(delays.edges, 0 * until, until) / occurred * (days < arrivals.end)[:, None]
        held = arrived - overlap(delays.edges, 0 * until, np.minimum(since, until))
        year = calendar_years(days) == years[:, None]
        weights = year * exposure
        if arrivals.grain < 12:
            weights *= _seasons(days, exposure * (held @ delays.shares.mean(axis=0)), year, arrivals)
        weights /= weights.sum(axis=1, keepdims=True)
        return cls(years, year @ exposure, weights @ held, 1 - weights @ arrived)

    def places(self, claims: Claims) -> Ints:
        return np.searchsorted(self.years, loss_years(claims)).clip(max=len(self.years) - 1)


def _seasons(days: Ints, effective: Floats, year: np.ndarray, arrivals: Arrivals) -> Floats:
    """Each day's credibility factor for its season: a year whose claims fall late is less complete."""
    counts = np.bincount((arrivals.origin - days[0]).clip(0, len(days) - 1), minlength=len(days))
    expected = effective * ((year @ counts / (year @ effective).clip(1e-300)) @ year)
    season = months_of(days) % 12 // max(arrivals.grain, 1)
    actual, expected = np.bincount(season, counts), np.bincount(season, expected).clip(1e-9)
    variance = max((((actual - expected) ** 2 / expected).sum() - len(actual)) / expected.sum(), 1e-9)
    return ((1 + variance * actual) / (1 + variance * expected))[season]


def claims_in_all(counts: Floats, exposure: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Draws of each year's expected claims, seen or not: the chain ladder's, unless it has few to go on."""
    near = np.abs(np.arange(len(counts)) - np.arange(len(counts))[:, None]) <= 2
    usual = exposure * (counts @ near + 0.5) / ((exposure * shares) @ near)
    return rng.gamma(YEAR_SHAPE + counts, 1 / (YEAR_SHAPE / usual + shares))


@dataclass(frozen=True)
class DelayMix:
    """Columns of delay for the regression of claim size, and their mix over all claims, seen yet or not."""

    columns: Floats  # (claims, k)
    grid: Floats  # (points, k)
    offset: Floats  # (points,): a log factor on top of grid @ coefficients
    shares: Posterior[Floats]  # (draws, points), among the claims that are large enough to be seen


def with_copies(draws: Floats) -> Posterior[Floats]:
    return Posterior(np.repeat(draws, COPIES, axis=0), draws.mean(axis=0, keepdims=True))


def loss_years(claims: Claims) -> Ints:
    return pl.Series(claims.date).dt.year().to_numpy()


@dataclass(frozen=True)
class Projection:
    arrivals: Arrivals
    delays: Delays
    visible: Visibility
    bands: DelayBands
    late: LateClaims
    held: Floats  # (draws, years): the share of the claims that is in the file
    later: Floats  # and that is yet to come
    in_all: Floats  # the claims expected, seen or not
    to_come: Floats  # the claims that do come
    money: Floats  # (years, cells): expected of each claim, by its delay

    @classmethod
    def of(
        cls, claims: Claims, cells: pl.DataFrame, arrivals: Arrivals, config: Config, rng: np.random.Generator
    ) -> Self:
        delays, late = fit_delays(arrivals, rng), config.claims.late_claims or LateClaims()
        if late.share and late.share.fixed is not None:
            delays = delays.with_beyond(np.full(PROPOSALS, late.share.fixed))
        elif late.share:
            delays = delays.with_beyond(stated_prior(late.share.views, "share").draw(rng, PROPOSALS))
        visible, bands = Visibility.of(cells, arrivals, delays), DelayBands.of(delays)
        parts = np.stack([visible.held, visible.later], axis=-1)
        held, later = np.transpose([delays.of_a_year(rng) @ part for part in parts], (2, 1, 0))
        stated = np.array([config.reported.get(year, np.nan) for year in visible.years])
        free, year = np.isnan(stated), visible.places(claims)
        held = np.where(free, held.clip(LEAST_SHARE, 1), stated)
        later = np.where(free, later.clip(0), 1 - stated)
        counts = np.bincount(year, minlength=len(free)).astype(float)
        in_all = claims_in_all(counts, visible.exposure / np.where(free, 1, stated), held, rng)
        sizes = bands.mean_sizes(claims, delays, visible.years, year)
        sizes[:, -1] *= late.size
        money = sizes @ bands.of_cell.T * delays.shares.mean(axis=0)
        to_come = rng.poisson(in_all * later).astype(float)
        return cls(arrivals, delays, visible, bands, late, held, later, in_all, to_come, money)

    @property
    def money_shares(self) -> Floats:
        return np.average(self.visible.held, axis=1, weights=self.money).clip(LEAST_SHARE, 1)

    def mix(self) -> DelayMix:
        bands, delays = self.bands, self.delays
        offset = np.append(np.zeros(len(bands.grid) - 1), np.log(self.late.size))
        shares = with_copies(delays.shares @ bands.of_cell)
        return DelayMix(bands.columns[delays.seen.group], bands.grid, offset, shares)

    def described(self, result: CompletionResult, undeveloped: Claims, claims: Claims) -> CompletionResult:
        arrivals, delays, visible = self.arrivals, self.delays, self.visible
        (known, amount), (_, developed) = (
            [np.bincount(visible.places(one), weights, len(visible.years)) for weights in (None, one.loss)]
            for one in (undeveloped, claims)
        )
        to_come = (self.in_all * self.later).mean(axis=0)
        size = (self.money * visible.later).sum(axis=1) / (visible.later @ delays.shares.mean(axis=0)).clip(
            1e-12
        )
        years = {
            "year": visible.years,
            "known_claims": known,
            "projected_claims": to_come,
            "projected_low": np.quantile(self.to_come, 0.05, axis=0),
            "projected_high": np.quantile(self.to_come, 0.95, axis=0),
            "earlier_claims": (self.in_all * (1 - self.held - self.later)).mean(axis=0).clip(0).round(6),
            "share": self.held.mean(axis=0),
            "known_amount": amount,
            "development_amount": developed - amount,
            "projected_amount": to_come * size,
        }
        shown = min(delays.longest + 2, len(delays.root) - 1)
        half = arrivals.grain / 24  # a loss is on average half a period after the start of its own
        ages = (delays.edges[1 : shown + 1] / YEAR - half).clip(0).tolist()
        low, middle, high = np.quantile(
            delays.shares.cumsum(axis=1)[:, :shown], [0.05, 0.5, 0.95], axis=0
        ).tolist()
        money = self.money[-1].cumsum() / self.money[-1].sum()
        return result.model_copy(
            update={
                "delay": arrivals.kind,
                "valuation": as_date(arrivals.end - 1),
                "start": as_date(arrivals.start) if arrivals.start > arrivals.origin.min() else None,
                "years": [CompletedYear(**row) for row in pl.DataFrame(years).to_dicts()],
                "curve": Curve(name="claims", x=ages, y=middle, low=low, high=high),
                "money_curve": Curve(name="money", x=ages, y=money[:shown].tolist()),
                "longest_delay": float(delays.edges[delays.longest] / YEAR - half),
                "beyond_claims": float(delays.beyond.mean()),
                "beyond_money": float(max(1 - money[delays.longest - 1], 0)),
                "beyond_stated": self.late.share is not None,
            }
        )
