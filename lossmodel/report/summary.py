"""The first screen in short: for a terminal, and for Prefect's artifacts."""

import re

from lossmodel.formatting import counted
from lossmodel.report.headline import Headlines, Line
from lossmodel.report.history import track_record
from lossmodel.report.overview import headline_table
from lossmodel.report.tables import changes
from lossmodel.report.verdict import (
    MOST_FINDINGS,
    basis,
    concerns,
    facts,
    is_vague,
    placed,
    reason,
    status_in_words,
)
from lossmodel.report.wording import shown
from lossmodel.results import Results
from lossmodel.results.names import period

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
    for one in line.figures.values():
        remarks = [one.interval and f"90%: {one.interval}", one.remarks, "quote the range" * is_vague(one)]
        aside = f" ({words})" if (words := "; ".join(filter(None, remarks))) else ""
        found.append(f"{one.name}, {period(one.quantity)}: {shown(one.quoted)}{aside}")
    return found or [line.excuse]


def _findings(results: Results, headlines: Headlines) -> list[str]:
    return [
        f"{one.finding.level.capitalize()}. {placed(one, results)} {one.finding.remedy}".strip()
        for one in concerns(results, headlines)[:MOST_FINDINGS]
    ]


def _past(results: Results, headlines: Headlines) -> list[str]:
    """The track record, and the changes since the last good run."""
    found = [f"Track record: {record}"] if (record := track_record(results.segments)) else []
    if changed := results.changes:
        moves = changes.bridged(changed, headlines)
        words = [changes.outcome(changed), *(changes.bridge_in_words(changed, move) for move in moves[:2])]
        found.append(
            " ".join(filter(None, ["Since the last good run:", *words, changes.what_changed(changed, moves)]))
        )
    return found


def summary_lines(results: Results) -> list[str]:
    """Plain text, with no markup and no control characters."""
    headlines = Headlines.of(results)
    currency = f" Amounts in {results.run.currency}." if results.run.currency else ""
    out = [f"{results.run.name}: {status_in_words(results, headlines)}.{currency} {basis(results)}"]
    for line in headlines.book + headlines.ranked[:MOST_SEGMENTS]:
        model = f", {line.segment.selected}" if line.segment and line.segment.selected else ""
        out += [
            f"{line.name} ({counted(line.claims, 'claim')}{model})",
            *(f"  {one}" for one in _figures(line)),
        ]
    if (more := len(results.segments) - MOST_SEGMENTS) > 0:
        out.append(f"The report has {counted(more, 'smaller segment')} too.")
    return [_one_line(words) for words in (*out, *_past(results, headlines), *_findings(results, headlines))]


def summary_markdown(results: Results) -> str:
    """The status, the basis, the changes and the findings. The figures are in `headline_rows`."""
    headlines = Headlines.of(results)
    blocks = [
        f"# {_literal(results.run.name)}: {status_in_words(results, headlines)}",
        _literal(reason(results, headlines)),
        "\n".join(f"- **{name}:** {_literal(value)}" for name, value in facts(results)),
        *map(_literal, _past(results, headlines)),
    ]
    if found := _findings(results, headlines):
        blocks += ["## Findings", "\n".join(f"{n}. {_literal(words)}" for n, words in enumerate(found, 1))]
    return "\n\n".join(blocks) + "\n"


def headline_rows(results: Results) -> list[dict[str, str]]:
    """The headline table as text. Prefect shows a table's cells as they are, so nothing is escaped."""
    table = headline_table(Headlines.of(results))
    return [
        {
            column.heading: _one_line(column.show(cell))
            for column, cell in zip(table.columns, row, strict=True)
        }
        for row in table.rows
    ]
