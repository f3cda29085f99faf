"""The main job as a Prefect flow."""

import re
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from lossmodel.config import Config, load_config
from lossmodel.executor import Held
from lossmodel.findings import Finding
from lossmodel.ingest import Book
from lossmodel.pipeline.attempt import attempt, read_claims
from lossmodel.pipeline.errors import GateFailed
from lossmodel.pipeline.execution import FlowExecutor, flow_executor
from lossmodel.pipeline.folders import Draft
from lossmodel.pipeline.history import ERROR, good_runs
from lossmodel.pipeline.progress import leave_summary, say, warn
from lossmodel.pipeline.tasks import as_task, discreet_flow
from lossmodel.portfolio.book import PACKAGES
from lossmodel.portfolio.guard import cacheable
from lossmodel.portfolio.steps import fits_in_words
from lossmodel.portfolio.study import hardware
from lossmodel.report import load_results, write_report
from lossmodel.report.changes import with_changes
from lossmodel.report.summary import headline_rows, summary_lines, summary_markdown
from lossmodel.results import Results, SegmentResult
from lossmodel.workflow import Workflow


@discreet_flow("lossmodel-run")
def run_config(config: Path, out: Path = Path("reports")) -> Path:
    """Fit the claims of one config, publish a report under `out`, and return its folder."""
    settings = load_config(config)
    with attempt(settings, out) as draft:
        with flow_executor(draft.path) as executor:
            book = read_claims(settings)
            found = _results(settings, book, executor)
        published = as_task("publish", lambda: Held.of(_publish(found.load(), book.load(), draft)), found)
    results, folder = published.load()
    get_run_logger().info("Published %s", folder)
    leave_summary([*summary_lines(results), f"Report: {folder / 'report.html'}"])
    _leave_artifacts(results)
    if results.status == "failed":
        raise GateFailed(f"{_note(results)} The last good report stays. Details: {folder}", folder)
    return folder


def _results(config: Config, book: Held[Book], executor: FlowExecutor) -> Held[Results]:
    """Where nothing at all has changed, no segment's steps need even be looked up."""
    store, versions = executor.store, [version(name) for name in PACKAGES]
    name = store.name(Workflow.results, config, config.as_yaml(), book.load(), versions, hardware())
    if (kept := store.get(name)) and executor.restore(kept["attached"]):
        return as_task("recall results", lambda: Held.of(_recalled(kept["results"])), book)
    held = Workflow(config, book, executor, store).results()
    results = held.load()
    if results.capital and (years := results.capital.year_losses):
        years.write(executor.folder)
    findings = chain(results.findings, *(segment.findings for segment in results.segments))
    if cacheable(findings) and not (executor.folder / ERROR).exists():
        executor.attach({path.name: path.read_bytes() for path in executor.folder.glob("*.parquet")})
        document = results.model_dump_json().encode()
        store.put(name, {"results": document, "attached": executor.attached})
    return held


def _recalled(document: bytes) -> Results:
    results = Results.model_validate_json(document)
    for done, one in enumerate(results.segments, 1):
        say(f"[{done}/{len(results.segments)}] {one.name}: {fits_in_words(one.selected, one.fits, 0)}")
    return results.model_copy(update={"run": results.run.model_copy(update={"created": datetime.now(UTC)})})


def _publish(results: Results, book: Book, draft: Draft) -> tuple[Results, Path]:
    results = with_changes(results, _last_good(draft.home))
    write_report(results, draft.path, index="../index.html")
    book.write_set_aside(draft.path / "set_aside.csv")
    return results, draft.publish(results.status, _note(results))


def _last_good(home: Path) -> Results | None:
    folders = good_runs(home)
    try:
        return load_results(folders[0]) if folders else None
    except (OSError, ValueError):
        warn(f"The results in {folders[0]} cannot be read, so no changes are shown.")
        return None


def _leave_artifacts(results: Results) -> None:
    key = "-".join(
        ["lossmodel", *re.findall("[a-z0-9]+", results.run.name.lower())]
    )  # all that a key may hold
    segments = [_findings_by_code(segment) for segment in results.segments]
    results = _findings_by_code(results).model_copy(update={"segments": segments})
    try:
        create_markdown_artifact(summary_markdown(results), f"{key}-summary")
        create_table_artifact(headline_rows(results), f"{key}-headline")
    except Exception as error:  # the report is out, so the run has not failed
        warn(f"Prefect did not take the run's artifacts: {error}")


def _findings_by_code[T: (Results, SegmentResult)](results: T) -> T:
    """A message may quote a label or an amount of the claim file."""
    findings = [
        Finding(code=one.code, level=one.level, message=f"{one.code}: see the report.")
        for one in results.findings
    ]
    return results.model_copy(update={"findings": findings})


def _note(results: Results) -> str:
    """One line on a run, for the index and for the state of a failed flow run."""
    found = [(f"{segment.name}: ", one) for segment in results.segments for one in segment.findings]
    found += [("", one) for one in results.findings]
    if errors := [place + finding.message for place, finding in found if finding.level == "error"]:
        return errors[0] + (f" (And {len(errors) - 1} more.)" if errors[1:] else "")
    warnings = sum(finding.level == "warning" for _, finding in found)
    return f"{results.claims.used:,} claims, {warnings or 'no'} warning{'s' * (warnings != 1)}"
