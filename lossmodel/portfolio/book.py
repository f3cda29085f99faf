"""From all segments' results to the run's."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from lossmodel.config import Config
from lossmodel.ingest import Book
from lossmodel.portfolio.basis import basis, data_period
from lossmodel.portfolio.opinions import book_effects
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.portfolio.together import taken_together
from lossmodel.results import Results, Run

PACKAGES = ("lossmodel", "pymc", "numba", "numpy", "scipy", "polars", "prefect")


def assemble(config: Config, book: Book, segments: Sequence[PricedSegment]) -> Results:
    with threadpool_limits(1):
        together = taken_together(config, book, segments)
    results, findings = [segment.result for segment in segments], book.findings + together.findings
    effects, capital = None, together.capital
    if capital and (len(results) > 1 or capital.treaties) and any(one.priors.shares for one in results):
        with threadpool_limits(1):
            effects = book_effects(config, book, segments, capital)
    levels = {
        finding.level for listed in (findings, *(one.findings for one in results)) for finding in listed
    }
    run = Run(
        name=config.name,
        currency=config.currency,
        seed=config.seed,
        created=datetime.now(UTC),
        versions={package: version(package) for package in PACKAGES},
        sources={source.file: source.sha256 for source in book.sources},
        config=config.as_yaml(),
        period=data_period(config, book),
        basis=basis(config, book),
    )
    return Results(
        status="failed" if "error" in levels else "warnings" if "warning" in levels else "ok",
        run=run,
        claims=book.reconciliation,
        segments=results,
        totals=together.totals,
        capital=capital,
        opinion_effects=effects or {},
        findings=findings,
    )
