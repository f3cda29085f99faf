"""The study of run time and precision by sample size, as a Prefect flow."""

from pathlib import Path

from prefect import get_run_logger

from lossmodel.config import load_config
from lossmodel.executor import Held
from lossmodel.pipeline.attempt import attempt, read_claims
from lossmodel.pipeline.tasks import as_task, discreet_flow
from lossmodel.report import write_study
from lossmodel.workflow import Workflow


@discreet_flow("lossmodel-study")
def study_config(config: Path, out: Path = Path("reports")) -> Path:
    """Time one config's fits at several sample sizes, publish them under `out`, and return the folder."""
    settings = load_config(config)
    with attempt(settings, out) as draft:
        book = read_claims(settings)
        # One after another and never from the cache, or the times would mean nothing.
        study = as_task("time fits", lambda: Held.of(Workflow(settings, book).study()), book).load()
        write_study(study, draft.path)
        folder = draft.publish("study", f"{len(study.rows)} timed fits")
    get_run_logger().info("Published %s", folder)
    return folder
