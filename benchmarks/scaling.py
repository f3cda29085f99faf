"""How the whole `lossmodel run` command scales with cores and segments, and what its cache saves. Linux only.

Usage: python -m benchmarks.scaling [SEGMENTS ...]   (20 and 200 by default)
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from lossmodel.report import load_results, write_report

CLAIMS = 500  # in each segment
ONE = {"lognormal": {"components": [{"family": "lognormal"}]}}
TWO = ONE | {"body_and_tail": {"components": [{"family": "lognormal"}, {"family": "pareto"}]}}
CORES = sorted(os.sched_getaffinity(0))


def write_book(segments: int, models: dict | None, each: int = CLAIMS) -> str:
    rng, size, name = np.random.default_rng(segments), segments * each, f"book{segments}"
    claims = {
        "line": np.repeat([f"line {number}" for number in range(segments)], each),
        "year": rng.integers(2017, 2027, size),
        "loss": rng.lognormal(8, 1, size).round(2),
    }
    pl.DataFrame(claims).write_csv(f"{name}.csv")
    settings = {
        "claims": {"file": f"{name}.csv", "amount": "loss", "date": "year", "segment": ["line"]},
        "experience": {"from": 2017, "to": 2026},
        "models": models,
    }
    Path(f"{name}.yaml").write_text(json.dumps(settings))
    return name


def run(name: str, cache: str, cores: int = 2) -> tuple[float, float]:
    """Seconds, and the peak of the megabytes that the command, its workers and its server hold together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [Path(sys.executable).with_name("lossmodel"), "run", f"{name}.yaml", "--out", cache],
        env=os.environ
        | {"LOSSMODEL_CACHE": f"{cache}/cache", "PREFECT_HOME": str(Path("prefect").absolute())},
        preexec_fn=partial(os.sched_setaffinity, 0, CORES[:cores]),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{name} ended with exit code {process.returncode}")
    return time.perf_counter() - started, peak / 1e6


def rendering(reports: Path) -> float:
    results, started = load_results(max(reports.glob("*/results.json"))), time.perf_counter()
    write_report(results, "rendered")
    return time.perf_counter() - started


def cores(what: str, name: str) -> None:
    one, two = (run(name, f"{what}, {count}", count)[0] for count in (1, 2))
    print(f"22 segments, {what}: {one:.1f} s on 1 core, {two:.1f} s on 2, {one / two:.2f} times as fast\n")


def main(sizes: list[int]) -> None:
    run(write_book(1, TWO), "least")  # compiles, and creates Prefect's database
    print(f"The least that a run costs (1 segment, cached): {run('book1', 'least')[0]:.1f} s\n")

    cores("two models, 500 claims each", write_book(22, TWO))
    cores("default candidates, 150 claims each", write_book(22, None, 150))

    print("| Segments | Seconds | Per segment | Peak MB | Rerun, seconds | Of which rendering |")
    print("|---:" * 6 + "|")
    for size in sizes:
        name = write_book(size, ONE)
        (seconds, peak), (again, _) = run(name, "sizes"), run(name, "sizes")
        rendered = rendering(Path("sizes", name))
        print(
            f"| {size} | {seconds:.1f} | {seconds / size:.2f} | {peak:.0f} | {again:.1f} | {rendered:.1f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main([int(size) for size in sys.argv[1:]] or [20, 200])
