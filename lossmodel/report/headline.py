"""The few figures that a reader signs, for each segment and the total."""

from dataclasses import dataclass
from itertools import groupby

from lossmodel.report.reading import Key, Reading, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text
from lossmodel.report.wording import Absent, Number, figure_name, listed, period, three_figures, total_name
from lossmodel.results import Results, SegmentResult
from lossmodel.results.annual import ONE_IN_200, Headline

MOST_LAYERS = 3

type Slot = tuple[str, int]  # a quantity, and which of its layers


@dataclass(frozen=True)
class Line:
    """A segment, or a total."""

    name: str
    segment: SegmentResult | None
    claims: int
    figures: dict[Slot, Reading]
    excuse: str = ""  # why it has no figures


def _unbounded(mean: Reading) -> bool:
    """Where the mean may be infinite, a limited mean is the figure to price with."""
    return isinstance(mean.predictive, Absent)


def per_claim(readings: dict[Key, Reading]) -> list[Reading]:
    def of(quantity: str) -> list[Reading]:
        return [reading for (name, _), reading in readings.items() if name == quantity]

    return [
        *of("mean"),
        *(of("limited_mean")[-1:] if any(map(_unbounded, of("mean"))) else []),
        *([one for one in of("var") if one.estimate.at == ONE_IN_200] or of("var")[-1:]),
        *of("layer")[:MOST_LAYERS],
    ]


def _per_year(signed_off: Headline, segment: SegmentResult | None = None) -> list[Reading]:
    estimates = [signed_off.frequency, signed_off.loss_cost, signed_off.one_in_200]
    if segment and _unbounded(Reading.of(signed_off.loss_cost)):
        asked = [at for quantity, at in selected_readings(segment) if quantity == "limited_mean"]
        factors = segment.money.limit_factors
        estimates += [one.per_year for one in [f for f in factors if f.limit in asked] or factors][-1:]
    signed = segment is not None and segment.floor is None
    return [
        Reading.of(one, signed=signed) for one in (*estimates, *signed_off.layer_costs[:MOST_LAYERS]) if one
    ]


def _slots(readings: list[Reading]) -> dict[Slot, Reading]:
    groups = groupby(readings, key=lambda reading: reading.estimate.quantity)
    return {(quantity, place): one for quantity, group in groups for place, one in enumerate(group)}


def _line(segment: SegmentResult) -> Line:
    yearly = segment.money.headline
    found = _per_year(yearly, segment) if yearly else per_claim(selected_readings(segment))
    return Line(segment.name, segment, segment.claims, _slots(found), _excuse(segment))


def lines(results: Results) -> list[Line]:
    used = results.claims.used
    totals = [Line(total_name(one), None, used, _slots(_per_year(one.headline))) for one in results.totals]
    if len(results.segments) > 1 and not totals:
        lacking = [segment.name for segment in results.segments if not segment.money.annual]
        why = (
            "figures per claim do not add up"
            if len(lacking) == len(results.segments)
            else f"it would lack {listed(lacking)}"
        )
        totals = [Line("Total", None, used, {}, f"No total: {why}" if lacking else "No total")]
    return [*map(_line, results.segments), *totals]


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
                *(line.name, line.claims, figure_name(*one.key), period(one.estimate.quantity)),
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
        shared = len({reading.key for reading in column}) == 1
        name = figure_name(*column[0].key) if shared else figure_name(slot[0])
        finite = [not isinstance(reading.predictive, Absent) for reading in column]
        if any(finite):
            found.append(Heading(slot, name, True, shared, with_interval=all(finite)))
        if not all(finite):
            found.append(Heading(slot, name, False, shared))
    return found


def interval(reading: Reading) -> str:
    if reading.low == reading.high and isinstance(reading.low, Absent):
        return ""
    return f"{three_figures(reading.low)} to {three_figures(reading.high)}"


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
