"""What a segment's answer rests on, in plain words: its models, the method and the experts."""

from typing import NamedTuple

from lossmodel.formatting import amount, change, percent, rounded
from lossmodel.report.headline import BAD_YEAR, EXPECTED, Line, per_claim
from lossmodel.report.reading import Reading, em_twin, model_weights, readings, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.tables.money import plain_layers
from lossmodel.report.wording import Absent, relative
from lossmodel.results import SegmentResult
from lossmodel.results.names import figure_label, in_its_unit, in_sentence, period
from lossmodel.results.priors import PriorShare, StatedPrior


def models(segment: SegmentResult) -> Table:
    rivals = sum(fit.method == "bayes" for fit in segment.fits) > 1
    alone = "It was selected from the candidates, or pinned." if rivals else "It is the only candidate."
    rows = [
        [f"{name} ({percent(weight)})" if weight < 1 else name, segment.fit().reason or alone]
        for name, weight in list(model_weights(segment).items())[:1]
    ]
    note = (
        "A spliced model takes its tail from the largest claims alone. The others are mixtures, such as "
        "gamma_t: a Gamma distribution for ordinary claims and a Student-t for large ones."
    )
    return Table(
        "models",
        "Which models carry the answer",
        [*text("Heaviest model"), Column("Why", "prose")],
        rows,
        note,
    )


class Gap(NamedTuple):
    """A headline figure as reported, and by EM."""

    segment: str
    figure: Reading
    bayes: float
    em: float

    @property
    def size(self) -> float:
        return abs(self.difference)

    @property
    def difference(self) -> float:
        """Of the two as they are shown."""
        return rounded(self.em) - rounded(self.bayes)

    @property
    def in_words(self) -> str:
        name = in_sentence(figure_label(self.figure.quantity, self.figure.estimate.at))
        share = "" if isinstance(moved := relative(self.bayes, self.em), str) else f" ({change(moved)})"
        both = f"{amount(self.bayes)} as reported, and {amount(self.em)} by EM{share}"
        return f"the {name} of {self.segment}: {both}"


def method_gaps(line: Line) -> list[Gap]:
    """The largest difference in money and, if it is another, the largest in proportion."""
    assert line.segment
    segment = line.segment
    case = next((one for one in segment.money.what_ifs if one.case.endswith("(EM)")), None)
    pairs: list[tuple[Reading, object]] = []
    if case and BAD_YEAR in line.figures:
        figures = [line.figures[EXPECTED], line.figures[BAD_YEAR], *plain_layers(line)]
        pairs = list(zip(figures, [case.loss_cost, case.one_in_200, *case.layer_costs], strict=True))
    elif twin := em_twin(segment):
        found = readings(segment, twin)
        pairs = [
            (one, found[one.key].value) for one in per_claim(selected_readings(segment)) if one.key in found
        ]
    gaps = [
        Gap(line.name, one, one.quoted, em)
        for one, em in pairs
        if isinstance(one.quoted, float) and isinstance(em, float)
    ]
    if not gaps:
        return []
    in_money = max(gaps, key=lambda gap: gap.size)
    in_proportion = max(gaps, key=lambda gap: gap.size / (max(abs(gap.bayes), abs(gap.em)) or 1))
    return [in_money] if in_money is in_proportion else [in_money, in_proportion]


def methods(line: Line) -> Table:
    rows = [
        [
            gap.figure.name,
            period(gap.figure.quantity),
            gap.bayes,
            gap.em,
            gap.difference,
            relative(gap.bayes, gap.em),
        ]
        for gap in method_gaps(line)
    ]
    columns = [
        *(*text("Figure", "Period"), Column("As reported (Bayes)"), Column("By EM")),
        *(Column("Difference"), Column("In proportion", "change")),
    ]
    return Table("gaps", "Where EM and Bayes differ most", columns, rows, names=2)


def opinions(line: Line, shares: list[PriorShare]) -> Table:
    effects = {(one.quantity, one.at): one for one in shares}
    rows: list[list[Cell]] = []
    for figure in line.figures.values():
        one = effects.get(figure.key)
        if one and not figure.terms and (one.with_opinions, one.without_opinions) != (None, None):
            before, after = one.without_opinions, one.with_opinions
            slight = before is not None and after is not None and abs(after - before) <= (one.noise or 0)
            ends = given(before, Absent.INFINITE), figure.quoted
            rows.append(
                [
                    figure.name,
                    period(figure.quantity),
                    *ends,
                    relative(before, after),
                    "within noise" * slight,
                ]
            )
    columns = [
        *(*text("Figure", "Period"), Column("Without the opinions"), Column("As reported")),
        *(Column("Change", "change"), verdict("Remarks")),
    ]
    note = "From a second fit of the same claims and models, with every stated prior left out."
    return Table("opinions", "What the opinions changed", columns, rows, note, names=2)


def _fitted(stated: StatedPrior, segment: SegmentResult) -> str:
    """The reported figure itself, where the report has it."""
    assert stated.fitted
    one = selected_readings(segment).get((stated.quantity, stated.at)) or Reading.of(stated.fitted)
    value, low, high = (x if isinstance(x, str) else in_its_unit(stated.quantity, x) for x in one[1:4])
    return f"{value} ({low} to {high})"


def experts(segment: SegmentResult) -> Table:
    families = {fit.model: fit.families for fit in segment.fits}
    rows: list[list[Cell]] = [
        [
            view.who or "Not named",
            figure_label(stated.quantity, stated.at, families.get(stated.model)),
            *(view.asked, _fitted(stated, segment)),
            *([view.weight, given(view.weight_after)] if len(stated.views) > 1 else [Absent.NOT_GIVEN] * 2),
            "overruled by the claims" if view.overruled else "agrees with the fit",
        ]
        for stated in segment.priors.statements
        if stated.fitted
        for view in stated.views
    ]
    columns = [
        *(
            *text("Expert", "On"),
            Column("Said", "prose"),
            Column("The fit's median and 90% interval", "prose"),
        ),
        *(Column("Stated weight", "share"), Column("Weight after the claims", "share"), verdict("Verdict")),
    ]
    note = (
        "Experts on one figure share a weight of 100%, which moves to those whose view foresaw the claims. "
        "An expert is overruled when the fit's 90% interval lies wholly outside their own."
    )
    return Table("experts", "Each expert after the claims", columns, rows, note, names=2)
