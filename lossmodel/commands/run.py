"""`lossmodel run`: the main job."""

from pathlib import Path

from lossmodel.config import load_config
from lossmodel.pipeline.errors import GateFailed
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.progress import show_outcome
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
    try:
        with session("lossmodel.pipeline.run", this_machine(workers=workers, dask=dask)):
            from lossmodel.pipeline.run import run_config

            folder = run_config(config.absolute(), out.absolute())
    except GateFailed as failure:
        _show(failure.folder, json)
        raise
    _show(folder, json)


def _show(folder: Path, json: bool) -> None:
    from lossmodel.report import load_results
    from lossmodel.report.summary import summary_lines

    lines = [*summary_lines(load_results(folder)), f"Report: {folder / 'report.html'}"]
    show_outcome(lines, folder / "results.json" if json else None)
