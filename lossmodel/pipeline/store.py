"""One run's access to computed values: from the cache where it has them, else from a worker."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from lossmodel.analysis.book import PACKAGES, conclude_book
from lossmodel.analysis.jobs import Job
from lossmodel.analysis.planning import Plan
from lossmodel.analysis.segment import Segment, conclude_segment
from lossmodel.analysis.study import hardware, run_study
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.posterior_file import posterior_netcdf
from lossmodel.ingest import Book
from lossmodel.pipeline import steps
from lossmodel.pipeline.cache import Cache
from lossmodel.pipeline.digests import code_digest, digest
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.workers import Workers
from lossmodel.results import FitResult, Results, SegmentResult
from lossmodel.results.methods import StudyResult
from lossmodel.risk.figures import Figures


class Store:
    def __init__(self, cache: Cache, workers: Workers) -> None:
        self.cache, self.workers = cache, workers
        self._stopped: Future[Any] = Future()

    def stop(self) -> None:
        """Release every thread that waits for a worker."""
        self._stopped.set_result(None)

    def compute[T](self, step: Callable[..., T], *arguments: object) -> T:
        try:
            if not self._stopped.done():
                future = self.workers.executor.submit(steps.on_worker, code_digest(), step, *arguments)
                wait([future, self._stopped], return_when=FIRST_COMPLETED)
                if future.done():
                    return future.result()
                future.cancel()
        except BrokenExecutor:
            raise RunFailed(
                "A worker process died, perhaps for lack of memory. Run again, with fewer --workers if it "
                "recurs; finished fits are kept."
            ) from None
        raise RunFailed("The run was stopped.")

    def cached_fit(self, job: Job) -> Fit | None:
        return self._read(digest("fit", job.key), steps.unpacked)

    def new_fit(self, job: Job) -> Fit:
        fit = self.compute(job.run)
        self.cache.put(digest("fit", job.key), steps.packed(fit))
        return fit

    def described(self, job: Job, fit: Fit, figures: Figures) -> Fit:
        key = digest("estimates", job.key, figures)
        if (facts := self._read(key, FitResult.model_validate_json)) is None:
            facts = self.compute(steps.estimates, fit, figures)
            self.cache.put(key, facts.model_dump_json().encode())
        return replace(fit, facts=facts)

    def copy_posterior(self, job: Job, path: Path) -> bool:
        """Whether the cache had it."""
        if (content := self.cache.get(digest("posterior", job.key))) is not None:
            path.write_bytes(content)
        return content is not None

    def new_posterior(self, job: Job, fit: Fit, path: Path) -> None:
        content = posterior_netcdf(fit)  # not on a worker, where xarray would ask Dask for a lock and fail
        self.cache.put(digest("posterior", job.key), content)
        path.write_bytes(content)

    def cached_segment(self, key: str) -> Segment | None:
        if (result := self._read(key, SegmentResult.model_validate_json)) is None:
            return None
        if (count := self._read(digest("fits kept", key), int)) is None:
            return None
        kept = [self._read(digest("kept", key, place), steps.unpacked) for place in range(count)]
        fits = [fit for fit in kept if fit is not None]
        return Segment(result, fits[0] if fits else None, fits[1:]) if len(fits) == count else None

    def new_segment(self, plan: Plan, fits: list[Fit], key: str | None) -> Segment:
        """Without a key, it is not kept."""
        segment = self.compute(conclude_segment, plan, fits)
        if key:
            result, selected, alternatives = vars(segment).values()  # fails if there is ever more to keep
            kept = [selected, *alternatives] if selected else []
            for place, fit in enumerate(kept):
                self.cache.put(digest("kept", key, place), steps.packed(fit))
            self.cache.put(digest("fits kept", key), b"%d" % len(kept))
            self.cache.put(key, result.model_dump_json().encode())
        return segment

    def results(self, config: Config, book: Book, segments: list[Segment], *, whole: bool) -> Results:
        """`whole` says that no step raised, and so that the segments follow from the config and the book."""
        key = digest("results", config, config.as_yaml(), book, [version(name) for name in PACKAGES])
        if whole and (kept := self._read(key, Results.model_validate_json)):
            return kept.model_copy(update={"run": kept.run.model_copy(update={"created": datetime.now(UTC)})})
        results = conclude_book(config, book, segments)
        findings = chain(results.findings, *(segment.findings for segment in results.segments))
        if whole and all(finding.code != "pricing_failed" for finding in findings):  # it may pass next time
            self.cache.put(key, results.model_dump_json().encode())
        return results

    def study(self, config: Config, claims: Claims) -> StudyResult:
        key = digest("study", config.study, config.models, config.select, config.seed, claims, hardware())
        if (study := self._read(key, StudyResult.model_validate_json)) is None:
            study = self.compute(run_study, config, claims)
            self.cache.put(key, study.model_dump_json().encode())
        return study

    def _read[T](self, key: str, parse: Callable[[bytes], T]) -> T | None:
        if (content := self.cache.get(key)) is not None:
            with suppress(ValueError):  # JSON turned an infinity into a null that the model refuses
                return parse(content)
        return None


def segment_key(plan: Plan) -> str:
    """The whole plan, with the jobs' keys standing for the evidence that they share."""
    return digest("segment", replace(plan, evidence=None, jobs=[]), [job.key for job in plan.jobs])
