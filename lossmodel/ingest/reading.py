"""All the rows of a config's claim files, query or data frame, as one frame."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from lossmodel.config import Config
from lossmodel.findings import Finding, InputError
from lossmodel.ingest import sources
from lossmodel.ingest.columns import Columns
from lossmodel.ingest.facts import with_sound_facts
from lossmodel.ingest.frames import FRAME, frame_table
from lossmodel.ingest.money import refuse_two_currencies
from lossmodel.ingest.overlap import settle_overlaps
from lossmodel.ingest.rows import LIVE, TableRows, label, read_rows, set_aside, term
from lossmodel.ingest.sources import Source
from lossmodel.ingest.table import name_rows

LINE = "(line)"  # the column that `claims.lines` adds, as a segment
_EVENT = "(event)"
_ROWS = 2**32
PLACE = pl.col("source").cast(pl.Int64) * _ROWS + pl.col("row")  # a row's table and number, as `Claims.row`


@dataclass(frozen=True)
class Listing:
    rows: pl.DataFrame  # as `rows` describes them
    tables: list[str]  # the name of each `source`: its file and, in a workbook, its sheet
    files: list[str]  # the same, with the sheet only where several of one file were read
    inputs: list[Source]
    findings: list[Finding]
    id_column: str | None  # the config's, or one whose name says that it identifies claims


def name_places(tables: list[str], places: Iterable[int]) -> str:
    """Values of `Claims.row` in words, such as "claims.csv, rows 12, 40"."""
    found: dict[str, list[int]] = {}
    for source, row in sorted(divmod(int(place), _ROWS) for place in places):
        found.setdefault(tables[source], []).append(row)
    return "; ".join(name_rows(table, rows) for table, rows in list(found.items())[:3])


def read_listing(config: Config, columns: Columns, frame: Any = None) -> Listing:
    read: list[TableRows] = []
    files: list[str] = []
    inputs: dict[str, Source] = {}
    count = 0
    if frame is not None:
        read, files = [read_rows(frame_table(frame), 0, config, columns)], [FRAME]
        inputs[FRAME] = sources.frame_source(read[0].rows)
    for opened in sources.claim_inputs(config, list(columns.named)) if frame is None else ():
        before = count
        for table in opened.tables:
            read.append(read_rows(table, len(read), config, columns))
            files.append(table.name if len(opened.tables) > 1 else opened.name)
            count += read[-1].rows.height
            sources.refuse_too_many_rows(opened.name, count)
        source = opened.source()
        if (twin := inputs.get(source.sha256)) and count > before:
            raise InputError(f"{source.file}: is a copy of {twin.file}. Remove one, or narrow claims.file.")
        inputs[source.sha256 if twin is None else source.file] = source
    settings, tables = config.claims, [part.table.name for part in read]
    id_column = settings.id or next(filter(None, (part.evident_id for part in read)), None)
    refuse_two_currencies(", ".join(tables[:5]), set().union(*(part.currencies for part in read)))
    rows = pl.concat([part.rows for part in read], how="diagonal")
    if rows.is_empty():
        raise InputError(f"{', '.join(tables[:5])}: has no rows under its header. Export the claims again.")
    rows = settle_overlaps(rows, read, settings, has_id=bool(id_column))
    if settings.database and frame is None:
        # A database may give the same rows in any order, which must not count as a change.
        rows = rows.sort(pl.exclude("source", "row"), maintain_order=True)
    rows, findings = with_sound_facts(rows, settings, tables)
    findings = [finding for part in read for finding in part.table.findings] + findings
    return Listing(rows, tables, files, list(inputs.values()), list(dict.fromkeys(findings)), id_column)


def split_lines(listing: Listing, config: Config) -> tuple[Listing, Config]:
    """With `claims.lines`, a row for each line that has an amount, and the config that such rows answer to.

    Each line of a table counts as a `source` of its own, so that source and row still name one claim.
    """
    lines, event = config.claims.lines, config.claims.event
    if not lines:
        return listing, config
    amounts = [pl.col(term(line)) for line in lines]
    rows = set_aside(listing.rows, pl.all_horizontal(amount.fill_null(0) == 0 for amount in amounts), "nil")
    own = pl.format("\0{}", PLACE)  # no label holds this character
    rows = rows.with_columns(
        source=pl.col("source").cast(pl.UInt32) * len(lines),
        **{label(_EVENT): pl.col(label(event)).cast(pl.String).fill_null(own) if event else PLACE},
    )
    parts = [
        rows.filter(LIVE, amount != 0).with_columns(
            pl.col("source") + index, amount.alias("amount"), pl.lit(line, pl.Categorical).alias(label(LINE))
        )
        for index, (line, amount) in enumerate(zip(lines, amounts, strict=True))
    ]
    split = replace(
        listing,
        rows=pl.concat([*parts, rows.filter(~LIVE)], how="diagonal").drop(map(term, lines)),
        tables=[table for table in listing.tables for _ in lines],
        files=[file for file in listing.files for _ in lines],
    )
    claims = config.claims.model_copy(update={"segment": [LINE], "event": _EVENT})
    return split, config.model_copy(update={"claims": claims})
