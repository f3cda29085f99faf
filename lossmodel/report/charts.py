"""The report's charts: which curves go on which axes, and how to read them."""

from itertools import accumulate

from lossmodel.report.plot import Axis, Plot, Series
from lossmodel.report.tables.money import view_name
from lossmodel.report.wording import METHODS, component_name, figure_name, level, total_name
from lossmodel.results import SegmentResult
from lossmodel.results.annual import ONE_IN_200, Money, Total
from lossmodel.results.charts import Curve
from lossmodel.results.methods import StudyResult

COLOURS = 8  # c0 to c7 in the style sheet
RAREST = 0.001  # the least chance on an exceedance curve
WIDE = 30  # values that differ by this factor go on a log axis


def _colour(place: int) -> str:
    return f"c{place % COLOURS}"


def _named(curve: Curve, name: str) -> Curve:
    return curve.model_copy(update={"name": name})


def in_currency(label: str, currency: str | None) -> str:
    return f"{label}, {currency}" if currency else label


def claim_plots(segment: SegmentResult, currency: str | None) -> list[Plot]:
    """The selected model against the claims."""
    if not segment.selected:
        return []
    families, size = segment.fit().families, in_currency("Claim size", currency)
    drawers = {
        "density": _density,
        "survival": _survival,
        "qq": _qq,
        "mean_excess": _mean_excess,
        "ownership": _ownership,
    }
    return [
        draw(curves, size, segment.floor is not None and segment.charts["survival"][0].x[0] > 0, families)
        for name, draw in drawers.items()
        if (curves := segment.charts.get(name))
    ]


def _density(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    claims, model, *components = curves
    series = [
        Series(claims, "steps", "claims"),
        Series(model, "line", "model"),
        *(
            Series(_named(one, component_name(k, families)), "dashed", _colour(k))
            for k, one in enumerate(components)
        ),
    ]
    height = Axis.over("Share of claims", [0, *claims.y, *model.y], marks="none")
    caption = (
        "The line should follow the bars. Equal areas hold equal shares of claims; point masses are left out."
    )
    return Plot("Density", caption, Axis.over(size, model.x, log, margin=0), height, series)


def _survival(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    claims, model = curves
    least = min(chance for chance in claims.y if chance)
    chance = Axis("Chance that a claim is larger", least / 8, 1.5, True, "percent")
    caption = "The claims should run along the 90% band. The last few scatter beyond it by chance."
    series = [Series(model, "line", "model"), Series(claims, "dots", "claims")]
    return Plot("Survival", caption, Axis.over(size, model.x, log, margin=0), chance, series)


def _qq(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    (claims,) = curves
    both = [*claims.x, *claims.y]
    x, y = Axis.over(f"{size}: model", both, log), Axis.over(f"{size}: actual", both, log)
    diagonal = Curve(name="Perfect fit", x=[x.low, x.high], y=[x.low, x.high])
    caption = "Points above the line are larger than the model expects. Censored claims have no point."
    return Plot("QQ", caption, x, y, [Series(diagonal, "line", "model"), Series(claims, "dots", "claims")])


def _mean_excess(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    claims, model = curves
    caption = (
        "How far claims exceed a size, on average, when capped at the largest. A rise means a heavy tail."
    )
    excess = Axis.over("Mean excess", [0, *claims.y, *model.high])
    series = [Series(model, "line", "model"), Series(claims, "dots", "claims")]
    return Plot("Mean excess", caption, Axis.over(size, model.x), excess, series)


def _ownership(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    x = curves[0].x
    shares = [[share or 0.0 for share in curve.y] for curve in curves]
    tops = list(
        accumulate(
            shares, lambda below, own: [*map(sum, zip(below, own, strict=True))], initial=[0.0] * len(x)
        )
    )
    series = [
        Series(
            Curve(name=component_name(k, families), x=x, y=[], low=[*tops[k]], high=[*tops[k + 1]]),
            "stack",
            _colour(k),
        )
        for k in range(len(curves))
    ]
    caption = "Each component's share of the claims of each size."
    share = Axis("Share of claims", 0, 1, marks="percent")
    return Plot("Which component owns which sizes", caption, Axis.over(size, x, log, margin=0), share, series)


def _exceedance(title: str, series: list[Series], currency: str | None) -> list[Plot]:
    points = [
        (x, y) for one in series for x, y in zip(one.curve.x, one.curve.y, strict=True) if y and y >= RAREST
    ]
    if not points:
        return []
    amounts = [x for x, y in points if y < 0.999] or [x for x, _ in points]
    log = max(amounts) > WIDE * min(amounts) > 0
    ends = [min(amounts), max(amounts)]
    rule = Series(Curve(name="1 in 200", x=ends, y=[1 - ONE_IN_200] * 2), "dashed", "c7")
    chance = Axis("Chance that a year is worse", RAREST, 1.3, True, "percent")
    caption = "Where a curve crosses the dashed line is its 1-in-200 year."
    return [
        Plot(
            title,
            caption,
            Axis.over(in_currency("Loss per year", currency), ends, log),
            chance,
            [*series, rule],
        )
    ]


def annual_plots(money: Money, currency: str | None) -> list[Plot]:
    if not money.annual:
        return []
    series = [
        Series(_named(curve, "Predictive, with 90% band"), "line", "model")
        if curve.name == "predictive"
        else Series(_named(curve, curve.name.capitalize()), "line", "c0")
        for curve in reversed(money.annual[0].exceedance)
    ]
    for place, net in enumerate([one for one in money.annual if one.view == "net"][:2], 1):
        series += [
            Series(Curve(name=view_name(net, money.layers), x=curve.x, y=curve.y), "line", _colour(place))
            for curve in net.exceedance[:1]
        ]
    return _exceedance("Annual exceedance", series, currency)


def total_plots(totals: list[Total], currency: str | None) -> list[Plot]:
    series = [
        Series(
            _named(curve, f"{total_name(total)}, with 90% band" if curve.low else total_name(total)),
            "line",
            colour,
        )
        for total, colour in zip(totals, ("model", "c0"), strict=False)
        for curve in total.annual.exceedance[:1]
    ]
    return _exceedance("Annual exceedance of the book", series, currency)


def prior_plots(segment: SegmentResult) -> list[Plot]:
    plots = []
    for quantity, curves in segment.priors.curves.items():
        if not (values := [x for curve in curves for x in curve.x]):
            continue
        log = max(values) > WIDE * min(values) > 0
        series = []
        for curve in curves:
            # On a log axis the density is that of the logarithm.
            heights = [(y or 0.0) * (x if log else 1) for x, y in zip(curve.x, curve.y, strict=True)]
            scaled = [height / (max(heights) or 1) for height in heights]
            shown = Curve(
                name=curve.name.capitalize(), x=curve.x, y=[*scaled], low=[0.0] * len(scaled), high=[*scaled]
            )
            series.append(
                Series(shown, "dashed", "c0") if curve.name == "prior" else Series(shown, "line", "model")
            )
        name = figure_name(quantity, None, segment.fit().families if segment.selected else None)
        height = Axis("Density, peak set to 1", 0, 1.05, marks="none")
        plots.append(Plot(name, "", Axis.over(name, values, log), height, series))
    return plots


def study_plots(study: StudyResult) -> list[Plot]:
    var = f"the {level(study.level)} VaR"
    measures = [
        ("seconds", "Run time", "Seconds"),
        ("ess_per_second", "Sampling speed", "Effective draws a second"),
        ("interval_width", f"Width of the 90% interval of {var}", "Share of the figure"),
        ("error", f"Error of {var}", "Share of the true figure"),
    ]
    rows = sorted((row for row in study.rows if row.converged), key=lambda row: row.size)
    fits = list(dict.fromkeys((row.model, row.method) for row in study.rows))
    plots = []
    for field, title, label in measures:
        series = []
        for place, (model, method) in enumerate(fits):
            own = [row for row in rows if (row.model, row.method) == (model, method) and getattr(row, field)]
            curve = Curve(
                name=f"{model} ({METHODS[method]})",
                x=[row.size for row in own],
                y=[abs(getattr(row, field)) for row in own],
            )
            series += [Series(curve, "marked", _colour(place))] if own else []
        if series:
            # Room above and below, so that a flat line does not look steep.
            heights = [y * room for one in series for y in one.curve.y if y for room in (0.5, 2)]
            y = Axis.over(label, heights, True, "percent" if label.startswith("Share") else "number")
            plots.append(Plot(title, "", Axis.over("Claims", [row.size for row in rows], True), y, series))
    return plots
