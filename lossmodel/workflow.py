"""The one order of work: read, fit, pool, price. `analyse` and the Prefect flows both follow it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.executor import Cache, Executor, Held, Loaded, StepFailed
from lossmodel.ingest import Book, read_book
from lossmodel.portfolio.book import assemble
from lossmodel.portfolio.credibility import PooledSegment, pool_segments
from lossmodel.portfolio.events import event_inputs, with_events
from lossmodel.portfolio.opinions import with_opinion_effects, without_opinions
from lossmodel.portfolio.plan import SegmentInput
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.portfolio.steps import Steps, fits_in_words
from lossmodel.portfolio.study import hardware, run_study, study_inputs, with_study
from lossmodel.results import Results
from lossmodel.results.methods import StudyResult

FEW_SEGMENTS = 16  # whose draws may all stay in memory, and whose every posterior is stored

type Fitted = dict[str, Held[FittedSegment]]  # by segment name
type Pooled = Held[dict[str, PooledSegment]]


@dataclass(frozen=True)
class Workflow:
    config: Config
    read: Held[Book]
    executor: Executor = field(default_factory=Executor)
    cache: Cache = field(default_factory=Cache)

    @property
    def book(self) -> Book:
        return self.read.load()

    @property
    def steps(self) -> Steps:
        return Steps(self.executor, self.cache)

    @property
    def many(self) -> bool:
        return len(self.book.segments) > FEW_SEGMENTS

    def results(self) -> Held[Results]:
        priced, stage = self.priced(), self.executor.stage
        results = stage("total the book", lambda: assemble(self.config, self.book, Loaded(priced)), *priced)
        if not self.config.study:
            return results
        # Last of all, when no other work disturbs its timings.
        return stage("study", lambda: with_study(results.load(), self.study), results)

    def priced(self) -> list[Held[PricedSegment]]:
        """A segment that fails is reported as failed, and the others go on without it."""
        segments, side_by_side = self.book.segments, self.executor.side_by_side
        places = map(f"[{{}}/{len(segments)}]".format, count(1))  # unlike a generator, safe in threads
        with threadpool_limits(1):  # the matrices are so small that BLAS threads only get in each other's way
            outcomes = side_by_side(partial(self._fit, places), segments)
            named = {claims.segment: one for claims, one in zip(segments, outcomes, strict=True)}
            fitted = {name: one for name, one in named.items() if isinstance(one, Held)}
            events = side_by_side(partial(self._fit_aside, "events"), event_inputs(self.config, self.book))
            pooled = self._pool("pool segments", fitted, events)

            # Segments that state opinions are fitted again without them, to show what they changed.
            refits = side_by_side(
                self._fit_without_opinions, [one for one in segments if one.segment in fitted]
            )
            plain = {name: one for name, one in zip(fitted, refits, strict=True) if one}
            plainly = self._pool("pool without opinions", fitted | plain, events) if plain else pooled

            def price(name: str) -> PricedSegment:
                priced = self.steps.price(fitted[name].load(), pooled.load()[name])
                if name not in plain:
                    return priced
                without = self.steps.price(plain[name].load(), plainly.load()[name])
                return with_opinion_effects(self.config.for_segment(name), priced, without)

            def price_or_fail(claims: Claims) -> Held[PricedSegment]:
                if isinstance(outcome := named[name := claims.segment], StepFailed):
                    return Held.of(self.steps.failed(claims, outcome))
                try:
                    work = partial(price, name)
                    return self.executor.stage(f"price {name}", work, outcome, pooled, aside=self.many)
                except StepFailed as failure:
                    return Held.of(self.steps.failed(claims, failure))

            return side_by_side(price_or_fail, segments)

    def study(self) -> StudyResult:
        own, claims = study_inputs(self.config, self.book)
        key = (run_study, own.study, own.models, own.select, own.seed, claims, hardware())
        return self.cache.recall(key, partial(self.executor.compute, run_study, own, claims))

    def _fit(self, places: Iterator[str], claims: Claims) -> Held[FittedSegment] | StepFailed:
        storing = "weighted" if self.many and self.executor.storing == "all" else self.executor.storing

        def work() -> FittedSegment:
            segment, new = self.steps.fit(SegmentInput.of(self.book, claims, self.config), storing)
            outcome = fits_in_words(
                segment.reported.facts.model if segment.reported else None, segment.fits, new
            )
            self.executor.progress(f"{next(places)} {claims.segment}: {outcome}")
            return segment

        try:
            return self.executor.stage(f"fit {claims.segment}", work, self.read, aside=self.many)
        except StepFailed as failure:
            self.executor.progress(f"{next(places)} {claims.segment}: failed")
            return failure

    def _fit_aside(self, name: str, given: SegmentInput) -> Held[FittedSegment]:
        """What the report needs, but does not list as a segment."""
        return self.executor.stage(
            f"fit {name}", lambda: self.steps.fit(given, "none")[0], self.read, aside=self.many
        )

    def _fit_without_opinions(self, claims: Claims) -> Held[FittedSegment] | None:
        if (config := without_opinions(self.config.for_segment(claims.segment))) is None:
            return None
        name = f"{claims.segment} without opinions"
        try:
            return self._fit_aside(
                name, replace(SegmentInput.of(self.book, claims, self.config), config=config)
            )
        except StepFailed as failure:
            self.executor.fault(f"Segment {name}", failure)
            return None

    def _pool(self, name: str, fitted: Fitted, events: list[Held[FittedSegment]]) -> Pooled:
        def work() -> dict[str, PooledSegment]:
            if not events:
                return dict(zip(fitted, pool_segments(self.config, Loaded([*fitted.values()])), strict=True))
            # The book's year is then made of its events, which no segment's credibility could move.
            names = [claims.segment for claims in self.book.segments]
            own = [fitted[name].load().draws if name in fitted else None for name in names]
            joined = with_events(self.config, self.book, [*Loaded(events)], own)
            return {name: PooledSegment(draws=one) for name, one in zip(names, joined, strict=True)}

        return self.executor.stage(name, work, *fitted.values(), *events)


def analyse(config: Config, frame: object = None) -> Results:
    """The whole job in this process, on the config's files or a polars or pandas frame. Writes nothing."""
    return Workflow(config, Held.of(read_book(config, frame))).results().load()
