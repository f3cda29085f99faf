"""Whatever stops a run, earlier reports stay whole, no process stays behind, and finished fits are kept."""

import os
import signal
import subprocess

import pytest

from lossmodel.pipeline.history import good_runs
from tests.pipeline.sites import REPORT, Site, contents, eventually

pytestmark = pytest.mark.slow
LINES = tuple("abcdef")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With one good run, which no test may change."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.lossmodel("run", site.config()).ends_with(0)
        (site.good,) = site.runs()
        site.before = contents(site.good)
        yield site


def assert_clean(site, process):
    eventually(lambda: not process.family())
    assert contents(site.good) == site.before
    assert site.good.name in (site.good.parent / "index.html").read_text()
    assert all(contents(folder).keys() >= REPORT for folder in good_runs(site.good.parent))
    assert all((folder / "run.json").exists() for folder in site.runs())


def drafts(site, pattern=""):
    return list((site.reports / "book").glob(f".unfinished-*/{pattern}"))


def test_kill_9_at_each_stage(site):
    config = site.config(lines=LINES, seed=2)
    stages = {
        "starting": lambda: len(process.family()) > 2,
        "reading": lambda: drafts(site, "config.yaml"),
        "fitting": lambda: "[1/6]" in process.err,
        "publishing": lambda: drafts(site, "results.json"),
    }
    for reached in stages.values():
        process = site.lossmodel("run", config, "--workers", 1)
        process.until(reached)
        process.kill()
        process.wait()
        assert_clean(site, process)
    assert "0 new, 2 cached" in process.err  # from the run that was killed while fitting
    assert site.lossmodel("run", config).ends_with(0).err.count("0 new, 2 cached") == len(LINES)
    assert not drafts(site)


@pytest.mark.parametrize(("stop", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 143)])
def test_a_signal_to_the_whole_group(site, stop, code):
    config = site.config(lines=LINES, seed=100 + signal.Signals[stop])
    process = site.lossmodel("run", config, "--workers", 1)
    process.until(lambda: "[1/6]" in process.err)
    os.killpg(process.pid, signal.Signals[stop])  # as a terminal, `timeout` or systemd sends it
    assert process.wait(timeout=5) == code, process.err  # the time is the promise
    assert "Traceback" not in process.err and "PREFECT_API_URL" not in process.err
    assert_clean(site, process)
    assert not drafts(site)
    assert site.recorded("select state_type from flow_run order by created desc limit 1") == [("CRASHED",)]


def test_a_dead_worker(site):
    process = site.lossmodel("run", site.config(lines=LINES, seed=3), "--workers", 1)
    process.until(lambda: "[1/6]" in process.err)
    (worker,) = (
        child
        for child in process.family()
        if child.pid != process.pid and any("llvmlite" in part.path for part in child.memory_maps())
    )
    worker.kill()
    assert "worker process died" in process.ends_with(1).err
    assert "Traceback" not in process.err
    assert_clean(site, process)


def test_a_report_folder_that_cannot_be_made(site):
    config = site.config()
    process = site.lossmodel("run", config, "--out", config).ends_with(1)
    assert "--out" in process.err and "Traceback" not in process.err
    assert_clean(site, process)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("cat /dev/zero > small/filler; truncate -s -20k small/filler", "No space left"),
        ("mount -o remount,ro small", "Read-only"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_takes_no_report(site, spoil, message):
    if subprocess.run(
        "unshare -rm mount -t tmpfs none .", shell=True, cwd=site.folder, check=False
    ).returncode:
        pytest.skip("needs a mount namespace of its own")
    script = f"""
        mkdir -p small/book && mount -t tmpfs -o size=4m none small && mkdir small/book
        cp -r {site.good} small/book; {spoil} 2> /dev/null
        "$@"; code=$?
        diff -r {site.good} small/book/{site.good.name} && ls -A small/book && exit $code
    """
    under = ["unshare", "-rm", "sh", "-c", script, "sh"]
    process = site.lossmodel("run", site.config(), "--out", "small", under=under).ends_with(1)
    assert message in process.err and "Traceback" not in process.err
    assert site.good.name in process.out and ".unfinished" not in process.out
    assert_clean(site, process)
