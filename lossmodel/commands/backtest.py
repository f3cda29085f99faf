"""`lossmodel backtest`: the track record, with every model fitted again at each date."""

from pathlib import Path

from lossmodel.config import load_config
from lossmodel.pipeline.machine import this_machine
from lossmodel.pipeline.progress import show_outcome
from lossmodel.pipeline.session import session
from lossmodel.results.forecast import Validation


def backtest(
    config: Path,
    *,
    out: Path = Path("reports"),
    json: bool = False,
    workers: int | None = None,
    dask: str | None = None,
) -> None:
    """Forecast past years from what was known before each.

    Parameters
    ----------
    config
        The config file.
    out
        The record goes in a new folder under OUT/<name>/.
    json
        Print the record as JSON, and nothing else, on standard output.
    workers
        How many processes fit side by side. Without it, one for each core.
    dask
        Fit on the Dask cluster whose scheduler has this address.
    """
    load_config(config)  # a bad one is refused before anything starts
    with session("lossmodel.pipeline.backtest", this_machine(workers=workers, dask=dask)):
        from lossmodel.pipeline.backtest import DOCUMENT, backtest_config

        document = backtest_config(config.absolute(), out.absolute()) / DOCUMENT
    lines = Validation.model_validate_json(document.read_bytes()).lines()
    show_outcome([*lines, f"Backtest: {document}"], document if json else None)
