"""Kernels that different processes compiled, in different orders, meet in one cache."""

import inspect
import math
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from lossmodel import compiler
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.kernels import components
from lossmodel.source import reachable

START = "from tests.support import severity_of; pareto = severity_of(('pareto', 6, 1.5))"


def twice(x):
    return 2 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler.SETTINGS, "CACHE_DIR", "")
    monkeypatch.setattr(compiler.SETTINGS, "CACHE_LOCATOR_CLASSES", "")
    monkeypatch.setenv("LOSSMODEL_CACHE", str(tmp_path))
    return tmp_path


def was_cached():
    compiled = compiler.kernel(twice)
    assert compiled(1.5) == 3
    return bool(compiled.stats.cache_hits)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc", "checksum"])
@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: whole[:-9], lambda whole: whole[:20] + b"?" * 4 + whole[24:]],
    ids=["empty", "short", "overwritten"],
)
def test_a_damaged_kernel_is_compiled_again(cache, pattern, damage):
    assert [was_cached(), was_cached()] == [False, True]
    (path,) = (cache / "kernels").rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert [was_cached(), was_cached()] == [False, True]


def test_numbas_own_folder_comes_first(cache, monkeypatch):
    monkeypatch.setattr(compiler.SETTINGS, "CACHE_DIR", str(cache / "numba"))
    was_cached()
    assert [path.name for path in cache.iterdir()] == ["numba"]


def test_a_kernel_runs_though_its_cache_cannot_be_written(cache):
    (cache / "kernels").touch()
    assert [was_cached(), was_cached()] == [False, False]


def test_numba_still_compiles_parts_without_reference_counts():
    allocate = compiler.part(lambda size: np.zeros(size))
    with pytest.raises(numba.core.errors.NumbaError, match="NRT"):
        numba.njit(lambda size: allocate(size))(3)


def test_a_kernels_folder_follows_the_formulas_that_it_calls_and_no_others():
    modules = reachable(components.__name__)
    assert "lossmodel.severity.families.pareto" in modules
    assert not [name for name in modules if name.startswith(("lossmodel.report", "lossmodel.config"))]


def test_every_compiled_branch_has_a_name_of_its_own():
    names = []
    for branch in (components.log_density, components.log_survival, components.mean_excess):
        while branch:
            names.append(branch.__qualname__)
            branch = inspect.getclosurevars(branch).nonlocals.get("others")
    assert len(set(names)) == len(names) == 3 * len(FAMILIES)


@pytest.mark.slow
def test_kernels_from_several_processes_keep_their_formulas(tmp_path):
    def run(code):
        command, settings = [sys.executable, "-c", f"{START}; {code}"], {"NUMBA_CACHE_DIR": str(tmp_path)}
        root = Path(__file__).parents[1]
        return subprocess.check_output(command, cwd=root, env=os.environ | settings, text=True)

    run("pareto.mean()")
    fit = "from lossmodel.fitting.checked import compile_kernels; compile_kernels()"
    run(fit)
    found = run(f"{fit}; print(*pareto.mean(), *pareto.survival(18), *pareto.log_density([0.0])[0])")
    assert list(map(float, found.split())) == pytest.approx([12, 1 / 8, math.log(1 / 4)])
