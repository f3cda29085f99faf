"""The runs of one config, and the page that lists them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from lossmodel.report.page import index_page as runs_page

RECORD = "run.json"
ERROR = "error.txt"
type Status = Literal["ok", "warnings", "failed", "study", "backtest"]


class Record(BaseModel, frozen=True):
    """What the index says of a run, so that it need not read every run's results."""

    published: AwareDatetime
    status: Status
    note: str

    @property
    def good(self) -> bool:
        return self.status in ("ok", "warnings")


def _records(folders: dict[str, Path]) -> dict[str, Record]:
    """Newest first. A folder without a readable record is not a run."""
    records = {}
    for name, folder in folders.items():
        with suppress(OSError, ValidationError):
            records[name] = Record.model_validate_json((folder / RECORD).read_bytes())
    return dict(sorted(records.items(), key=lambda item: item[1].published, reverse=True))


def _folders(home: Path) -> dict[str, Path]:
    return {folder.name: folder for folder in home.glob("[!.]*")}


def good_runs(home: Path) -> list[Path]:
    """Newest first."""
    return [home / name for name, record in _records(_folders(home)).items() if record.good]


def index_page(home: Path, coming: dict[str, Path]) -> str:
    """`coming` holds folders by the names that they are about to take."""
    folders = _folders(home) | coming
    runs = [
        {"name": name, "record": record, "files": _readable(folders[name])}
        for name, record in _records(folders).items()
    ]
    return runs_page(home.name, runs)


def _readable(folder: Path) -> list[str]:
    return [
        path.name
        for pattern in ("*.html", "*.xlsx", "*.csv", "*.parquet", "*.txt")
        for path in sorted(folder.glob(pattern))
    ]
