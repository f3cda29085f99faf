"""The families' formulas, chosen inside a kernel by a family's position in the registry."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lossmodel.arrays import Ints
from lossmodel.compiler import part
from lossmodel.severity.families import FAMILIES, Family, special

for _, helper in inspect.getmembers(special, inspect.isfunction):
    part(helper)


def codes_of(families: Sequence[Family]) -> Ints:
    return np.array([list(FAMILIES).index(family.name) for family in families], dtype=np.int64)


def _by_code(name: str, first: int = 0) -> Callable[..., Any]:
    """A function of (code, arguments) that applies this formula of the family with that code."""
    formula = part(getattr(list(FAMILIES.values())[first], name))

    def last(code: int, arguments: tuple) -> Any:
        return formula(*arguments)

    def earlier(code: int, arguments: tuple) -> Any:
        return formula(*arguments) if code == first else others(code, arguments)

    branch = last
    if first < len(FAMILIES) - 1:
        branch, others = earlier, _by_code(name, first + 1)
    # numba links by name and a counter. Cached kernels come from processes whose counters differ, so under
    # one name a kernel could call another kernel's branch, and get the wrong formula with no error.
    branch.__qualname__ = f"{name}_from_{first}"
    return part(branch)


log_density, log_survival, mean_excess = map(_by_code, ("log_density", "log_survival", "mean_excess"))
