"""`lossmodel run`: the main job."""

from pathlib import Path

from lossmodel.config import load_config
from lossmodel.pipeline.errors import GateFailed
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.progress import show_outcome, summary_kept
from lossmodel.pipeline.session import session


def run(
    config: Path,
    *,
    out: Path = Path("reports"),
    json: bool = False,
    workers: int | None = None,
    dask: str | None = None,
) -> None:
    """Fit the claims and publish a report.

    Parameters
    ----------
    config
        The config file.
    out
        The report goes in a new folder under OUT/<name>/.
    json
        Print the results as JSON, and nothing else, on standard output.
    workers
        How many processes fit side by side. Without it, one for each core.
    dask
        Fit on the Dask cluster whose scheduler has this address.
    """
    load_config(config)  # a bad one is refused before anything starts
    machine = this_machine(workers=workers, dask=dask)
    try:
        with summary_kept() as summary, session("lossmodel.pipeline.run", machine):
            from lossmodel.pipeline.run import run_config

            folder = run_config(config.absolute(), out.absolute())
    except GateFailed as failure:
        show_outcome(summary, failure.folder / "results.json" if json else None)
        raise
    show_outcome(summary, folder / "results.json" if json else None)
