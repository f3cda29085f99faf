"""The installed command, as a user or cron starts it."""

import json
import os
import re
import socket

import pytest
import xarray as xr

from lossmodel.config import load_config
from tests.pipeline.sites import REPORT, contents, eventually, numbers, results_in

# Loaded by every Python process of a run.
WATCH = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"):
        place = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
        with open(os.environ["SOCKETS"], "a") as file:
            print(event, *place[:2], file=file)

sys.addaudithook(note)
"""


def test_a_run_on_a_new_machine_and_its_rerun(site):
    lines = ("[red]fire/{x} 50%", "../火")
    config, sockets = site.config(lines=lines), site.folder / "sockets.txt"
    (site.folder / "sitecustomize.py").write_text(WATCH)
    path = os.pathsep.join(filter(None, [str(site.folder), os.environ.get("PYTHONPATH")]))
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        watched = {"PYTHONPATH": path, "SOCKETS": str(sockets)}
        watched["http_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        first = site.lossmodel("run", config, "--json", **watched).ends_with(0)

    (folder,) = site.runs()
    results = json.loads(first.out)
    assert results == results_in(folder)
    assert load_config(folder / "config.yaml").models == load_config(config).models
    posteriors = {segment["fits"][0]["posterior_file"] for segment in results["segments"]}
    assert len(posteriors) == 2 and contents(folder).keys() == REPORT | posteriors | {"run.json"}
    for name in posteriors:
        with xr.open_datatree(folder / name, engine="h5netcdf") as tree:
            assert 2000 < tree.posterior["components.0.median"].mean() < 4000
    assert not re.search("Traceback|Warning:|\x1b", first.err)
    assert all(f"{line}: one (fits: 2 new, 0 cached)" in first.err for line in lines)
    assert first.err.endswith(f"Report: {folder / 'report.html'}\n")
    eventually(lambda: not first.family())

    assert site.recorded("select state_type from flow_run") == [("COMPLETED",)]
    # These arrive in the background, by queues of Prefect's that are no part of its public interface.
    tasks = site.recorded("select id, name, task_inputs from task_run where state_type = 'COMPLETED'")
    names = {task: name for task, name, _ in tasks}
    graph = {name: {names[one["id"]] for one in json.loads(inputs)["inputs"]} for _, name, inputs in tasks}
    assert graph == {
        "read claims": set(),
        **{f"fit {line}": {"read claims"} for line in lines},
        "pool segments": {f"fit {line}" for line in lines},
        **{f"price {line}": {f"fit {line}", "pool segments"} for line in lines},
        "total the book": {f"price {line}" for line in lines},
        "publish": {"total the book"},
    }
    assert site.recorded("select count(*) from log where message like 'Finished in state%'") == [(9,)]
    assert not (site.home / "prefect.db").exists()
    assert site.recorded("select type from artifact order by 1") == [("markdown",), ("table",)]

    events = [line.split() for line in sockets.read_text().splitlines()]
    reached = {tuple(place) for event, *place in events if event != "socket.bind"}
    assert len(reached) == 1 and reached.pop()[0] == "127.0.0.1"
    assert {host for event, host, _ in events if event == "socket.bind"} <= {"127.0.0.1", "::1"}

    (scratch := site.folder / "scratch").mkdir()
    second = site.lossmodel("run", config, TMPDIR=str(scratch)).ends_with(0)
    assert not list(scratch.iterdir())
    assert second.err.count("0 new, 2 cached") == 2
    assert "Since the last good run" in second.out
    assert numbers(results_in(site.runs()[1])) == numbers(results)


@pytest.mark.parametrize("command", ["run", "study", "backtest", "serve"])
def test_a_bad_config_is_refused_before_prefect_starts(site, command):
    refused = site.lossmodel(command, site.config(sede=1)).ends_with(2)
    assert "sede" in refused.err and "Traceback" not in refused.err
    assert not site.home.exists() and not site.reports.exists()


def test_serve_needs_schedules_and_distinct_names(site):
    assert "has no schedule" in site.lossmodel("serve", site.config()).ends_with(2).err
    config = site.config(schedule={"cron": "0 6 1 * *"})
    assert "its own `name`" in site.lossmodel("serve", config, config).ends_with(2).err


@pytest.mark.slow
def test_bad_claims_exit_with_2_and_stay_out_of_prefect(site):
    config = site.config(claims={"file": "book.csv", "amount": "amount", "id": "id"})
    (site.folder / "book.csv").write_text("id,amount\nCLM-1,100\nCLM-2,see letter re spinal injury\n")
    refused = site.lossmodel("run", config, "--json", PREFECT_RESULTS_PERSIST_BY_DEFAULT="true").ends_with(2)
    assert refused.err.count("spinal injury") == 1 and "Traceback" not in refused.err
    assert refused.out == "" and site.runs() == []
    assert site.recorded("select state_type from flow_run") == [("FAILED",)]
    assert site.recorded("select state_type from task_run") == [("FAILED",)]

    # A run that is published, with rows that are set aside and a warning that quotes a cell.
    rows = [f"CLM-{n},{1.1**n:.2f},spinal injury" for n in range(60)]
    (site.folder / "book.csv").write_text("\n".join(["id,amount,cause", *rows, "CLM-60,0,", "CLM-61,,"]))
    claims = {"file": "book.csv", "amount": "amount", "id": "id", "drop": {"cause": ["spinal injuri"]}}
    (site.folder / "other.yaml").write_text(json.dumps(json.loads(config.read_text()) | {"claims": claims}))
    assert (
        "spinal injury" in site.lossmodel("run", "other.yaml").ends_with(0).out
    )  # as a warning's suggestion
    assert "CLM-60" in (site.runs("other")[0] / "set_aside.csv").read_text()

    database = "postgresql://pricing:${CLAIMS_PASSWORD}@/claims?host=" + str(site.folder)  # nothing listens
    config = site.config(claims={"database": database, "query": "select 1", "amount": "amount"})
    assert "hunter2" not in site.lossmodel("run", config, CLAIMS_PASSWORD="hunter2").ends_with(2).err
    assert site.told_prefect("Bad config or data")
    assert not any(map(site.told_prefect, ["spinal injury", "CLM-", "hunter2"]))
    assert not list(site.home.glob("storage/*"))


@pytest.mark.slow
def test_runs_at_once_on_a_new_machine(site):
    book, other = site.config(), site.config("other", seed=2)
    for process in [site.lossmodel("run", config, "--workers", 1) for config in (book, book, other)]:
        assert "Traceback" not in process.ends_with(0).err
    first, second = site.runs()
    assert numbers(results_in(first)) == numbers(results_in(second))
    assert all(run.name in (site.reports / "book" / "index.html").read_text() for run in (first, second))
    assert len(site.runs("other")) == 1
    assert site.recorded("select state_type, count(*) from flow_run group by 1") == [("COMPLETED", 3)]
    assert site.recorded("select distinct state_type from task_run") == [("COMPLETED",)]


@pytest.mark.slow
def test_a_study(site):
    done = site.lossmodel("study", site.config(study={"sizes": [50, 100]}), "--json").ends_with(0)
    study = json.loads(done.out)
    assert study["format"] == 1 and {row["size"] for row in study["rows"]} == {50, 100}
    (folder,) = site.runs()
    assert folder.name.endswith("-study") and (folder / "study.html").exists()
    assert site.recorded("select state_type from flow_run") == [("COMPLETED",)]
