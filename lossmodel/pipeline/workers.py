"""Where the statistics run: in processes on this machine, or on a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from multiprocessing.connection import Connection

from lossmodel.findings import InputError
from lossmodel.pipeline.children import SPAWN, become_child, imports_done
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import Machine

MOST_PROCESSES = 61  # that Windows can wait on
DASK_PATIENCE = 120  # seconds for a cluster's first worker to join


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int


_OPEN: ContextVar[Workers | None] = ContextVar("workers", default=None)


@contextmanager
def open_workers(machine: Machine) -> Iterator[Workers]:
    """Reentrant, so a command can start them ahead of Prefect and the runs of a batch can share them."""
    if workers := _OPEN.get():
        yield workers
        return
    with _cluster(machine.dask) if machine.dask else _processes(machine.workers) as workers:
        token = _OPEN.set(workers)
        try:
            yield workers
        finally:
            _OPEN.reset(token)


@contextmanager
def _processes(count: int | None) -> Iterator[Workers]:
    from polars import thread_pool_size  # unlike os.cpu_count, it knows of affinity and container quotas

    count = min(count or thread_pool_size(), MOST_PROCESSES)
    lifeline, held = SPAWN.Pipe(duplex=False)
    with ProcessPoolExecutor(count, SPAWN, _start_worker, (lifeline,)) as pool, lifeline, held:
        pool.submit(int)  # starts the first worker now; the others start when there is work for them
        yield Workers(pool, count)


def _start_worker(lifeline: Connection) -> None:
    become_child(lifeline)
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    from lossmodel.pipeline.steps import warm_up

    with suppress(Exception):  # a real fit meets the same fault, and reports it
        warm_up()
    imports_done()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError(f"{address}: Dask is not installed. Install `lossmodel[dask]`.") from None

    # Only the computation is sent. Whole Prefect tasks would need the server, which may be on loopback,
    # and would carry its password to the cluster.
    with DaskTaskRunner(address=address) as runner:
        try:
            runner.client.wait_for_workers(1, timeout=DASK_PATIENCE)
        except OSError as error:
            raise RunFailed(f"The Dask cluster at {address} is out of reach or empty: {error}") from None
        yield Workers(runner.client.get_executor(pure=False), sum(runner.client.nthreads().values()))
