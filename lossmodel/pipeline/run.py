"""The main job as a Prefect flow."""

import logging
from contextlib import suppress
from pathlib import Path

from prefect import flow

from lossmodel.analysis.book import conclude_book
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
        finally:
            cache.trim()
        if cache.fault:
            say(f"Fits could not be kept in {cache.folder}: {cache.fault.strerror}.", logging.WARNING)
        results = conclude(fitting)
        folder = publish(fitting, results, draft)
    if results.value.status == "failed":
        raise GateFailed(f"{_note(results.value)} The last good report stays. Details: {folder}", folder)
    return folder


@stage("conclude")
def conclude(fitting: Fitting) -> Opaque[Results]:
    segments = [fitting.segments[claims.segment] for claims in fitting.book.segments]
    return Opaque(conclude_book(fitting.config, fitting.book, segments))


@stage("publish")
def publish(fitting: Fitting, concluded: Opaque[Results], draft: Draft) -> Path:
    results = concluded.value
    (draft.path / "results.json").write_text(results.model_dump_json(indent=2), encoding="utf-8")
    fitting.book.write_set_aside(draft.path / "set_aside.csv")
    if fitting.tracebacks:
        text = "\n".join(fitting.tracebacks)
        (draft.path / ERROR).write_text(text, encoding="utf-8", errors="backslashreplace")
    return draft.publish(results.status, _note(results))


def _note(results: Results) -> str:
    """One line on a run, for the index and for the state of a failed flow run."""
    found = [(f"{segment.name}: ", one) for segment in results.segments for one in segment.findings]
    found += [("", one) for one in results.findings]
    if errors := [place + finding.message for place, finding in found if finding.level == "error"]:
        return errors[0] + (f" (And {len(errors) - 1} more.)" if errors[1:] else "")
    warnings = sum(finding.level == "warning" for _, finding in found)
    return f"{results.claims.used:,} claims, {warnings or 'no'} warning{'s' * (warnings != 1)}"
