"""Tables as HTML and charts as SVG. A large book has thousands of each, too many for a template's loops."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape

import numpy as np
from markupsafe import Markup

from lossmodel.arrays import Floats
from lossmodel.formatting import amount
from lossmodel.report.plot import Axis, Numbers, Plot, Series
from lossmodel.report.table import Cell, Column, Kind, Table

WIDTH, HEIGHT = 360, 236
LEFT, RIGHT, TOP, BOTTOM = 50, 346, 8, 198  # the edges of the plotting area
LONG = 8  # rows, beyond which a table may run over two printed pages

_BAD = re.compile("do not use|fails|error|beyond noise|overruled|outside")
_GAPS = re.compile(r"(?: ?\S+ nan)+ ?")


@lru_cache(maxsize=8192, typed=True)
def _cell(kind: Kind, cell: Cell) -> str:
    """With its classes in the style sheet. Words, and many numbers, recur from table to table."""
    if not isinstance(cell, str):
        return f"<td>{Column('', kind).show(cell).replace('<', '&lt;')}</td>"
    if kind == "verdict":
        classes = "t w bad" if _BAD.search(cell) else "t good" if cell == "selected" else "t w"
    else:
        classes = {"prose": "p", "text": "t w" if len(cell) > 16 else "t"}.get(kind, "absent")
    return f'<td class="{classes}">{escape(cell)}</td>'


def _cells(column: Column, cells: Sequence[Cell]) -> list[str]:
    if column.kind != "figure":
        return [_cell(column.kind, cell) for cell in cells]
    # Most cells are these, and they seldom recur.
    return [
        f"<td>{amount(cell)}</td>" if type(cell) is float and cell >= 1 else _cell("figure", cell)
        for cell in cells
    ]


@lru_cache(maxsize=8192)
def _name(scope: str, first: str, *others: str) -> str:
    rest = "".join(f" <small>{escape(other)}</small>" for other in others if other)
    short = " nowrap" * (scope == "row" and len(first) + sum(map(len, others)) < 34)
    return f'<th scope="{scope}" class="t{short}">{escape(first)}{rest}</th>'


def table_html(whole: Table, titled: bool = True) -> Markup:
    table = whole.trimmed()
    n, columns, cells = table.names, table.columns, list(zip(*table.rows, strict=True))
    head = _name("col", *(column.heading for column in columns[:n])) + "".join(
        f'<th scope="col"{"" if one.numeric else " class=t"}>{escape(one.heading)}</th>'
        for one in columns[n:]
    )
    names = [_name("row", *map(Column.show, columns[:n], row)) for row in table.rows]
    body = "".join(
        f"<tr>{''.join(row)}</tr>\n" for row in zip(names, *map(_cells, columns[n:], cells[n:]), strict=True)
    )
    title, wide = escape(table.title), ' class="wide"' if len(columns) - n > 4 else ""
    shown = (
        f'<div class="scroll" tabindex="0" role="group" aria-label="{title}">'
        f'<table data-table="{table.key}"{wide}>'
        f"<thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>"
    ) + (f'<p class="note">{escape(table.note)}</p>' if table.note else "")
    if table.folded:
        return Markup(f'<details class="aside"><summary>{title}</summary>{shown}</details>')
    heading = f"<h4>{title}</h4>" if titled else ""
    return Markup(f'<div class="exhibit{" long" * (len(names) > LONG)}">{heading}{shown}</div>')


def _placed(axis: Axis, values: Numbers, start: int, end: int) -> Floats:
    """Missing values are NaN. What lies far outside is drawn nearer, and clipped."""
    line = np.array([axis.low, axis.high, *values], dtype=float)
    if axis.log:
        line = np.log(np.maximum(line, 1e-308))
    with np.errstate(over="ignore"):
        along = (line[2:] - line[0]) / (line[1] - line[0])
    return start + np.minimum(np.maximum(along, -3.0), 4.0) * (end - start)


def _path(pattern: str, *coordinates: Floats) -> str:
    """The pattern once for each point that is not missing."""
    points = np.column_stack(coordinates)
    points = points[~np.isnan(points).any(axis=1)]
    return (pattern * len(points)) % tuple(points.ravel().tolist())


def _line(x: Floats, y: Floats) -> str:
    """With a gap where a value is missing."""
    points = ("%.1f %.1f " * len(x)) % tuple(np.column_stack([x, y]).ravel().tolist())
    runs = _GAPS.split(points) if "nan" in points else [points]
    return "".join(f"M{run}" for run in runs if run)


def strokes(plot: Plot, series: Series, right: int = RIGHT) -> dict[str, str]:
    """A series' paths, by their class in the style sheet."""
    curve, shape, _ = series
    x, y = _placed(plot.x, curve.x, LEFT, right), _placed(plot.y, curve.y, BOTTOM, TOP)
    found = {}
    if curve.low and curve.high:
        # An infinite end runs off the top of the plot.
        ends = np.fmax(_placed(plot.y, [*curve.low, *reversed(curve.high)], BOTTOM, TOP), -BOTTOM)
        if shape == "range":
            found["range"] = _path("M%.1f %.1fV%.1f", x, ends[: len(x)], ends[len(x) :][::-1])
        else:
            found["stack" if shape == "stack" else "band"] = _line(np.concatenate([x, x[::-1]]), ends) + "z"
    if shape == "steps":
        heights = np.nan_to_num(y[:-1], nan=BOTTOM)
        found["steps"] = f"M{x[0]:.1f} {BOTTOM}{_path('V%.1fH%.1f', heights, x[1:])}V{BOTTOM}z"
    if shape == "bars":
        half = min(0.36 * (right - LEFT) / (plot.x.high - plot.x.low), 16)
        base = _placed(plot.y, [0.0] * len(x), BOTTOM, TOP)
        found["bars"] = _path("M%.1f %.1fV%.1fH%.1fV%.1fz", x - half, base, y, x + half, base)
    if shape in ("line", "dashed", "marked"):
        found["dashed" if shape == "dashed" else "line"] = _line(x, y)
    if shape in ("dots", "marked", "range") and len(y):
        found["centre" if shape == "range" else "dots"] = _path("M%.1f %.1fh0", x, y)
    return found


def _axes(plot: Plot, right: int) -> str:
    wide, tall = right - LEFT, BOTTOM - TOP
    across = [(LEFT + plot.x.share(tick) * wide, plot.x.mark(tick)) for tick in plot.x.ticks()]
    up = [(BOTTOM - plot.y.share(tick) * tall, plot.y.mark(tick)) for tick in plot.y.ticks()]
    rules = [f"M{x:.1f} {TOP}v{tall}" for x, _ in across if plot.x.marks != "year"]
    rules += [f"M{LEFT} {y:.1f}h{wide}" for y, _ in up]
    beside = LEFT - 10 if plot.y.marks == "none" else 9
    return "".join(
        [
            f'<path class="rule" d="{"".join(rules)}"/><path class="axis" d="M{LEFT} {TOP}v{tall}h{wide}"/>',
            *(f'<text x="{x:.1f}" y="{BOTTOM + 14}">{mark}</text>' for x, mark in across),
            *(f'<text class="y" x="{LEFT - 4}" y="{y + 3:.1f}">{mark}</text>' for y, mark in up),
            f'<text class="label" x="{LEFT + wide / 2}" y="{HEIGHT - 6}">{escape(plot.x.label)}</text>',
            f'<text class="label" transform="translate({beside} {TOP + tall / 2})rotate(-90)">',
            f"{escape(plot.y.label)}</text>",
        ]
    )


def plot_html(plot: Plot, width: int = WIDTH) -> Markup:
    right, title = width - (WIDTH - RIGHT), escape(plot.title)
    drawn = [
        (kind, one.colour, path) for one in plot.series for kind, path in strokes(plot, one, right).items()
    ]
    # Areas first, so that none hides a line.
    drawn.sort(key=lambda stroke: stroke[0] not in ("steps", "bars", "band", "stack"))
    paths = "".join(f'<path class="{kind} {colour}" d="{path}"/>' for kind, colour, path in drawn if path)
    legend = "".join(
        f'<li><i class="{one.shape} {one.colour}"></i>{escape(one.curve.name)}</li>'
        for one in plot.series
        if one.curve.name
    )
    wide, tall = right - LEFT, BOTTOM - TOP
    area = f'x="{LEFT}" y="{TOP}" width="{wide}" height="{tall}" viewBox="{LEFT} {TOP} {wide} {tall}"'
    return Markup(
        f'<figure><h4>{title}</h4><svg viewBox="0 0 {width} {HEIGHT}" role="img" aria-label="{title}">'
        f"{_axes(plot, right)}<svg {area}>{paths}</svg></svg>"
        f'<figcaption><ul class="legend">{legend}</ul>{escape(plot.caption)}</figcaption></figure>\n'
    )


def css_string(words: str) -> Markup:
    """Users' text as a string of the style sheet, in which it can close nothing."""
    return Markup('"' + re.sub(r"[^A-Za-z0-9 ]", lambda found: f"\\{ord(found[0]):06x} ", words) + '"')
