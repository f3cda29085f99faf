"""Tables of the book's total: gross and net, its treaties, and each segment's share."""

from lossmodel.formatting import counted, in_full, level, percent
from lossmodel.report.reading import Reading
from lossmodel.report.table import Cell, Column, Table, given, text
from lossmodel.report.wording import Absent, shown
from lossmodel.results.annual import ONE_IN_200
from lossmodel.results.capital import Capital, TreatyResult
from lossmodel.results.names import figure_name


def capital_tables(capital: Capital | None) -> list[Table]:
    if capital is None:
        return []
    return [_figures(capital), *_treaties(capital.treaties), *_allocation(capital), _ranges(capital)]


def _figures(capital: Capital) -> Table:
    views = {"Gross": capital.gross} | ({"Net": capital.net} if capital.treaties else {})
    rows = [
        [
            each[0].name,
            *(cell for one in each for cell in (one.quoted, one.low, one.high, given(one.estimate.mc_error))),
        ]
        for each in zip(*(map(Reading.of, figures) for figures in views.values()), strict=True)
    ]
    columns = text("Figure per year") + [
        Column(view + part) for view in views for part in ("", ", 5%", ", 95%", ", Monte Carlo error")
    ]
    note = f"Insured losses. Basis: {capital.basis}."
    if capital.treaties:
        note += (
            " Net is after recoveries and reinstatement premiums, and before the premiums paid in advance."
        )
    if capital.frequency:
        losses = shown(Reading.of(capital.frequency).quoted)
        note += f" The book has {losses} losses a year, with each event counted once."
    if capital.years:
        note += f" From {counted(capital.years, 'simulated year')}, so a last digit may differ elsewhere."
    return Table("capital", "The book's year", columns, rows, note)


def _slip(treaty: TreatyResult) -> str:
    """The terms, as a slip would give them."""
    size = "unlimited" if treaty.limit is None else in_full(treaty.limit)
    parts = [
        "quota share"
        if treaty.kind == "quota_share"
        else f"{size} xs {in_full(treaty.attachment or 0)} per {treaty.per}"
    ]
    if treaty.share != 1:
        parts.append(f"{level(treaty.share)} placed")
    if treaty.aggregate_deductible:
        parts.append(f"aggregate deductible {in_full(treaty.aggregate_deductible)}")
    if treaty.reinstatements:
        parts.append(f"reinstated at {' and '.join(map(level, treaty.reinstatements))}")
    if treaty.aggregate_limit and treaty.kind == "layer":
        parts.append(f"at most {in_full(treaty.aggregate_limit)} a year")
    return ", ".join(parts)


def _treaties(treaties: list[TreatyResult]) -> list[Table]:
    terms: list[list[Cell]] = [
        [
            one.name,
            one.step,
            _slip(one),
            ", ".join(one.segments or ["all"]),
            one.attaches,
            given(one.exhausts),
        ]
        for one in treaties
    ]
    columns = [
        *(*text("Treaty"), Column("Step", "count"), Column("Terms", "prose"), Column("Segments", "prose")),
        *(Column("Pays in a year", "share"), Column("Aggregate limit used up", "share")),
    ]
    prices: list[list[Cell]] = [
        [
            one.name,
            *(given(x, Absent.INFINITE) for x in (one.expected_recovery, one.low, one.high, one.sd)),
            *(given(x, Absent.INFINITE) for x in (one.pure_premium, one.loaded_premium)),
            *(
                one.premium if one.premium not in (None, one.pure_premium) else Absent.NOT_GIVEN,
                one.reinstatement_premium,
                given(one.mc_error),
            ),
        ]
        for one in treaties
    ]
    headings = (
        *("Expected recovery", "5%", "95%", "Standard deviation", "Pure premium", "Loaded premium"),
        *("Stated premium", "Reinstatement premiums", "Monte Carlo error"),
    )
    loadings = " or ".join(dict.fromkeys(percent(one.loading) for one in treaties))
    note = (
        "For the share placed. The pure premium, with its reinstatement premiums, equals the expected "
        f"recovery. The loaded one adds {loadings} of the standard deviation of a year's recoveries."
    )
    order = "Each step sees what the steps before it leave. The last two columns are probabilities."
    return [
        Table("treaties", "The programme", columns, terms, order),
        Table(
            "premiums",
            "Recoveries and premiums per year",
            [*text("Treaty"), *map(Column, headings)],
            prices,
            note,
        ),
    ]


def _allocation(capital: Capital) -> list[Table]:
    shares = sorted(capital.allocation, key=lambda one: (one.at != ONE_IN_200, -one.at, -one.gross_var))
    several = len({one.segment for one in shares}) > 1
    whole = {at: sum(one.gross_var for one in shares if one.at == at) for at in {one.at for one in shares}}
    rows: list[list[Cell]] = [
        [
            *(
                one.segment,
                level(one.at),
                one.gross_var,
                one.gross_var / whole[one.at] if whole[one.at] else Absent.NOT_GIVEN,
            ),
            given(one.gross, Absent.INFINITE),
            *([one.net_var, given(one.net, Absent.INFINITE)] if capital.treaties else [Absent.NOT_GIVEN] * 2),
        ]
        for one in shares * several
    ]
    columns = [
        *(*text("Segment", "Level"), Column("VaR, gross"), Column("Share", "share")),
        *map(Column, ("TVaR, gross", "VaR, net", "TVaR, net")),
    ]
    note = "Each segment's loss per year in the book's bad years. The rows of one level add up to the book."
    first = [row for row in rows if row[1] == level(ONE_IN_200)]
    return [
        Table("allocation", "Which segments cause the 1-in-200 year", columns, first, note, names=2),
        Table("allocations", "The same at other levels", columns, rows[len(first) :], names=2).fold(),
    ]


def _ranges(capital: Capital) -> Table:
    reported = {one.at: one.predictive for one in capital.gross if one.quantity == "annual_var"}
    rows = [
        [
            figure_name("annual_var", one.at),
            *(given(x, Absent.INFINITE) for x in (one.independent, reported[one.at], one.comonotonic)),
        ]
        for one in capital.ranges
        if one.at in reported
    ]
    columns = [
        *text("Gross figure per year"),
        *map(Column, ("Segments independent", "As reported", "Bad years all at once")),
    ]
    return Table("dependence", "What dependence between segments could do", columns, rows)
