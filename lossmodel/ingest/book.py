"""From a config to its book of claims."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding, InputError
from lossmodel.ingest import sources
from lossmodel.ingest.columns import Columns
from lossmodel.ingest.escaping import defuse_formulas
from lossmodel.ingest.exposure import Exposure, with_exposure
from lossmodel.ingest.histories import settle_histories, sum_transactions
from lossmodel.ingest.ledger import doubts, reconcile, unmatched_values
from lossmodel.ingest.rows import LIVE, TableRows, label, read_rows
from lossmodel.ingest.segments import name_segments, split_by_segment
from lossmodel.ingest.sources import Source
from lossmodel.ingest.terms import SegmentRows, apply_terms
from lossmodel.reconciliation import Reconciliation


@dataclass(frozen=True)
class Book:
    segments: list[Claims]
    nil_claims: dict[str, int]  # by segment name
    reconciliation: Reconciliation
    findings: list[Finding]
    sources: list[Source]
    set_aside: pl.DataFrame  # file, row, reason, amount, note, and id where the config names one
    exposure: dict[str, Exposure] = field(default_factory=dict)  # empty with neither dates nor a table

    def write_set_aside(self, path: str | Path) -> None:
        with Path(path).open("wb") as file:
            defuse_formulas(self.set_aside).write_csv(file)


def read_book(config: Config, frame: Any = None) -> Book:
    """Read the config's claim files, or a polars or pandas `frame` in their place."""
    settings = config.claims
    columns = Columns.of(config)
    if frame is None:
        tables, inputs = _read_files(config, columns)
    else:
        tables = [read_rows(sources.frame_table(frame), 0, config, columns)]
        inputs = [sources.frame_source(tables[0].rows)]
    files = [table.name for table in tables]
    rows = _stack(tables)
    findings = [finding for table in tables for finding in table.findings] + unmatched_values(rows, config)

    id_column = settings.id or next(filter(None, (table.evident_id for table in tables)), None)
    rows = settle_histories(rows, settings, files, id_column).drop("id_hash", strict=False)
    rows, names, merged_labels = name_segments(rows, config)
    claims = rows.filter(LIVE)
    if settings.rows == "transactions":
        claims = sum_transactions(claims, settings, files)
    # Ids and the labels that only sort rows are not worth copying into the segments.
    spent = [
        "reason",
        "id",
        "as_of",
        *(label(name) for name in columns.labels if name not in columns.carried),
    ]
    parts = split_by_segment(claims.drop(spent, strict=False), names, config)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        segments = list(
            pool.map(lambda name: apply_terms(parts[name], name, config.for_segment(name), files), parts)
        )

    aside = _set_aside(rows, segments, config, inputs)
    reconciliation = reconcile(rows, aside, segments, config)
    book = Book(
        segments=[segment.claims for segment in segments],
        nil_claims={segment.claims.segment: segment.nil_claims for segment in segments},
        reconciliation=reconciliation,
        findings=findings + merged_labels + doubts(reconciliation),
        sources=inputs,
        set_aside=aside,
    )
    return with_exposure(book, config)


def _read_files(config: Config, columns: Columns) -> tuple[list[TableRows], list[Source]]:
    tables: list[TableRows] = []
    inputs: dict[str, Source] = {}
    count = 0
    with ThreadPoolExecutor(1) as pool:
        for name, path in sources.claim_files(config).items():
            written = path.stat().st_mtime_ns
            table = sources.open_table(path, name, config.claims, list(columns.named))
            hashing = pool.submit(sources.file_source, path, name)
            tables.append(read_rows(table, len(tables), config, columns))
            count += tables[-1].rows.height
            sources.refuse_too_many_rows(name, count)
            source = hashing.result()
            if path.stat().st_mtime_ns != written:
                raise InputError(f"{name}: changed while it was being read. Run again once it is complete.")
            if (twin := inputs.get(source.sha256)) and tables[-1].rows.height:
                raise InputError(f"{name}: is a copy of {twin.file}. Remove one, or narrow claims.file.")
            inputs[source.sha256 if twin is None else name] = source
    return tables, list(inputs.values())


def _stack(tables: list[TableRows]) -> pl.DataFrame:
    names = ", ".join(table.name for table in tables[:5])
    if len(currencies := set().union(*(table.currencies for table in tables))) > 1:
        found = " and ".join(sorted(currencies))
        raise InputError(f"{names}: amounts are marked {found}. Convert them to one currency.")
    rows = pl.concat([table.rows for table in tables], how="diagonal")
    if rows.is_empty():
        raise InputError(f"{names}: has no rows under its header. Export the claims again.")
    return rows


def _set_aside(
    rows: pl.DataFrame, segments: list[SegmentRows], config: Config, inputs: list[Source]
) -> pl.DataFrame:
    kept = ["source", "row", "reason", "amount", *["id"] * bool(config.claims.id)]
    rows = rows.select(kept)
    fates = [part.select("source", "row", "reason") for segment in segments for part in segment.set_aside]
    claims = rows.clear()
    if fates:
        live = rows.filter(LIVE).drop("reason")
        claims = live.join(pl.concat(fates), on=["source", "row"]).select(kept)
        if config.claims.rows == "transactions":  # every transaction of a claim shares its fate
            claims = live.join(claims.select("id", "reason"), on="id").select(kept)
    notes = {claim: group.reason for group in config.claims.exclude for claim in group.ids}
    note = pl.lit(None, pl.String)
    if notes:
        note = pl.when(reason="excluded").then(pl.col("id").replace_strict(notes, default=None))
    file = pl.lit(pl.Series([source.file for source in inputs])).gather(pl.col("source"))
    aside = pl.concat([rows.filter(~LIVE), claims]).sort("source", "row")
    return aside.select(file.alias("file"), *kept[1:], note.alias("note"))
