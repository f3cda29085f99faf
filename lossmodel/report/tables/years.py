"""Tables of a segment's past years: their trends, and the backtest."""

from lossmodel.report.reading import Reading, selected_readings
from lossmodel.report.table import Cell, Column, Table, given, text, verdict
from lossmodel.report.wording import Absent, layer_size
from lossmodel.results import SegmentResult
from lossmodel.results.forecast import Outcome

RULES = {
    "all_years": "Average of all years",
    "last_five": "Average of the last five",
    "trend_line": "Trend line",
}
_SOURCES = {
    "estimated": "estimated",
    "prior": "estimated from the claims and an opinion",
    "stated": "as stated",
}


def trends(segment: SegmentResult) -> Table:
    rows = [
        [one.name, *one[1:4]]
        for one in selected_readings(segment).values()
        if one.quantity.endswith("_trend")
    ]
    note = "Frequency is for each unit of exposure."
    if trend := segment.size.trend if segment.size else None:
        others = {
            "Trend in the excess over the threshold": trend.excess,
            "Left after the stated trend, not applied": trend.remaining,
        }
        rows += [[name, *Reading.of(one)[1:4]] for name, one in others.items() if one]
        note += f" The trend in claim size is {_SOURCES[trend.basis]}."
    columns = [*text("Growth per year"), *(Column(heading, "change") for heading in ("Median", "5%", "95%"))]
    return Table("trends", "Trends", columns, rows, note)


def past_years(segment: SegmentResult) -> Table:
    past = {one.year: one for one in (segment.forecast.years if segment.forecast else [])}
    rows: list[list[Cell]] = []
    for one in segment.money.frequency.periods if segment.money.frequency else []:
        money: list[Cell] = [Absent.NOT_GIVEN] * 3
        if own := past.get(one.year or 0):
            money = [own.total, given(own.typical), own.covered]
        rows.append([str(one.year or "all"), one.exposure, one.claims, one.expected, *money])
    columns = [
        *(*text("Year"), Column("Exposure", "money"), Column("Claims", "count"), Column("Expected", "score")),
        *(
            Column("Insured loss per year"),
            Column("Median per claim"),
            Column("Share of the year in the file", "share"),
        ),
    ]
    note = "Amounts are in the money of their own year."
    return Table("periods", "Past years", columns, rows, note).fold(beyond=20)


def _outcome(year: int, name: str, one: Outcome) -> list[Cell]:
    forecast = (given(x, Absent.INFINITE) for x in (one.median, one.low, one.high))
    numbers = [one.actual, *forecast]
    if name == "Claims":
        numbers = [x if isinstance(x, str) else round(x) for x in numbers]
    return [str(year), name, *numbers, one.percentile, "inside" if one.inside else "outside"]


def backtest(segment: SegmentResult) -> list[Table]:
    years = segment.backtest
    totals = [_outcome(one.year, "Insured loss", one) for one in years]
    others = [_outcome(one.year, "Claims", one.count) for one in years if one.count]
    others += [
        _outcome(one.year, f"Layer {layer_size(layer.attachment, layer.limit)}", layer)
        for one in years
        for layer in one.layers
    ]
    columns = [
        *text("Year", "Figure per year"),
        *map(Column, ("Actual", "Forecast", "5%", "95%")),
        *(Column("Percentile", "share"), verdict("90% range")),
    ]
    scores: list[list[Cell]] = []
    if segment.forecast and (record := segment.forecast.track_record) and record.score is not None:
        scores = [
            ["This forecast", record.score],
            *([RULES[rule], given(x)] for rule, x in record.rules.items()),
        ]
    note = "The mean pinball loss of the log total over the backtest's years. Lower is better."
    return [
        Table("backtest", "Each year's forecast against what happened", columns, totals, names=2),
        Table(
            "backtest_others", "The same for the number of claims and the layers", columns, others, names=2
        ).fold(),
        Table("rules", "Against rules of thumb", [*text("Method"), Column("Error", "ratio")], scores, note),
    ]
