"""The tasks that take a book's segments from claims to results, side by side."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.ingest import Book
from lossmodel.pipeline.errors import StepFailed
from lossmodel.pipeline.folders import posterior_name
from lossmodel.pipeline.progress import say
from lossmodel.pipeline.steps import attempted
from lossmodel.pipeline.store import Store
from lossmodel.pipeline.tasks import stage
from lossmodel.portfolio.plan import Plan, SegmentInput, plan_segment
from lossmodel.portfolio.segment import FittedSegment, summarise_segment


class Fitting:
    """What the tasks of one run share. Prefect keeps all that a task returns, so they leave values here."""

    def __init__(self, config: Config, book: Book, store: Store, folder: Path) -> None:
        self.config, self.book, self.store, self.folder = config, book, store, folder
        self.claims = {claims.segment: claims for claims in book.segments}
        self.segments: dict[str, FittedSegment] = {}
        self.fits: dict[tuple[str, str, str], Fit] = {}  # until their segment takes them
        self.plans: dict[str, Plan] = {}  # of the segments in hand
        self.fitted: list[str] = []  # a segment's name for each of its fits that was not in the cache
        self.tracebacks: list[str] = []
        # Twice as many threads as workers, so that the next step is waiting whenever one ends.
        self.fit_runner: ThreadPoolTaskRunner = ThreadPoolTaskRunner(2 * store.workers.count)

    def all_segments(self) -> None:
        # Few segments are in hand at a time, so memory holds only their draws.
        runner: ThreadPoolTaskRunner = ThreadPoolTaskRunner(self.store.workers.count + 1)
        with runner, self.fit_runner, self._stopping():
            futures: dict[PrefectFuture, str] = {
                runner.submit(analyse_segment, {"fitting": self, "segment": name}): name
                for name in self.claims
            }
            for done, future in enumerate(as_completed(list(futures)), 1):
                name = futures[future]
                try:
                    future.result()
                except StepFailed as failure:
                    self.tracebacks.append(f"Segment {name}\n{failure.traceback}")
                    self.segments[name] = _failed_segment(
                        SegmentInput.of(self.book, self.claims[name], self.config), failure.reason
                    )
                say(f"[{done}/{len(futures)}] {name}: {self._outcome(name)}")

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.store.stop()
            raise

    def _outcome(self, name: str) -> str:
        result = self.segments[name]
        if result.reported is None:
            return "failed" if any(one.level == "error" for one in result.findings) else "no mixture fitted"
        fitted = self.fitted.count(name)
        cached = sum(fit.method != "conjugate" for fit in result.fits) - fitted
        return f"{result.reported.facts.model} (fits: {fitted} new, {cached} cached)"

    def from_fits(self, plan: Plan) -> FittedSegment:
        self.plans[plan.claims.segment] = plan
        # The largest first, or one core would be left alone with it at the end.
        futures = {
            (job.name, job.method): self.fit_runner.submit(
                fit_model, {"fitting": self, "segment": job.segment, "model": job.name, "method": job.method}
            )
            for job in sorted(plan.jobs, key=lambda job: -job.model.free_parameters)
        }
        fits = []
        for job in plan.jobs:
            try:
                futures[job.name, job.method].result()
                fits.append(self.fits.pop((job.segment, job.name, job.method)))
            except StepFailed as failure:
                self.tracebacks.append(
                    f"Segment {job.segment}, {job.name}, {job.method}\n{failure.traceback}"
                )
                fits.append(Fit.failed(job.name, job.method, failure.reason))
        del self.plans[plan.claims.segment]
        return self.store.compute(summarise_segment, plan, fits)

    def finished_fit(self, plan: Plan, job: Job) -> Fit:
        if (bare := self.store.cached_fit(job)) is None:
            self.fitted.append(job.segment)
            bare = self.store.new_fit(job)
        fit = bare
        if job.method != "bayes" or fit.posterior is None:
            return fit
        name = posterior_name(job.segment, job.name)
        if not self.store.copy_posterior(job, self.folder / name):
            self.store.new_posterior(job, bare, self.folder / name)
        return replace(fit, facts=fit.facts.model_copy(update={"posterior_file": name}))


@stage("segment {segment}")
def analyse_segment(fitting: Fitting, segment: str) -> None:
    plan = attempted(plan_segment, SegmentInput.of(fitting.book, fitting.claims[segment], fitting.config))
    fitting.segments[segment] = fitting.from_fits(plan)


@stage("fit {segment}: {model}, {method}")
def fit_model(fitting: Fitting, segment: str, model: str, method: str) -> None:
    plan = fitting.plans[segment]
    (job,) = (job for job in plan.jobs if (job.name, job.method) == (model, method))
    fitting.fits[segment, model, method] = fitting.finished_fit(plan, job)


def _failed_segment(given: SegmentInput, reason: str) -> FittedSegment:
    finding = Finding(
        code="segment_failed",
        level="error",
        message=f"This segment has no results: {reason}",
        remedy="See error.txt in the run's folder. The other segments' fits are kept for the next run.",
    )
    plan = attempted(plan_segment, given)
    return FittedSegment(plan, [], {}, [finding])
