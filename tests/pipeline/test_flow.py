"""The flow in this process, with one real server and real workers for all of its runs."""

import json
from dataclasses import replace

import numpy as np
import pytest

from lossmodel.config import load_config
from lossmodel.findings import InputError
from lossmodel.pipeline.errors import GateFailed, RunFailed
from lossmodel.pipeline.history import good_runs
from lossmodel.pipeline.machine import Machine
from lossmodel.pipeline.server import start_server
from lossmodel.pipeline.workers import open_workers
from lossmodel.workflow import analyse
from tests.pipeline.sites import REPORT, contents, numbers, results_in

pytestmark = pytest.mark.slow
LINES = ("fire", "flood")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        patch.setenv("no_proxy", "")  # so that it is restored
        with start_server(0, "secret", temporary=True) as server, open_workers(Machine(workers=1)):
            from lossmodel.pipeline.connection import connected

            with connected(server):
                yield server


@pytest.fixture
def run(server, site, monkeypatch):
    """Returns the new folder, and what the workers were asked to do."""
    from lossmodel.pipeline.run import run_config
    from lossmodel.pipeline.store import Store

    monkeypatch.setenv("LOSSMODEL_CACHE", site.settings["LOSSMODEL_CACHE"])
    compute, asked = Store.compute, []

    def watched(store, step, *arguments):
        asked.append(f"fit {step.__self__.segment}" if step.__name__ == "run" else step.__name__)
        return compute(store, step, *arguments)

    def run(config):
        asked.clear()
        return run_config(config, site.reports), set(asked)

    monkeypatch.setattr(Store, "compute", watched)
    return run


@pytest.fixture
def spoil(monkeypatch):
    """Changes the plan of the flood segment, until called with None."""
    from lossmodel.portfolio.plan import plan_segment

    def spoil(change):
        def planned(book, claims, config):
            plan = plan_segment(book, claims, config)
            return change(plan) if change and claims.segment == "flood" else plan

        monkeypatch.setattr("lossmodel.pipeline.segments.plan_segment", planned)

    return spoil


def test_only_what_changed_is_computed_again(site, run):
    config = site.config(lines=LINES)
    first, _ = run(config)
    assert numbers(results_in(first)) == numbers(json.loads(analyse(load_config(config)).model_dump_json()))

    again, asked = run(config)
    assert asked == set()
    assert numbers(results_in(again)) == numbers(results_in(first))
    assert {name: content for name, content in contents(again).items() if name.endswith(".nc")} == {
        path.name: path.read_bytes() for path in first.glob("*.nc")
    }

    config = site.config(lines=LINES, measures={"levels": [0.9]})
    levelled, asked = run(config)
    assert asked == {"estimates", "conclude_segment"}
    assert numbers(results_in(levelled)) == numbers(
        json.loads(analyse(load_config(config)).model_dump_json())
    )

    claims = site.folder / "book.csv"
    text = claims.read_text()
    claims.write_text(
        text[:-2] + str((int(text[-2]) + 1) % 10) + "\n"
    )  # one cent, in a file of the same size
    _, asked = run(config)
    assert {step for step in asked if step.startswith("fit")} == {"fit flood"}


def test_restated_dates_and_exposure_reach_the_annual_figures(site, run):
    claims = {"file": "book.csv", "amount": "amount", "date": "year"}
    config = site.config(claims=claims, exposure={"file": "cars.csv", "period": "year", "amount": "cars"})
    header, *rows = (site.folder / "book.csv").read_text().splitlines()

    def published(first_year, cars):
        dated = [f"{row},{2020 if n < first_year else 2021}" for n, row in enumerate(rows)]
        (site.folder / "book.csv").write_text("\n".join([f"{header},year", *dated]))
        (site.folder / "cars.csv").write_text(f"year,cars\n2020,{cars}\n2021,1000\n")
        return results_in(run(config)[0])

    first, again = published(100, 1000), published(100, 1000)
    assert numbers(again) == numbers(first) and again["run"]["created"] > first["run"]["created"]
    for restated in (published(80, 1000), published(100, 900)):
        assert restated["segments"][0]["money"] != first["segments"][0]["money"]
    assert numbers(restated) == numbers(json.loads(analyse(load_config(config)).model_dump_json()))


def test_totals_and_pooling_from_cached_segments_match_a_fresh_run(site, run):
    claims = {"file": "book.csv", "amount": "amount", "segment": "line", "date": "year"}
    layers = [
        {"limit": 5000, "attachment": 5000},
        {"limit": 9000, "attachment": 4000, "aggregate_limit": 1e5},
    ]
    config = site.config(lines=(*LINES, "hail"), claims=claims, measures={"layers": layers})
    header, *rows = (site.folder / "book.csv").read_text().splitlines()
    dated = [f"{header},year", *(f"{row},{2018 + n % 4}" for n, row in enumerate(rows))]
    for kept in (dated, dated[:-1]):
        (site.folder / "book.csv").write_text("\n".join(kept))
        folder, asked = run(config)
    assert {step for step in asked if step.startswith("fit")} == {"fit hail"}
    found = results_in(folder)
    assert len(found["totals"][0]["headline"]["layer_costs"]) == 2 and found["segments"][0]["money"]["pooled"]
    assert numbers(found) == numbers(json.loads(analyse(load_config(config)).model_dump_json()))


def test_the_cache_holds_no_pickles_and_any_entry_may_be_damaged(site, run):
    config = site.config()
    first, _ = run(config)
    for entry in sorted((site.folder / "cache" / "fits").iterdir()):
        stored = entry.read_bytes()
        with entry.open("rb") as file:
            file.seek(32)
            if stored[32:34] == b"PK":
                assert all(array.dtype != object for array in np.load(file, allow_pickle=False).values())
            else:
                assert stored[32:].startswith(b"\x89HDF") or json.loads(stored[32:]) is not None
        entry.write_bytes(stored[: len(stored) // 2])
        folder, _ = run(config)
        assert numbers(results_in(folder)) == numbers(results_in(first))
        assert contents(folder).keys() == contents(first).keys()


def test_a_fit_that_raises_is_reported_and_tried_again(site, run, spoil):
    config = site.config(lines=LINES)
    spoil(lambda plan: replace(plan, jobs=[plan.jobs[0], replace(plan.jobs[1], seed=-1)]))
    folder, _ = run(config)
    fit = results_in(folder)["segments"][1]["fits"][1]
    assert (fit["method"], fit["converged"], fit["findings"][0]["code"]) == ("em", False, "fit_failed")
    assert "ValueError" in (folder / "error.txt").read_text()
    assert run(config)[1] == {"fit flood", "conclude_segment"}


@pytest.mark.parametrize(
    "change",
    [lambda plan: 1 / 0, lambda plan: replace(plan, jobs=[replace(job, seed=-1) for job in plan.jobs])],
    ids=["its plan", "every fit"],
)
def test_a_failing_segment_fails_the_run_and_loses_nothing(site, run, spoil, change):
    good, _ = run(site.config())
    before, config = contents(good), site.config(lines=LINES, seed=2)
    spoil(change)
    with pytest.raises(GateFailed, match="flood") as failure:
        run(config)
    results = results_in(failure.value.folder)
    assert results["status"] == "failed"
    assert [segment["selected"] for segment in results["segments"]] == ["one", None]
    assert contents(failure.value.folder).keys() >= REPORT | {"error.txt"}
    assert good_runs(good.parent) == [good] and contents(good) == before
    spoil(None)
    assert {step for step in run(config)[1] if step.startswith("fit")} == {"fit flood"}


def test_bad_input_at_a_late_stage_leaves_no_folder(site, run, spoil):
    def refuse(plan):
        raise InputError("book.yaml, line 3: no such prior")

    spoil(refuse)
    with pytest.raises(InputError, match="line 3"):
        run(site.config(lines=LINES))
    assert not [path for path in (site.reports / "book").iterdir() if path.is_dir()]


def test_a_crash_leaves_its_traceback_and_no_part_of_a_report(site, run, monkeypatch):
    def half_written(results, folder):
        (folder / "report.html").touch()
        raise KeyError("chart")

    monkeypatch.setattr("lossmodel.pipeline.run.write_report", half_written)
    with pytest.raises(RunFailed, match="KeyError"):
        run(site.config())
    (folder,) = site.runs()
    assert contents(folder).keys() == {"config.yaml", "error.txt", "run.json"}
    assert "half_written" in (folder / "error.txt").read_text()


def test_the_server_needs_its_password(server):
    import httpx

    assert httpx.post(f"{server.address}/api/flow_runs/filter", trust_env=False).status_code == 401
