"""The whole `lossmodel run` command, report included, with nothing fitted before.

Usage: python -m benchmarks.command [FOLDER OF PUBLIC CLAIM FILES]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.public_books import BOOKS
from benchmarks.sampling import MODEL, sample

REPEATS = 5
RUN = [Path(sys.executable).with_name("lossmodel"), "run", "run.yaml"]
CLAIMS = {"claims": {"file": "claims.csv", "amount": "loss"}}
ONE_MODEL = CLAIMS | {"models": {"two": MODEL.model_dump(mode="json", exclude_unset=True)}}


def motor(size: int) -> np.ndarray:
    rng = np.random.default_rng(size)
    return (
        np.where(rng.random(size) < 0.9, rng.gamma(2, 2000, size), 60_000 * rng.pareto(2, size)) + 0.01
    ).round(2)


def prepare(settings: dict, losses: np.ndarray | None = None) -> None:
    if losses is not None:
        pl.DataFrame({"loss": losses.round(6)}).write_csv("claims.csv")
    # A seed never used before keeps every fit out of the cache.
    Path("run.yaml").write_text(json.dumps(settings | {"seed": time.time_ns()}))


def seconds(command: list, **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - started


def typical(settings: dict, losses: np.ndarray | None = None, repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        prepare(settings, losses)
        times.append(seconds(RUN))
    return float(np.median(times))


def peak_gigabytes() -> float:
    """Of the command, its workers and its server together, with shared pages counted once."""
    peak, run = 0, psutil.Popen(RUN, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_full_info().pss for one in (run, *run.children(recursive=True))))
        time.sleep(0.05)
    assert run.returncode == 0
    return peak / 1e9


def main(public: Path | None) -> None:
    typical(ONE_MODEL, sample(2000), 1)  # compiles whatever is not yet compiled
    print("| Models | 2,000 claims, s | 1,000,000 claims, s | Ratio |\n|---|---|---|---|")
    for name, settings, losses in (
        ("Two Student-t", ONE_MODEL, sample),
        ("Default candidates", CLAIMS, motor),
    ):
        # In turns, so that a slow minute of the machine weighs on both.
        turns = [[typical(settings, losses(size), 1) for size in (2000, 1_000_000)] for _ in range(REPEATS)]
        small, large = np.median(turns, axis=0)
        print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)

    warm = typical(ONE_MODEL, sample(20_000))
    script = min(
        seconds([sys.executable, Path(__file__).with_name("plain.py"), "claims.csv"]) for _ in range(2)
    )
    prepare(ONE_MODEL)
    new = str(Path("new").absolute())
    cold = seconds(RUN, HOME=new, XDG_CACHE_HOME=new, PYTHONPYCACHEPREFIX=new, PYTHONDONTWRITEBYTECODE="")
    print(f"\nTwo Student-t, 20,000 claims: {warm:.1f} s warm, {cold:.1f} s with nothing compiled.")
    print(f"A plain PyMC script that only fits: {script:.1f} s warm, {script / warm:.1f} times as long.")
    prepare(ONE_MODEL, sample(10_000_000))
    print(f"Mode memory on 10,000,000 claims: {peak_gigabytes():.1f} GB.", flush=True)

    if public:
        print("\n| File | Default candidates, s |\n|---|---|")
        for book, claims in BOOKS.items():
            took = typical({"claims": {"file": str(public / f"{book}.csv"), **claims}}, repeats=1)
            print(f"| `{book}` | {took:.1f} |", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else None
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(folder)
