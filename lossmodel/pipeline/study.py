"""The study of run time and precision by sample size, as a Prefect flow."""

from pathlib import Path

from prefect import flow, get_run_logger

from lossmodel.config import Config, load_config
from lossmodel.ingest import Book
from lossmodel.pipeline.attempt import attempt, read_claims
from lossmodel.pipeline.steps import one_thread
from lossmodel.pipeline.tasks import Opaque, stage
from lossmodel.portfolio.study import run_study, study_inputs
from lossmodel.report import write_study
from lossmodel.results.methods import StudyResult


@flow(name="lossmodel-study", persist_result=False)
def study_config(config: Path, out: Path = Path("reports")) -> Path:
    """Time one config's fits at several sample sizes, publish them under `out`, and return the folder."""
    settings = load_config(config)
    with attempt(settings, out) as draft:
        study = time_fits(Opaque(settings), read_claims(Opaque(settings))).value
        write_study(study, draft.path)
        folder = draft.publish("study", f"{len(study.rows)} timed fits")
    get_run_logger().info("Published %s", folder)
    return folder


@stage("time fits")
def time_fits(config: Opaque[Config], book: Opaque[Book]) -> Opaque[StudyResult]:
    """One after another and never from the cache, or the times would mean nothing."""
    one_thread()
    return Opaque(run_study(*study_inputs(config.value, book.value)))
