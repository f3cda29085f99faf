"""The outline that every family follows."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from lossmodel.arrays import Floats


@dataclass(frozen=True)
class Parameter:
    """A parameter and its default prior, which is free of the currency unit.

    A `location` is any amount; its prior is a Student-t around the median claim, `prior_sd` spreads wide.
    The rest are positive, with a lognormal prior of log-scale sd `prior_sd` and median `typical`:
    times the median claim for a `size`, times the claims' spread for a `spread`.
    """

    name: str
    kind: Literal["location", "size", "spread", "shape"]
    typical: float = 1.0
    prior_sd: float = 2.0


@dataclass(frozen=True)
class Family:
    """A distribution before it is cut off at the floor.

    The three formulas are plain Python, which `lossmodel.kernels` compiles. Each takes the parameters
    `a, b, c` in the order of `parameters` (`c` is unused by a family with two) and then the floor.
    """

    name: str
    parameters: tuple[Parameter, ...]
    log_density: Callable[[Floats, Floats, Floats, float, float, float, float], None]  # x, log x, out
    log_survival: Callable[[float, float, float, float, float], float]
    mean_excess: Callable[[float, float, float, float, float], float]  # E[X - x | X > x]; inf if none
    # Rough parameters for claims around `centre` with this `spread`: where a search may start.
    start: Callable[[Floats, Floats], tuple[Any, ...]]
    tail_index: str | None = None  # the parameter below which moments exist
    has_mean: bool = True
    signed: bool = False  # fits negative amounts, and is then symmetric about its first parameter

    def __reduce__(self) -> tuple[Any, ...]:
        """Between processes, a family travels by name."""
        return _named, (self.name,)

    @property
    def parameter_names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]


def _named(name: str) -> Family:
    return import_module("lossmodel.severity.families").FAMILIES[name]
