"""Run folders. Each is filled under a hidden name and then renamed, so it is complete or absent."""

import itertools
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from lossmodel.pipeline.history import RECORD, Record, Status, index_page

UNFINISHED = ".unfinished-"
HELD = ".held"  # a lock in an unfinished folder, which the system releases when its run dies
SHARED = 0o666  # taking a lock needs leave to write it; the folder's own mode says who may publish


class Draft:
    """A run folder in the making, for the reports in `home`."""

    def __init__(self, home: Path) -> None:
        self.home, self.path = home, home / f"{UNFINISHED}{secrets.token_hex(8)}"
        self._held = FileLock(self.path / HELD, mode=SHARED, thread_local=False)
        self._turn = FileLock(home / ".lock", mode=SHARED)  # held to add, rename or remove a folder

    def open(self) -> None:
        self.home.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.home.mkdir()
            # Whoever may change the reports folder may publish this config's runs too.
            if not (shared := self.home.parent.stat().st_mode) & stat.S_ISVTX:
                with suppress(OSError):  # not every file system has modes
                    self.home.chmod(self.home.stat().st_mode | shared & 0o022)
        with self._turn:
            for other in self.home.glob(f"{UNFINISHED}*"):
                with suppress(Timeout, OSError):  # its run is alive, or it is another user's
                    with FileLock(other / HELD, timeout=0):
                        pass
                    shutil.rmtree(other)
            self.path.mkdir()
            self._held.acquire()

    def discard(self) -> None:
        self._held.release()
        shutil.rmtree(self.path, ignore_errors=True)

    def publish(self, status: Status, note: str) -> Path:
        for path in self.path.rglob("*"):
            if path.name != HELD:
                _sync(path)
        with self._turn:
            record = Record(published=datetime.now(UTC), status=status, note=note)
            (self.path / RECORD).write_text(record.model_dump_json(indent=2), encoding="utf-8")
            _sync(self.path / RECORD)
            folder = self._free_name(record)
            # Written before the rename, so that a full disk cannot leave a run that the index lacks.
            index = self.path / ".index"
            index.write_text(index_page(self.home, {folder.name: self.path}), encoding="utf-8")
            _sync(index)
            self._held.release()
            (self.path / HELD).unlink(missing_ok=True)
            self.path.rename(folder)
            (folder / index.name).replace(self.home / "index.html")
        return folder

    def _free_name(self, record: Record) -> Path:
        stamp = f"{record.published:%Y-%m-%dT%H%M%SZ}"
        ending = "" if record.good else f"-{record.status}"
        names = (f"{stamp}{f'-{count}' * (count > 1)}{ending}" for count in itertools.count(1))
        return next(self.home / name for name in names if not os.path.lexists(self.home / name))


@contextmanager
def new_draft(home: Path) -> Iterator[Draft]:
    """Whatever is not published by the end is removed."""
    draft = Draft(home)
    try:
        draft.open()
        yield draft
    finally:
        draft.discard()


def _sync(path: Path) -> None:
    """Without this, a power cut could keep the rename and lose the content."""
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
