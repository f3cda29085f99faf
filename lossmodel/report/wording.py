"""The report's own words: what stands in for a number, and the names of layers and totals."""

from enum import StrEnum

from lossmodel.formatting import amount, in_full
from lossmodel.results.annual import LayerPrice, Total


class Absent(StrEnum):
    """What stands in for a number. A blank would pass for zero."""

    INFINITE = "infinite"
    UNDEFINED = "does not exist"
    NOT_GIVEN = "n/a"


type Number = float | Absent

STATUS = {"ok": "Usable", "warnings": "Usable with warnings", "failed": "Do not use"}
METHODS = {"bayes": "Bayes", "em": "EM", "conjugate": "Conjugate"}
UNCONVERGED = "not converged: do not use"


def shown(number: Number) -> str:
    return number if isinstance(number, str) else amount(number)


def relative(before: Number | None, after: Number | None) -> Number:
    """The change as a share of what it was."""
    if not isinstance(before, float | int) or not isinstance(after, float | int):
        return Absent.NOT_GIVEN
    return (after - before) / abs(before) if before else Absent.NOT_GIVEN if after else 0.0


def in_currency(label: str, currency: str | None) -> str:
    return f"{label}, {currency}" if currency else label


def aggregate_terms(layer: LayerPrice) -> str:
    terms = {"deductible": layer.aggregate_deductible or None, "limit": layer.aggregate_limit}
    return ", ".join(f"aggregate {name} {in_full(size)}" for name, size in terms.items() if size is not None)


def with_terms(name: str, terms: str) -> str:
    return f"{name}, {terms}" if terms else name


def layer_size(attachment: float, limit: float) -> str:
    return f"{in_full(limit)} xs {in_full(attachment)}"


def layer_name(layer: LayerPrice) -> str:
    return with_terms(layer_size(layer.attachment, layer.limit), aggregate_terms(layer))


def total_name(total: Total) -> str:
    return "Total, independent" if total.dependence == "independent" else "Total, moving together"
