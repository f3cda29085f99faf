"""Kernels that different processes compiled, in different orders, meet in one cache."""

import inspect
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lossmodel.severity.families import FAMILIES
from lossmodel.severity.kernels import components

START = "from tests.support import severity_of; pareto = severity_of(('pareto', 6, 1.5))"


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
