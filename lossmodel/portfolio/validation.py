"""The backtest with nothing reused: the files are read, and every model fitted, as at each year's end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from scipy import special

from lossmodel.aggregate.measures import sample_of, total_of
from lossmodel.config import Config
from lossmodel.config.origin import Problem
from lossmodel.config.terms import Terms
from lossmodel.fitting.jobs import generator
from lossmodel.forecast.actuals import LEAST_HISTORY, Actuals
from lossmodel.forecast.backtest import SIMULATED
from lossmodel.forecast.completion import complete, config_as_at
from lossmodel.forecast.fan import claim_counts
from lossmodel.forecast.track_record import track_record
from lossmodel.ingest import Book, read_book
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.results.forecast import BacktestYear, SegmentBacktest, Validation

SCORES = np.linspace(-3, 3, 25)  # at which the predictive total is computed
LEVELS = special.ndtr(SCORES).tolist()


@dataclass(frozen=True)
class Cut:
    """What was known just before `year`, set to forecast it at the exposure that it turned out to have."""

    year: int
    config: Config
    book: Book
    actuals: dict[str, Actuals]  # of the segments that can be judged in this year


def cuts(config: Config, book: Book, frame: object = None) -> list[Cut]:
    """`book` is the whole of what `config`, and `frame` if there is one, hold."""
    actuals = dict(_actuals(config, book))
    tested = {name: one.years[one.testable()] for name, one in actuals.items()}
    if not (years := sorted({int(year) for own in tested.values() for year in own})):
        problem = f"a backtest needs dated claims, with a whole year after {LEAST_HISTORY} earlier ones"
        raise config.origin.refusal([Problem(("claims", "date"), problem)])
    found = []
    for year in years:
        then = _config_before(config, year)
        known, judged = (
            read_book(then, frame),
            {name: actuals[name] for name in tested if year in tested[name]},
        )
        exposure = {
            name: replace(one, forecast=_exposure(judged[name], year)) if name in judged else one
            for name, one in known.exposure.items()
        }
        found.append(Cut(year, then, replace(known, exposure=exposure), judged))
    return found


def _actuals(config: Config, book: Book) -> Iterator[tuple[str, Actuals]]:
    for claims in book.segments:
        own, exposure = config.for_segment(claims.segment), book.exposure.get(claims.segment)
        if exposure and claims.date is not None and len(claims) and not claims.signed:
            completion = complete(claims, exposure, own, generator(own.seed, claims.segment, "completion"))
            yield claims.segment, Actuals.of(completion, own, [])


def _exposure(actuals: Actuals, year: int) -> float:
    return float(actuals.exposure[np.searchsorted(actuals.years, year)])


def _config_before(config: Config, year: int) -> Config:
    """In the money of `year`, for the business of the years before it, and without today's opinions."""

    def in_money[T: Terms](terms: T) -> T:
        if terms.trend is None:
            return terms
        index = terms.trend.index
        if index and year not in index:
            known = sorted(index)
            index = index | {year: float(np.exp(np.interp(year, known, np.log([index[at] for at in known]))))}
        return terms.model_copy(update={"trend": terms.trend.model_copy(update={"to": year, "index": index})})

    then = config_as_at(config, date(year - 1, 12, 31))
    segments = {
        name: own.model_copy(update={"claims": in_money(own.claims), "opinions": []})
        for name, own in config.segments.items()
    }
    forecast = type(config.forecast)(year=year, frequency=config.forecast.frequency)
    changes = {"claims": in_money(then.claims), "segments": segments, "forecast": forecast, "opinions": []}
    return then.model_copy(update=changes | {"study": None})


def scored(cut: Cut, priced: Sequence[PricedSegment]) -> dict[str, BacktestYear]:
    """By segment. One that had too few claims for a forecast is left out."""
    found = {}
    for segment in priced:
        name, insured, forecast = segment.result.name, segment.insured, segment.result.forecast
        if name in cut.actuals and insured and forecast:
            actuals, rng = cut.actuals[name], generator(cut.config.seed, name, f"backtest {cut.year}")
            place = int(np.searchsorted(actuals.years, cut.year))
            quantiles = total_of(insured.sources, sample_of(insured.sources), LEVELS).predictive[0]
            totals = np.interp(special.ndtri((np.arange(SIMULATED) + 0.5) / SIMULATED), SCORES, quantiles)
            counts = claim_counts(insured, forecast.seen_share, rng)
            found[name] = actuals.judged(place, counts, totals[None] * actuals.size[place])
    return found


def validation(config: Config, years: Sequence[dict[str, BacktestYear]]) -> Validation:
    """From what `scored` gave for each cut, in order."""
    rows: dict[str, list[BacktestYear]] = {}
    for name, row in (pair for year in years for pair in year.items()):
        rows.setdefault(name, []).append(row)
    segments = [
        SegmentBacktest(name=name, backtest=own, track_record=track_record(own)) for name, own in rows.items()
    ]
    return Validation(name=config.name, segments=segments)
