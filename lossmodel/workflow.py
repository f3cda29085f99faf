"""The one order of work: read, fit, pool, price. `analyse` and the Prefect flows both follow it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from threadpoolctl import threadpool_limits

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.executor import Cache, Executor, Held, Loaded, StepFailed, attempted
from lossmodel.findings import Finding
from lossmodel.fitting.candidate import fit_candidate, posterior_files, posterior_name
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.ingest import Book, read_book
from lossmodel.portfolio.book import assemble
from lossmodel.portfolio.credibility import PooledSegment, pool_segments
from lossmodel.portfolio.events import event_inputs, with_events
from lossmodel.portfolio.guard import cacheable
from lossmodel.portfolio.opinions import with_opinion_effects, without_opinions
from lossmodel.portfolio.plan import Plan, SegmentInput, plan_segment
from lossmodel.portfolio.prices import PricedSegment, price_segment, segment_result
from lossmodel.portfolio.segment import FittedSegment, summarise_segment
from lossmodel.portfolio.study import hardware, run_study, study_inputs, with_study
from lossmodel.results import FitResult, Results
from lossmodel.results.methods import StudyResult

MOST_SENT = 500_000  # claims of a segment; more are not worth copying to a worker or into the cache
FEW_SEGMENTS = 16  # whose draws may all stay in memory
OUR_FAULT = "The fault is in lossmodel, not in the claims or the model. See error.txt in the run's folder."

type Outcome = Held[FittedSegment] | PricedSegment  # a segment that failed has its results already


@dataclass(frozen=True)
class Workflow:
    executor: Executor = field(default_factory=Executor)
    cache: Cache = field(default_factory=Cache)

    def run(self, config: Config, read: Held[Book]) -> Held[Results]:
        """A segment that fails is reported as failed, and the others go on without it."""
        book, stage, side_by_side = read.load(), self.executor.stage, self.executor.side_by_side
        many = len(book.segments) > FEW_SEGMENTS
        places = map(f"[{{}}/{len(book.segments)}]".format, count(1))  # unlike a generator, safe in threads

        def fit(claims: Claims) -> Outcome:
            work = partial(self._fit, SegmentInput.of(book, claims, config), places)
            try:
                return stage(f"fit {claims.segment}", work, read, aside=many)
            except StepFailed as failure:
                self.executor.progress(f"{next(places)} {claims.segment}: failed")
                return self._failed(claims, failure)

        def fit_events(given: SegmentInput) -> Held[FittedSegment]:
            return stage("fit events", partial(self._fit, given, None), read, aside=many)

        def fit_plain(pair: tuple[Claims, Outcome]) -> Outcome:
            """The same segment with no opinions, to show what they changed."""
            claims, held = pair
            given = SegmentInput.of(book, claims, config)
            if isinstance(held, PricedSegment) or (own := without_opinions(given.config)) is None:
                return held
            try:
                work = partial(self._fit, replace(given, config=own), None)
                return stage(f"fit {claims.segment} without opinions", work, read, aside=many)
            except StepFailed as failure:
                self.executor.fault(f"Segment {claims.segment}, without opinions", failure)
                return held

        def pool(outcomes: list[Outcome]) -> dict[Held[FittedSegment], PooledSegment]:
            fitted = [held for held in outcomes if isinstance(held, Held)]
            if not events:
                return dict(zip(fitted, pool_segments(config, Loaded(fitted)), strict=True))
            # The book's year is then made of its events, which no segment's credibility could move.
            draws = [held.load().draws if isinstance(held, Held) else None for held in outcomes]
            joined = zip(outcomes, with_events(config, book, list(Loaded(events)), draws), strict=True)
            return {held: PooledSegment(draws=one) for held, one in joined if isinstance(held, Held)}

        def compared(claims: Claims, held: Held[FittedSegment], plain: Outcome) -> PricedSegment:
            priced = self._price(held, pooled.load()[held])
            if plain is held or isinstance(plain, PricedSegment):
                return priced
            without = self._price(plain, plainly_pooled.load()[plain])
            return with_opinion_effects(config.for_segment(claims.segment), priced, without)

        def price(case: tuple[Claims, Outcome, Outcome]) -> Held[PricedSegment]:
            claims, held, plain = case
            if isinstance(held, PricedSegment):
                return Held.of(held)
            try:
                work = partial(compared, claims, held, plain)
                return stage(f"price {claims.segment}", work, held, pooled, aside=many)
            except StepFailed as failure:
                return Held.of(self._failed(claims, failure))

        with threadpool_limits(1):  # the matrices are so small that BLAS threads only get in each other's way
            outcomes = side_by_side(fit, book.segments)
            fitted = [held for held in outcomes if isinstance(held, Held)]
            events = side_by_side(fit_events, event_inputs(config, book))
            pooled = plainly_pooled = stage("pool segments", partial(pool, outcomes), *fitted, *events)
            plain = side_by_side(fit_plain, list(zip(book.segments, outcomes, strict=True)))
            if refits := [
                one
                for one, held in zip(plain, outcomes, strict=True)
                if one is not held and isinstance(one, Held)
            ]:
                plainly_pooled = stage("pool without opinions", partial(pool, plain), *refits)
            priced = side_by_side(price, list(zip(book.segments, outcomes, plain, strict=True)))
            results = stage("total the book", lambda: assemble(config, book, Loaded(priced)), *priced)
        if not config.study:
            return results
        # Last of all, when no other work disturbs its timings.
        return stage("study", lambda: with_study(results.load(), partial(self.study, config, book)), results)

    def study(self, config: Config, book: Book) -> StudyResult:
        own, claims = study_inputs(config, book)
        key = (run_study, own.study, own.models, own.select, own.seed, claims, hardware())
        return self.cache.recall(key, partial(self.executor.compute, run_study, own, claims))

    def _fit(self, given: SegmentInput, places: Iterator[str] | None) -> FittedSegment:
        """Without `places` in the progress, it is no segment of the report."""
        claims = given.claims
        plan = (attempted if len(claims) > MOST_SENT else self.executor.compute)(plan_segment, given)
        outcomes, new = self._candidates(plan)
        plan, fits = self._without_faults(plan, outcomes)
        if places is None:
            return self._step(claims, summarise_segment, plan, fits)
        segment = self._step(claims, summarise_segment, plan, self._stored(claims.segment, fits))
        name = segment.reported.facts.model if segment.reported else None
        self.executor.progress(f"{next(places)} {claims.segment}: {fits_in_words(name, segment.fits, new)}")
        return segment

    def _candidates(self, plan: Plan) -> tuple[list[Fit | StepFailed], int]:
        """The outcome of each of the plan's jobs, and how many were not in the cache."""
        candidates: dict[str, list[Job]] = {}
        # The largest first, or one core would be left alone with it at the end.
        for job in sorted(plan.jobs, key=lambda job: -job.model.free_parameters):
            candidates.setdefault(job.name, []).append(job)
        new = list[Job]()

        def fit(jobs: list[Job]) -> list[Fit | StepFailed]:
            def compute() -> list[Fit | StepFailed]:
                new.extend(jobs)
                return self.executor.compute(fit_candidate, jobs)

            return self.cache.recall((fit_candidate, jobs), compute, _all_fitted)

        found = self.executor.side_by_side(fit, list(candidates.values()))
        of_model = dict(zip(candidates, map(iter, found), strict=True))
        return [next(of_model[job.name]) for job in plan.jobs], len(new)

    def _without_faults(self, plan: Plan, outcomes: list[Fit | StepFailed]) -> tuple[Plan, list[Fit]]:
        """A fit that raised says nothing of its model, so it is left out and not called unconverged."""
        jobs, fits, findings = [], [], []
        needed = [
            job for job in plan.jobs if job.method == "bayes" and plan.config.select in (None, job.name)
        ]
        for job, outcome in zip(plan.jobs, outcomes, strict=True):
            if isinstance(outcome, Fit):
                jobs.append(job)
                fits.append(outcome)
                continue
            if len(needed) == 1 and needed[0] is job:
                raise outcome
            needed = [other for other in needed if other is not job]
            self.executor.fault(f"Segment {job.segment}, {job.name}, {job.method}", outcome)
            message = f"The {job.method} fit of {job.name} failed ({outcome.kind}) and is left out."
            findings.append(Finding(code="fit_failed", level="warning", message=message, remedy=OUR_FAULT))
        return replace(plan, jobs=jobs, findings=plan.findings + findings), fits

    def _stored(self, segment: str, fits: list[Fit]) -> list[Fit]:
        """The same fits. Where the run has a folder, each sampled one names its file there."""
        names = [
            posterior_name(segment, fit.facts.model)
            if fit.facts.method == "bayes" and fit.posterior
            else None
            for fit in fits
        ]
        sampled = {name: fit for name, fit in zip(names, fits, strict=True) if name}
        write = partial(self.executor.compute, posterior_files, sampled)
        if not (sampled and self.executor.attach((posterior_files, sampled), write)):
            return fits
        return [
            replace(fit, facts=fit.facts.model_copy(update={"posterior_file": name}))
            for name, fit in zip(names, fits, strict=True)
        ]

    def _price(self, fitted: Held[FittedSegment], pooled: PooledSegment) -> PricedSegment:
        segment = fitted.load()
        return self._step(segment.plan.claims, price_segment, segment, pooled)

    def _step[T: FittedSegment | PricedSegment](
        self, claims: Claims, step: Callable[..., T], *arguments: object
    ) -> T:
        if len(claims) > MOST_SENT:
            return attempted(step, *arguments)
        return self.cache.recall((step, *arguments), partial(self.executor.compute, step, *arguments), _whole)

    def _failed(self, claims: Claims, failure: StepFailed) -> PricedSegment:
        self.executor.fault(f"Segment {claims.segment}", failure)
        message = f"This segment has no results: a step failed ({failure.kind})."
        finding = Finding(code="segment_failed", level="error", message=message, remedy=OUR_FAULT)
        return PricedSegment(segment_result(claims, findings=[finding]))


def _all_fitted(outcomes: list[Fit | StepFailed]) -> bool:
    return all(isinstance(outcome, Fit) for outcome in outcomes)


def _whole(segment: FittedSegment | PricedSegment) -> bool:
    return cacheable(segment.findings if isinstance(segment, FittedSegment) else segment.result.findings)


def fits_in_words(reported: str | None, fits: Sequence[FitResult], new: int) -> str:
    jobs = len({fit.model for fit in fits if fit.method == "em"}) * 2
    return f"{reported or 'no mixture to report'} (fits: {new} new, {max(jobs - new, 0)} cached)"


def analyse(config: Config, frame: object = None) -> Results:
    """The whole job in this process, on the config's files or a polars or pandas frame. Writes nothing."""
    return Workflow().run(config, Held.of(read_book(config, frame))).load()
