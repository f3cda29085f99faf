"""A run's files, each rendered from its `Results` alone, so that they cannot disagree."""

from pathlib import Path

from lossmodel.report.contents import Contents
from lossmodel.report.csv_file import write_csv
from lossmodel.report.page import report_pages, study_page
from lossmodel.report.tables.book import estimates, study_table
from lossmodel.report.workbook import write_workbook
from lossmodel.results import Results
from lossmodel.results.methods import StudyResult

__all__ = ["load_results", "write_report", "write_study"]


def write_report(results: Results, folder: str | Path, *, index: str | None = None) -> None:
    """Write report.html, report.xlsx, estimates.csv and results.json.

    A large book also gets a page for each segment, in segments/. `index` is the address of a list of runs.
    """
    folder = Path(folder)
    contents, every_estimate = Contents.of(results), estimates(results)
    (folder / "segments" if contents.large else folder).mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_bytes(results.model_dump_json().encode())
    for name, page in report_pages(contents, index):
        (folder / name).write_bytes(page.encode())
    write_workbook(contents, every_estimate, folder / "report.xlsx")
    write_csv(every_estimate, folder / "estimates.csv")


def write_study(study: StudyResult, folder: str | Path) -> None:
    """Write study.html, study.csv and study.json."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.json").write_bytes(study.model_dump_json(indent=2).encode())
    (folder / "study.html").write_bytes(study_page(study).encode())
    write_csv(study_table(study), folder / "study.csv")


def load_results(path: str | Path) -> Results:
    """Read a results.json, or the one in a run's folder. Raises `ValueError` if it is something else."""
    path = Path(path)
    return Results.model_validate_json((path / "results.json" if path.is_dir() else path).read_bytes())
