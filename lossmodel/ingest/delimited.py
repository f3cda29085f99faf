"""CSV and TSV files, read by polars. It takes strict UTF-8 CSV, to which others are first rewritten."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from lossmodel.config.encoding import encoding_of
from lossmodel.config.source import Reading
from lossmodel.findings import Finding, InputError
from lossmodel.ingest.packed import Content, opened
from lossmodel.ingest.table import HEADER_ROWS, SAMPLE_ROWS, Table, find_header, refusal

_BLOCK = 2**18
_LARGE = 100_000  # lines
_UTF8 = ("ascii", "utf-8", "utf-8-sig")
_NO_DELIMITER = "\x1f"  # for a single column, in which a comma belongs to the number
_QUOTED = r'"(?:[^"]|"")*"'
_LINE = pl.col("line")


def read_delimited(content: Content, name: str, settings: Reading, wanted: Sequence[str]) -> Table:
    start = next(_blocks(content), b"")
    # A large file's first accent may come late.
    blocks = _blocks(content)
    encoding = settings.encoding or encoding_of(
        next((block + next(blocks, b"")[:16] for block in blocks if not block.isascii()), start)
    )
    text = partial(_text, content, name, encoding)
    if not (head := text(_BLOCK)).strip():
        raise InputError(f"{name}: is empty. Export the claims again.")
    present = [mark for mark in "\t;|," if mark in head]
    marks = [settings.delimiter] if settings.delimiter else [*present, _NO_DELIMITER]
    _, delimiter, table = max((_split(head, name, mark, wanted) for mark in marks), key=lambda way: way[0])
    width = len(table.header)
    delimiter = delimiter if width > 1 else _NO_DELIMITER

    in_place = encoding in _UTF8 and not re.search(rb"\r[^\n]", start)
    source = content if in_place else text().encode()
    uneven = _uneven_lines(source, delimiter, width)
    if uneven["misquoted"].any():
        source = _requoted(text(), delimiter, name, width).encode()
        uneven = _uneven_lines(source, delimiter, width)
    uneven = uneven.filter(pl.col("row") >= table.first_row)
    table.cells = _scan(source, delimiter, width, table.first_row - 1, cut=not uneven.is_empty())
    if len(start) == _BLOCK:  # asked for its first rows, polars would parse many more
        top = _requoted(head[: head.rfind("\n") + 1], delimiter, name).encode()
        table.sample = (
            _scan(b"\n" + top, delimiter, width, table.first_row, cut=True).head(SAMPLE_ROWS).collect()
        )
    table.cut_short = uneven.filter(pl.col("cells") < width)["row"] - table.first_row
    _refuse_long_rows(table, uneven, delimiter)
    if not settings.encoding and not encoding.startswith(("utf", "ascii")):
        remedy = "If segment names look wrong, set claims.encoding."
        table.findings.append(
            Finding(code="encoding", level="note", message=f"{name} was read as {encoding}.", remedy=remedy)
        )
    return table


def _blocks(content: Content) -> Iterator[bytes]:
    with opened(content) as file:
        yield from iter(partial(file.read, _BLOCK), b"")


def _text(content: Content, name: str, encoding: str, size: int = -1) -> str:
    try:
        with io.TextIOWrapper(opened(content), encoding) as file:
            return file.read(size).removeprefix("\ufeff").replace("\0", "")
    except UnicodeError:
        raise InputError(
            f"{name}: cannot be read as {encoding} text. Save it as CSV UTF-8, or set claims.encoding."
        ) from None


def _scan(source: Content, delimiter: str, width: int, skip: int, cut: bool = False) -> pl.LazyFrame:
    return pl.scan_csv(
        source,
        separator=delimiter,
        has_header=False,
        skip_lines=skip,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        missing_columns="insert",
        extra_columns="ignore" if cut else "raise",
        truncate_ragged_lines=cut,
        raise_if_empty=False,
        glob=False,
    )


def _count_cells(delimiter: str) -> pl.Expr:
    return _LINE.str.replace_all(_QUOTED, "").str.count_matches(delimiter, literal=True) + 1


def _split(head: str, name: str, delimiter: str, wanted: Sequence[str]) -> tuple[tuple[int, ...], str, Table]:
    """The header that a delimiter gives, after a score: the columns that it names, and the rows as wide."""
    head = "\n".join(head.split("\n", 2 * HEADER_ROWS)[:-1]) or head
    lines = _requoted(head, delimiter, name).split("\n")[:HEADER_ROWS]
    widths = pl.DataFrame({"line": lines}).select(_count_cells(delimiter)).to_series().to_list()
    # After a blank line, so that no first letters pass for the mark of a compressed file.
    cells = _scan("\n".join(["", *lines, ""]).encode(), delimiter, max(widths), skip=1).collect()
    top = [row[:width] for row, width in zip(cells.fill_null("").rows(), widths, strict=True)]
    above = find_header(top, wanted)
    table = Table(name, list(top[above]), pl.LazyFrame(), first_row=above + 2, titles=top[:above])
    width = widths[above]
    alike = sum(other >= width for other in widths[above:]) * (width > 1)
    of_words = bool(table.column_names()) and not re.search(r"[\t;|,]\W*\d", table.header[0])
    return (table.count(wanted), of_words, alike, width), delimiter, table


def _uneven_lines(source: Content, delimiter: str, width: int) -> pl.DataFrame:
    """The lines that are not `width` well-formed cells. Polars would fill or cut them in silence."""
    gap = pl.escape_regex(delimiter)
    cell = rf'(?:[^{gap}"\r]*|{_QUOTED})'
    lines = pl.scan_lines(source, name="line", glob=False).with_row_index("row", offset=1)
    if _is_large_and_even(source, delimiter, width):
        lines = pl.LazyFrame(schema={"row": pl.UInt32, "line": pl.String})
    found = lines.filter(~_LINE.str.contains(rf"^\x{{feff}}?{cell}(?:{gap}{cell}){{{width - 1}}}$")).select(
        "row",
        misquoted=~_LINE.str.contains(rf"^\x{{feff}}?{cell}(?:{gap}{cell})*$"),
        cells=_count_cells(delimiter),
        filled=_count_cells(delimiter) - _LINE.str.extract(rf'((?:{gap} *(?:"")?)*)$').str.count_matches(gap),
        blank=_LINE.str.contains(rf'^[{gap}" ]*$'),
    )
    try:
        return found.collect(engine="streaming")
    except pl.exceptions.ComputeError:  # not UTF-8 after all, which decoding it will say
        return pl.DataFrame({"misquoted": [True]})


def _is_large_and_even(source: Content, delimiter: str, width: int) -> bool:
    """A count of bytes, five times as fast. Should a long and a short row cancel out, the scan refuses."""
    gaps, lines, last = 0, 0, b"\n"
    for block in _blocks(source):
        if b'"' in block:
            return False
        codes, last = np.frombuffer(block, np.uint8), block[-1:]
        gaps += int(np.count_nonzero(codes == ord(delimiter)))
        lines += int(np.count_nonzero(codes == ord("\n")))
    return lines > _LARGE and gaps == (lines + (last != b"\n")) * (width - 1)


def _requoted(text: str, delimiter: str, name: str, width: int = 0) -> str:
    """With one line for each row, and with a quote inside a cell (5" pipe) escaped as RFC 4180 asks.

    Given the header's `width`, it refuses quotes that may have cost cells.
    """
    gap = re.escape(delimiter)
    cells = rf'(?<![^{gap}\n])(?: *"((?:[^"]++|"")*+)" *(?![^{gap}\n])|[^{gap}\n"]*+"[^{gap}\n]*)'
    figure = rf"(?m)(?:^|{gap})[-(]?[0-9][0-9.,]*\)?(?:{gap}|$)"

    def strict(found: re.Match[str]) -> str:
        cell = found[0].replace('"', '""') if found[1] is None else found[1]
        breaks = cell.count("\n")
        problem = None
        if found[1] is None and found[0].startswith('"') and found[0].count('"') % 2:
            problem = (
                'a quoted cell does not end at its closing quote. Close it, and write a " inside it as "".'
            )
        # Two stray quotes in one column, such as ditto marks, make one valid cell of all that lies between.
        elif breaks and cell.count(delimiter) == breaks * (width - 1) > 0 and re.search(figure, cell):
            problem = (
                'a cell opens with a " that closes only in a later line, which hides the claims between. '
                "Delete those quotes, or save the file as xlsx."
            )
        if problem and width:
            raise refusal(name, [_requoted(text[: found.start()], delimiter, name).count("\n") + 1], problem)
        return '"' + cell.replace("\n", " ") + '"'

    return re.sub(cells, strict, text) if '"' in text else text


def _refuse_long_rows(table: Table, uneven: pl.DataFrame, delimiter: str) -> None:
    """Empty cells past the header's last are harmless only if no claim is without them."""
    width = len(table.header)
    long = uneven.filter(pl.col("cells") > width, ~pl.col("blank"))
    if long.is_empty():
        return
    spilled = long.filter(pl.col("filled") > width)
    even = ~pl.int_range(pl.len()).is_in((uneven["row"] - table.first_row).implode())
    if spilled.height or table.select([(even & pl.any_horizontal(pl.all() != "")).any()]).item():
        raise refusal(
            table.name,
            (spilled if spilled.height else long)["row"],
            f"more cells than the header's {width}. Put quotes around amounts or text that hold "
            f"{delimiter!r}, or set claims.delimiter if that is not the delimiter.",
        )
