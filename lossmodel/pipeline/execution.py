"""The workflow's executor inside a flow: stages are Prefect tasks, and steps run on workers."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from lossmodel.executor import Executor, Held, StepFailed, Storing
from lossmodel.pipeline import steps
from lossmodel.pipeline.cache import CacheFolder
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.history import ERROR
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.progress import say, warn
from lossmodel.pipeline.store import Store
from lossmodel.pipeline.tasks import as_task
from lossmodel.pipeline.workers import Workers, open_workers


class FlowExecutor(Executor):
    def __init__(
        self, workers: Workers, store: Store, folder: Path, scratch: IO[bytes], storing: Storing
    ) -> None:
        self.workers, self.store, self.folder, self.storing = workers, store, folder, storing
        self.attached: list[str | None] = []  # the names in the cache of the folder's files
        self._scratch, self._writing = scratch, Lock()
        self._stopped: Future[Any] = Future()

    def compute[T](self, step: Callable[..., T], *arguments: object) -> T:
        try:
            if not self._stopped.done():
                future = self.workers.executor.submit(steps.on_worker, steps.CODE, step, *arguments)
                for first in wait([future, self._stopped, self.workers.lost], None, FIRST_COMPLETED).done:
                    future.cancel()
                    return first.result()
        except BrokenExecutor:
            raise RunFailed(
                "A worker process died, perhaps for lack of memory. Run again, with fewer --workers if it "
                "recurs; finished fits are kept."
            ) from None
        return self._stopped.result()

    def side_by_side[S, T](self, function: Callable[[S], T], items: Sequence[S]) -> list[T]:
        # More threads than workers, so that a step is waiting whenever one ends; few, so that memory is flat.
        with ThreadPoolExecutor(self.workers.count + 2) as threads:
            futures = list[Future[T]]()
            try:
                futures += (threads.submit(copy_context().run, function, item) for item in items)
                for future in as_completed(futures):
                    future.result()
            except BaseException as error:
                # Release every thread that waits for a worker, with the error that came first.
                with suppress(InvalidStateError):
                    stop = error if isinstance(error, Exception) else RunFailed("The run was stopped.")
                    self._stopped.set_exception(stop)
                threads.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def stage[T](self, name: str, work: Callable[[], T], *inputs: Held[Any], aside: bool = False) -> Held[T]:
        return as_task(name, lambda: (self._set_aside if aside else Held.of)(work()), *inputs)

    def _set_aside[T](self, value: T) -> Held[T]:
        """In a file without a name, which no other process can open and which ends with this one."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self._writing:
            start, size = self._scratch.seek(0, 2), self._scratch.write(content)

        def load() -> T:
            with self._writing:
                self._scratch.seek(start)
                stored = self._scratch.read(size)
            return pickle.loads(stored)

        return Held(load)

    def attach(self, files: dict[str, bytes]) -> None:
        if files:
            self._write(files)
            self.attached.append(name := self.store.name(Executor.attach, files))
            self.store.put(name, files)

    def restore(self, attached: list[str | None]) -> bool:
        """Whether the cache still had all the files that an earlier run attached."""
        for name in attached:
            if (files := self.store.get(name)) is None:
                return False
            self._write(files)
        return True

    def _write(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            (self.folder / Path(name).name).write_bytes(content)

    def progress(self, text: str) -> None:
        say(text)

    def fault(self, place: str, failure: StepFailed) -> None:
        with (
            self._writing,
            (self.folder / ERROR).open("a", encoding="utf-8", errors="backslashreplace") as file,
        ):
            print(place, failure.traceback, sep="\n", file=file)


@contextmanager
def flow_executor(folder: Path, storing: Storing = "all") -> Iterator[FlowExecutor]:
    """With this machine's workers and cache, for a run whose files go in `folder`."""
    machine = this_machine()
    cache = CacheFolder(machine.cache / "fits", machine.cache_size)
    with open_workers(machine) as workers, TemporaryFile(dir=folder) as scratch:
        try:
            yield FlowExecutor(workers, Store(cache), folder, scratch, storing)
        finally:
            cache.trim()
    if cache.fault:
        warn(f"Some fits could not be kept in {cache.folder}: {cache.fault}.")
