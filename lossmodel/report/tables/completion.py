"""Tables of what the latest years lack."""

from lossmodel.formatting import counted, listed, percent, three_figures
from lossmodel.report.table import Cell, Column, Table, text
from lossmodel.report.wording import Absent
from lossmodel.results.completion import CompletionResult


def completion_tables(completion: CompletionResult | None) -> list[Table]:
    return [] if completion is None else [_years(completion), _development(completion)]


def in_words(completion: CompletionResult) -> str:
    sentences = []
    if years := completion.immature_years:
        sentences.append(f"Left out because they look immature: {listed([str(year) for year in years], 6)}.")
    if completion.delay:
        coming = sum(one.projected_claims for one in completion.years)
        cut = f" at {completion.valuation.day} {completion.valuation:%b %Y}" if completion.valuation else ""
        sentences.append(f"The file{cut} is expected to lack {counted(round(coming), 'claim')}.")
    if completion.longest_delay is not None and completion.beyond_money is not None:
        source = "as stated" if completion.beyond_stated else "extrapolated"
        sentences.append(
            f"Delays beyond the longest seen, {three_figures(completion.longest_delay)} years, hold "
            f"{percent(completion.beyond_money)} of the money ({source})."
        )
    if completion.development:
        sentences.append(f"{counted(completion.open_claims, 'open claim')} are developed.")
    return " ".join([*sentences, "This completes the years for pricing. It is no estimate of reserves."])


def _years(completion: CompletionResult) -> Table:
    rows: list[list[Cell]] = [
        [
            *(str(one.year), one.known_claims, one.projected_claims, one.projected_low, one.projected_high),
            *(one.earlier_claims or Absent.NOT_GIVEN, one.share, one.known_amount),
            *(one.development_amount if completion.development else Absent.NOT_GIVEN, one.projected_amount),
        ]
        for one in completion.years
    ]
    counts = ("Claims known", "Claims to come", "5%", "95%", "Claims before the file starts")
    columns = [
        *(
            *text("Year"),
            *(Column(heading, "count") for heading in counts),
            Column("Share in the file", "share"),
        ),
        *map(Column, ("Money known", "Growth of open claims", "Money to come")),
    ]
    note = "Money is per year of loss and ground-up. It is for pricing, and no estimate of reserves."
    return Table("completion", "Known and projected, by year", columns, rows, note)


def _development(completion: CompletionResult) -> Table:
    rows: list[list[Cell]] = [
        [f"{one.age_from:.3g} to {one.age_to:.3g}", one.years, one.claims, one.factor, one.low, one.high]
        for one in completion.development
    ]
    columns = [
        *(*text("Age in years"), Column("Years to the next review", "score"), Column("Claims", "count")),
        *(Column(heading, "ratio") for heading in ("Factor", "One claim's, 5%", "One claim's, 95%")),
    ]
    return Table("development", "How open claims developed", columns, rows)
