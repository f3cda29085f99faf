"""The HTML pages. Each is one file that runs no script and fetches nothing."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from lossmodel.report import changes, charts, headline, plot, verdict, wording
from lossmodel.report.contents import Contents
from lossmodel.report.tables.book import study_table
from lossmodel.results.methods import StudyResult

MOST_OPEN = 6  # with more segments, the first screen shows the costliest and each section starts folded
FOLDED = ("Frequency", "Credibility", "Posterior", "Priors", "Baselines", "EM against Bayes", "Convergence")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("lossmodel.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        changes=changes, charts=charts, frame=plot, headline=headline, verdict=verdict, wording=wording
    )
    return environment


def report_page(contents: Contents) -> str:
    results = contents.results
    return (
        _templates()
        .get_template("report.html")
        .render(
            results=results,
            contents=contents,
            lines=headline.lines(results),
            # Anchors are numbered, since a segment's name may hold anything.
            anchors={segment.name: f"segment-{n}" for n, segment in enumerate(results.segments, 1)},
            most_open=MOST_OPEN,
            folded=FOLDED if len(results.segments) > 1 else (),
        )
    )


def study_page(study: StudyResult) -> str:
    return _templates().get_template("study.html").render(study=study, table=study_table(study))
