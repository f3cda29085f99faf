"""Tables about the whole run."""

from collections.abc import Iterator

from lossmodel.report.reading import Reading, is_selected, readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict, yes_no
from lossmodel.report.tables.figures import loss_cells
from lossmodel.report.wording import METHODS, UNCONVERGED, Absent, level, period, total_name
from lossmodel.results import At, Results
from lossmodel.results.methods import StudyResult


def reconciliation(results: Results) -> Table:
    claims = results.claims
    rows: list[list[Cell]] = [[label, count, given(amount)] for label, count, amount in claims.lines()]
    if claims.control_total is not None:
        rows.append(["Control total", Absent.NOT_GIVEN, claims.control_total])
    columns = [*text("Item"), Column("Rows", "count"), Column("Amount", "money")]
    note = "The rows read are the claims used plus all that was set aside. Amounts are as in the file."
    return Table("reconciliation", "Reconciliation", columns, rows, note)


def segments(results: Results) -> Table:
    rows = [
        [
            *(
                segment.name,
                segment.claims,
                segment.censored,
                "none" if segment.floor is None else segment.floor,
            ),
            *(given(segment.largest), segment.selected or "none", sum(fit.seconds for fit in segment.fits)),
        ]
        for segment in results.segments
    ]
    columns = [
        *(*text("Segment"), Column("Claims used", "count"), Column("Censored", "count")),
        *(Column("Floor", "money"), Column("Largest claim", "money")),
        *(*text("Selected model"), Column("Seconds fitting")),
    ]
    note = (
        "Every figure of a segment, per claim or per year, is for the ground-up losses that reach its floor."
    )
    return Table("segments", "Claims by segment", columns, rows, note).fold(beyond=30)


def provenance(results: Results) -> list[Table]:
    run = results.run
    versions = [("seed", str(run.seed)), *run.versions.items()]
    return [
        Table(
            "sources", "Input files", [*text("File"), Column("SHA-256", "prose")], list(run.sources.items())
        ),
        Table("versions", "Seed and versions", text("Item", "Value"), versions),
    ]


def study_table(study: StudyResult) -> Table:
    rows = [
        [
            *(
                row.size,
                row.model,
                METHODS[row.method],
                row.seconds,
                given(row.ess),
                given(row.ess_per_second),
            ),
            *(given(row.interval_width), given(row.error), row.converged),
            "" if row.converged == study.repeats else f"{study.repeats - row.converged} {UNCONVERGED}",
        ]
        for row in study.rows
    ]
    columns = [
        *(Column("Size", "count"), *text("Model", "Method"), Column("Seconds")),
        *(Column("Effective size", "count"), Column("Effective draws a second", "count")),
        *(Column("Interval width", "share"), Column("Error", "share"), Column("Repeats converged", "count")),
        verdict("Remarks"),
    ]
    note = (
        f"Samples: {study.source.rstrip('.')}. Medians of {study.repeats} repeats on {study.hardware}. "
        f"Width and error are shares of the {level(study.level)} VaR per claim. "
        "Seconds leave out compilation."
    )
    return Table("study", "Run time and precision by sample size", columns, rows, note)


def _place(at: At) -> list[Cell]:
    return list(at) if isinstance(at, tuple) else [given(at), Absent.NOT_GIVEN]


def _every_estimate(results: Results) -> Iterator[tuple[list[Cell], bool, Reading]]:
    """Whose it is, whether that fit converged, and the estimate."""
    for segment in results.segments:
        for fit in segment.fits:
            owner: list[Cell] = [segment.name, fit.model, fit.method, yes_no(is_selected(segment, fit))]
            yield from ((owner, fit.converged, reading) for reading in readings(segment, fit).values())
    for total in results.totals:
        annual, signed_off = total.annual, total.headline
        for estimate in (
            signed_off.frequency,
            annual.mean,
            *annual.var,
            *annual.tvar,
            *signed_off.layer_costs,
        ):
            yield [total_name(total), "total", "bayes", yes_no(False)], True, Reading.of(estimate)


def estimates(results: Results) -> Table:
    """Every estimate of every fit and of the totals, under the names that `results.json` gives them."""
    found = list(_every_estimate(results))
    losses = list(dict.fromkeys(loss for *_, one in found for loss in one.estimate.point_estimates))
    rows = []
    for owner, converged, one in found:
        estimate = one.estimate
        numbers = {"value": one.value, "low": one.low, "high": one.high, "predictive": one.predictive}
        remarks = [
            "" if converged else UNCONVERGED,
            one.remarks,
            *(f"{name} {x}" for name, x in numbers.items() if x in (Absent.INFINITE, Absent.UNDEFINED)),
        ]
        rows.append(
            [
                *(
                    *owner,
                    yes_no(converged),
                    estimate.quantity,
                    *_place(estimate.at),
                    period(estimate.quantity),
                ),
                *(*numbers.values(), one.plug_in, given(estimate.p_infinite), given(estimate.mc_error)),
                *(loss_cells(one, loss)[0] for loss in losses),
                ", ".join(filter(None, remarks)),
            ]
        )
    columns = [
        *text("segment", "model", "method", "selected", "converged", "quantity"),
        *(Column("at", "exact"), Column("layer_limit", "exact"), *text("period")),
        *map(Column, ("value", "low", "high", "predictive", "plug_in", "p_infinite", "mc_error")),
        *(Column(f"point_estimates.{loss}") for loss in losses),
        *text("remarks"),
    ]
    return Table("estimates", "Every estimate of every fit", columns, rows)
