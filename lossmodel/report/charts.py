"""The charts of claim sizes, annual losses, priors and the study: which curves go on which axes."""

from itertools import accumulate

from lossmodel.formatting import level
from lossmodel.report.plot import Axis, Plot, Series, colour, named
from lossmodel.report.tables.money import view_name
from lossmodel.report.tables.risks import band_name
from lossmodel.report.wording import METHODS, in_currency, total_name
from lossmodel.results import Results, SegmentResult
from lossmodel.results.annual import ONE_IN_200, Money
from lossmodel.results.charts import Curve
from lossmodel.results.methods import StudyResult
from lossmodel.results.names import component_name, figure_label

RAREST = 0.001  # the least probability on an exceedance curve
WIDE = 30  # values that differ by this factor go on a log axis


def claim_plots(
    charts: dict[str, list[Curve]], families: list[str], signed: bool = False, currency: str | None = None
) -> dict[str, Plot]:
    """A fit against the claims, by the names of `charts`."""
    drawers = {
        "density": _density,
        "survival": _survival,
        "qq": _qq,
        "mean_excess": _mean_excess,
        "hill": _hill,
        "threshold_stability": _threshold_stability,
        "ownership": _ownership,
    }
    size = in_currency("Size per claim", currency)
    log = not signed and "survival" in charts and charts["survival"][0].x[0] > 0
    return {
        name: draw(charts[name], size, log, families) for name, draw in drawers.items() if charts.get(name)
    }


def families_shown(segment: SegmentResult) -> list[str]:
    """Of the heaviest mixture, whose components and priors the charts show."""
    model = segment.priors.model or segment.selected
    return next((fit.families for fit in segment.fits if fit.model == model), [])


def _part_name(curve: Curve, families: list[str]) -> str:
    kind, _, place = curve.name.partition(".")
    return component_name(int(place), families) if kind == "components" and place.isdigit() else curve.name


def _density(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    claims, model, *parts = curves
    series = [
        Series(claims, "steps", "claims"),
        Series(model, "line", "model"),
        *(Series(named(one, _part_name(one, families)), "dashed", colour(k)) for k, one in enumerate(parts)),
    ]
    height = Axis.over("Share of claims", [0, *claims.y, *model.y], marks="none")
    caption = (
        "The line should follow the bars. Equal areas hold equal shares of claims; point masses are left out."
    )
    return Plot("Density", caption, Axis.over(size, model.x, log, margin=0), height, series)


def _survival(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    claims, model = curves
    least = min(share for share in claims.y if share)
    probability = Axis("Probability that a claim is larger", least / 8, 1.5, True, "percent")
    caption = "The claims should run along the 90% band. The last few scatter beyond it by chance."
    series = [Series(model, "line", "model"), Series(claims, "dots", "claims")]
    return Plot("Survival", caption, Axis.over(size, model.x, log, margin=0), probability, series)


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
    excess = Axis.over("Mean excess per claim", [0, *claims.y, *model.high])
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
            Curve(name=_part_name(curves[k], families), x=x, y=[], low=[*tops[k]], high=[*tops[k + 1]]),
            "stack",
            colour(k),
        )
        for k in range(len(curves))
    ]
    caption = "Each component's share of the claims of each size."
    share = Axis("Share of claims", 0, 1, marks="percent")
    return Plot("Which component owns which sizes", caption, Axis.over(size, x, log, margin=0), share, series)


def _by_threshold(title: str, caption: str, label: str, curves: list[Curve], size: str, log: bool) -> Plot:
    """The claims' own estimate above each threshold, and then the model's."""
    claims, *models = curves
    series = [Series(claims, "marked", "claims"), *(Series(one, "line", "model") for one in models)]
    height = Axis.over(label, [0, *(y for one in curves for y in one.y)], margin=0.25)
    return Plot(title, caption, Axis.over(size.replace("Size", "Threshold"), claims.x, log), height, series)


def _hill(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    caption = "One over the tail index of the claims above each threshold. A Pareto tail makes it level."
    return _by_threshold("Hill", caption, "Shape", curves, size, log)


def _threshold_stability(curves: list[Curve], size: str, log: bool, families: list[str]) -> Plot:
    caption = "The generalised Pareto shape above each threshold. It is steady from where that tail holds."
    return _by_threshold("Threshold stability", caption, "Shape", curves, size, log)


def exposure_plots(segment: SegmentResult) -> list[Plot]:
    bands = [band for band in (segment.size.bands if segment.size else []) if band.exposure_curve]
    series = [
        Series(Curve(name=name, x=curve.x, y=curve.y), shape, colour(place))  # type: ignore[arg-type]
        for place, band in enumerate(bands)
        for curve, name, shape in (
            (band.exposure_curve, band_name(band), "line"),
            (band.swiss_re_curve, "", "dashed"),
        )
        if curve
    ]
    x, y = (Axis(f"Share of the {whole}", 0, 1.02, marks="percent") for whole in ("sum insured", "loss"))
    caption = "The share of the loss below each share of the sum insured. Dashed: the nearest Swiss Re curve."
    return [Plot("Exposure curves", caption, x, y, series)] if series else []


def _exceedance(title: str, series: list[Series], label: str) -> list[Plot]:
    points = [
        (x, y) for one in series for x, y in zip(one.curve.x, one.curve.y, strict=True) if y and y >= RAREST
    ]
    if not points:
        return []
    amounts = [x for x, y in points if y < 0.999] or [x for x, _ in points]
    log = max(amounts) > WIDE * min(amounts) > 0
    ends = [min(amounts), max(amounts)]
    rule = Series(Curve(name="1 in 200", x=ends, y=[1 - ONE_IN_200] * 2), "dashed", "c7")
    probability = Axis("Probability that a year is worse", RAREST, 1.3, True, "percent")
    caption = "Where a curve crosses the dashed line is its 1-in-200 year."
    return [Plot(title, caption, Axis.over(label, ends, log), probability, [*series, rule])]


def annual_plots(money: Money, currency: str | None) -> list[Plot]:
    if not money.annual:
        return []
    gross, insured = money.annual[0], money.insured_annual
    first = "Insured, with 90% band" if insured else "Predictive, with 90% band"
    series = [Series(named(curve, first), "line", "model") for curve in (insured or gross).exceedance[:1]]
    others = [("Ground-up", gross.exceedance[:1]) if insured else ("Plug-in", gross.exceedance[1:])]
    others += [(view_name(one, money), one.exceedance[:1]) for one in money.annual if one.view == "net"][:2]
    for place, (name, curves) in enumerate(others):
        series += [Series(Curve(name=name, x=one.x, y=one.y), "line", colour(place)) for one in curves]
    return _exceedance("Annual exceedance", series, in_currency("Loss per year", currency))


def book_plots(results: Results) -> list[Plot]:
    if capital := results.capital:
        years, events = (
            [named(curve, curve.name.capitalize()) for curve in curves]
            for curves in (capital.annual_exceedance, capital.occurrence_exceedance)
        )
    else:
        years, events = [named(one.annual.exceedance[0], total_name(one)) for one in results.totals], []
    charts = (
        ("Annual exceedance of the book", years, "Loss per year"),
        ("Occurrence exceedance of the book", events, "Largest claim or event of a year"),
    )
    return [
        plot
        for title, curves, label in charts
        for plot in _exceedance(
            title,
            [Series(curve, "line", tint) for curve, tint in zip(curves, ("model", "c0"), strict=False)],
            in_currency(label, results.run.currency),
        )
    ]


def prior_plots(segment: SegmentResult) -> list[Plot]:
    plots, families = [], families_shown(segment)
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
        subject, _, at = quantity.partition(" at ")
        name = figure_label(subject, float(at.replace(",", "")) if at else None, families)
        height = Axis("Density, peak set to 1", 0, 1.05, marks="none")
        plots.append(Plot(f"Prior and posterior: {name}", "", Axis.over(name, values, log), height, series))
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
            series += [Series(curve, "marked", colour(place))] if own else []
        if series:
            # Room above and below, so that a flat line does not look steep.
            heights = [y * room for one in series for y in one.curve.y if y for room in (0.5, 2)]
            y = Axis.over(label, heights, True, "percent" if label.startswith("Share") else "number")
            plots.append(Plot(title, "", Axis.over("Claims", [row.size for row in rows], True), y, series))
    return plots
