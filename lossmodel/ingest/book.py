"""From a config to its book of claims."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.segment_names import SegmentNames
from lossmodel.findings import Finding
from lossmodel.formatting import listed
from lossmodel.ingest.adjustment import with_stated_trend
from lossmodel.ingest.columns import Columns
from lossmodel.ingest.escaping import defuse_formulas
from lossmodel.ingest.evident import EvidentTerms
from lossmodel.ingest.exposure import BookExposure, Exposure
from lossmodel.ingest.histories import settle_histories, sum_transactions
from lossmodel.ingest.ledger import doubts, reconcile, unmatched_values
from lossmodel.ingest.profile import Profile, read_profiles
from lossmodel.ingest.reading import PLACE, name_places, read_listing, split_lines
from lossmodel.ingest.rows import LIVE, label
from lossmodel.ingest.segments import name_segments, split_by_segment
from lossmodel.ingest.sources import Source
from lossmodel.ingest.terms import SegmentRows, apply_terms, terms_shown
from lossmodel.ingest.valuations import history_entries, valuations_by_segment
from lossmodel.ingest.window import observed, without_strays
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
    tables: list[str] = field(default_factory=list)  # the files and sheets that `Claims.row` points into
    profiles: dict[str, Profile] = field(default_factory=dict)  # empty without `forecast.profile`

    def place(self, *rows: int) -> str:
        """Values of `Claims.row` in words, such as "claims.csv, row 12"."""
        return name_places(self.tables, rows)

    def write_set_aside(self, path: str | Path) -> None:
        with Path(path).open("wb") as file:
            defuse_formulas(self.set_aside).write_csv(file)


def read_book(config: Config, frame: Any = None) -> Book:
    """Read the config's claim files, or a polars or pandas `frame` in their place."""
    columns = Columns.of(config)
    listing = read_listing(config, columns, frame)
    findings = listing.findings + unmatched_values(listing.rows, config)

    rows = settle_histories(listing.rows, config.claims, listing.tables, listing.id_column)
    listing, config = split_lines(replace(listing, rows=rows.drop("id_hash", strict=False)), config)
    settings, rows, files = config.claims, listing.rows, listing.tables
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
    entries = history_entries(rows, claims, settings)
    if entries is not None:
        firsts = entries.filter(pl.col("place").is_first_distinct())
        claims = claims.with_columns(
            entered=PLACE.replace_strict(firsts["place"], firsts["as_of"], default=None)
        )
    claims, seen = claims.drop(spent, strict=False), None
    if settings.date:
        claims, seen, strays = observed(claims, config, files)
        findings += strays
    parts = split_by_segment(claims, names, config)
    shown = terms_shown(claims, settings) if len(parts) > 1 else None
    # The segments have their own copies, so a large book's memory is freed for them.
    rows = rows.select(name for name in ("source", "row", "reason", "amount", "id") if name in rows.columns)
    listing = replace(listing, rows=rows)
    del claims

    SegmentNames(config, list(parts)).check()
    shared = BookExposure.of(config, seen, list(parts))

    def segment(name: str) -> tuple[SegmentRows, list[Finding]]:
        own, strays = seen, list[Finding]()
        if seen and len(parts) > 1:
            parts[name], own, strays = without_strays(parts[name], config, files)
        terms = with_stated_trend(config.for_segment(name), shared.window[1] if shared.window else None)
        return replace(apply_terms(parts[name], name, terms, files, shown), seen=own), strays

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        read = list(pool.map(segment, list(parts)))
    segments = [one for one, _ in read]
    findings += [finding for _, strays in read for finding in strays] + _evident(segments)

    aside = _set_aside(rows, segments, config, listing.files)
    reconciliation = reconcile(rows, aside, segments, config)
    exposure, of_exposure = shared.by_segment(segments)
    valuations = valuations_by_segment(entries, parts, config)
    profiles, profile_source, of_profile = read_profiles(config, list(parts))
    return Book(
        segments=[segment.claims for segment in segments],
        nil_claims={segment.name: segment.nil_claims for segment in segments},
        reconciliation=reconciliation,
        findings=findings + merged_labels + doubts(reconciliation) + of_exposure + of_profile,
        sources=listing.inputs + ([shared.table.source] if shared.table else []) + profile_source,
        set_aside=aside,
        exposure={name: replace(one, valuations=valuations.get(name)) for name, one in exposure.items()},
        tables=files,
        profiles=profiles,
    )


def _evident(segments: list[SegmentRows]) -> list[Finding]:
    """A finding for each term, which names its segments unless all have it."""
    places: dict[EvidentTerms, list[str]] = {}
    for one in segments:
        for term in EvidentTerms(threshold=one.evident.threshold), EvidentTerms(limit=one.evident.limit):
            places.setdefault(term, []).append(one.name)
    return [
        finding
        for term, names in places.items()
        for finding in term.findings(
            "State claims.threshold to confirm or correct it; null is none.",
            "State claims.limit to confirm or correct it; null is none.",
            "" if len(names) == len(segments) else f" of {listed(names)}",
        )
    ]


def _set_aside(
    rows: pl.DataFrame, segments: list[SegmentRows], config: Config, files: list[str]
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
    file = pl.lit(pl.Series(files)).gather(pl.col("source"))
    aside = pl.concat([rows.filter(~LIVE), claims]).sort("source", "row")
    return aside.select(file.alias("file"), *kept[1:], note.alias("note"))
