"""Tables of frequency, layer prices and the annual loss."""

from lossmodel.formatting import percent
from lossmodel.report.headline import BAD_YEAR, EXPECTED, Line
from lossmodel.report.reading import Reading
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.tables.figures import SPREAD, spread
from lossmodel.report.tables.models import terms
from lossmodel.report.wording import Absent, layer_name, total_name
from lossmodel.results import Estimate, SegmentResult
from lossmodel.results.annual import WHAT_IF_DRAWS, AnnualLoss, Money, Total
from lossmodel.results.names import figure_name, period


def view_name(annual: AnnualLoss, money: Money) -> str:
    if annual.layer is None:
        return "Insured" if annual is money.insured_annual else "Ground-up"
    return f"{'Ceded to' if annual.view == 'ceded' else 'Net of'} {layer_name(money.layers[annual.layer])}"


def _views(money: Money) -> list[tuple[str, AnnualLoss]]:
    return [(view_name(one, money), one) for one in (money.insured_annual, *money.annual) if one]


def _annual_table(key: str, title: str, second: str, views: list[tuple[str, AnnualLoss]]) -> Table:
    rows = [
        [one.name, name, one.quoted, *spread(one)]
        for name, annual in views
        for one in map(Reading.of, (annual.mean, *annual.var, *annual.tvar))
    ]
    columns = [*text("Figure per year"), Column(second, "prose"), Column("To quote"), *SPREAD]
    note = (
        "The expected loss is quoted by its median, and the others by their predictive value, which holds "
        "both a year's luck and the uncertainty of the fit. Plug-in figures hold only the luck."
    )
    return Table(key, title, columns, rows, note, names=2)


def annual_losses(money: Money) -> list[Table]:
    views = _views(money)
    gross = [view for view in views if view[1].layer is None]
    return [
        _annual_table("annual", "Annual loss", "View", gross[:1]),
        _annual_table("ground_up", "Annual loss, ground-up", "View", gross[1:]).fold(),
        _annual_table("ceded", "Annual loss, ceded and net, ground-up", "View", views[len(gross) :]).fold(),
    ]


def plain_layers(line: Line) -> list[Reading]:
    """The layers that a what-if prices: those without aggregate terms."""
    return [one for one in line.figures.values() if one.quantity == "annual_layer" and not one.terms]


def what_ifs(line: Line) -> Table:
    assert line.segment
    money, layers = line.segment.money, plain_layers(line)
    rows: list[list[Cell]] = []
    if money.what_ifs and BAD_YEAR in line.figures:
        own = [line.figures[slot] for slot in (EXPECTED, BAD_YEAR, ("frequency", 0))] + layers
        # Results without insured figures have medians in every case.
        first = (
            ["As reported", *(one.quoted for one in own)]
            if money.insured
            else ["Medians of the reported fit", *(one.value for one in own)]
        )
        rows = [first] + [
            [
                one.case,
                *(
                    given(x, Absent.INFINITE)
                    for x in (one.loss_cost, one.one_in_200, one.frequency, *one.layer_costs)
                ),
            ]
            for one in money.what_ifs
        ]
    headings = ["Expected loss", "1-in-200 year", "Claims", *(one.name for one in layers)]
    note = (
        f"All per year. Each other case rests on at most {WHAT_IF_DRAWS} draws, so a move below a tenth "
        "of the figure's 90% interval may be noise."
    )
    columns = [Column("Case", "prose"), *map(Column, headings)]
    return Table("what_ifs", "The headline under other models, priors and claims", columns, rows, note)


def numerical_errors(money: Money) -> Table:
    return _errors("grids", "Precision of the annual loss", _views(money))


def _errors(key: str, title: str, views: list[tuple[str, AnnualLoss]]) -> Table:
    rows = [[name, annual.draws, given(annual.numerical_error)] for name, annual in views]
    columns = [Column("View", "prose"), Column("Draws", "count"), Column("Numerical error", "share")]
    note = "The largest relative change of a VaR or TVaR on a grid twice as fine."
    return Table(key, title, columns, rows, note)


def totals(found: list[Total]) -> list[Table]:
    views = [(total_name(total), total.annual) for total in found]
    assumptions = [[total_name(total), total.label] for total in found]
    return [
        _annual_table(
            "totals", "The book's ground-up annual loss at the two ends of dependence", "Total", views
        ),
        Table(
            "assumptions",
            "What each total assumes",
            [*text("Total"), Column("Assumption", "prose")],
            assumptions,
        ),
        _errors("total_grids", "Precision of the totals", views),
    ]


def frequency(money: Money) -> Table:
    if (counts := money.frequency) is None:
        return Table("frequency", "Claims a year", [], [])
    one = Reading.of(counts.estimate)
    row = [
        *(counts.distribution.replace("_", " "), one.predictive, one.value, one.low, one.high),
        *(counts.forecast_exposure, counts.unit, counts.seen_share, given(counts.dispersion_p_value)),
        counts.year_sd,
    ]
    columns = [
        *text("Counts"),
        *map(Column, ("Predictive", "Median", "5%", "95%")),
        *(Column("Forecast exposure", "money"), *text("Unit"), Column("Share seen", "share")),
        *(Column("Probability if Poisson", "share"), Column("SD of a year's rate", "share")),
    ]
    note = (
        "Losses a year at or above the floor, including those that a higher deductible hid. "
        "The probability is that of years varying this much."
    )
    if exact := counts.baseline:
        note += (
            f" The exact Poisson-Gamma baseline goes from {terms(exact.prior)} to {terms(exact.posterior)}."
        )
    return Table("frequency", "Claims a year", columns, [row], note)


def _range(estimate: Estimate | None) -> list[Cell]:
    if estimate is None:
        return [Absent.NOT_GIVEN] * 4
    one = Reading.of(estimate)
    return [one.predictive, one.value, one.low, one.high]


def _predictive(estimate: Estimate | None) -> Cell:
    return _range(estimate)[0]


def layers(money: Money) -> Table:
    rows = []
    for layer in money.layers:
        doubts = ["extrapolated"] * layer.extrapolated + ["burning cost cut by limits"] * bool(layer.censored)
        bases: list[tuple[str, Estimate, Cell, *tuple[Estimate | None, ...]]] = [
            ("per claim", layer.per_claim, layer.burning_per_claim, None, layer.attaches, layer.exhausts)
        ]
        if layer.per_year is not None:
            yearly = (layer.loss_on_line, layer.attaches_in_year, layer.exhausts_in_year)
            bases.append(("per year", layer.per_year, given(layer.burning_per_year), *yearly))
        rows += [
            [
                layer_name(layer),
                per,
                *_range(cost),
                burning,
                *map(_predictive, shares),
                layer.claims,
                ", ".join(doubts),
            ]
            for per, cost, burning, *shares in bases
        ]
    columns = [
        *(Column("Layer", "prose"), *text("Period")),
        *map(Column, ("Predictive", "Median", "5%", "95%", "Burning cost")),
        *(Column(heading, "share") for heading in ("Loss on line", "Attaches", "Exhausts")),
        *(Column("Claims in layer", "count"), verdict("Remarks")),
    ]
    note = (
        "Ground-up. The predictive cost is the one to quote. The burning cost is from the claims alone. "
        "Attaches and exhausts are predictive probabilities for one "
        "claim, or of at least one such claim in a year. Aggregate terms bear only on costs per year."
    )
    return Table("layers", "Layer costs", columns, rows, note, names=2)


def limit_factors(money: Money) -> Table:
    rows = [
        [
            *(one.limit, *_range(one.factor), _predictive(one.per_year)),
            "extrapolated" if one.factor.extrapolated else "",
        ]
        for one in money.limit_factors
    ]
    columns = [
        Column("Limit", "exact"),
        *(Column(heading, "ratio") for heading in ("Predictive", "Median", "5%", "95%")),
        *(Column("Expected loss per year, predictive"), verdict("Remarks")),
    ]
    note = "The mean per claim at each limit over that at the first, and a year's loss so capped."
    return Table("limit_factors", "Increased limit factors", columns, rows, note)


def credibility(segment: SegmentResult) -> Table:
    rows, money = [], segment.money
    shares = money.pooled.weights if money.pooled else {}
    if pooled := money.pooled:
        own = {(estimate.quantity, estimate.at): estimate for estimate in pooled.own}
        weights = {"frequency": pooled.frequency_weight, "limited_mean": pooled.severity_weight}
        for estimate in pooled.pooled:
            key = estimate.quantity, estimate.at
            rows.append(
                [
                    *(figure_name(*key), period(key[0]), pooled.floor, given(weights.get(key[0]))),
                    *(*_range(own.get(key))[1:], *_range(estimate)[1:]),
                ]
            )
    columns = [
        *(*text("Figure", "Period"), Column("Losses from"), Column("Own weight", "share")),
        *(Column(f"{side}, {point}") for side in ("Alone", "Pooled") for point in ("median", "5%", "95%")),
    ]
    note = (
        "Ground-up figures of the segment alone, and once it borrows from the book."
        + (" The headline uses the pooled ones." if money.insured else " The headline does not use them.")
        + "".join(f" Own weight in {name.replace('_', ' ')}: {percent(own)}." for name, own in shares.items())
    )
    return Table("credibility", "Credibility across segments", columns, rows, note, names=2)
