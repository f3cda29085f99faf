"""The families' formulas, chosen inside a kernel by a family's position in the registry."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lossmodel.arrays import Ints
from lossmodel.families import FAMILIES, Family, special
from lossmodel.kernels.compiler import part

for _, helper in inspect.getmembers(special, inspect.isfunction):
    part(helper)


def codes_of(families: Sequence[Family]) -> Ints:
    return np.array([list(FAMILIES).index(family.name) for family in families], dtype=np.int64)


def _by_code(formulas: list[Callable[..., Any]], first: int = 0) -> Callable[..., Any]:
    """A function of (code, arguments) that applies the formula with that code."""
    formula = part(formulas[first])
    if first == len(formulas) - 1:
        return part(lambda code, arguments: formula(*arguments))
    others = _by_code(formulas, first + 1)
    return part(lambda code, arguments: formula(*arguments) if code == first else others(code, arguments))


log_density = _by_code([family.log_density for family in FAMILIES.values()])
log_survival = _by_code([family.log_survival for family in FAMILIES.values()])
mean_excess = _by_code([family.mean_excess for family in FAMILIES.values()])
