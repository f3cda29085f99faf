"""Schedules and work pools, on real Prefect servers."""

import json
import os
import shutil
import signal
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from lossmodel.config import load_config
from tests.pipeline.sites import PATIENCE, REPORT, Serving, contents, eventually, results_in

pytestmark = pytest.mark.slow
LEAP_DAY = {"cron": "0 0 29 2 *", "timezone": "Europe/Madrid"}


def test_serve_fires_a_scheduled_run_of_the_edited_config(site):
    serving = Serving(site, site.config(schedule=LEAP_DAY))
    assert "<html" in httpx.get(f"{serving.address}/v2/", trust_env=False, timeout=PATIENCE).text
    assert httpx.post(f"{serving.address}/api/flows/filter", trust_env=False).status_code == 401
    assert (site.home / "lossmodel-password").stat().st_mode & 0o077 == 0

    site.config(schedule={"cron": "* * * * *"}, seed=7)
    run = eventually(serving.ended, pause=1)[0]
    assert (run["state_type"], run["auto_scheduled"]) == ("COMPLETED", True), serving.process.err
    assert contents(site.runs()[0]).keys() > REPORT and results_in(site.runs()[0])["run"]["seed"] == 7

    def of_the_run(kind, field):
        return sorted(str(one[field]) for one in serving.read(kind) if one["flow_run_id"] == run["id"])

    eventually(lambda: of_the_run("task_runs", "state_type") == ["COMPLETED"] * 6, pause=0.5)
    assert of_the_run("artifacts", "key") == ["lossmodel-book-headline", "lossmodel-book-summary"]

    site.config()
    eventually(lambda: serving.read("deployments")[0]["schedules"] == [], pause=0.5)
    assert "Traceback" not in serving.process.err
    os.killpg(serving.process.pid, signal.SIGINT)
    serving.process.wait(PATIENCE)
    eventually(lambda: not serving.process.family())


def test_serve_skips_the_runs_that_it_missed_keeps_cells_to_itself_and_stops_on_a_hang_up(site):
    config = site.config(schedule={"cron": "0 6-6 1,31 * *"})
    serving = Serving(site, config)
    due = eventually(
        lambda: sorted(run["expected_start_time"] for run in serving.read("flow_runs")), pause=0.5
    )
    assert datetime.fromisoformat(due[0]) == next(load_config(config).schedule.times(datetime.now(UTC)))
    serving.process.kill()
    eventually(lambda: not serving.process.family())
    past = "'2020-01-01 06:00:00.000000'"  # as if their time had come since
    missed = site.recorded(
        f"update flow_run set expected_start_time = {past}, next_scheduled_start_time = {past} returning id"
    )
    assert len(missed) >= 3

    (site.folder / "book.csv").write_text("line,amount\nfire,100\nfire,see letter re spinal injury\n")
    serving = Serving(site, config)
    site.start("prefect", "deployment", "run", "lossmodel-run/book", **serving.settings).ends_with(0)
    (run,) = eventually(serving.ended, pause=0.5)
    assert (run["state_type"], run["auto_scheduled"]) == ("FAILED", False)
    serving.process.until(lambda: "spinal injury" in serving.process.out + serving.process.err)

    os.killpg(serving.process.pid, signal.SIGHUP)
    serving.process.ends_with(0)
    eventually(lambda: not serving.process.family())
    assert site.recorded("select state_type from flow_run") == [("FAILED",)]  # none is left scheduled
    assert not site.told_prefect("spinal injury")


def test_a_work_pool_runs_the_batch_past_a_bad_config(site):
    serving = Serving(site, site.config(schedule=LEAP_DAY))  # stands for the user's own server
    site.settings |= serving.settings
    shutil.copytree(Path(__file__).parents[2] / "flows", site.folder / "flows")
    configs = site.folder / "configs"
    configs.mkdir()
    (configs / "a_bad.yaml").write_text("claims: {}")
    for path in (site.config("good"), site.folder / "good.csv"):
        path.rename(configs / path.name)
    (configs / "twin.yaml").write_text(
        json.dumps(json.loads((configs / "good.yaml").read_text()) | {"name": "good"})
    )

    site.start("prefect", "work-pool", "create", "lossmodel", "--type", "process").ends_with(0)
    site.start("prefect", "--no-prompt", "deploy", "--all", "--prefect-file", "flows/prefect.yaml").ends_with(
        0
    )
    assert {one["name"] for one in serving.read("deployments")} == {"book", "monthly", "on-demand"}
    site.start("prefect", "deployment", "run", "lossmodel-batch/monthly").ends_with(0)
    site.start("prefect", "worker", "start", "--pool", "lossmodel", "--run-once").ends_with(0)

    states = {run["state_type"]: run["state"]["message"] for run in serving.ended()}
    assert states.keys() == {"COMPLETED", "FAILED"}
    assert all(words in states["FAILED"] for words in ("2 of 3 configs failed", "a_bad.yaml", "twin.yaml"))
    assert len(site.runs("good")) == 1

    # With a server given, the commands use it.
    site.lossmodel("run", configs / "good.yaml", PREFECT_HOME=str(site.folder / "unused")).ends_with(0)
    assert len(serving.ended()) == 3
    second = site.lossmodel("serve", site.config("second", schedule=LEAP_DAY))
    second.until(lambda: "second: " in second.out)
    assert serving.address in second.out and len(serving.read("deployments")) == 4

    for process in (second, serving.process):
        process.kill()
        eventually(lambda process=process: not process.family())
