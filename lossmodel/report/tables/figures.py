"""Tables of one segment's estimates."""

from lossmodel.report.headline import per_claim
from lossmodel.report.reading import Key, Reading, readings, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import UNCONVERGED, Absent, figure_name, is_parameter, period
from lossmodel.results import SegmentResult

_NAMED = text("Figure", "Period")
_RANGE = [Column("Median"), Column("5%"), Column("95%")]
SPREAD = [
    *(Column("Predictive"), *_RANGE, Column("Plug-in"), Column("Monte Carlo error")),
    *(Column("Chance infinite", "share"), verdict("Remarks")),
]


def _named(reading: Reading, families: list[str] | None = None) -> list[Cell]:
    return [figure_name(*reading.key, families), period(reading.estimate.quantity)]


def _risks(segment: SegmentResult) -> list[Reading]:
    return [one for one in selected_readings(segment).values() if not is_parameter(one.estimate.quantity)]


def spread(one: Reading) -> list[Cell]:
    """The cells under `SPREAD`."""
    errors = given(one.estimate.mc_error), given(one.estimate.p_infinite)
    return [one.predictive, one.value, one.low, one.high, one.plug_in, *errors, one.remarks]


def selected_figures(segment: SegmentResult) -> Table:
    rows = [
        [figure_name(*one.key), *spread(one)] for one in _risks(segment) if period(one.key[0]) == "per claim"
    ]
    note = (
        "The Monte Carlo error is that of the median. An extrapolated figure lies beyond the largest claim."
    )
    return Table("figures", "Claim sizes", [*text("Figure per claim"), *SPREAD], rows, note)


def parameters(segment: SegmentResult) -> Table:
    rows = [
        [
            *(figure_name(*one.key, segment.fit().families), one.value, one.low, one.high),
            *(given(one.estimate.sd, Absent.INFINITE), given(one.estimate.ess), given(one.estimate.r_hat)),
            one.remarks,
        ]
        for one in selected_readings(segment).values()
        if is_parameter(one.estimate.quantity)
    ]
    columns = [
        *(*text("Parameter"), *_RANGE, Column("SD"), Column("Effective size", "count")),
        *(Column("R-hat", "ratio"), verdict("Remarks")),
    ]
    note = (
        "Weights are shares of the losses that reach the floor; other parameters are those of the family "
        "before it is cut off there. The figures can be sound where a parameter is not identified."
    )
    return Table("parameters", "Posterior of the parameters", columns, rows, note)


def loss_cells(reading: Reading, loss: str) -> list[Cell]:
    """The estimate that a loss function leads to, and its expected loss."""
    estimate = reading.estimate
    if loss not in estimate.point_estimates:
        return [Absent.NOT_GIVEN] * 2
    if (best := estimate.point_estimates[loss]) is None:
        return [Absent.UNDEFINED] * 2
    return [best, given(estimate.expected_losses.get(loss), Absent.INFINITE)]


def point_estimates(segment: SegmentResult) -> Table:
    found = [one for one in _risks(segment) if one.estimate.point_estimates]
    losses = list(dict.fromkeys(loss for one in found for loss in one.estimate.point_estimates))
    rows = []
    for one in found:
        best, expected = zip(*(loss_cells(one, loss) for loss in losses), strict=True)
        rows.append([*_named(one), one.plug_in, *best, *expected])
    columns = [
        *(*_NAMED, Column("Plug-in")),
        *(Column(f"Estimate, {loss}") for loss in losses),
        *(Column(f"Expected loss, {loss}") for loss in losses),
    ]
    note = (
        "The single number that makes each loss function's posterior average least: squared gives the mean, "
        "absolute the median and zero_one the mode."
    )
    return Table("point_estimates", "Loss-based estimates", columns, rows, note)


def sensitivity(segment: SegmentResult) -> Table:
    spreads = {(one.quantity, one.at): (one.low, one.high) for one in segment.spreads}
    without = {(one.quantity, one.at): one.without_largest for one in segment.sensitivity}
    shares = {(one.quantity, one.at): one.share for one in segment.priors.shares}
    rows = []
    for one in _risks(segment):
        null = one.value if isinstance(one.value, Absent) else Absent.INFINITE
        cells: list[Cell] = [Absent.NOT_GIVEN] * 4
        if one.key in spreads:
            cells[:2] = [given(end, null) for end in spreads[one.key]]
        if one.key in without:
            cells[2] = given(other := without[one.key], null)
            if other is not None and (median := one.estimate.value):
                cells[3] = (other - median) / abs(median)
        if one.key in spreads or one.key in without or one.key in shares:
            rows.append([*_named(one), one.value, *cells, given(shares.get(one.key))])
    columns = [
        *(*_NAMED, Column("Median"), Column("Lowest candidate"), Column("Highest candidate")),
        *(
            Column("Without the largest claim"),
            Column("Change", "change"),
            Column("Owed to the prior", "share"),
        ),
    ]
    among = f" The candidates that fit: {', '.join(segment.spreads[0].models)}." if segment.spreads else ""
    note = f"All are posterior medians. The intervals elsewhere leave out doubt about the model.{among}"
    return Table(
        "sensitivity", "Sensitivity to the model, the largest claim and the prior", columns, rows, note
    )


def _compared(found: dict[Key, Reading]) -> list[Reading]:
    """A fit's parameters and its headline figures per claim."""
    return [*(one for key, one in found.items() if is_parameter(key[0])), *per_claim(found)]


def baseline_figures(segment: SegmentResult) -> Table:
    rows = [
        [fit.model, *_named(one), one.predictive, one.value, one.low, one.high, one.plug_in]
        for fit in segment.fits
        if fit.method == "conjugate"
        for one in _compared(readings(segment, fit))
    ]
    columns = [*text("Baseline"), *_NAMED, Column("Predictive"), *_RANGE, Column("Plug-in")]
    note = (
        "Yardsticks only: a baseline faces no tail check, and its interval assumes that its family is right."
    )
    return Table("baseline_figures", "Figures of the baselines", columns, rows, note)


def by_both_methods(segment: SegmentResult) -> list[Table]:
    """The selected model in one table, and the other candidates in a second."""
    by_em = {fit.model: fit for fit in segment.fits if fit.method == "em"}
    selected: list[list[Cell]] = []
    others: list[list[Cell]] = []
    for fit in segment.fits:
        if fit.method != "bayes" or (em := by_em.get(fit.model)) is None:
            continue
        estimates = readings(segment, em)
        doubts = [f"{name} {UNCONVERGED}" for name, one in (("Bayes", fit), ("EM", em)) if not one.converged]
        for one in _compared(readings(segment, fit)):
            other = estimates.get(one.key)
            ends = [other.value, other.low, other.high] if other else [Absent.NOT_GIVEN] * 3
            row = [
                fit.model,
                *_named(one, fit.families),
                one.value,
                one.low,
                one.high,
                *ends,
                "; ".join(doubts),
            ]
            (selected if fit.model == segment.selected else others).append(row)
    columns = [
        *(*text("Model"), *_NAMED),
        *map(Column, ("Bayes median", "Credible 5%", "Credible 95%", "EM", "Bootstrap 5%", "Bootstrap 95%")),
        verdict("Remarks"),
    ]
    return [
        Table("methods", "The selected model by both methods", columns, selected),
        Table("other_methods", "The other candidates by both methods", columns, others).fold(),
    ]
