"""Many segments on a Dask cluster of two workers: peak memory, and how much of the run stays serial.

Usage: python -m benchmarks.cluster [SEGMENTS ...], by default 100 and 1,000, each of 100 dated claims.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from distributed import Client

from benchmarks.command import DATED, ONE_MODEL, Row, dated, written
from tests.pipeline.sites import Site


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def main(site: Site, sizes: list[int]) -> None:
    card, started = site.cluster(site.folder)
    with Client(scheduler_file=str(card), timeout=120) as client:
        client.wait_for_workers(2)
        scheduler = client.scheduler.address
    workers = [psutil.Process(worker.pid) for worker in started.values()]
    print("| Segments | Seconds | Flow while fitting, GB | Flow's peak, GB | A worker, GB | Serial share |")
    print("|---|---|---|---|---|---|")
    for size in [2, *sizes]:  # the first creates the database and loads the workers
        config = written(Row("", lambda size=size: dated(size, 100), DATED, ONE_MODEL), site.folder)
        before, began = sum(map(cpu_seconds, workers)), time.perf_counter()
        run = site.lossmodel("run", config, "--dask", scheduler)
        flow, serial, fitting, peak, worker = psutil.Process(run.pid), 0.0, 0, 0, 0
        while run.poll() is None:
            with suppress(psutil.Error):
                serial, peak = cpu_seconds(flow), max(peak, flow.memory_info().rss)
                fitting = fitting if f"[{size}/{size}]" in run.err else peak
            worker = max(worker, *(one.memory_info().rss for one in workers))
            time.sleep(0.2)
        run.ends_with(0)
        # Of all the processor time of the flow and the workers, the flow's own.
        share = serial / (serial + sum(map(cpu_seconds, workers)) - before)
        memory = " | ".join(f"{one / 1e9:.2f}" for one in (fitting, peak, worker))
        if size in sizes:
            print(f"| {size:,} | {time.perf_counter() - began:.0f} | {memory} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch)) as place:
        main(place, [int(size) for size in sys.argv[1:]] or [100, 1000])
