"""Awkward books through each way in, with the default candidates and nothing fitted before.

Usage: python -m benchmarks.interfaces. Dask's workers and the served process are running already.
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client

from benchmarks.command import motor
from lossmodel import analyse, load_config, write_report
from tests.pipeline.sites import Serving, Site, eventually

SIZE = 100_000


def books(folder: Path) -> dict[str, dict]:
    rng, loss = np.random.default_rng(0), motor(SIZE)
    deductible, small = rng.uniform(0, 3000, SIZE).round(2), pl.DataFrame({"loss": motor(2000)})
    tariffs = np.where(rng.random(SIZE) < 0.4, rng.choice([500, 1204, 2500], SIZE), loss.round(-1) + 10)
    lines = pl.DataFrame(
        {"loss": motor(4000), "line": np.arange(4000) % 40, "year": rng.integers(2017, 2027, 4000)}
    )
    small.write_csv(folder / "small.csv")
    pl.DataFrame({"loss": loss}).write_excel(folder / "large.xlsx")
    pl.DataFrame({"loss": tariffs}).write_csv(folder / "ties.csv")
    pl.DataFrame({"loss": loss, "d": deductible}).filter(loss > deductible).write_csv(
        folder / "deductibles.csv"
    )
    lines.write_csv(folder / "lines.csv")
    return {
        "2,000 claims": {"file": "small.csv"},
        "100,000 in Excel": {"file": "large.xlsx"},
        "100,000 with 40% on tariffs": {"file": "ties.csv"},
        "100,000 with a deductible each": {
            "file": "deductibles.csv",
            "deductible": "d",
            "basis": "ground_up",
        },
        "40 dated segments of 100": {"file": "lines.csv", "segment": "line", "date": "year"},
    }


def main(site: Site) -> None:
    card, _ = site.cluster(site.folder)
    with Client(scheduler_file=str(card), timeout=120) as client:
        client.wait_for_workers(2)
        scheduler = client.scheduler.address
    config = site.config(schedule={"cron": "0 0 29 2 *"})
    serving = Serving(site, config)

    def served() -> None:
        before = len(serving.ended())
        site.start("prefect", "deployment", "run", "lossmodel-run/book", **serving.settings).ends_with(0)
        eventually(lambda: len(serving.ended()) > before, pause=0.5)
        assert all(run["state_type"] == "COMPLETED" for run in serving.ended())

    own = {"PREFECT_HOME": str(site.folder / "own")}
    ways = {
        "Command": lambda: site.lossmodel("run", config, **own).ends_with(0),
        "Python, one core": lambda: write_report(analyse(load_config(config)), site.folder / "python"),
        "Dask, two workers": lambda: site.lossmodel("run", config, "--dask", scheduler, **own).ends_with(0),
        "Served, from the request": served,
    }
    for way in ways.values():  # creates the databases and loads the libraries
        site.config(seed=time.time_ns(), schedule={"cron": "0 0 29 2 *"})
        way()
    print(f"| Book, seconds | {' | '.join(ways)} |\n|---{'|---' * len(ways)}|")
    for name, claims in books(site.folder).items():
        took = []
        for way in ways.values():
            # One seed for all ways, so that they do the same work, and an empty cache for each.
            shutil.rmtree(site.folder / "cache", ignore_errors=True)
            config.write_text(json.dumps({"claims": claims | {"amount": "loss"}}))
            started = time.perf_counter()
            way()
            took.append(f"{time.perf_counter() - started:.0f}")
        print(f"| {name} | {' | '.join(took)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch)) as place:
        main(place)
