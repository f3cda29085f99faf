"""The API reference, from the docstrings. Usage: python -m lossmodel.notebook.reference > docs/api.md"""

import inspect
from collections.abc import Iterator
from typing import Any

import lossmodel
from lossmodel.pymc import LossMixture
from lossmodel.results import FitResult, Results, SegmentResult
from lossmodel.severity.predictive import Predictive

SHOWN = {
    FitResult: ("estimate", "summary", "plot", "severity", "idata", "to_pymc"),
    Predictive: ("sf", "cdf", "pdf", "ppf", "isf", "rvs", "mean", "layer", "draws", "given"),
    SegmentResult: ("fit", "summary", "plot"),
    Results: ("summary", "to_frame", "plot"),
}


def _call(name: str, thing: Any) -> str:
    """Its signature, without the types."""
    if not inspect.isfunction(thing):
        return name
    kept = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(thing).parameters.values()
        if one.name not in ("self", "cls")
    ]
    return f"{name}{inspect.Signature(kept)}"


def _entry(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if (call := _call(name, thing)) != name:
        yield f"`{call}`"
    yield inspect.cleandoc(thing.__doc__)


def api_page() -> str:
    parts = [
        "# API reference",
        "Made from the docstrings. [From Python](python.md) shows these names in use.",
    ]
    for name in lossmodel.__all__:
        parts += _entry(f"lossmodel.{name}", getattr(lossmodel, name), 2)
    for kind, members in SHOWN.items():
        parts += _entry(kind.__name__, kind, 2)
        for member in members:
            parts += _entry(f"{kind.__name__}.{member}", getattr(kind, member), 3)
    parts += _entry("lossmodel.pymc.LossMixture", LossMixture, 2)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(api_page(), end="")
