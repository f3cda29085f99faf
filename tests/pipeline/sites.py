"""A user's machine in a folder: its own claims, reports, cache and Prefect database."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from platformdirs import user_cache_path

PATIENCE = 300  # seconds; only a hang takes this long
REPORT = {"report.html", "report.xlsx", "results.json", "estimates.csv", "config.yaml", "set_aside.csv"}
VARIES = {"seconds", "ess_per_second", "posterior_file", "em_against_bayes"}  # the last compares times
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# Each site has a cache of its own, but need not compile the kernels again.
KERNELS = (
    os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("LOSSMODEL_CACHE") or user_cache_path("lossmodel")
)


def eventually(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def numbers(value):
    """Results without what differs between two runs of one config."""
    if isinstance(value, list):
        return [numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: numbers(item) for key, item in value.items() if key not in VARIES | {"run", "changes"}}
    return value


def results_in(folder):
    return json.loads((folder / "results.json").read_bytes())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Process(subprocess.Popen):
    """Its output goes to files, which can be read while it runs."""

    def __init__(self, command, stem, **options):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            super().__init__(
                list(map(str, command)), stdout=out, stderr=err, start_new_session=True, **options
            )

    @property
    def out(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def err(self):
        return self._err.read_text(encoding="utf-8")

    def ends_with(self, code):
        assert self.wait(PATIENCE) == code, self.err
        return self

    def until(self, condition):
        def met():
            ended = self.poll() is not None
            found = condition()
            assert found or not ended, self.err
            return found

        return eventually(met)

    def family(self):
        """The living processes of the session that it leads, orphans included."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == self.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found


class Site:
    def __init__(self, folder):
        self.folder, self.reports, self.home = folder, folder / "reports", folder / "prefect"
        self.settings = {"PREFECT_HOME": str(self.home), "LOSSMODEL_CACHE": str(folder / "cache")}
        self.settings["NUMBA_CACHE_DIR"] = str(KERNELS)
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for leader in self._started:
            for process in leader.family():
                with suppress(psutil.Error):
                    process.kill()
            leader.wait()

    def config(self, name="book", lines=("fire",), **settings):
        """A line's claims depend on its place in `lines` alone."""
        rows = [
            f'"{line}",{amount:.2f},{2020 + place % 4}'
            for seed, line in enumerate(lines)
            for place, amount in enumerate(np.random.default_rng(seed).lognormal(8, 1, 200))
        ]
        (self.folder / f"{name}.csv").write_text("\n".join(["line,amount,year", *rows, ""]), encoding="utf-8")
        usual = {
            "claims": {"file": f"{name}.csv", "amount": "amount", "segment": ["line"]},
            "models": {"one": {"components": [{"family": "lognormal"}]}},
            "baselines": {"exponential": {}},
        }
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(usual | settings))
        return path

    def start(self, program, *arguments, cwd=None, under=(), **settings):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PREFECT_", "LOSSMODEL_"))
        }
        quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
        process = Process(
            [*under, Path(sys.executable).with_name(program), *arguments],
            self.folder / f"{program}-{len(self._started)}",
            cwd=cwd or self.folder,
            env=inherited | quiet | self.settings | settings,
        )
        self._started.append(process)
        return process

    def lossmodel(self, *arguments, **settings):
        return self.start("lossmodel", *arguments, **settings)

    def cluster(self, elsewhere):
        """A Dask scheduler's file, and its two workers by name."""
        card = elsewhere / "scheduler.json"
        self.start("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", card, cwd=elsewhere)
        options = ("--scheduler-file", card, "--nthreads", 1, "--no-nanny", "--local-directory", elsewhere)
        return card, {
            name: self.start("dask", "worker", *LOOPBACK, *options, "--name", name, cwd=elsewhere)
            for name in "xy"
        }

    def runs(self, name="book"):
        return sorted(path for path in (self.reports / name).glob("[!.]*") if path.is_dir())

    def told_prefect(self, text):
        """Whether any of Prefect's files holds it: the database, its journal or a stored result."""
        return any(text.encode() in path.read_bytes() for path in self.home.rglob("*") if path.is_file())

    def recorded(self, query):
        with closing(sqlite3.connect(self.home / "lossmodel.db", timeout=PATIENCE)) as database, database:
            return database.execute(query).fetchall()


class Serving:
    """`lossmodel serve` with its own server."""

    def __init__(self, site, config):
        self.process = process = site.lossmodel("serve", config)
        process.until(lambda: "book: " in process.out)
        self.address = re.search(r"Prefect UI: (http://127\.0\.0\.1:\d+)", process.out)[1]
        self.password = (site.home / "lossmodel-password").read_text().strip()
        self.settings = {"PREFECT_API_URL": f"{self.address}/api", "PREFECT_API_AUTH_STRING": self.password}

    def read(self, kind):
        login = tuple(self.password.split(":"))
        reply = httpx.post(f"{self.address}/api/{kind}/filter", auth=login, trust_env=False, timeout=PATIENCE)
        return reply.raise_for_status().json()

    def ended(self):
        return [
            run for run in self.read("flow_runs") if run["state_type"] in ("COMPLETED", "FAILED", "CRASHED")
        ]
