"""How the whole `lossmodel run` command scales with cores and segments, and what its cache saves. Linux only.

Usage: python -m benchmarks.scaling [FOLDER OF PUBLIC CLAIM FILES]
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
SIZES = (20, 200)
TURNS = 3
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


def french_regions(public: Path) -> str:
    claims = {"file": str(public / "french_motor.csv"), "amount": "ClaimAmount", "segment": "Region"}
    exposure = {"file": str(public / "french_motor_exposure.csv"), "amount": "Exposure", "segment": "Region"}
    Path("french.yaml").write_text(json.dumps({"claims": claims, "exposure": exposure}))
    return "french"


def cores(what: str, name: str) -> None:
    """In turns, so that a slow minute of the machine weighs on both. The middle ratio counts."""
    turns = [[run(name, f"{what} {turn} {count}", count)[0] for count in (1, 2)] for turn in range(TURNS)]
    turns.sort(key=lambda turn: turn[0] / turn[1])
    (one, two), ratios = turns[TURNS // 2], [f"{one / two:.2f}" for one, two in turns]
    print(f"| {what} | {one:.0f} | {two:.0f} | {one / two:.2f} | {ratios[0]} to {ratios[-1]} |", flush=True)


def main(public: Path | None) -> None:
    run(write_book(1, None), "least")  # compiles, and creates Prefect's database
    print(f"The least that a run costs (1 segment, cached): {run('book1', 'least')[0]:.1f} s\n")

    print("| 22 segments | One core, s | Two cores, s | Ratio | Range |\n|---|---|---|---|---|")
    if public:
        cores("French motor by region, default candidates", french_regions(public))
    cores("Default candidates, 150 claims each", write_book(22, None, 150))
    cores("Two models, 500 claims each", write_book(22, TWO))

    print("\n| Segments | Seconds | Per segment | Mode MB | Rerun, seconds | Of which rendering |")
    print("|---:" * 6 + "|")
    for size in SIZES:
        name = write_book(size, ONE)
        (seconds, peak), (again, _) = run(name, "sizes"), run(name, "sizes")
        rendered = rendering(Path("sizes", name))
        print(
            f"| {size} | {seconds:.1f} | {seconds / size:.2f} | {peak:.0f} | {again:.1f} | {rendered:.1f} |"
        )


if __name__ == "__main__":
    files = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(files)
