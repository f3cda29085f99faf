"""Tables of what the experts said, and of what the priors imply."""

from lossmodel.report.reading import Reading
from lossmodel.report.table import Cell, Column, Table, given, text
from lossmodel.report.wording import Absent
from lossmodel.results import SegmentResult
from lossmodel.results.names import figure_label, figure_name, period
from lossmodel.results.priors import StatedPrior, ViewResult


def _range(belief: StatedPrior | ViewResult) -> list[Cell]:
    # A fixed value or a table has no range at all; otherwise a missing end lies at infinity.
    null = Absent.NOT_GIVEN if belief.low is None else Absent.INFINITE
    return [given(belief.median, null), given(belief.low, null), given(belief.high, null)]


def statements(segment: SegmentResult) -> Table:
    families = {fit.model: fit.families for fit in segment.fits}
    rows: list[list[Cell]] = []
    for stated in segment.priors.statements:
        subject = [figure_label(stated.quantity, stated.at, families.get(stated.model)), stated.model]
        for view in stated.views:
            source = "; ".join(filter(None, (view.who, view.when, view.why))) or "not recorded"
            rows.append([*subject, source, view.asked, view.achieved, view.weight, *_range(view)])
        if len(stated.views) > 1 or _range(stated) != _range(stated.views[0]):
            rows.append([*subject, "the prior as a whole", "", "", 1.0, *_range(stated)])
    columns = [
        *(Column(heading, "prose") for heading in ("On", "Model", "Who, when and why", "Asked", "Achieved")),
        Column("Stated weight", "share"),
        *(Column(heading, "number") for heading in ("Median", "5%", "95%")),
    ]
    return Table("statements", "Statements and the priors that stand for them", columns, rows, names=2)


def implied(segment: SegmentResult) -> Table:
    found = [Reading.of(estimate, signed=segment.floor is None) for estimate in segment.priors.implied]
    rows = [[figure_name(*one.key), period(one.key[0]), one.value, one.low, one.high] for one in found]
    columns = [*text("Figure", "Period"), Column("Median"), Column("5%"), Column("95%")]
    note = "The heaviest model's figures under its priors alone. Default priors are wide on purpose."
    return Table("implied", "Claim sizes that the priors imply", columns, rows, note, names=2)
