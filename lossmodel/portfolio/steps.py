"""One segment's steps, each taken from the cache or handed to the executor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from lossmodel.claims import Claims
from lossmodel.executor import Cache, Executor, StepFailed, Storing, attempted
from lossmodel.findings import Finding
from lossmodel.fitting.candidate import fit_candidate
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.portfolio.credibility import PooledSegment
from lossmodel.portfolio.guard import cacheable
from lossmodel.portfolio.plan import Plan, SegmentInput, plan_segment
from lossmodel.portfolio.prices import PricedSegment, price_segment, segment_result
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.portfolio.stored import summarise_and_store
from lossmodel.results import FitResult

MOST_SENT = 500_000  # claims of a segment; more are not worth copying to a worker or into the cache
OUR_FAULT = "The fault is in lossmodel, not in the claims or the model. See error.txt in the run's folder."


@dataclass(frozen=True)
class Steps:
    executor: Executor
    cache: Cache

    def fit(self, given: SegmentInput, storing: Storing) -> tuple[FittedSegment, int]:
        """With the number of fits that were not in the cache."""
        plan = (attempted if len(given.claims) > MOST_SENT else self.executor.compute)(plan_segment, given)
        outcomes, new = self._candidates(plan)
        key = (summarise_and_store, *self._without_faults(plan, outcomes), storing)
        segment, files = self._step(given.claims, key, lambda made: cacheable(made[0].findings))
        self.executor.attach(files)
        return segment, new

    def price(self, segment: FittedSegment, pooled: PooledSegment) -> PricedSegment:
        key = (price_segment, segment, pooled)
        return self._step(segment.plan.claims, key, lambda made: cacheable(made.result.findings))

    def failed(self, claims: Claims, failure: StepFailed) -> PricedSegment:
        self.executor.fault(f"Segment {claims.segment}", failure)
        message = f"This segment has no results: a step failed ({failure.kind})."
        finding = Finding(code="segment_failed", level="error", message=message, remedy=OUR_FAULT)
        return PricedSegment(segment_result(claims, findings=[finding]))

    def _step[T](
        self,
        claims: Claims,
        key: tuple[Callable[..., T], *tuple[object, ...]],
        lasting: Callable[[T], bool],
    ) -> T:
        if len(claims) > MOST_SENT:
            return attempted(*key)
        return self.cache.recall(key, partial(self.executor.compute, *key), lasting)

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
        pairs = list(zip(plan.jobs, outcomes, strict=True))
        kept = [(job, fit) for job, fit in pairs if isinstance(fit, Fit)]
        models, findings = dict(plan.models), list(plan.findings)
        for job, failure in pairs:
            if isinstance(failure, Fit):
                continue
            if job.method == "bayes":
                if job.name == plan.config.select or all(other.method == "em" for other, _ in kept):
                    raise failure
                del models[job.name]
                kept = [(other, fit) for other, fit in kept if other.name != job.name]
            self.executor.fault(f"Segment {job.segment}, {job.name}, {job.method}", failure)
            message = f"The {job.method} fit of {job.name} failed ({failure.kind}) and is left out."
            findings.append(Finding(code="fit_failed", level="warning", message=message, remedy=OUR_FAULT))
        jobs, fits = [job for job, _ in kept], [fit for _, fit in kept]
        return replace(plan, jobs=jobs, models=models, findings=findings), fits


def _all_fitted(outcomes: list[Fit | StepFailed]) -> bool:
    return all(isinstance(outcome, Fit) for outcome in outcomes)


def fits_in_words(reported: str | None, fits: Sequence[FitResult], new: int) -> str:
    cached = max(2 * sum(fit.method == "em" for fit in fits) - new, 0)
    return f"{reported or 'no mixture to report'} (fits: {new} new, {cached} cached)"
