"""The first screen in short: for a terminal, and for Prefect's artifacts."""

import re

from lossmodel.report import changes
from lossmodel.report.headline import Line, headline_table, interval, leading, lines
from lossmodel.report.verdict import MOST_FINDINGS, concerns, facts, placed, reason
from lossmodel.report.wording import STATUS, Absent, counted, period, three_figures
from lossmodel.results import Results

MOST_SEGMENTS = 5

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is none
_LINK = re.compile(r"(?<=:)(?=//)|(?=@)|(?<=www)(?=\.)", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def _one_line(words: str) -> str:
    return _CONTROL.sub(" ", words)


def _literal(words: str) -> str:
    """Markdown that shows exactly these words."""
    # An address becomes a link even when it is escaped, unless an invisible word joiner breaks it.
    return _LINK.sub("\u2060", _MARKUP.sub(r"\\\g<0>", _one_line(words)))


def _figures(line: Line) -> list[str]:
    found = []
    for reading in line.distinct:
        if isinstance(reading.predictive, Absent):
            numbers = f"median {three_figures(reading.value)}"
        else:
            numbers = f"predictive {three_figures(reading.predictive)}"
        band = interval(reading)
        remarks = [f"90%: {band}" if band else "", reading.remarks]
        if reading.predictive is Absent.INFINITE:
            remarks.append("predictive infinite")
        found.append(
            f"{reading.name}, {period(reading.key[0])}: {numbers} ({'; '.join(filter(None, remarks))})"
        )
    return found or [line.excuse]


def _findings(results: Results) -> list[str]:
    return [
        f"{one.finding.level.capitalize()}. {placed(one, results)} {one.finding.remedy}".strip()
        for one in concerns(results)[:MOST_FINDINGS]
    ]


def _since(results: Results) -> list[str]:
    if results.changes is None:
        return []
    return [
        " ".join(["Since the last good run:", changes.outcome(results.changes), *changes.causes(results)])
    ]


def summary_lines(results: Results) -> list[str]:
    """Plain text, with no markup and no control characters."""
    currency = f" Amounts in {results.run.currency}." if results.run.currency else ""
    out = [f"{results.run.name}: {STATUS[results.status]}.{currency}"]
    for line in leading(lines(results), MOST_SEGMENTS):
        model = f", {line.segment.selected}" if line.segment and line.segment.selected else ""
        out += [
            f"{line.name} ({counted(line.claims, 'claim')}{model})",
            *(f"  {one}" for one in _figures(line)),
        ]
    if (more := len(results.segments) - MOST_SEGMENTS) > 0:
        out.append(f"The report has {counted(more, 'smaller segment')} too.")
    return [_one_line(words) for words in (*out, *_since(results), *_findings(results))]


def summary_markdown(results: Results) -> str:
    """The status, the basis, the changes and the findings. The figures are in `headline_rows`."""
    blocks = [
        f"# {_literal(results.run.name)}: {STATUS[results.status]}",
        _literal(reason(results)),
        "\n".join(f"- **{name}:** {_literal(value)}" for name, value in facts(results)),
        *map(_literal, _since(results)),
    ]
    if found := _findings(results):
        blocks += ["## Findings", "\n".join(f"{n}. {_literal(words)}" for n, words in enumerate(found, 1))]
    return "\n\n".join(blocks) + "\n"


def headline_rows(results: Results) -> list[dict[str, str]]:
    """The headline table as text. Prefect shows a table's cells as they are, so nothing is escaped."""
    table = headline_table(results)
    return [
        {
            column.heading: _one_line(column.show(cell))
            for column, cell in zip(table.columns, row, strict=True)
        }
        for row in table.rows
    ]
