"""From all segments' results to the run's."""

from datetime import UTC, datetime
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from lossmodel.config import Config
from lossmodel.ingest import Book, read_book
from lossmodel.portfolio.basis import basis, data_period
from lossmodel.portfolio.money import Segment
from lossmodel.portfolio.plan import described, plan_segment
from lossmodel.portfolio.segment import conclude_segment
from lossmodel.portfolio.study import run_study, study_inputs, with_study
from lossmodel.portfolio.together import taken_together
from lossmodel.results import Results, Run

PACKAGES = ("lossmodel", "pymc", "numba", "numpy", "scipy", "polars", "prefect")


def conclude_book(config: Config, book: Book, segments: list[Segment]) -> Results:
    with threadpool_limits(1):
        results, totals, doubts = taken_together(config, book, segments)
    findings = book.findings + doubts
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
        totals=totals,
        findings=findings,
    )


def analyse(config: Config, frame: object = None) -> Results:
    """The whole job in this process, on the config's files or a polars or pandas frame. Writes nothing."""
    book, segments = read_book(config, frame), []
    with threadpool_limits(1):  # the matrices are so small that BLAS threads only get in each other's way
        for claims in book.segments:
            plan = plan_segment(book, claims, config)
            segments.append(conclude_segment(plan, [described(job.run(), plan.figures) for job in plan.jobs]))
        results = conclude_book(config, book, segments)
    return with_study(results, lambda: run_study(*study_inputs(config, book))) if config.study else results
