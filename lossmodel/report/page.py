"""The HTML pages. None runs a script or fetches anything."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from lossmodel import formatting
from lossmodel.report import charts, headline, history, markup, overview, verdict, wording
from lossmodel.report.contents import MOST_ON_ONE_PAGE, Contents
from lossmodel.report.headline import Line
from lossmodel.report.plot import COLOURS, Plot
from lossmodel.report.table import Table, stacked
from lossmodel.report.tables import ANSWER, STATISTICS, TOPICS, answer, changes, completion
from lossmodel.report.tables.book import study_table
from lossmodel.results import Results, names
from lossmodel.results.methods import StudyResult


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("lossmodel.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    modules = (
        changes,
        charts,
        completion,
        formatting,
        headline,
        history,
        markup,
        names,
        overview,
        verdict,
        wording,
    )
    environment.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    environment.globals.update(
        ANSWER=ANSWER, STATISTICS=STATISTICS, TOPICS=TOPICS, COLOURS=COLOURS, plots_of=_plots
    )
    environment.tests.update(
        vague=verdict.is_vague, flagged=verdict.flags, insured=lambda one: one.key[0] != one.quantity
    )
    return environment


def _plots(line: Line, results: Results) -> dict[str, list[Plot]]:
    """A segment's charts, by topic."""
    assert line.segment
    segment = line.segment
    currency = results.run.currency
    sizes = charts.claim_plots(
        segment.charts, charts.families_shown(segment), segment.floor is None, currency
    )
    return {
        "Forecast": [
            *history.loss_history(line, results),
            *history.count_history(segment),
            *history.size_history(segment, currency),
        ],
        "Backtest": history.backtest_plots(segment, currency),
        "Immature years": history.completion_plots(segment, currency),
        "Risk factors": charts.exposure_plots(segment),
        "Annual loss": charts.annual_plots(segment.money, currency),
        "Fit to the claims": list(sizes.values()),
        "Priors": charts.prior_plots(segment),
    }


def _answers(contents: Contents) -> dict[str, Table]:
    """What the answer rests on in the costliest segments, as one table of each kind."""
    own = {
        line.name: topics for line, topics in zip(contents.headlines.segments, contents.segments, strict=True)
    }
    parts: dict[str, list[tuple[str, Table]]] = {}
    for line in contents.headlines.ranked:
        for table in own[line.name].get(ANSWER, []):
            parts.setdefault(table.key, []).append((line.name, table))
    gaps = {
        line.name: sum(gap.size for gap in answer.method_gaps(line)[:1])
        for line in contents.headlines.segments
    }
    parts.get("gaps", []).sort(key=lambda pair: -gaps[pair[0]])
    found = {key: stacked(named[:MOST_ON_ONE_PAGE]) for key, named in parts.items()}
    for whole in contents.book.get("Opinions", []):
        several = len(contents.segments) > 1
        found[whole.key] = replace(whole, rows=[*whole.rows, *(found[whole.key].rows if several else [])])
    return found


def report_pages(contents: Contents, index: str | None) -> Iterator[tuple[str, str]]:
    """Each page's path in the run's folder, and its text."""
    results, lines = contents.results, contents.headlines.segments
    # Places are numbered, since a segment's name may hold anything.
    pattern = "segments/{}.html" if contents.large else "#segment-{}"
    links = {line.name: pattern.format(n) for n, line in enumerate(lines, 1)}
    status = verdict.status_in_words(results, contents.headlines)
    gaps = [gap for line in lines for gap in answer.method_gaps(line)]
    yield (
        "report.html",
        _templates()
        .get_template("report.html")
        .render(
            results=results,
            contents=contents,
            headlines=contents.headlines,
            status=status,
            links=links,
            index=index,
            answers=_answers(contents),
            widest=max(gaps, key=lambda gap: gap.size, default=None),
        ),
    )
    if contents.large:
        template = _templates().get_template("segment.html")
        for line, topics in zip(lines, contents.segments, strict=True):
            yield links[line.name], template.render(results=results, status=status, line=line, topics=topics)


def study_page(study: StudyResult) -> str:
    return _templates().get_template("study.html").render(study=study, table=study_table(study))


def index_page(name: str, runs: Sequence[Mapping[str, object]]) -> str:
    """The runs of one config, newest first. Each has a `name`, a `record` and its `files`."""
    return _templates().get_template("index.html").render(name=name, runs=runs)
