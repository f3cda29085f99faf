"""The main job as a Prefect flow."""

import logging
import re
from pathlib import Path

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from lossmodel.config import load_config
from lossmodel.pipeline.attempt import attempt, read_claims
from lossmodel.pipeline.cache import Cache
from lossmodel.pipeline.errors import GateFailed
from lossmodel.pipeline.folders import Draft
from lossmodel.pipeline.history import ERROR, good_runs
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.progress import say
from lossmodel.pipeline.segments import Fitting
from lossmodel.pipeline.steps import one_thread
from lossmodel.pipeline.store import Store
from lossmodel.pipeline.tasks import Opaque, stage
from lossmodel.pipeline.workers import open_workers
from lossmodel.portfolio.study import study_inputs, with_study
from lossmodel.report import load_results, write_report
from lossmodel.report.changes import with_changes
from lossmodel.report.summary import headline_rows, summary_markdown
from lossmodel.results import Results


@flow(name="lossmodel-run", persist_result=False)
def run_config(config: Path, out: Path = Path("reports")) -> Path:
    """Fit the claims of one config, publish a report under `out`, and return its folder."""
    settings, machine = load_config(config), this_machine()
    cache = Cache(machine.cache / "fits", machine.cache_size)
    one_thread()
    with attempt(settings, out) as draft, open_workers(machine) as workers:
        fitting = Fitting(settings, read_claims(Opaque(settings)).value, Store(cache, workers), draft.path)
        try:
            fitting.all_segments()
            results = conclude(fitting, draft.home)
            if settings.study:
                results = add_study(fitting, results)
        finally:
            cache.trim()
        if cache.fault:
            say(f"Fits could not be kept in {cache.folder}: {cache.fault.strerror}.", logging.WARNING)
        folder = publish(fitting, results, draft)
    get_run_logger().info("Published %s", folder)
    _leave_artifacts(results.value)
    if results.value.status == "failed":
        raise GateFailed(f"{_note(results.value)} The last good report stays. Details: {folder}", folder)
    return folder


@stage("conclude")
def conclude(fitting: Fitting, home: Path) -> Opaque[Results]:
    segments = [fitting.segments[claims.segment] for claims in fitting.book.segments]
    results = fitting.store.results(fitting.config, fitting.book, segments, whole=not fitting.tracebacks)
    return Opaque(with_changes(results, _last_good(home)))


@stage("study")
def add_study(fitting: Fitting, results: Opaque[Results]) -> Opaque[Results]:
    """Last of all, when no other work disturbs its timings."""
    inputs = study_inputs(fitting.config, fitting.book)
    return Opaque(with_study(results.value, lambda: fitting.store.study(*inputs)))


def _last_good(home: Path) -> Results | None:
    folders = good_runs(home)
    try:
        return load_results(folders[0]) if folders else None
    except (OSError, ValueError):
        say(f"The results in {folders[0]} cannot be read, so no changes are shown.", logging.WARNING)
        return None


@stage("publish")
def publish(fitting: Fitting, concluded: Opaque[Results], draft: Draft) -> Path:
    results = concluded.value
    write_report(results, draft.path)
    fitting.book.write_set_aside(draft.path / "set_aside.csv")
    if fitting.tracebacks:
        text = "\n".join(fitting.tracebacks)
        (draft.path / ERROR).write_text(text, encoding="utf-8", errors="backslashreplace")
    return draft.publish(results.status, _note(results))


def _leave_artifacts(results: Results) -> None:
    key = "-".join(
        ["lossmodel", *re.findall("[a-z0-9]+", results.run.name.lower())]
    )  # all that a key may hold
    try:
        create_markdown_artifact(summary_markdown(results), f"{key}-summary")
        create_table_artifact(headline_rows(results), f"{key}-headline")
    except Exception as error:  # the report is out, so the run has not failed
        say(f"Prefect did not take the run's artifacts: {error}", logging.WARNING)


def _note(results: Results) -> str:
    """One line on a run, for the index and for the state of a failed flow run."""
    found = [(f"{segment.name}: ", one) for segment in results.segments for one in segment.findings]
    found += [("", one) for one in results.findings]
    if errors := [place + finding.message for place, finding in found if finding.level == "error"]:
        return errors[0] + (f" (And {len(errors) - 1} more.)" if errors[1:] else "")
    warnings = sum(finding.level == "warning" for _, finding in found)
    return f"{results.claims.used:,} claims, {warnings or 'no'} warning{'s' * (warnings != 1)}"
