"""A file's content: left on disk, or unpacked into memory from a gzip, bzip2, xz or zip file."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from lossmodel.config import limits
from lossmodel.findings import InputError

type Content = Path | bytes

ZIP = b"PK\x03\x04"
_STREAMS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_OF_WORKBOOKS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}


def opened(content: Content) -> IO[bytes]:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def first_bytes(content: Content) -> bytes:
    with opened(content) as file:
        return file.read(256)


def unpack(path: Path, name: str) -> Content:
    start = first_bytes(path)
    try:
        for mark, open_stream in _STREAMS.items():
            if start.startswith(mark):
                return _whole(open_stream(path), name)
        if start.startswith(ZIP):
            with zipfile.ZipFile(path) as archive:
                if _OF_WORKBOOKS.isdisjoint(archive.namelist()):
                    return _whole(archive.open(_only_member(archive, name)), name)
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise InputError(
            f"{name}: is not a whole workbook or archive, or has a password. Export it again."
        ) from None
    return path


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")  # macOS adds such files
    ]
    if len(members) != 1:
        raise InputError(
            f"{name}: holds {len(members)} files. Unpack it, and name those that hold the claims."
        )
    return members[0]


def _whole(stream: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    with stream:
        while block := stream.read(2**20):
            content.write(block)
            refuse_oversized(name, content.tell())
    return content.getvalue()


def refuse_oversized(name: str, unpacked: int) -> None:
    if unpacked > limits.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name}: unpacks to more than {limits.MAX_UNPACKED_BYTES / 2**30:g} GB. "
            "Save the claims as plain CSV or as Parquet."
        )
