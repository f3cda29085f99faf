"""The past years beside the forecast, and the forecasts' track record: as charts, and in one sentence."""

from collections import defaultdict

import numpy as np

from lossmodel.formatting import counted, listed
from lossmodel.report.headline import BAD_YEAR, Line
from lossmodel.report.plot import Axis, Numbers, Plot, Series, named
from lossmodel.report.wording import in_currency
from lossmodel.results import Results, SegmentResult
from lossmodel.results.charts import Curve
from lossmodel.results.forecast import ForecastResult

WHOLE = 0.97  # of a year's claims in the file, from which the year is drawn as complete
FAR = 2.5  # a 1-in-200 year this many times the rest would flatten the picture


def year_axis(years: list[int] | list[float]) -> Axis:
    return Axis("Year of loss", min(years) - 0.6, max(years) + 0.6, marks="year")


def bars(name: str, heights: dict[int, float], colour: str = "claims") -> list[Series]:
    return [Series(Curve(name=name, x=[*heights], y=[*heights.values()]), "bars", colour)] if heights else []


def _actual(heights: dict[int, float], partial: set[int]) -> list[Series]:
    return [
        *bars("Actual", {year: y for year, y in heights.items() if year not in partial}),
        *bars("Actual so far", {year: y for year, y in heights.items() if year in partial}, "partial"),
    ]


def _forecast(year: int, points: Numbers) -> list[Series]:
    """`points` are the forecast's 5, 25, 50, 75 and 95%."""
    low, _, median, _, high = points
    name = f"Forecast of {year}, 90% range"
    return [Series(Curve(name=name, x=[year], y=[median], low=[low], high=[high]), "range", "model")]


def _heights(series: list[Series]) -> list[float]:
    return [0.0, *(y for one in series for y in (*one.curve.y, *one.curve.high) if y is not None)]


def over_years(title: str, caption: str, label: str, series: list[Series]) -> Plot:
    years = year_axis([x for one in series for x in one.curve.x])
    return Plot(title, caption, years, Axis.over(label, _heights(series), margin=0.06), series)


def _partial(forecast: ForecastResult) -> set[int]:
    return {one.year for one in forecast.years if one.covered < WHOLE}


def fan(line: Line, results: Results) -> Numbers:
    """The 5, 25, 50, 75 and 95% points of the forecast year's gross total."""
    return _segment_fan(line.segment) if line.segment else _book_fan(results)


def _segment_fan(segment: SegmentResult) -> Numbers:
    """The segment's own forecast, moved with its median year if it borrows from the book."""
    own, money = segment.forecast.fan if segment.forecast else None, segment.money
    if not own or not money.annual:
        return []
    middle = (money.insured_annual or money.annual[0]).var_at(0.5).predictive
    factor = middle / own.y[2] if money.pooled and middle and own.y[2] else 1.0
    return [y and y * factor for y in own.y]


def _book_fan(results: Results) -> Numbers:
    curve = (
        results.capital.annual_exceedance[0]
        if results.capital and results.capital.annual_exceedance
        else None
    )
    if curve is None:
        return []
    return np.interp(
        [0.95, 0.75, 0.5, 0.25, 0.05], np.array(curve.y, dtype=float)[::-1], curve.x[::-1]
    ).tolist()


def loss_history(line: Line, results: Results) -> list[Plot]:
    """Of a segment, or of the book, whose past years are the sum of its segments'."""
    forecasts = [
        one.forecast for one in ([line.segment] if line.segment else results.segments) if one.forecast
    ]
    totals: dict[int, float] = defaultdict(float)
    for past in (past for forecast in forecasts for past in forecast.years):
        totals[past.year] += past.total
    if not totals:
        return []
    own = forecasts[0]
    # A year counts as partial if the segments that lack some of it hold much of the money.
    lacking = {
        year: sum(
            past.total * (1 - past.covered) for one in forecasts for past in one.years if past.year == year
        )
        for year in set().union(*map(_partial, forecasts))
    }
    series = _actual(totals, {year for year, part in lacking.items() if part >= (1 - WHOLE) * totals[year]})
    if line.segment and own.total:
        series.append(Series(Curve(name="Fitted level", x=own.total.x, y=own.total.y), "line", "model"))
    if points := fan(line, results):
        series += _forecast(own.year, points)
    worst = line.figures[BAD_YEAR].quoted if BAD_YEAR in line.figures else ""
    caption = "Gross insured losses, each in the money of its own year."
    if not isinstance(worst, str) and worst < FAR * max(_heights(series)):
        series.append(Series(Curve(name="1-in-200 year", x=[own.year], y=[worst]), "dots", "c4"))
    elif worst:
        caption += " The 1-in-200 year lies above the picture."
    return [
        over_years(
            "Past years and the forecast", caption, in_currency("Loss per year", results.run.currency), series
        )
    ]


def count_history(segment: SegmentResult) -> list[Plot]:
    if not (forecast := segment.forecast) or not forecast.years:
        return []
    series = _actual({one.year: one.count for one in forecast.years}, _partial(forecast))
    series.append(Series(named(forecast.count, "Fitted level, with 90% band"), "line", "model"))
    series += _forecast(forecast.year, forecast.count_fan.y) if forecast.count_fan else []
    return [
        over_years(
            "Number of claims", "The level is for a whole year, at its exposure.", "Claims per year", series
        )
    ]


def size_history(segment: SegmentResult, currency: str | None) -> list[Plot]:
    trend = segment.size.trend if segment.size else None
    if not (trend and trend.level and trend.actual):
        return []
    series = [
        Series(named(trend.level, "Fitted level, with 90% band"), "line", "model"),
        Series(Curve(name="Actual", x=trend.actual.x, y=trend.actual.y), "dots", "claims"),
    ]
    caption = "The median ground-up claim of a typical risk."
    return [over_years("Typical claim", caption, in_currency("Size per claim", currency), series)]


def completion_plots(segment: SegmentResult, currency: str | None) -> list[Plot]:
    if not (completion := segment.completion) or not (years := completion.years):
        return []

    def completed(title: str, label: str, known: list[float], coming: list[float]) -> Plot:
        x = [one.year for one in years]
        whole = bars(
            "With the projected", dict(zip(x, np.add(known, coming).tolist(), strict=True)), "partial"
        )
        return over_years(title, "", label, whole + bars("Known", dict(zip(x, known, strict=True))))

    plots = [
        completed(
            "Claims, known and projected",
            "Claims per year",
            [one.known_claims for one in years],
            [one.projected_claims + one.earlier_claims for one in years],
        ),
        completed(
            "Money, known and projected",
            in_currency("Loss per year", currency),
            [one.known_amount for one in years],
            [one.development_amount + one.projected_amount for one in years],
        ),
    ]
    if completion.curve:
        series = [Series(named(completion.curve, "Claims"), "line", "model")]
        series += [Series(named(one, "Money"), "line", "c0") for one in (completion.money_curve,) if one]
        delay = Axis.over("Years since the loss", [0, *completion.curve.x])
        caption = f"The share that has reached the file, by the delay to its {completion.delay}."
        plots.append(
            Plot("Delay", caption, delay, Axis("Share in the file", 0, 1.03, marks="percent"), series)
        )
    return plots


def backtest_plots(segment: SegmentResult, currency: str | None) -> list[Plot]:
    if not (years := segment.backtest):
        return []
    x = [float(one.year) for one in years]
    made = Curve(
        name="Forecast then, with 90% range",
        x=x,
        y=[one.median for one in years],
        low=[one.low for one in years],
        high=[one.high for one in years],
    )
    series = [
        Series(made, "range", "model"),
        Series(Curve(name="Actual", x=x, y=[one.actual for one in years]), "dots", "c4"),
    ]
    caption = (
        "Each year's forecast from the years before it. Nine in ten of the actual years should fall in range."
    )
    return [over_years("Backtest", caption, in_currency("Loss per year", currency), series)]


def track_record(segments: list[SegmentResult]) -> str:
    """Of these segments together."""
    years = [one for segment in segments for one in segment.backtest]
    if not years:
        dated = any(segment.forecast and segment.forecast.years for segment in segments)
        return "There are too few years to test the forecast on." if dated else ""
    tested = sum(bool(segment.backtest) for segment in segments)
    across = f", across {counted(tested, 'segment')}" if len(segments) > 1 else ""
    inside = sum(one.inside for one in years)
    held = f"the 90% range held the outcome {counted(inside, 'time')}"
    words = f"In {counted(len(years), 'forecast')} of past years{across}, {held}"
    failed = [
        one.name
        for one in segments
        if one.forecast and (record := one.forecast.track_record) and not record.passes
    ]
    if failed:
        return f"{words}, and the forecast fails this test{f' in {listed(failed)}' * (len(segments) > 1)}."
    scores = [
        (one.score, one.rules["last_five"]) for one in years if one.score and one.rules.get("last_five")
    ]
    if not scores:
        return f"{words}."
    ours, rule = np.array(scores, dtype=float).sum(axis=0)
    versus = f"{abs(1 - ours / rule):.0%} {'smaller' if ours < rule else 'larger'} than"
    versus = "about that of" if abs(1 - ours / rule) < 0.05 else f"{versus} that of"
    return f"{words}, with an error {versus} a five-year average."
