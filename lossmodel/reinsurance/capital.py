"""The book's headline figures: by the FFT, or from simulated years under a programme or a copula."""

from collections.abc import Iterator, Sequence

import numpy as np

from lossmodel.aggregate.empirical import SimulatedLoss, amounts_beyond
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.sources import Source, amounts_exceeded, survivals
from lossmodel.aggregate.tails import TAILS, like_the_mean, near
from lossmodel.aggregate.totals import BookLoss
from lossmodel.arrays import Floats
from lossmodel.config.programme import Simulation
from lossmodel.reinsurance.book_model import BookModel
from lossmodel.reinsurance.by_draw import ByDraw, DrawYears
from lossmodel.reinsurance.simulation import simulate
from lossmodel.reinsurance.treaty_prices import TreatyPrices, book_figure, book_mean
from lossmodel.results.capital import Allocation, BookFigure, Capital, DependenceRange
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import INTERVAL, Estimator

OCCURRENCE_TAILS = TAILS[TAILS <= 0.5]
VIEWS = "gross", "net"
UNRULY = 0.05  # the worst of the tail's years, which are left out of the shares of a TVaR that has no mean


def by_transform(book: BookLoss, basis: str, estimator: Estimator) -> Capital:
    tails, mean = (
        book.independent,
        book.mean(estimator),
    )
    annual, gross = tails.described("gross", mean, estimator), [book_mean(mean)]
    for estimates, errors in zip((annual.var, annual.tvar), tails.predictive_error, strict=True):
        gross += [
            book_figure(one, mc_error=one.mc_error if one.predictive is None else error)
            for one, error in zip(estimates, errors, strict=True)
        ]
    return Capital(
        basis=basis,
        gross=gross,
        net=gross,
        frequency=book.frequency(estimator),
        ranges=_ranges(book, tails.predictive[0]),
        annual_exceedance=[_curve("gross", tails.amounts, TAILS)],
        occurrence_exceedance=[_largest(book.sources, book.sample)],
    )


def _largest(sources: list[Source], sample: DrawSample) -> Curve:
    """The year's largest loss exceeds an amount unless no source has a loss that does."""
    x = np.unique(amounts_exceeded(sources, -np.log1p(-OCCURRENCE_TAILS)))
    log_none = np.sum(
        [
            one.counts.draws.take(sample.rows).log_generating(
                -survivals(one.severity.draws.take(sample.rows), x)
            )
            for one in sources
        ],
        axis=0,
    )
    return _curve("gross", x, sample.weights @ -np.expm1(log_none))


def _curve(name: str, x: Floats, y: Floats) -> Curve:
    return Curve(name=name, x=x[np.isfinite(x)].tolist(), y=y[np.isfinite(x)].tolist())


def _ranges(book: BookLoss, independent: Floats) -> list[DependenceRange]:
    if len(book.segments) < 2:
        return []
    return [
        DependenceRange(at=level, independent=low, comonotonic=high)
        for level, low, high in zip(book.levels, independent, book.comonotonic.predictive[0], strict=True)
    ]


def by_simulation(
    book: BookLoss,
    model: BookModel,
    basis: str,
    settings: Simulation,
    estimator: Estimator,
    rng: np.random.Generator,
) -> Capital:
    simulator = model.simulator(book.sample)
    years = simulate(model, simulator, settings, rng)
    by_draw = ByDraw.of(years, simulator, book.sample, rng)
    prices = TreatyPrices(years, by_draw, book.sample, estimator)
    means = [book_mean(book.mean(estimator))]
    means.append(prices.net_mean() if model.covers else means[0])
    gross, net = (
        _figures(view, draws, mean, book.levels)
        for view, draws, mean in zip(years.views, by_draw.views, means, strict=True)
    )
    shown = VIEWS[: 1 + bool(model.covers)]
    largest = np.sort(np.hstack(list(years.each("largest"))), axis=1)
    independent = (
        book.independent.predictive[0]
        if model.copula
        else np.array(list(map(years.views[0].var, book.levels)))
    )
    return Capital(
        basis=basis,
        gross=gross,
        net=net,
        frequency=book.frequency(estimator),
        ranges=_ranges(book, independent),
        treaties=prices.results(),
        allocation=list(_allocation(model.names, years.views, (gross, net))),
        annual_exceedance=[
            _curve(name, amounts_beyond(years.views[n].ordered, TAILS), TAILS) for n, name in enumerate(shown)
        ],
        occurrence_exceedance=[
            _curve(name, amounts_beyond(largest[n], OCCURRENCE_TAILS), OCCURRENCE_TAILS)
            for n, name in enumerate(shown)
        ],
        years=largest.shape[1],
        simulation_error=years.error,
    ).with_years(years.year_losses())


def _figures(
    loss: SimulatedLoss, draws: DrawYears, mean: BookFigure, levels: list[float]
) -> list[BookFigure]:
    found = []
    for level in levels:
        var, (tvar, tvar_error) = loss.var(level), loss.tvar(level)
        errors = np.hypot(
            [loss.var_error(level), tvar_error],
            draws.relative_errors(level) * [loss.sparsity(level) * (1 - level), tvar - var],
        )
        each = draws.measures(level) * (var / pooled if (pooled := draws.pooled_var(level)) else 1)
        ends = np.quantile(
            each, list(INTERVAL.values()), axis=0, weights=draws.sample.weights, method="inverted_cdf"
        )
        var_fields, tvar_fields = (
            {
                "at": level,
                "predictive": figure,
                "mc_error": error,
                **dict(zip(INTERVAL, interval, strict=True)),
            }
            for figure, error, interval in zip((var, tvar), errors, ends.T, strict=True)
        )
        tvar_fields |= like_the_mean(mean) | ({"mc_error": None} if mean.predictive is None else {})
        found += [var_fields | {"quantity": "annual_var"}, tvar_fields | {"quantity": "annual_tvar"}]
    return [mean, *map(BookFigure.model_validate, found[::2] + found[1::2])]


def _allocation(
    names: list[str], views: Sequence[SimulatedLoss], figures: Sequence[list[BookFigure]]
) -> Iterator[Allocation]:
    def shared(loss: SimulatedLoss, tvar: BookFigure, level: float) -> tuple[Floats, Floats]:
        of_var = loss.var(level) * loss.shares(*near(level))
        if tvar.predictive is not None:
            return loss.tvar_shares(level), of_var
        median = np.nan if tvar.value is None else tvar.value
        return median * loss.shares(level, 1 - UNRULY * (1 - level)), of_var

    for gross, net in zip(*figures, strict=True):
        if gross.quantity == "annual_tvar" and isinstance(level := gross.at, float):
            columns = *shared(views[0], gross, level), *shared(views[1], net, level)
            for name, *row in zip(names, *columns, strict=True):
                yield Allocation(
                    segment=name, at=level, gross=row[0], gross_var=row[1], net=row[2], net_var=row[3]
                )
