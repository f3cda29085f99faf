"""The flow in this process, with one real server and a real worker for all of its runs."""

import json
import os
import subprocess
import sys

import httpx
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lossmodel.config import load_config
from lossmodel.findings import InputError
from lossmodel.pipeline.errors import GateFailed, RunFailed
from lossmodel.pipeline.history import good_runs
from lossmodel.pipeline.machine import Machine
from lossmodel.pipeline.server import start_server
from lossmodel.pipeline.workers import open_workers
from lossmodel.portfolio.plan import SegmentInput
from lossmodel.workflow import analyse
from tests.pipeline.sites import KERNELS, REPORT, contents, numbers, results_in

pytestmark = pytest.mark.slow
LINES = ("fire", "flood")
DATED = {"file": "book.csv", "amount": "amount", "segment": "line", "date": "year"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("NUMBA_CACHE_DIR", str(KERNELS))
        patch.setenv("no_proxy", "")  # so that it is restored
        with start_server(0, "secret", temporary=True) as server, open_workers(Machine(workers=1)):
            from lossmodel.pipeline.connection import connected

            with connected(server):
                yield server


@pytest.fixture
def run(server, site, monkeypatch):
    """Returns the new folder, and what the workers were asked to do."""
    from lossmodel.pipeline.execution import FlowExecutor
    from lossmodel.pipeline.run import run_config

    monkeypatch.setenv("LOSSMODEL_CACHE", site.settings["LOSSMODEL_CACHE"])
    compute, asked = FlowExecutor.compute, set()

    def watched(executor, step, *arguments):
        asked.add(step.__name__)
        return compute(executor, step, *arguments)

    def run(config):
        asked.clear()
        return run_config(config, site.reports), set(asked)

    monkeypatch.setattr(FlowExecutor, "compute", watched)
    return run


def in_python(config):
    return numbers(json.loads(analyse(load_config(config)).model_dump_json()))


def data_files(folder):
    return {name: content for name, content in contents(folder).items() if name.endswith((".nc", ".parquet"))}


@pytest.mark.parametrize(
    ("limit", "value"), [("workflow.FEW_SEGMENTS", 1), ("portfolio.steps.MOST_SENT", 100)]
)
def test_a_run_and_its_rerun_give_the_numbers_of_analyse(site, run, monkeypatch, limit, value):
    monkeypatch.setattr(f"lossmodel.{limit}", value)  # as for many segments, or very large ones
    programme = [{"quota_share": {"name": "quota", "share": 0.3}}]
    config = site.config(lines=LINES, claims=DATED, programme=programme)
    with threadpool_limits(2):
        before = threadpool_info()
        first, _ = run(config)
        assert all(library in threadpool_info() for library in before)
    assert numbers(results_in(first)) == in_python(config)
    assert "year_losses.parquet" in data_files(first)

    again, asked = run(config)
    assert asked == set()
    assert numbers(results_in(again)) == numbers(results_in(first))
    assert results_in(again)["run"]["created"] > results_in(first)["run"]["created"]
    assert data_files(again) == data_files(first)


def test_restated_exposure_reaches_the_annual_figures(site, run):
    claims = DATED | {"segment": []}
    config = site.config(claims=claims, exposure={"file": "cars.csv", "period": "year", "amount": "cars"})

    def published(cars):
        rows = [f"{year},{cars if year == 2020 else 1000}" for year in range(2020, 2024)]
        (site.folder / "cars.csv").write_text("\n".join(["year,cars", *rows]))
        return results_in(run(config)[0])

    first, restated = published(1000), published(900)
    assert restated["segments"][0]["money"] != first["segments"][0]["money"]
    assert numbers(restated) == in_python(config)


def test_the_cache_holds_no_pickles_and_any_entry_may_be_damaged(site, run):
    config = site.config()
    first, _ = run(config)
    for entry in sorted((site.folder / "cache" / "fits").iterdir()):
        stored = entry.read_bytes()
        assert json.loads(stored[32:].split(b"\n")[0])
        entry.write_bytes(stored[: len(stored) // 2])
        folder, _ = run(config)
        assert numbers(results_in(folder)) == numbers(results_in(first))
        assert contents(folder).keys() == contents(first).keys()


def test_a_failing_segment_fails_the_run_and_loses_nothing(site, run, monkeypatch):
    good, _ = run(site.config())
    before, config, of = contents(good), site.config(lines=LINES), SegmentInput.of

    def with_a_bad_seed(book, claims, config):
        return of(
            book, claims, config.model_copy(update={"seed": -1}) if claims.segment == "flood" else config
        )

    with monkeypatch.context() as patch:
        patch.setattr(SegmentInput, "of", with_a_bad_seed)
        with pytest.raises(GateFailed, match="flood") as failure:
            run(config)
    results = results_in(failure.value.folder)
    assert results["status"] == "failed"
    assert [segment["selected"] for segment in results["segments"]] == ["one", None]
    assert contents(failure.value.folder).keys() >= REPORT
    assert "ValueError" in (failure.value.folder / "error.txt").read_text()
    assert good_runs(good.parent) == [good] and contents(good) == before
    assert "fit_candidate" in run(config)[1]


def test_bad_input_at_a_late_stage_leaves_no_folder(site, run, monkeypatch, capsys):
    def refuse(*_):
        raise InputError("book.yaml, line 3: no such prior")

    monkeypatch.setattr("lossmodel.portfolio.steps.Steps.price", refuse)
    with pytest.raises(InputError):
        run(site.config(lines=LINES))
    assert "line 3" in capsys.readouterr().err
    assert not [path for path in (site.reports / "book").iterdir() if path.is_dir()]


def test_a_crash_leaves_its_traceback_and_no_part_of_a_report(site, run, monkeypatch):
    import distributed  # noqa: F401  # once it is loaded, a copy of an error keeps its cause

    def half_written(results, folder, index):
        (folder / "report.html").touch()
        raise KeyError("spinal injury")

    monkeypatch.setattr("lossmodel.pipeline.run.write_report", half_written)
    with pytest.raises(RunFailed, match="KeyError") as failure:
        run(site.config())
    (folder,) = site.runs()
    assert contents(folder).keys() == {"config.yaml", "error.txt", "run.json"}
    assert "spinal injury" in (folder / "error.txt").read_text()
    assert "spinal injury" not in str(failure.value) and not failure.value.__cause__


def test_a_backtest_forecasts_each_year_without_its_claims(site, run):
    from lossmodel.pipeline.backtest import backtest_config

    def record(last_year_times):
        amounts = np.random.default_rng(0).lognormal(8, 1, (6, 50))
        amounts[-1] *= last_year_times
        rows = [f"fire,{amount},{2020 + year}" for year, some in enumerate(amounts) for amount in some]
        (site.folder / "book.csv").write_text("\n".join(["line,amount,year", *rows]))
        folder = backtest_config(config, site.reports)
        assert folder.name.endswith("-backtest") and not list(folder.glob("*.nc"))
        last = json.loads((folder / "backtest.json").read_bytes())["segments"][0]["backtest"][-1]
        assert (last["year"], last["actual"]) == (2025, pytest.approx(amounts[-1].sum()))
        return last

    config = site.config(claims=DATED)
    usual, dear = record(1), record(10)
    assert usual["low"] < 50 * np.exp(8.5) < usual["high"]
    assert dear["median"] == usual["median"] and dear["percentile"] > 0.99
    assert good_runs(site.reports / "book") == []


def test_the_server_needs_its_password(server):
    assert httpx.post(f"{server.address}/api/flow_runs/filter", trust_env=False).status_code == 401


def test_importing_the_pipeline_sets_no_environment_variable():
    script = """
import os, polars, threadpoolctl  # which set some of their own
before = dict(os.environ)
import lossmodel.pipeline.run
assert os.environ == before"""
    # Prefect reads DO_NOT_TRACK as it is imported, so that one stays.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_SERVER")}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
