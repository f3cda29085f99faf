"""The whole `lossmodel run` command, with warm compiled code and nothing fitted before.

Usage: python benchmarks/command.py [FOLDER OF PUBLIC CLAIM FILES]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from public_books import BOOKS
from sampling import MODEL, sample

REPEATS = 3


def seconds(folder: Path, settings: dict) -> float:
    # A seed never used before keeps every fit out of the cache.
    (folder / "run.yaml").write_text(json.dumps(settings | {"seed": time.time_ns()}))
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("lossmodel"), "run", "run.yaml"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def motor(size: int) -> np.ndarray:
    rng = np.random.default_rng(size)
    return np.where(rng.random(size) < 0.9, rng.gamma(2, 2000, size), 60_000 * rng.pareto(2, size)) + 0.01


def main(folder: Path, public: Path | None) -> None:
    print("| Models | 2,000 claims, s | 1,000,000 claims, s | Ratio |\n|---|---|---|---|")
    for name, losses, settings in (
        ("Two Student-t", sample, {"models": {"two": MODEL.model_dump(mode="json", exclude_unset=True)}}),
        ("Default candidates", motor, {}),
    ):
        medians = []
        for size in (2000, 1_000_000):
            pl.DataFrame({"loss": losses(size)}).write_csv(
                folder / "claims.csv", float_precision=2 if losses is motor else 6
            )
            claims = {"claims": {"file": "claims.csv", "amount": "loss"}}
            medians.append(np.median([seconds(folder, settings | claims) for _ in range(REPEATS)]))
        print(f"| {name} | {medians[0]:.1f} | {medians[1]:.1f} | {medians[1] / medians[0]:.2f} |", flush=True)
    if public:
        print("\n| File | Default candidates, s |\n|---|---|")
        for book, claims in BOOKS.items():
            print(
                f"| `{book}` | "
                f"{seconds(folder, {'claims': {'file': str(public / f'{book}.csv'), **claims}}):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else None)
