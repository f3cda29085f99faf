"""Years of claims for the solver, their simulation by NumPy and SciPy, and books with given severities."""

from dataclasses import replace

import numpy as np
import polars as pl

from lossmodel.aggregate.compound import WHOLE, Compound
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.config import config_from
from lossmodel.fitting.convergence import CHAINS, KEPT
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import generator
from lossmodel.ingest import read_book
from lossmodel.portfolio.book import assemble
from lossmodel.portfolio.credibility import pool_segments
from lossmodel.portfolio.plan import SegmentInput, plan_segment
from lossmodel.portfolio.prices import price_segment
from lossmodel.portfolio.segment import FittedSegment, with_forecast
from lossmodel.posterior import Posterior
from lossmodel.results import FitResult
from tests.support import in_scipy

LEVELS = (0.5, 0.9, 0.99, 0.995, 0.999)


def compound_of(severity, rate, contagion=0.0, slices=WHOLE):
    counts = Counts(*(np.full(len(severity), value, dtype=float) for value in (rate, contagion)))
    return Compound(
        SurvivalTable(severity, [end for end in np.ravel(slices) if np.isfinite(end)]), counts, slices
    )


def distribution_of(severity, rate, contagion=0.0, slices=WHOLE, levels=LEVELS):
    return solve(
        compound_of(severity, rate, contagion, slices), np.arange(len(severity)), levels
    ).distribution


def draw_claims(severity, count, rng, draw=0):
    owners = rng.choice(severity.weights.shape[1], count, p=severity.weights[draw])
    claims = np.append(np.zeros(len(severity.families)), severity.masses)[owners]
    for k, family in enumerate(severity.families):
        part = in_scipy(family.name, *severity.parameters[draw, k], severity.floor)
        claims[owners == k] = part.isf((1 - rng.random((owners == k).sum())) * part.sf(severity.floor))
    return claims


def simulate(severity, rate, years, rng, contagion=0.0, draw=0):
    """The claims, and a function that sums any amounts of theirs by year."""
    rates = rate * rng.gamma(1 / contagion, contagion, years) if contagion else np.full(years, rate)
    year = np.repeat(np.arange(years), rng.poisson(rates))
    return draw_claims(severity, len(year), rng, draw), lambda amounts: np.bincount(year, amounts, years)


def assert_is_quantile(amount, level, years, slack=1e-3):
    """The simulated years bear the quantile out, to within 4.5 standard errors and the relative slack."""
    allowed = 4.5 * np.sqrt(level * (1 - level) / len(years))
    assert (years <= amount * (1 + slack)).mean() >= level - allowed
    assert (years < amount * (1 - slack)).mean() <= level + allowed


def assert_is_mean(amount, values, slack=1e-3):
    assert abs(amount - values.mean()) <= 4.5 * values.std() / np.sqrt(len(values)) + slack * abs(amount)


def posterior_of(severity, rng, doubt=0.0):
    """As many draws as a fit has, with lognormal noise on the parameters."""
    draws = severity.take(np.zeros(CHAINS * KEPT, dtype=np.int64))
    return replace(
        draws, parameters=draws.parameters * np.exp(doubt * rng.normal(size=draws.parameters.shape))
    )


def book_of(columns, folder=".", claims=None, **settings):
    config = config_from({"claims": {"amount": "loss", **(claims or {})}, **settings}, folder)
    return config, read_book(config, pl.DataFrame(columns))


def concluded(config, book, severities, doubt=0.0):
    """The book's results where each segment's severity is given, not fitted. A segment with none failed."""
    segments = []
    for claims in book.segments:
        plan = plan_segment(SegmentInput.of(book, claims, config))
        segment = FittedSegment(plan, [], {}, [])
        if (severity := severities.get(claims.segment)) is not None:
            severity = replace(severity, floor=plan.claims.floor)
            posterior = Posterior(posterior_of(severity, generator(1, claims.segment), doubt), severity)
            fit = Fit(FitResult(model="given", method="bayes", converged=True), posterior)
            segment = with_forecast(replace(segment, fits=[fit.facts], reported=fit), posterior)
        segments.append(segment)
    return assemble(config, book, list(map(price_segment, segments, pool_segments(config, segments))))
