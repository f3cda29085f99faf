"""The few figures that a reader signs, for each segment and the total."""

from dataclasses import dataclass, replace
from itertools import groupby

from lossmodel.report.reading import Key, Reading, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text
from lossmodel.report.wording import (
    Absent,
    Number,
    aggregate_terms,
    amount,
    figure_name,
    layer_name,
    listed,
    percent,
    period,
    three_figures,
    total_name,
)
from lossmodel.results import Results, SegmentResult
from lossmodel.results.annual import ONE_IN_200, Headline, LayerPrice

MOST_LAYERS = 3

type Slot = tuple[str, int]  # a quantity, and which of its layers


@dataclass(frozen=True)
class Line:
    """A segment, or a total."""

    name: str
    segment: SegmentResult | None
    claims: int
    figures: dict[Slot, Reading]
    scope: str = ""  # which losses, which exposure or which dependence
    excuse: str = ""  # why it has no figures
    repeated: tuple[Slot, ...] = ()  # figures of a second total that are those of the first

    @property
    def distinct(self) -> list[Reading]:
        return [reading for slot, reading in self.figures.items() if slot not in self.repeated]


def _unbounded(segment: SegmentResult) -> bool:
    """Whether the mean's interval has no upper end, so that a limited mean is the figure to price with."""
    return segment.selected is not None and segment.fit().estimate("mean").high is None


def per_claim(readings: dict[Key, Reading], limited: bool = False) -> list[Reading]:
    def of(quantity: str) -> list[Reading]:
        return [reading for (name, _), reading in readings.items() if name == quantity]

    return [
        *of("mean"),
        *(of("limited_mean")[-1:] if limited else []),
        *([one for one in of("var") if one.estimate.at == ONE_IN_200] or of("var")[-1:]),
        *of("layer")[:MOST_LAYERS],
    ]


def _per_year(signed_off: Headline, layers: list[LayerPrice], signed: bool = False) -> list[Reading]:
    estimates = [signed_off.frequency, signed_off.loss_cost, signed_off.one_in_200]
    costs = [
        replace(Reading.of(cost), terms=aggregate_terms(layer))
        for cost, layer in zip(signed_off.layer_costs, layers, strict=True)
    ]
    return [*(Reading.of(one, signed=signed) for one in estimates if one), *costs[:MOST_LAYERS]]


def _limited_cost(segment: SegmentResult) -> list[Reading]:
    """At the highest limit that the config names, or else the highest that there is."""
    asked = [at for quantity, at in selected_readings(segment) if quantity == "limited_mean"]
    costs = [factor.per_year for factor in segment.money.limit_factors if factor.per_year]
    return [Reading.of(cost) for cost in ([cost for cost in costs if cost.at in asked] or costs)[-1:]]


def _slots(readings: list[Reading]) -> dict[Slot, Reading]:
    groups = groupby(readings, key=lambda reading: reading.estimate.quantity)
    return {(quantity, place): one for quantity, group in groups for place, one in enumerate(group)}


def _priced(segment: SegmentResult) -> list[LayerPrice]:
    return [layer for layer in segment.money.layers if layer.per_year]


def _line(segment: SegmentResult, limited: bool) -> Line:
    yearly, counts = segment.money.headline, segment.money.frequency
    if yearly:
        found = _per_year(yearly, _priced(segment), segment.floor is None)
        found[2:2] = _limited_cost(segment) if limited else []
    else:
        found = per_claim(selected_readings(segment), limited)
    scope = [f"losses from {amount(segment.floor)}"] if segment.floor else []
    if counts and counts.unit != "years":
        scope.append(f"{amount(counts.forecast_exposure)} {counts.unit}")
    return Line(segment.name, segment, segment.claims, _slots(found), ", ".join(scope), _excuse(segment))


def _totals(results: Results) -> list[Line]:
    used, adding = results.claims.used, [segment for segment in results.segments if segment.money.annual]
    if not results.totals:
        lacking = [segment.name for segment in results.segments if not segment.money.annual]
        if not any(segment.money.headline for segment in results.segments):
            why = "figures per claim do not add up"
        else:
            why = f"it would lack {listed(lacking)}" if lacking and adding else "see the findings"
        return [Line("Total", None, used, {}, excuse=f"No total: {why}")] if len(results.segments) > 1 else []
    names = [{layer_name(layer) for layer in _priced(segment)} for segment in adding]
    common = [layer for layer in _priced(adding[0]) if all(layer_name(layer) in own for own in names)]
    found: list[Line] = []
    for total in results.totals:
        figures = _slots(_per_year(total.headline, common))
        repeated = tuple(slot for slot, one in figures.items() if found and found[0].figures.get(slot) == one)
        scope = "bad years are unrelated" if total.dependence == "independent" else "bad years coincide"
        found.append(Line(total_name(total), None, used, figures, scope, repeated=repeated))
    return found


def lines(results: Results) -> list[Line]:
    limited = any(map(_unbounded, results.segments))
    return [*(_line(segment, limited) for segment in results.segments), *_totals(results)]


def _excuse(segment: SegmentResult) -> str:
    if segment.selected:
        return ""
    failed = any(finding.level == "error" for finding in segment.findings)
    return "No figures: no usable fit" if failed else "No figures: too few claims"


def headline_table(results: Results) -> Table:
    rows: list[list[Cell]] = []
    for line in lines(results):
        rows += [
            [
                *(line.name, line.claims, one.name, period(one.estimate.quantity)),
                *(one.predictive, one.value, one.low, one.high, given(one.estimate.mc_error), one.remarks),
            ]
            for one in line.figures.values()
        ] or [[line.name, line.claims, *[Absent.NOT_GIVEN] * 7, line.excuse]]
    columns = [
        *text("Segment"),
        Column("Claims used", "count"),
        *text("Figure", "Period"),
        *map(Column, ("Predictive", "Median", "5%", "95%", "Monte Carlo error")),
        *text("Remarks"),
    ]
    return Table("headline", "Headline figures", columns, rows)


@dataclass(frozen=True)
class Heading:
    """One column of the grid: predictive figures or medians, never both."""

    slot: Slot
    name: str
    predictive: bool
    shared: bool  # whether every line has the same level, limit or layer here
    with_interval: bool = True

    @property
    def period(self) -> str:
        return period(self.slot[0])

    @property
    def kind(self) -> str:
        return "predictive" if self.predictive else "median"

    def number(self, reading: Reading) -> Number:
        return reading.predictive if self.predictive else reading.value


_ORDER = [
    "frequency",
    "annual_mean",
    "annual_limited_mean",
    "mean",
    "limited_mean",
    "annual_var",
    "var",
    "annual_layer",
    "layer",
]


def headings(shown: list[Line]) -> list[Heading]:
    """Predictive where that is finite. Where it is infinite on some lines, medians get a column beside it."""
    found = []
    slots = {slot for line in shown for slot in line.figures}
    for slot in sorted(slots, key=lambda slot: (_ORDER.index(slot[0]), slot[1])):
        column = [line.figures[slot] for line in shown if slot in line.figures]
        shared = len({reading.name for reading in column}) == 1
        name = column[0].name if shared else figure_name(slot[0])
        finite = [not isinstance(reading.predictive, Absent) for reading in column]
        if any(finite):
            found.append(Heading(slot, name, True, shared, with_interval=all(finite)))
        if not all(finite):
            found.append(Heading(slot, name, False, shared))
    return found


def grids(shown: list[Line]) -> list[list[Line]]:
    """In a book with yearly figures, segments that have only figures per claim get a grid of their own."""
    apart = [bool(line.figures) and ("frequency", 0) not in line.figures for line in shown]
    if not any(("frequency", 0) in line.figures for line in shown) or not any(apart):
        return [shown]
    return [[line for line, flag in zip(shown, apart, strict=True) if flag == side] for side in (False, True)]


def interval(reading: Reading) -> str:
    if reading.low == reading.high and isinstance(reading.low, Absent):
        return ""
    return f"{three_figures(reading.low)} to {three_figures(reading.high)}"


def why_no_mean(reading: Reading) -> str:
    """Even a remote chance of an infinite mean makes the predictive one infinite."""
    chance = reading.estimate.p_infinite
    return f"{percent(chance)} chance of no mean" if chance else "tail too heavy to average"


def extrapolates(shown: list[Line]) -> bool:
    return any(reading.extrapolated for line in shown for reading in line.figures.values())


def stake(segment: SegmentResult) -> float:
    """Roughly the money in a segment's claims, to put the costliest first."""
    found = selected_readings(segment).values()
    means = [one.value for one in found if one.estimate.quantity in ("mean", "limited_mean")]
    finite = [abs(mean) for mean in means if not isinstance(mean, Absent)]
    return segment.claims * max(finite, default=abs(segment.largest or 0))


def leading(everything: list[Line], most: int) -> list[Line]:
    """The costliest segments, in their own order, and the totals."""
    stakes = {line.name: stake(line.segment) for line in everything if line.segment}
    kept = set(sorted(stakes, key=lambda name: -stakes[name])[:most])
    return [line for line in everything if line.segment is None or line.name in kept]
