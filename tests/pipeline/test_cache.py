import os

import pytest

from lossmodel.findings import InputError
from lossmodel.pipeline import steps
from lossmodel.pipeline.cache import CacheFolder
from lossmodel.pipeline.errors import RunFailed
from lossmodel.pipeline.machine import this_machine

A, B, C = (letter * 64 for letter in "abc")


@pytest.mark.parametrize(
    "damage", [lambda stored: b"", lambda stored: stored[:-1], lambda stored: stored[:-1] + b"?"]
)
def test_a_damaged_entry_is_a_missing_one(tmp_path, damage):
    cache = CacheFolder(tmp_path, 10**6)
    cache.put(A, b"a fit")
    (tmp_path / A).write_bytes(damage((tmp_path / A).read_bytes()))
    assert cache.get(A) is None
    cache.put(A, b"a fit")
    assert cache.get(A) == b"a fit"


def test_an_entry_under_another_name_is_not_served(tmp_path):
    cache = CacheFolder(tmp_path, 10**6)
    cache.put(A, b"a fit")
    (tmp_path / A).rename(tmp_path / B)
    assert cache.get(B) is None


def test_the_entry_used_longest_ago_makes_room_and_other_files_stay(tmp_path):
    cache = CacheFolder(tmp_path, 2500)
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, key in enumerate([A, B]):
        cache.put(key, bytes(1000))
        os.utime(tmp_path / key, (age, age))
    cache.get(A)
    cache.put(C, bytes(1000))
    assert {path.name for path in tmp_path.iterdir()} == {A, C, "notes.txt"}


def test_a_cache_that_cannot_be_written_only_notes_it(tmp_path):
    (tmp_path / "file").touch()
    cache = CacheFolder(tmp_path / "file" / "fits", 10)
    cache.put(A, b"a fit")
    assert cache.get(A) is None
    assert cache.fault == "Not a directory"


def test_a_worker_with_other_code_refuses():
    assert steps.on_worker(steps.CODE, int, "3") == 3
    with pytest.raises(RunFailed, match="other versions"):
        steps.on_worker("older", int, "3")


def test_machine_settings_come_from_options_and_then_the_environment(monkeypatch):
    monkeypatch.setenv("LOSSMODEL_WORKERS", "3")
    monkeypatch.setenv("LOSSMODEL_CACHE_SIZE", "2 GB")
    assert (this_machine(workers=None).workers, this_machine(workers=1).workers) == (3, 1)
    assert this_machine().cache_size == 2 * 10**9
    with pytest.raises(InputError, match="--workers: found 0"):
        this_machine(workers=0)
    with pytest.raises(InputError, match=r"--dask: found 'scheduler'\. Write"):
        this_machine(dask="scheduler")
    monkeypatch.setenv("LOSSMODEL_CACHE_SIZE", "plenty")
    with pytest.raises(InputError, match="LOSSMODEL_CACHE_SIZE: found 'plenty'"):
        this_machine()
