"""Time `read_book` beside a bare `polars.read_csv` of the same file, and measure its peak memory.

Each measurement has its own process, and the two readers take turns. Imports are not timed.

    uv run python -m benchmarks.reading [--rows 10000000] [--repeats 5]
"""

import argparse
import multiprocessing
import os
import platform
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import lossmodel.ingest.delimited  # noqa: F401  (the reader imports it when it meets a CSV file)
from lossmodel.config import config_from
from lossmodel.ingest import read_book
from lossmodel.starter.sample import sample_book

CASES = {
    "amount only": {"claims": {"amount": "incurred", "rows": "claims"}},
    "every column": {
        "claims": {
            "amount": "incurred",
            "id": "claim_id",
            "date": "loss_date",
            "segment": "line",
            "deductible": "deductible",
            "basis": "ground_up",
            "limit": "policy_limit",
        },
        "experience": {"from": 2017, "to": 2026},
    },
}
BARE = "polars.read_csv"


def write_claims(path: Path, rows: int) -> None:
    """The sample book's claims drawn with replacement, under new ids."""
    book = sample_book()
    drawn = book[np.random.default_rng(0).integers(book.height, size=rows)]
    ids = pl.format("M{}", pl.int_range(rows).cast(pl.String).str.zfill(8))
    drawn.with_columns(claim_id=ids).write_csv(path, float_precision=2)


def measure(case: str, path: Path) -> tuple[int, float, float, float]:
    """Rows, seconds, CPU seconds and peak gigabytes."""
    start, work = time.perf_counter(), time.process_time()
    if case == BARE:
        rows = pl.read_csv(path).height
    else:
        settings = CASES[case] | {"claims": CASES[case]["claims"] | {"file": path}}
        rows = read_book(config_from(settings)).reconciliation.used
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return rows, seconds, time.process_time() - work, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    runs: dict[str, list[tuple[int, float, float, float]]] = {case: [] for case in [BARE, *CASES]}
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "claims.csv")
        pool.submit(write_claims, path, options.rows).result()
        size = path.stat().st_size
        for _ in range(options.repeats):
            for case, results in runs.items():
                results.append(pool.submit(measure, case, path).result())

    print(f"{options.rows:,} rows, {size / 1e6:,.0f} MB; {os.cpu_count()} cores, {platform.machine()}")
    print(f"{'':16} {'median s':>9} {'range s':>13} {'times bare':>11} {'CPU s':>6} {'peak GB':>8}")
    bare = statistics.median(seconds for _, seconds, *_ in runs[BARE])
    for case, results in runs.items():
        rows, seconds, works, peaks = zip(*results, strict=True)
        assert set(rows) == {options.rows}, f"{case} read {rows} rows"
        median, spread = statistics.median(seconds), f"{min(seconds):.2f} to {max(seconds):.2f}"
        work = statistics.median(works)
        print(f"{case:16} {median:9.2f} {spread:>13} {median / bare:11.1f} {work:6.2f} {max(peaks):8.2f}")


if __name__ == "__main__":
    main()
