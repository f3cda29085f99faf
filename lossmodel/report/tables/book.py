"""Tables about the whole run."""

from collections.abc import Iterator

from lossmodel.formatting import level
from lossmodel.report.headline import layer_costs, priced_layers
from lossmodel.report.reading import Reading, is_selected, readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict, yes_no
from lossmodel.report.tables.figures import loss_cells
from lossmodel.report.wording import METHODS, UNCONVERGED, Absent, total_name
from lossmodel.results import At, Results
from lossmodel.results.methods import StudyResult
from lossmodel.results.names import period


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
        *(Column("Floor, as modelled"), Column("Largest claim, as modelled")),
        *(*text("Reported fit"), Column("Seconds fitting", "ratio")),
    ]
    note = "A segment's figures are for the losses that reach its floor: its lowest threshold or deductible."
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
        "Seconds leave out compilation. The smallest sample can be the slowest: few claims leave the "
        "posterior wide and irregular, so the sampler needs more rounds, while a round costs about the same "
        "at any size because the claims are compressed."
    )
    return Table("study", "Run time and precision by sample size", columns, rows, note, names=3)


def _place(at: At) -> list[Cell]:
    return list(at) if isinstance(at, tuple) else [given(at), Absent.NOT_GIVEN]


def _every_estimate(results: Results) -> Iterator[tuple[list[Cell], bool, Reading]]:
    """Whose it is, whether that fit converged, and the estimate."""
    for segment in results.segments:
        for fit in segment.fits:
            owner: list[Cell] = [segment.name, fit.model, fit.method, yes_no(is_selected(segment, fit))]
            found = readings(segment, fit)
            if not is_selected(segment, fit):
                yield from ((owner, fit.converged, one) for one in found.values())
                continue
            # A layer's yearly cost is listed with its terms, which its key lacks.
            own = [one for one in found.values() if one.quantity != "annual_layer"]
            costs = (
                layer_costs(segment.money.headline, priced_layers(segment)) if segment.money.headline else []
            )
            yield from ((owner, fit.converged, one) for one in own + costs)
    if capital := results.capital:
        for view, figures in (("gross", capital.gross), ("net", capital.net * bool(capital.treaties))):
            owner = [f"Whole book, {view}", "total", "bayes", yes_no(False)]
            yield from ((owner, True, Reading.of(one)) for one in figures)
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


def _remarks(one: Reading, converged: bool) -> str:
    numbers = zip(("value", "low", "high", "predictive"), one[1:5], strict=True)
    absent = [f"{name} {x}" for name, x in numbers if x is Absent.INFINITE or x is Absent.UNDEFINED]
    return ", ".join(filter(None, ["" if converged else UNCONVERGED, one.terms, one.remarks, *absent]))


def estimates(results: Results) -> Table:
    """Every estimate of every fit and of the totals, under the names that `results.json` gives them."""
    found = list(_every_estimate(results))
    losses = list(dict.fromkeys(loss for *_, one in found for loss in one.estimate.point_estimates))
    rows = [
        [
            *(*owner, yes_no(converged), one.estimate.quantity, *_place(one.estimate.at)),
            *(period(one.estimate.quantity), *one[1:6], given(one.estimate.p_infinite)),
            given(one.estimate.mc_error),
            *(loss_cells(one, loss)[0] for loss in losses),
            _remarks(one, converged),
        ]
        for owner, converged, one in found
    ]
    columns = [
        *text("segment", "model", "method", "selected", "converged", "quantity"),
        *(Column("at", "exact"), Column("layer_limit", "exact"), *text("period")),
        *map(Column, ("value", "low", "high", "predictive", "plug_in", "p_infinite", "mc_error")),
        *(Column(f"point_estimates.{loss}") for loss in losses),
        *text("remarks"),
    ]
    return Table("estimates", "Every estimate of every fit", columns, rows)
