"""Bytes by key, in a folder of bounded size that several runs may share."""

import hashlib
import os
import secrets
from contextlib import suppress
from pathlib import Path
from threading import Lock

CHECKSUM = hashlib.sha256().digest_size
TRIMS = 10  # times that the folder is trimmed while one cacheful is written


class CacheFolder:
    """A damaged entry is a missing one, and so is one that could not be written."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.size = folder, size
        self.fault: str | None = None  # why an entry was last kept out
        self._written, self._counting = 0, Lock()

    def get(self, key: str) -> bytes | None:
        path = self.folder / key
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        content = stored[CHECKSUM:]
        if stored[:CHECKSUM] != _checksum(key, content):
            return None
        with suppress(OSError):
            os.utime(path)  # marks it as recently used
        return content

    def put(self, key: str, content: bytes) -> None:
        draft = self.folder / f"{key}.{secrets.token_hex(4)}"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.writelines([_checksum(key, content), content])
            draft.replace(self.folder / key)
        except OSError as fault:
            self.fault = fault.strerror
            with suppress(OSError):
                draft.unlink()
        with self._counting:
            self._written += len(content)
            if self._written > self.size / TRIMS:
                self._written = 0
                self.trim()

    def trim(self) -> None:
        """Remove the entries that were used longest ago, until the rest fit."""
        entries = []
        for path in self.folder.glob("[0-9a-f]" * 64 + "*"):
            with suppress(OSError):  # another run removed it
                entries.append((path.stat(), path))
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total += status.st_size
            if total > self.size:
                with suppress(OSError):
                    path.unlink()


def _checksum(key: str, content: bytes) -> bytes:
    total = hashlib.sha256(key.encode())
    total.update(content)
    return total.digest()
