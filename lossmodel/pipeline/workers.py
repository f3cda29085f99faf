"""Where the statistics run: in processes on this machine, or on a Dask cluster."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any

from joblib import cpu_count  # unlike os.cpu_count, it knows of affinity and container quotas

from lossmodel.findings import InputError
from lossmodel.pipeline.children import SPAWN, Lifeline, become_child, imports_done, lifeline
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import Machine

MOST_PROCESSES = 61  # that Windows can wait on


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    lost: Future[Any] = field(default_factory=Future)  # fails once no work will ever come back


_OPEN: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def open_workers(machine: Machine, context: Any = SPAWN) -> Iterator[Workers]:
    """Reentrant, so a command can start them ahead of Prefect and the runs of a batch can share them."""
    if workers := _OPEN.get():
        yield workers
        return
    opened = _cluster(machine.dask, machine.dask_wait) if machine.dask else _local(machine.workers, context)
    with opened as workers:
        token = _OPEN.set(workers)
        try:
            yield workers
        finally:
            _OPEN.reset(token)


@contextmanager
def _local(count: int | None, context: Any) -> Iterator[Workers]:
    count = min(count or cpu_count(), MOST_PROCESSES)
    with lifeline() as line:
        pool = ProcessPoolExecutor(count, context, _start_worker, (line,))
        try:
            pool.submit(int)  # starts every fork now, or else the first process
            yield Workers(pool, count)
        finally:
            pool.shutdown(wait=False)


def _start_worker(line: Lifeline) -> None:
    become_child(line)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # by which the pool ends the others when one has died
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ.update(VECLIB_MAXIMUM_THREADS="1", POLARS_MAX_THREADS="1")
    import lossmodel.pipeline.steps  # noqa: F401

    imports_done()


@contextmanager
def _cluster(address: str, patience: float) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f"{address}: Dask is not installed. Install `lossmodel[dask]`.") from None

    # Only the computation is sent. Whole Prefect tasks would need the server, which may be on loopback,
    # and would carry its password to the cluster.
    try:
        client = Client(address, set_as_default=False)
    except OSError as error:
        raise RunFailed(f"The Dask cluster at {address} is out of reach: {error}") from None
    empty = RunFailed(
        f"The Dask cluster at {address} has had no workers for {patience:g} s. Start some and run again; "
        "finished fits are kept. LOSSMODEL_DASK_WAIT sets how long to wait."
    )
    with client:
        try:
            client.wait_for_workers(1, timeout=patience)
        except OSError:
            raise empty from None
        workers, done = Workers(client.get_executor(pure=False), sum(client.nthreads().values())), Event()

        def watch() -> None:
            if _deserted(client.nthreads, patience, done):
                workers.lost.set_exception(empty)

        Thread(target=watch, daemon=True).start()
        try:
            yield workers
        finally:
            done.set()


def _deserted(present: Callable[[], object], patience: float, done: Event) -> bool:
    """Dask keeps work queued for ever, in case a worker joins."""
    last_seen = time.monotonic()
    while not done.wait(1):
        with suppress(Exception):  # the scheduler has gone too
            if present():
                last_seen = time.monotonic()
        if time.monotonic() - last_seen > patience:
            return True
    return False
