import os
from dataclasses import replace

import numpy as np
import pytest
from lossmodel.pipeline.digests import code_digest, digest

from lossmodel.claims import Claims
from lossmodel.findings import InputError
from lossmodel.pipeline import steps
from lossmodel.pipeline.cache import Cache
from lossmodel.pipeline.errors import RunFailed, StepFailed
from lossmodel.pipeline.machine import this_machine

A, B, C = (letter * 64 for letter in "abc")


@pytest.mark.parametrize(
    "damage", [lambda stored: b"", lambda stored: stored[:-1], lambda stored: stored[:-1] + b"?"]
)
def test_a_damaged_entry_is_a_missing_one(tmp_path, damage):
    cache = Cache(tmp_path, 10**6)
    cache.put(A, b"a fit")
    (tmp_path / A).write_bytes(damage((tmp_path / A).read_bytes()))
    assert cache.get(A) is None
    cache.put(A, b"a fit")
    assert cache.get(A) == b"a fit"


def test_an_entry_under_another_name_is_not_served(tmp_path):
    cache = Cache(tmp_path, 10**6)
    cache.put(A, b"a fit")
    (tmp_path / A).rename(tmp_path / B)
    assert cache.get(B) is None


def test_the_entry_used_longest_ago_makes_room_and_other_files_stay(tmp_path):
    cache = Cache(tmp_path, 2500)
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    for age, key in enumerate([A, B]):
        cache.put(key, bytes(1000))
        os.utime(tmp_path / key, (age, age))
    cache.get(A)
    cache.put(C, bytes(1000))
    assert {path.name for path in tmp_path.iterdir()} == {A, C, "notes.txt"}


def test_a_cache_that_cannot_be_written_only_notes_it(tmp_path):
    (tmp_path / "file").touch()
    cache = Cache(tmp_path / "file" / "fits", 10)
    cache.put(A, b"a fit")
    assert cache.get(A) is None
    assert isinstance(cache.fault, OSError)


def test_a_digest_sees_every_claim_and_term():
    losses = np.arange(1.0, 5001.0)
    claims = Claims.of(losses)
    others = [
        Claims.of(np.where(losses == 2500, np.nextafter(2500, 0), losses)),  # a repr would hide it
        Claims.of(losses, threshold=0.5),
        Claims.of(losses, deductible=0.5),
        Claims.of(losses, limit=1e6),
        replace(claims, segment="other"),
    ]
    assert digest(claims) == digest(Claims.of(losses.copy()))
    assert len({digest(one) for one in [claims, *others]}) == 1 + len(others)
    assert digest(["a", "b"], []) != digest(["a"], ["b"])


def test_an_unknown_kind_of_value_has_no_digest():
    with pytest.raises(TypeError, match="object has no digest"):
        digest([object()])


def test_a_digest_changes_with_the_code(monkeypatch):
    before = digest("fit")
    monkeypatch.setattr("lossmodel.pipeline.digests.code_digest", lambda: "edited")
    assert digest("fit") != before


def test_a_worker_with_other_code_refuses():
    assert steps.on_worker(code_digest(), int, "3") == 3
    with pytest.raises(RunFailed, match="other versions"):
        steps.on_worker("older", int, "3")


def test_a_fault_of_the_machine_is_not_a_failed_fit(tmp_path):
    with pytest.raises(StepFailed, match="ValueError"):
        steps.attempted(int, "three")
    with pytest.raises(FileNotFoundError):
        steps.attempted((tmp_path / "absent").read_text)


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
