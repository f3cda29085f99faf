"""The files or the data frame that a config names, as tables."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from lossmodel.config import Config, limits
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.origin import Keys, Problem
from lossmodel.config.source import Reading
from lossmodel.config.values import suggestion
from lossmodel.findings import InputError
from lossmodel.ingest.frames import FRAME, json_table, parquet_table, typed_table
from lossmodel.ingest.packed import ZIP, first_bytes, unpack
from lossmodel.ingest.table import Table


class Source(BaseModel, frozen=True):
    file: str
    sha256: str


@dataclass(frozen=True)
class Opened:
    """One file or query."""

    name: str
    tables: list[Table]  # one for each sheet
    source: Callable[[], Source]  # to call once the tables have been read


def claim_inputs(config: Config, wanted: Sequence[str]) -> Iterator[Opened]:
    if config.claims.database:
        yield open_query(config, ("claims",), config.claims)
    else:
        for name, path in claim_files(config).items():
            yield open_file(path, name, config.claims, wanted)


def open_query(config: Config, keys: Keys, settings: Reading) -> Opened:
    from lossmodel.ingest.database import QueryFailed, fetch

    assert settings.database and settings.query
    name = f"{keys[-1]} query"
    try:
        header, cells = fetch(settings.database, settings.query)
    except QueryFailed as failure:
        key, problem = failure.args
        raise config.origin.refusal([Problem((*keys, key), problem)]) from None
    refuse_too_many_rows(name, cells.height)
    table = typed_table(name, cells.lazy(), header)
    # Sorted, since a database may give the same rows in any order.
    text = repr(header) + table.cells.sort(pl.all()).collect().write_csv()
    source = Source(file=name, sha256=hashlib.sha256(text.encode()).hexdigest())
    return Opened(name, [table], lambda: source)


def open_file(path: Path, name: str, settings: ClaimSettings, wanted: Sequence[str]) -> Opened:
    """The file is hashed while it is read."""
    written = path.stat().st_mtime_ns
    tables = open_tables(path, name, settings, wanted)
    pool = ThreadPoolExecutor(1)
    hashing = pool.submit(file_source, path, name)
    pool.shutdown(wait=False)

    def source() -> Source:
        hashed = hashing.result()
        if path.stat().st_mtime_ns != written:
            raise InputError(f"{name}: changed while it was being read. Run again once it is complete.")
        return hashed

    return Opened(name, tables, source)


def claim_files(config: Config) -> dict[str, Path]:
    """Each file once, under its path from the folder that holds them all."""
    paths: list[Path] = []
    problems = [] if config.claims.file else ["is required. Add the path of the claims file"]
    for pattern in config.claims.file:
        try:
            paths += _matches(Path(pattern))
        except (InputError, OSError) as error:
            problems.append(str(error))
    paths = list(dict.fromkeys(path.resolve() for path in paths))
    if len(paths) > limits.MAX_FILES:
        problems.append(f"matches {len(paths):,} files; the most is {limits.MAX_FILES:,}. Narrow the pattern")
    if problems:
        raise config.origin.refusal(Problem(("claims", "file"), problem) for problem in problems)
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
    return {"/".join(path.parts[shared:]): path for path in paths}


def _matches(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, or a pattern such as {path.name}/*.csv")
    # Folders that exist are taken as they are, even with brackets in their names.
    root = next((folder for folder in path.parents if folder.is_dir()), path.parent)
    pattern = path.relative_to(root)
    found = [root / match for match in sorted(glob.glob(str(pattern), root_dir=root, recursive=True))]  # noqa: PTH207
    if files := [file for file in found if file.is_file() and not file.name.startswith("~$")]:  # Excel's lock
        return files
    hint = suggestion(pattern.parts[0], (entry.name for entry in root.iterdir()))
    raise InputError(f"found no file {path}.{hint} Paths are relative to the config file")


def open_tables(path: Path, name: str, settings: ClaimSettings, wanted: Sequence[str]) -> list[Table]:
    """By its first bytes, since many an export named .xls is text. Each reader is imported when needed."""
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            raise InputError(
                f"{name}: is larger than {limits.MAX_FILE_BYTES / 2**30:g} GB. "
                "Export only the columns that are needed, or save it as Parquet."
            )
        content = unpack(path, name)
        start = first_bytes(content)
        if start.startswith(b"PAR1"):
            table = parquet_table(content, name)
            refuse_too_many_rows(name, table.height)
            return [table]
        if start.startswith((ZIP, b"\xd0\xcf\x11\xe0")):
            from lossmodel.ingest.workbook import read_workbook

            return read_workbook(content, name, settings, wanted)
        if opening := re.match(rb'(?:\xef\xbb\xbf)?\s*(\[?)\s*\{\s*"', start):
            return [json_table(content, name, lines=not opening[1])]
        from lossmodel.ingest.delimited import read_delimited

        return [read_delimited(content, name, settings, wanted)]
    except OSError as error:
        raise InputError(
            f"{name}: {error.strerror}. Close it in other programs and check its access."
        ) from None


def refuse_too_many_rows(name: str, rows: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(
            f"{name}: takes the book to more than {limits.MAX_ROWS:,} rows. Split it into several runs."
        )


def file_source(path: Path, name: str) -> Source:
    with path.open("rb") as file:
        return Source(file=name, sha256=hashlib.file_digest(file, "sha256").hexdigest())


def frame_source(rows: pl.DataFrame) -> Source:
    """The hash of what was read from the frame, since the frame has no bytes of its own."""
    # As text, since the codes of labels depend on what else the process has read.
    hashes = rows.with_columns(pl.selectors.categorical().cast(pl.String)).hash_rows().to_numpy()
    return Source(file=FRAME, sha256=hashlib.sha256(hashes.data).hexdigest())
