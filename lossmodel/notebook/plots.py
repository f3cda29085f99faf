"""The report's charts, drawn by matplotlib."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lossmodel.findings import InputError
from lossmodel.report import charts
from lossmodel.report.plot import COLOURS, Axis, Plot, Series
from lossmodel.results import FitResult, Results, SegmentResult


def _plots(result: FitResult | SegmentResult | Results) -> list[Plot]:
    if isinstance(result, Results):
        own = _plots(result.segments[0]) if len(result.segments) == 1 else []
        return own or charts.book_plots(result)
    if isinstance(result, SegmentResult):
        signed = result.floor is None
        sizes = charts.claim_plots(result.charts, charts.families_shown(result), signed)
        return [*charts.annual_plots(result.money, None), *sizes.values()]
    curves = result.draws.charts()
    if known := curves.get("known"):
        size = Axis.over("Size per claim", known[0].x, known[0].x[0] > 0)
        probability = Axis.over("Probability that a claim is larger", known[0].y, True, "percent")
        return [Plot("Survival", "", size, probability, [Series(known[0], "line", "model")])]
    families = result.draws.mixture.facts.families
    return list(charts.claim_plots(curves, families, result.draws.plan.claims.signed).values())


def _draw(axes: Axes, series: Series) -> None:
    curve, shape = series.curve, series.shape
    x, y, low, high = (np.array(values, dtype=float) for values in (curve.x, curve.y, curve.low, curve.high))
    style: dict[str, Any] = {"color": COLOURS[series.colour], "label": curve.name}
    if shape == "stack":
        axes.fill_between(x, low, high, alpha=0.7, linewidth=0, **style)
    elif shape == "range":
        axes.vlines(x, low, high, **style)
    elif shape == "steps":
        axes.stairs(y[:-1], x, **style)
    elif shape == "bars":
        axes.bar(x, y, alpha=0.5, **style)
    else:
        axes.plot(x, y, {"line": "-", "dashed": "--", "dots": ".", "marked": ".-"}[shape], **style)
        if len(low):
            axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)


def figure(result: FitResult | SegmentResult | Results, titles: Sequence[str] = ()) -> Figure:
    every = _plots(result)
    plots = [one for one in every if not titles or any(word.lower() in one.title.lower() for word in titles)]
    if not plots:
        raise InputError(
            f"No such chart. This result has: {', '.join(one.title for one in every) or 'none'}."
        )
    columns = min(len(plots), 3)
    rows = math.ceil(len(plots) / columns)
    with plt.rc_context({"text.parse_math": False}):  # a name with dollar signs stays text
        drawn = plt.figure(figsize=(4.6 * columns, 3.4 * rows), layout="constrained")
        for place, plot in enumerate(plots, 1):
            axes = drawn.add_subplot(rows, columns, place, title=plot.title)
            for series in plot.series:
                _draw(axes, series)
            for side, axis in (("x", plot.x), ("y", plot.y)):
                axes.set(**{f"{side}scale": "log" if axis.log else "linear", f"{side}label": axis.label})
                getattr(axes, f"set_{side}ticks")(axis.ticks(), [axis.mark(tick) for tick in axis.ticks()])
                getattr(axes, f"set_{side}lim")(axis.low, axis.high)
            axes.minorticks_off()
            axes.legend(fontsize="small", frameon=False)
    return drawn
