"""Tables of one segment's estimates."""

from lossmodel.report.headline import per_claim
from lossmodel.report.reading import Key, Reading, em_twin, model_weights, readings, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import Absent, relative
from lossmodel.results import SegmentResult
from lossmodel.results.names import figure_name, is_parameter, period

_NAMED = text("Figure", "Period")
_RANGE = [Column("Median"), Column("5%"), Column("95%")]
SPREAD = [
    *(Column("Predictive"), *_RANGE, Column("Plug-in"), Column("Monte Carlo error")),
    *(Column("Probability infinite", "share"), verdict("Remarks")),
]


def _named(reading: Reading, families: list[str] | None = None) -> list[Cell]:
    return [figure_name(*reading.key, families), period(reading.estimate.quantity)]


def _risks(segment: SegmentResult) -> list[Reading]:
    found = selected_readings(segment).values()
    return [one for one in found if not is_parameter(one.key[0]) and not one.key[0].endswith("_trend")]


def spread(one: Reading) -> list[Cell]:
    """The cells under `SPREAD`."""
    errors = given(one.estimate.mc_error), given(one.estimate.p_infinite)
    return [one.predictive, one.value, one.low, one.high, one.plug_in, *errors, one.remarks]


def selected_figures(segment: SegmentResult) -> Table:
    rows = [
        [figure_name(*one.key), *spread(one)] for one in _risks(segment) if period(one.key[0]) == "per claim"
    ]
    note = (
        "Ground-up unless marked insured. The Monte Carlo error is that of the median. An extrapolated "
        "figure lies beyond the largest claim."
    )
    return Table("figures", "Claim sizes", [*text("Figure per claim"), *SPREAD], rows, note)


def parameters(segment: SegmentResult) -> Table:
    """Of the heaviest model that has any, since an average has none of its own."""
    fits = (segment.fit(name) for name in model_weights(segment))
    fit = next((fit for fit in fits if any(is_parameter(one.quantity) for one in fit.estimates)), None)
    rows = [
        [
            *(figure_name(*one.key, fit.families), one.value, one.low, one.high, fit.model),
            *(given(one.estimate.sd, Absent.INFINITE), given(one.estimate.ess), given(one.estimate.r_hat)),
            one.remarks,
        ]
        for one in (readings(segment, fit).values() if fit else [])
        if fit and is_parameter(one.key[0]) and not one.key[0].startswith("effects.")
    ]
    columns = [
        *(*text("Parameter"), *(Column(one.heading, "number") for one in _RANGE), *text("Model")),
        *(Column("SD", "number"), Column("Effective size", "count"), Column("R-hat", "ratio")),
        verdict("Remarks"),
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
        *(Column(f"Risk, {loss}") for loss in losses),
    ]
    note = (
        "The single number that makes each loss function's posterior average least: squared gives the mean, "
        "absolute the median and zero_one the mode. Its risk is that least average."
    )
    return Table("point_estimates", "Loss-based estimates", columns, rows, note, names=2)


def sensitivity(segment: SegmentResult) -> Table:
    spreads = {(one.quantity, one.at): (one.low, one.high) for one in segment.spreads}
    without = {(one.quantity, one.at): one.without_largest for one in segment.sensitivity}
    em = readings(segment, twin) if (twin := em_twin(segment)) else {}
    rows = []
    for one in _risks(segment):
        null = one.value if isinstance(one.value, Absent) else Absent.INFINITE
        ends = (
            [given(end, null) for end in spreads[one.key]] if one.key in spreads else [Absent.NOT_GIVEN] * 2
        )
        less = given(without[one.key], null) if one.key in without else Absent.NOT_GIVEN
        plain = em[one.key].value if one.key in em else Absent.NOT_GIVEN
        if one.key in spreads or one.key in without or one.key in em:
            rows.append([*_named(one), one.value, *ends, less, plain, relative(one.value, plain)])
    columns = [
        *(*_NAMED, Column("Median"), Column("Lowest candidate"), Column("Highest candidate")),
        *(
            Column("Without the largest claim"),
            Column("With no priors (EM)"),
            Column("EM's change", "change"),
        ),
    ]
    note = "Ground-up posterior medians, but for EM's. The candidates are those that fit about as well."
    title = "Sensitivity to the model, the largest claim and the priors"
    return Table("sensitivity", title, columns, rows, note, names=2)


def _compared(found: dict[Key, Reading], of_parameters: bool) -> list[Reading]:
    """A fit's parameters, or its headline figures per claim."""
    return [one for key, one in found.items() if is_parameter(key[0])] if of_parameters else per_claim(found)


def _numbers(of_parameters: bool, *headings: str) -> list[Column]:
    return [Column(heading, "number" if of_parameters else "figure") for heading in headings]


def baseline_figures(segment: SegmentResult) -> list[Table]:
    fits = [(fit.model, readings(segment, fit)) for fit in segment.fits if fit.method == "conjugate"]

    def table(key: str, title: str, first: str, of_parameters: bool, note: str = "") -> Table:
        rows = [
            [figure_name(*one.key), model, one.predictive, one.value, one.low, one.high, one.plug_in]
            for model, found in fits
            for one in _compared(found, of_parameters)
        ]
        columns = [
            *text(first, "Baseline"),
            *_numbers(of_parameters, "Predictive", "Median", "5%", "95%", "Plug-in"),
        ]
        return Table(key, title, columns, rows, note, names=2)

    note = (
        "Yardsticks only: a baseline faces no tail check, and its interval assumes that its family is right."
    )
    return [
        table("baseline_figures", "Figures of the baselines", "Figure per claim", False, note),
        table("baseline_parameters", "Parameters of the baselines", "Parameter", True),
    ]


def by_both_methods(segment: SegmentResult) -> list[Table]:
    """The model that carries most of the answer, of those that EM fits too. The CSV has the others."""
    if (em := em_twin(segment)) is None:
        return []
    fit = segment.fit(em.model)
    ours, theirs = readings(segment, fit), readings(segment, em)

    def table(key: str, title: str, first: str, of_parameters: bool) -> Table:
        rows = [
            [figure_name(*one.key, fit.families), fit.model, one.value, one.low, one.high, *other[1:4]]
            for one in _compared(ours, of_parameters)
            if (other := theirs.get(one.key))
        ]
        headings = "Bayes median", "Credible 5%", "Credible 95%", "EM", "Bootstrap 5%", "Bootstrap 95%"
        return Table(key, title, [*text(first, "Model"), *_numbers(of_parameters, *headings)], rows, names=2)

    return [
        table("methods", "Figures by both methods", "Figure per claim", False),
        table("method_parameters", "Parameters by both methods", "Parameter", True),
    ]
