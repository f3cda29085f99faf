"""What a figure is called, the same in findings, reports and the terminal."""

import math
from functools import cache

from lossmodel.formatting import change, in_full, level, nominal, percent, three_figures
from lossmodel.results.fits import At

INSURED = "insured_"

_NAMES = {
    "var": "VaR",
    "tvar": "TVaR",
    "frequency": "Claims",
    "annual_mean": "Expected loss",
    "annual_limited_mean": "Limited expected loss",
    "annual_layer": "Layer",
    "severity_trend": "Trend in claim size",
    "frequency_trend": "Trend in frequency",
}
_WITH_TERMS = {
    "var": "VaR {level}",
    "tvar": "TVaR {level}",
    "annual_tvar": "TVaR {level}",
    "limited_mean": "Mean limited to {amount}",
    "annual_limited_mean": "Expected loss, claims limited to {amount}",
    "share_above": "Share above {amount}",
}
_PERIODS = {
    "frequency": "per year",
    "loss_on_line": "per year",
    "severity_trend": "per year",
    "frequency_trend": "per year",
    "unreported_claims": "in all",
}


def is_parameter(quantity: str) -> bool:
    return "." in quantity


@cache
def period(quantity: str) -> str:
    """A 99.5% claim is no 1-in-200 year, so every figure says which it is."""
    if is_parameter(quantity):
        return "parameter"
    return "per year" if "annual_" in quantity else _PERIODS.get(quantity, "per claim")


def figure_name(quantity: str, at: At = None, families: list[str] | None = None) -> str:
    """Without `at`, the name that a figure's levels, limits or layers have in common."""
    return _parameter_name(quantity, families or []) if is_parameter(quantity) else _name(quantity, at)


@cache
def _name(quantity: str, at: At) -> str:
    if quantity.startswith(INSURED):
        return f"{_name(quantity.removeprefix(INSURED), at)}, insured"
    plain = quantity.replace("_", " ").capitalize()
    if at is None:
        return _NAMES.get(quantity, plain)
    if isinstance(at, tuple):
        return f"{_name(quantity, None)} {in_full(at[1])} xs {in_full(at[0])}"
    if quantity == "annual_var":
        years = 1 / (1 - at)
        return f"1-in-{years:,.0f} year" if math.isclose(years, round(years)) else f"VaR {level(at)}"
    return _WITH_TERMS.get(quantity, plain + " at {amount}").format(amount=nominal(at), level=level(at))


def figure_label(quantity: str, at: At = None, families: list[str] | None = None) -> str:
    """The name with its period, unless the name says it."""
    name = figure_name(quantity, at, families)
    return name if is_parameter(quantity) or name.startswith("1-in-") else f"{name} {period(quantity)}"


def in_its_unit(quantity: str, number: float) -> str:
    if quantity.endswith("_trend"):
        return change(number)
    return percent(number) if quantity.endswith(("share_above", ".weight")) else three_figures(number)


def in_sentence(name: str) -> str:
    """A figure's name in the middle of a sentence, where VaR and TVaR keep their capitals."""
    return name if "VaR" in name[:4] else name[:1].lower() + name[1:]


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
        case ["effects", column, *value]:
            return f"effect of {column}" + (f": {'.'.join(value)}" if value else "")
    return quantity.replace(".", " ")
