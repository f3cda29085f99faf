"""The few figures that a reader signs, for each segment and for the book."""

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from lossmodel.formatting import amount, in_full, listed, nominal
from lossmodel.report.reading import Key, Reading, selected_readings
from lossmodel.report.settings import stated_threshold
from lossmodel.report.wording import Absent, aggregate_terms, layer_name, shown
from lossmodel.results import Results, SegmentResult
from lossmodel.results.annual import ONE_IN_200, Headline, LayerPrice
from lossmodel.results.capital import View

type Slot = tuple[str, int]  # a quantity, whatever its basis, and which of its layers

EXPECTED, BAD_YEAR = ("annual_mean", 0), ("annual_var", 0)
MEAN, LARGE_CLAIM = ("mean", 0), ("var", 0)


@dataclass(frozen=True)
class Line:
    """A segment, or the book."""

    name: str
    segment: SegmentResult | None
    claims: int
    figures: dict[Slot, Reading]
    scope: str = ""  # which losses, which exposure or which dependence
    excuse: str = ""  # why it has no figures
    view: View = "gross"

    @property
    def yearly(self) -> bool:
        return EXPECTED in self.figures

    @property
    def leading(self) -> dict[Slot, Reading]:
        """The expected loss and the 1-in-200 year, or their counterparts per claim."""
        slots = (EXPECTED, BAD_YEAR) if self.yearly else (MEAN, LARGE_CLAIM)
        return {slot: self.figures[slot] for slot in slots if slot in self.figures}

    @property
    def stake(self) -> float:
        """The money in it: the expected loss of a year or, without one, that of all its claims."""
        if not (figures := list(self.leading.values())):
            return 0.0
        size = math.inf if isinstance(figures[0].quoted, Absent) else abs(figures[0].quoted)
        return size if self.yearly else self.claims * size


@dataclass(frozen=True)
class Headlines:
    segments: list[Line]  # in the order of the results
    book: list[Line]  # gross and, with a programme, net; none where one segment is the book

    @classmethod
    def of(cls, results: Results) -> Self:
        return cls([_line(segment, results) for segment in results.segments], _book(results))

    @property
    def lines(self) -> list[Line]:
        return self.segments + self.book

    @property
    def signed_off(self) -> list[Line]:
        """The lines of the first screen."""
        return self.book or self.segments

    @property
    def ranked(self) -> list[Line]:
        """Costliest first. Segments with yearly figures come before those without."""
        return sorted(self.segments, key=lambda line: (not line.yearly, -line.stake, -line.claims))


def per_claim(readings: dict[Key, Reading]) -> list[Reading]:
    def of(quantity: str) -> list[Reading]:
        return [reading for (name, _), reading in readings.items() if name == quantity]

    return [
        *of("mean"),
        *([one for one in of("var") if one.estimate.at == ONE_IN_200] or of("var")[-1:]),
        *of("layer"),
    ]


def priced_layers(segment: SegmentResult) -> list[LayerPrice]:
    return [layer for layer in segment.money.layers if layer.per_year]


def layer_costs(yearly: Headline, layers: list[LayerPrice]) -> list[Reading]:
    return [
        Reading.of(cost)._replace(terms=aggregate_terms(layer))
        for cost, layer in zip(yearly.layer_costs, layers, strict=True)
    ]


def _slots(readings: list[Reading]) -> dict[Slot, Reading]:
    groups = groupby(readings, key=lambda reading: reading.quantity)
    return {(quantity, place): one for quantity, group in groups for place, one in enumerate(group)}


def _figures(segment: SegmentResult) -> list[Reading]:
    """Insured where the results have that. Where there is no mean, a limited one is added to price with."""
    money = segment.money
    if money.headline is None:
        readings = selected_readings(segment)
        found = per_claim(readings)
        found[:1] = [readings["insured_mean", None]] if ("insured_mean", None) in readings else found[:1]
        limited = [one for one in readings.values() if one.quantity == "limited_mean"]
    else:
        own = money.insured or money.headline
        estimates = own.loss_cost, own.one_in_200, own.frequency
        found = [Reading.of(one, signed=segment.floor is None) for one in estimates if one]
        found += layer_costs(money.headline, priced_layers(segment))
        limited = [Reading.of(factor.per_year) for factor in money.limit_factors if factor.per_year]
    return found + (limited[-1:] if found and found[0].high is Absent.INFINITE else [])


def _floor_in_words(segment: SegmentResult, results: Results) -> str:
    if not (floor := segment.floor):
        return ""
    stated = stated_threshold(results.run.config, segment.name)
    if stated and floor == round(floor) != stated:  # a deductible lies above the threshold
        stated = None
    if stated and amount(floor) != amount(stated):
        return f"losses from {in_full(stated)}, or {amount(floor)} after trend"
    return f"losses from {in_full(stated) if stated else nominal(floor)}"


def _line(segment: SegmentResult, results: Results) -> Line:
    scope, counts = [_floor_in_words(segment, results)], segment.money.frequency
    if counts and counts.unit != "years":
        scope.append(f"{in_full(round(counts.forecast_exposure, 2))} {counts.unit}")
    failed = any(finding.level == "error" for finding in segment.findings)
    excuse = "" if segment.selected else f"No figures: {'no usable fit' if failed else 'too few claims'}"
    figures = _slots(_figures(segment))
    return Line(segment.name, segment, segment.claims, figures, ", ".join(filter(None, scope)), excuse)


def _book(results: Results) -> list[Line]:
    capital, several = results.capital, len(results.segments) > 1
    book = Line("Whole book", None, results.claims.used, {})
    if not several and not (capital and capital.treaties):
        return []
    # One segment's other figures are the book's.
    others = (
        _sums(results)
        if several
        else [
            one for one in _figures(results.segments[0]) if one.quantity not in ("annual_mean", "annual_var")
        ]
    )
    if capital is None:
        if not results.totals:
            return [replace(book, excuse=f"No total: {_why_no_total(results)}")]
        own = results.totals[0].headline
        found = [Reading.of(one) for one in (own.loss_cost, own.one_in_200) if one]
        return [replace(book, figures=_slots(found + others), scope="independent segments")]

    def figures(view: View) -> list[Reading]:
        keys = ("annual_mean", None), ("annual_var", ONE_IN_200)
        return [Reading.of(capital.figure(view, *key)) for key in keys]

    gross = replace(book, figures=_slots(figures("gross") + others), scope=capital.basis if several else "")
    if not capital.treaties:
        return [gross]
    net = replace(book, name="Whole book, net", figures=_slots(figures("net")), view="net")
    return [replace(gross, name="Whole book, gross"), net]


def _sums(results: Results) -> list[Reading]:
    """The book's claims a year, and its cost of the layers that every segment has."""
    if not results.totals:
        return []
    adding = [priced_layers(segment) for segment in results.segments if segment.money.annual]
    names = [set(map(layer_name, layers)) for layers in adding]
    common = [layer for layer in adding[0] if all(layer_name(layer) in own for own in names)]
    whole = results.totals[0].headline
    return [Reading.of(whole.frequency), *layer_costs(whole, common)]


def _why_no_total(results: Results) -> str:
    if not any(segment.money.headline for segment in results.segments):
        return "figures per claim do not add up"
    if any(segment.floor is None for segment in results.segments):
        return "amounts that may be negative have no annual distribution"
    lacking = [segment.name for segment in results.segments if not segment.money.annual]
    return (
        f"it would lack {listed(lacking)}" if 0 < len(lacking) < len(results.segments) else "see the findings"
    )


def dependence_range(results: Results) -> tuple[float, float] | None:
    """The gross 1-in-200 year with the segments independent, and with their bad years all at once."""
    if results.capital:
        ends = [(one.independent, one.comonotonic) for one in results.capital.ranges if one.at == ONE_IN_200]
        low, high = ends[0] if ends else (None, None)
    else:
        low, high = [total.annual.var_at(ONE_IN_200).predictive for total in results.totals] or (None, None)
    return None if low is None or high is None else (low, high)


def dependence_in_words(book: Line, ends: tuple[float, float], with_net: bool) -> str:
    """With no mean, a sum of bad years can be below the bad year of the sum, and is then no upper end."""
    quoted, view = book.figures[BAD_YEAR].quoted, " gross" * with_net
    sentences = [f"Basis: {book.scope}."]
    if "independent" not in book.scope and amount(ends[0]) != shown(quoted):
        sentences.append(f"With independent segments, {amount(ends[0])}{view}.")
    if not isinstance(quoted, str) and ends[1] >= quoted:
        sentences.append(f"If all their bad years came at once, {amount(ends[1])}{view}.")
    return " ".join(sentences)


def is_insured(results: Results) -> bool:
    """Results written before there were insured figures have only ground-up ones."""
    return any(
        one.quantity == "insured_mean"
        for segment in results.segments
        if segment.selected
        for one in segment.fit().estimates
    )


def forecast_year(results: Results) -> int | None:
    return next((one.forecast.year for one in results.segments if one.forecast), None)
