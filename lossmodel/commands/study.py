"""`lossmodel study`: run time and precision by sample size."""

from pathlib import Path

from lossmodel.config import load_config
from lossmodel.pipeline.progress import show_outcome
from lossmodel.pipeline.session import session
from lossmodel.results.methods import StudyResult


def study(config: Path, *, out: Path = Path("reports"), json: bool = False) -> None:
    """Measure run time and precision by sample size.

    Parameters
    ----------
    config
        The config file.
    out
        The study goes in a new folder under OUT/<name>/.
    json
        Print the study as JSON, and nothing else, on standard output.
    """
    load_config(config)  # a bad one is refused before anything starts
    with session("lossmodel.pipeline.study", None):
        from lossmodel.pipeline.study import study_config

        folder = study_config(config.absolute(), out.absolute())
    document = folder / "study.json"
    lines = [
        f"{row.size:>9,} claims {row.seconds:8.2f} s  {row.model}, {row.method}"
        for row in StudyResult.model_validate_json(document.read_bytes()).rows
    ]
    show_outcome([*lines, f"Study: {folder / 'study.html'}"], document if json else None)
