"""Numbers and figures in words, the same in every output."""

import math
from decimal import Decimal
from enum import StrEnum

from lossmodel.results import At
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


def three_figures(number: Number) -> str:
    """Three significant figures, written out in full wherever that can be read."""
    if isinstance(number, Absent):
        return number
    if number == 0:
        return "0"
    rounded = Decimal(f"{number:.2e}")
    return f"{rounded:,f}" if -6 < rounded.adjusted() < 15 else f"{number:.2e}"


def in_full(number: float) -> str:
    """An amount that names something, such as a limit, which rounding would turn into another."""
    return f"{number:,.12g}"


def amount(number: float) -> str:
    """An amount that may have been trended, to the cent."""
    return in_full(round(number, 2)) if abs(number) >= 1 else three_figures(number)


def percent(share: float) -> str:
    """Neither a small chance nor a large one is rounded to a certainty."""
    if 0 < share < 0.01:
        return "<0.0001%" if share < 1e-6 else f"{Decimal(f'{100 * share:.1e}'):f}%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:,.1%}"


def level(probability: float) -> str:
    return f"{100 * probability:.10g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def is_parameter(quantity: str) -> bool:
    return quantity.startswith(("components.", "masses.", "parameters."))


def period(quantity: str) -> str:
    """A 99.5% claim is no 1-in-200 year, so every figure says which it is."""
    if is_parameter(quantity):
        return "parameter"
    return (
        "per year"
        if quantity in ("frequency", "loss_on_line") or quantity.startswith("annual_")
        else "per claim"
    )


_NAMES = {
    "var": "VaR",
    "tvar": "TVaR",
    "annual_mean": "Loss cost",
    "annual_limited_mean": "Limited loss cost",
    "annual_layer": "Layer",
}
_WITH_TERMS = {
    "var": "VaR {level}",
    "tvar": "TVaR {level}",
    "annual_tvar": "TVaR {level}",
    "limited_mean": "Mean limited to {amount}",
    "annual_limited_mean": "Loss cost, claims limited to {amount}",
    "share_above": "Share above {amount}",
}


def figure_name(quantity: str, at: At = None, families: list[str] | None = None) -> str:
    """Without `at`, the name that a figure's levels, limits or layers have in common."""
    if is_parameter(quantity):
        return _parameter_name(quantity, families or [])
    plain = quantity.replace("_", " ").capitalize()
    if at is None:
        return _NAMES.get(quantity, plain)
    if isinstance(at, tuple):
        return f"{figure_name(quantity)} {in_full(at[1])} xs {in_full(at[0])}"
    if quantity == "annual_var":
        years = 1 / (1 - at)
        return f"1-in-{years:,.0f} year" if math.isclose(years, round(years)) else f"VaR {level(at)}"
    return _WITH_TERMS.get(quantity, plain + " at {amount}").format(amount=amount(at), level=level(at))


def figure_label(quantity: str, at: At = None, families: list[str] | None = None) -> str:
    """The name with its period."""
    name = figure_name(quantity, at, families)
    return name if is_parameter(quantity) else f"{name}, {period(quantity)}"


def aggregate_terms(layer: LayerPrice) -> str:
    terms = {"deductible": layer.aggregate_deductible or None, "limit": layer.aggregate_limit}
    return ", ".join(f"aggregate {name} {in_full(size)}" for name, size in terms.items() if size is not None)


def with_terms(name: str, terms: str) -> str:
    return f"{name}, {terms}" if terms else name


def layer_name(layer: LayerPrice) -> str:
    return with_terms(f"{in_full(layer.limit)} xs {in_full(layer.attachment)}", aggregate_terms(layer))


def total_name(total: Total) -> str:
    return "Total, independent" if total.dependence == "independent" else "Total, moving together"


def component_name(index: int, families: list[str]) -> str:
    """Counted from 0, as in the results, where a mixture has several."""
    if len(families) == 1:
        return families[0]
    return f"{families[index] if index < len(families) else 'component'} [{index}]"


def _parameter_name(quantity: str, families: list[str]) -> str:
    match quantity.split("."):
        case ["components", index, name]:
            return f"{component_name(int(index), families)} {name}"
        case ["masses", index, name]:
            return f"point mass [{index}] {name}"
        case ["parameters", name]:
            return name
    return quantity
