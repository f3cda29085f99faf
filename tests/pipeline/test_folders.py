import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lossmodel.pipeline.folders import UNFINISHED, new_draft
from lossmodel.pipeline.history import good_runs
from lossmodel.portfolio.stored import posterior_name
from tests.pipeline.sites import contents


def publish(home, status="ok", note=""):
    with new_draft(home) as draft:
        (draft.path / "report.html").write_text(status)
        return draft.publish(status, note)


def test_a_failed_run_or_a_study_never_becomes_the_last_good_run(tmp_path):
    older, good = publish(tmp_path), publish(tmp_path, "warnings")
    before = contents(good)
    failed, _ = publish(tmp_path, "failed"), publish(tmp_path, "study")
    index = (tmp_path / "index.html").read_text()
    assert good_runs(tmp_path) == [good, older]
    assert f'id="last-good" href="./{good.name}/report.html"' in index
    assert re.search("The latest run, at .* failed", index)
    assert failed.name.endswith("-failed") and failed.name in index
    assert contents(good) == before


def test_runs_that_publish_at_once_each_get_a_folder_and_a_row(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        folders = set(pool.map(publish, [tmp_path] * 6))
    index = (tmp_path / "index.html").read_text()
    assert len(folders) == 6 and folders == set(good_runs(tmp_path))
    assert all(f"./{folder.name}/report.html" in index for folder in folders)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can act as two users")
def test_two_users_publish_to_one_folder():
    script = f"""
import os, pathlib, sys
from {__name__} import publish
publish(pathlib.Path(sys.argv[2]))  # loads all that is needed while it can still be read
os.umask(0o022); os.setgid(60000); os.setuid(int(sys.argv[1]))
publish(pathlib.Path(sys.argv[3]))"""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "book")
        os.chown(folder, 0, 60000)
        home.parent.chmod(0o2775)
        for user in ("60001", "60002"):
            subprocess.run([sys.executable, "-c", script, user, Path(folder, "own"), home], check=True)
        assert [run.stat().st_uid for run in good_runs(home)] == [60002, 60001]


def test_an_abandoned_draft_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_draft(tmp_path) as draft:
        (draft.path / "report.html").touch()
        raise KeyboardInterrupt
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_a_dead_runs_draft_is_cleared_and_a_living_one_is_not(tmp_path):
    with new_draft(tmp_path) as living:
        (tmp_path / f"{UNFINISHED}dead").mkdir()
        publish(tmp_path)
        assert list(tmp_path.glob(f"{UNFINISHED}*")) == [living.path]


def test_the_index_shows_text_as_text_and_passes_over_strangers(tmp_path):
    (tmp_path / "my notes").mkdir()
    (publish(tmp_path) / "run.json").write_text("{")
    publish(tmp_path, "failed", "<script>alert(1)</script>")
    index = (tmp_path / "index.html").read_text()
    assert "&lt;script&gt;" in index and "<script>" not in index
    assert "no good run yet" in index


def test_posterior_names_are_safe_and_distinct():
    names = ["a", "A", "a/b", "a_b", "../..", "CON", "火", "水", "x" * 300, "x" * 301, "a-b", ""]
    files = [posterior_name(segment, model) for segment in names for model in names]
    assert len({file.casefold() for file in files}) == len(files)
    assert all(re.fullmatch(r"posterior[\w-]{1,80}\.nc", file, re.ASCII) for file in files)
