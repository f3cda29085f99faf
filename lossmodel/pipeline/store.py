"""One run's access to computed values: from the cache where it has them, else from a worker."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.posterior_file import posterior_netcdf
from lossmodel.ingest import Book
from lossmodel.pipeline import steps
from lossmodel.pipeline.cache import Cache
from lossmodel.pipeline.digests import code_digest, digest
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.packing import packed_fit, unpacked_fit
from lossmodel.pipeline.workers import Workers
from lossmodel.portfolio.book import PACKAGES, assemble
from lossmodel.portfolio.guard import cacheable
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.portfolio.study import hardware, run_study
from lossmodel.results import Results
from lossmodel.results.methods import StudyResult
from lossmodel.workflow import priced_segments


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
        return self._read(digest("fit", job.key), unpacked_fit)

    def new_fit(self, job: Job) -> Fit:
        fit = self.compute(job.run)
        self.cache.put(digest("fit", job.key), packed_fit(fit))
        return fit

    def copy_posterior(self, job: Job, path: Path) -> bool:
        """Whether the cache had it."""
        if (content := self.cache.get(digest("posterior", job.key))) is not None:
            path.write_bytes(content)
        return content is not None

    def new_posterior(self, job: Job, fit: Fit, path: Path) -> None:
        content = posterior_netcdf(fit)
        self.cache.put(digest("posterior", job.key), content)
        path.write_bytes(content)

    def results(self, config: Config, book: Book, segments: list[FittedSegment], *, whole: bool) -> Results:
        """`whole` says that no step raised, and so that the segments follow from the config and the book."""
        key = digest("results", config, config.as_yaml(), book, [version(name) for name in PACKAGES])
        if whole and (kept := self._read(key, Results.model_validate_json)):
            return kept.model_copy(update={"run": kept.run.model_copy(update={"created": datetime.now(UTC)})})
        results = assemble(config, book, priced_segments(config, segments))
        findings = chain(results.findings, *(segment.findings for segment in results.segments))
        if whole and cacheable(findings):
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
