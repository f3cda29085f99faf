"""The one order of work: read, fit, pool, price."""

from threadpoolctl import threadpool_limits

from lossmodel.config import Config
from lossmodel.ingest import Book, read_book
from lossmodel.portfolio.book import assemble
from lossmodel.portfolio.credibility import pool_segments
from lossmodel.portfolio.plan import SegmentInput, plan_segment
from lossmodel.portfolio.prices import PricedSegment, price_segment
from lossmodel.portfolio.segment import FittedSegment, summarise_segment
from lossmodel.portfolio.study import run_study, study_inputs, with_study
from lossmodel.results import Results


def priced_segments(config: Config, fitted: list[FittedSegment]) -> list[PricedSegment]:
    pooled = pool_segments(config, fitted)
    return [
        price_segment(segment, shared.draws, shared.result, *shared.findings)
        for segment, shared in zip(fitted, pooled, strict=True)
    ]


def analyse_book(config: Config, book: Book) -> Results:
    with threadpool_limits(1):  # the matrices are so small that BLAS threads only get in each other's way
        plans = (plan_segment(SegmentInput.of(book, claims, config)) for claims in book.segments)
        fitted = [summarise_segment(plan, [job.run() for job in plan.jobs]) for plan in plans]
        results = assemble(config, book, priced_segments(config, fitted))
    return with_study(results, lambda: run_study(*study_inputs(config, book))) if config.study else results


def analyse(config: Config, frame: object = None) -> Results:
    """The whole job in this process, on the config's files or a polars or pandas frame. Writes nothing."""
    return analyse_book(config, read_book(config, frame))
