"""What each segment borrows from the book, before it is priced."""

from collections.abc import Sequence
from typing import NamedTuple

from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import generator
from lossmodel.forecast.pooling import Member, pool, pooling_findings
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.results.annual import Pooled
from lossmodel.risk.estimator import Estimator


class PooledSegment(NamedTuple):
    draws: SegmentDraws | None
    result: Pooled | None = None
    findings: tuple[Finding, ...] = ()


def pool_segments(config: Config, segments: Sequence[FittedSegment]) -> list[PooledSegment]:
    members, failures = {}, list[Finding]()
    for segment in segments if config.credibility else []:
        plan, draws = segment.plan, segment.draws
        frequency = draws.counts.map(lambda counts: counts.mean) if draws and draws.counts else None
        members[plan.claims.segment] = Member(
            plan.claims,
            plan.completion.exposure,
            draws.severity if draws else None,
            frequency,
            Estimator(plan.figures.losses),
        )
    pooled = guarded(
        "The pooled figures", failures, lambda: pool(members, generator(config.seed, "credibility"))
    )
    found = [(pooled or {}).get(segment.plan.claims.segment) for segment in segments]
    return [
        PooledSegment(segment.draws, result, tuple(pooling_findings(result) if result else failures))
        for segment, result in zip(segments, found, strict=True)
    ]
