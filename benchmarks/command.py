"""The whole `lossmodel run` command, side by side with an earlier release in an environment of its own.

Usage: python -m benchmarks.command --released ITS/bin/lossmodel [--repeats 3] [ROW ...]
Both have default settings, compiled kernels, a Prefect database in place and, but for the rerun, no fits.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from platformdirs import user_cache_path

OURS = Path(sys.executable).with_name("lossmodel")
ONE_MODEL = {"models": {"gamma_t": {"components": [{"family": "gamma"}, {"family": "student_t"}]}}}
DATED = {"date": "year", "segment": "line"}


def motor(size: int) -> np.ndarray:
    rng = np.random.default_rng(size)
    return (
        np.where(rng.random(size) < 0.9, rng.gamma(2, 2000, size), 60_000 * rng.pareto(2, size)) + 0.01
    ).round(2)


def dated(segments: int, each: int) -> pl.DataFrame:
    size = segments * each
    years = np.random.default_rng(0).integers(2017, 2027, size)
    return pl.DataFrame({"loss": motor(size), "line": np.arange(size) % segments, "year": years})


def with_deductibles(size: int) -> pl.DataFrame:
    loss, deductible = motor(2 * size), np.random.default_rng(0).uniform(0, 3000, 2 * size).round(2)
    return pl.DataFrame({"loss": loss, "d": deductible}).filter(loss > deductible).head(size)


@dataclass(frozen=True)
class Row:
    title: str
    frame: Callable[[], pl.DataFrame]
    claims: dict
    settings: dict | None = None


ROWS = {
    "segment": Row("One dated segment of 5,000 claims, s", lambda: dated(1, 5000), {"date": "year"}),
    "deductibles": Row(
        "100,000 claims with a deductible each, s",
        lambda: with_deductibles(100_000),
        {"deductible": "d", "basis": "ground_up"},
    ),
    "segments": Row("40 dated segments of 100 claims, s", lambda: dated(40, 100), DATED),
    # One model, so that filling the two caches takes minutes and not a quarter of an hour.
    "rerun": Row("A rerun of 200 segments of one model, s", lambda: dated(200, 100), DATED, ONE_MODEL),
    "memory": Row("Peak memory on 10,000,000 claims, GB", lambda: pl.DataFrame({"loss": motor(10**7)}), {}),
}


@dataclass(frozen=True)
class Install:
    program: Path
    home: Path

    def start(self, config: Path) -> psutil.Popen:
        environment = os.environ | {
            "PREFECT_HOME": str(self.home / "prefect"),
            "LOSSMODEL_CACHE": str(self.home / "cache"),
            "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or str(user_cache_path("lossmodel")),
        }
        if self.program != OURS:
            environment.pop("PYTHONPATH", None)  # or it could run this version's code
        with (self.home / "log").open("w") as log:
            command = [self.program, "run", config]
            return psutil.Popen(command, cwd=self.home, env=environment, stdout=log, stderr=log)

    def finish(self, run: psutil.Popen) -> None:
        assert run.wait() == 0, (self.home / "log").read_text()

    def forget(self) -> None:
        for folder in ("cache", "reports"):
            shutil.rmtree(self.home / folder, ignore_errors=True)

    def seconds(self, config: Path) -> float:
        started = time.perf_counter()
        self.finish(self.start(config))
        return time.perf_counter() - started

    def gigabytes(self, config: Path) -> float:
        """Of the command, its workers and its server together, with shared pages counted once."""
        peak, run = 0, self.start(config)
        while run.poll() is None:
            with suppress(psutil.Error):
                family = (run, *run.children(recursive=True))
                peak = max(peak, sum(one.memory_full_info().pss for one in family))
            time.sleep(0.05)
        self.finish(run)
        return peak / 1e9


def written(row: Row, folder: Path) -> Path:
    row.frame().write_csv(folder / "claims.csv")
    settings = {"claims": {"file": "claims.csv", "amount": "loss", **row.claims}, **(row.settings or {})}
    (config := folder / "run.yaml").write_text(json.dumps(settings))
    return config


def measured(name: str, install: Install, config: Path) -> float:
    if name != "rerun":
        install.forget()
    return install.gigabytes(config) if name == "memory" else install.seconds(config)


def main(names: list[str], programs: list[Path], repeats: int, folder: Path) -> None:
    installs = [Install(program, Path(tempfile.mkdtemp(dir=folder))) for program in programs]
    for install in installs:
        install.seconds(written(Row("", lambda: dated(2, 400), DATED), folder))
    print("| Work | This version | Released | Ratio |\n|---|---|---|---|")
    for name in names:
        config = written(ROWS[name], folder)
        if name == "rerun":
            for install in installs:
                install.seconds(config)
        # In turns, so that a slow minute of the machine weighs on both.
        turns = [[measured(name, install, config) for install in installs] for _ in range(repeats)]
        ours, *released = np.median(turns, axis=0)
        against = f"{released[0]:.1f} | {released[0] / ours:.1f}" if released else "|"
        print(f"| {ROWS[name].title} | {ours:.1f} | {against} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", choices=list(ROWS))
    parser.add_argument("--released", type=Path, help="the earlier release's `lossmodel` program")
    parser.add_argument("--repeats", type=int, default=1)
    given = parser.parse_args()
    programs = [OURS, *filter(None, [given.released])]
    with tempfile.TemporaryDirectory() as scratch:
        main(given.rows or list(ROWS), [one.absolute() for one in programs], given.repeats, Path(scratch))
