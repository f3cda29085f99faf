"""CSV and TSV files."""

import csv
import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import clevercsv
import polars as pl

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.encoding import encoding_of
from lossmodel.findings import Finding, InputError
from lossmodel.ingest.table import HEADER_ROWS, Table, find_header, refusal

_BLOCK = 2**18
_SNIFFED = 2**13
_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_NO_DELIMITER = "\x1f"


def read_delimited(path: Path, name: str, settings: ClaimSettings, wanted: Iterable[str]) -> Table:
    encoding = settings.encoding or encoding_of(_telling_block(path))
    head = _text(path, name, encoding, _BLOCK)
    if not head.strip():
        raise InputError(f"{name}: is empty. Export the claims again.")
    delimiter = settings.delimiter or _delimiter(head)
    top = list(islice(_records(head, delimiter, name, strict=False), HEADER_ROWS))
    above = find_header(top, wanted)
    header = top[above]
    if len(header) == 1:
        delimiter = _NO_DELIMITER  # in a single column, a comma belongs to the number

    lenient = partial(_lenient, path, name, encoding, delimiter, above + 1, len(header))
    table = Table(name, header, pl.LazyFrame(), first_row=above + 2, titles=top[:above])
    # Polars reads the file in place, unless it has another encoding or old Mac line ends.
    in_place = encoding in _UTF8 and b"\r" not in _head(path).replace(b"\r\n", b"")[:-1]
    source = path if in_place else _text(path, name, encoding).encode()
    skipped = _lines_of(head, delimiter, name, records=above + 1)
    if f'{delimiter} "' in head:
        table.cells = lenient()
    else:
        table.cells, table.lenient = _scan(source, delimiter, len(header), skipped), lenient
    table.cut_short = partial(_cut_short, source, name, delimiter, skipped, len(header))
    if len(header) > 1 and any(b'"' in block for block in _blocks(path)):
        _refuse_swallowed_rows(table, delimiter)
    if not settings.encoding and not encoding.startswith(("utf", "ascii")):
        remedy = "If segment names look wrong, set claims.encoding."
        table.findings.append(
            Finding(code="encoding", level="note", message=f"{name} was read as {encoding}.", remedy=remedy)
        )
    return table


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """Two stray quotes in one column, such as ditto marks, make one valid cell of all that lies between."""
    cell = pl.all()
    breaks, gaps = (cell.str.count_matches(mark, literal=True) for mark in ("\n", delimiter))
    whole_rows = (breaks > 0) & (gaps == breaks * (len(table.header) - 1))
    gap = pl.escape_regex(delimiter)
    figure = cell.str.contains(rf"(?m)(?:^|{gap})[-(]?[0-9][0-9.,]*\)?(?:{gap}|\r?$)")
    if len(positions := table.select([pl.any_horizontal(whole_rows & figure)]).to_series().arg_true()):
        raise table.refusal(
            positions,
            'a cell opens with a " that closes only in a later line, which hides the claims between. '
            "Delete those quotes, or save the file as xlsx.",
        )


def _cut_short(
    source: Path | bytes, name: str, delimiter: str, skip: int, width: int, suspect: pl.Series
) -> pl.Series:
    """Polars fills such rows up. Where some cell holds a line break, lines are not rows and none is found."""
    lines, rows = pl.scan_lines(source, name="line", glob=False).slice(skip), suspect.arg_true()
    if lines.select(pl.len()).collect().item() != len(suspect):
        return rows.clear()
    chosen = lines.with_row_index().filter(pl.col("index").is_in(rows.implode())).collect(engine="streaming")
    widths = [len(next(_records(line + "\n", delimiter, name, strict=False))) for line in chosen["line"]]
    return chosen["index"].filter(pl.Series(widths, dtype=pl.Int64) < width)


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK), b"")


def _head(path: Path) -> bytes:
    return next(_blocks(path), b"")


def _telling_block(path: Path) -> bytes:
    """The first block that is more than ASCII, since a large file's first accent may come late."""
    blocks = _blocks(path)
    return next(
        (block + next(blocks, b"")[:_SNIFFED] for block in blocks if not block.isascii()), _head(path)
    )


def _text(path: Path, name: str, encoding: str, size: int = -1) -> str:
    try:
        with path.open(encoding=encoding) as file:
            return file.read(size).removeprefix("\ufeff").replace("\0", "")
    except UnicodeError:
        raise InputError(
            f"{name}: cannot be read as {encoding} text. Save it as CSV UTF-8, or set claims.encoding."
        ) from None


def _delimiter(head: str) -> str:
    sample = head if len(head) <= _SNIFFED else head[: head.rfind("\n", 0, _SNIFFED) + 1] or head[:_SNIFFED]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t|"))
    return (dialect and dialect.delimiter) or ","


def _records(text: str | io.StringIO, delimiter: str, name: str, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text) if isinstance(text, str) else text
    row = 0
    try:
        for record in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
            row += 1
            yield record or [""]
    except csv.Error:
        problem = 'a quoted cell does not end at its closing quote. Close it, and write a " inside it as "".'
        raise refusal(name, [row + 1], problem) from None


def _lines_of(head: str, delimiter: str, name: str, records: int) -> int:
    """How many lines the first records take: a quoted cell may hold line breaks."""
    lines = io.StringIO(head)
    list(islice(_records(lines, delimiter, name, strict=False), records))
    return len(io.StringIO(head[: lines.tell()]).readlines())


def _scan(source: Path | bytes, delimiter: str, width: int, skip: int = 0) -> pl.LazyFrame:
    return pl.scan_csv(
        source,
        separator=delimiter,
        has_header=False,
        skip_lines=skip,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )


def _lenient(path: Path, name: str, encoding: str, delimiter: str, skip: int, width: int) -> pl.LazyFrame:
    """Takes a quote inside a cell (5" pipe), a space before a quote, and a delimiter that ends every row."""
    tidy = io.StringIO()
    writer = csv.writer(tidy)
    long_rows, spilled, even = [], [], False
    records = _records(_text(path, name, encoding), delimiter, name, strict=True)
    for row, record in enumerate(islice(records, skip, None), start=skip + 1):
        if len(record) > width and any(record):
            long_rows.append(row)
            if any(record[width:]):
                spilled.append(row)
        even |= len(record) == width and any(record)
        writer.writerow(record[:width])
    if spilled or (long_rows and even):
        raise refusal(
            name,
            spilled or long_rows,
            f"more cells than the header's {width}. Put quotes around amounts or text that hold "
            f"{delimiter!r}, or set claims.delimiter if that is not the delimiter.",
        )
    return _scan(tidy.getvalue().encode(), ",", width)
