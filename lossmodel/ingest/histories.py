"""From rows to one row for each claim: repeated ids, snapshots and transactions."""

import numpy as np
import polars as pl

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.values import last_day
from lossmodel.ingest.amounts import without_dust
from lossmodel.ingest.rows import LIVE, filtered_out, label, refuse_rows, set_aside


def settle_histories(
    rows: pl.DataFrame, settings: ClaimSettings, files: list[str], id_column: str | None
) -> pl.DataFrame:
    """Sets aside the rows that a later one replaces or that follow the valuation date."""
    if settings.rows == "transactions":
        rows = _without_empty_claims(rows)
    if settings.rows in ("snapshots", "transactions"):
        _refuse_empty(rows, "id", settings.id, files)
    if settings.rows == "snapshots" or (settings.valuation and settings.as_of):
        _refuse_empty(rows, "as_of", settings.as_of, files)
    if settings.valuation and settings.as_of:
        rows = set_aside(rows, pl.col("as_of") > last_day(settings.valuation), "after_valuation")
    if settings.rows == "snapshots":
        rows = _latest_snapshots(rows, settings, files)
    elif settings.rows == "transactions" and settings.valuation:
        rows = _without_empty_claims(rows)
    elif settings.rows is None and id_column:
        _refuse_repeats(rows, id_column, files)
    return rows


def _without_empty_claims(rows: pl.DataFrame) -> pl.DataFrame:
    if not rows["amount"].has_nulls():
        return rows
    return set_aside(rows, ~(LIVE & pl.col("amount").is_not_null()).any().over("id"), "empty")


def _refuse_empty(rows: pl.DataFrame, role: str, column: str | None, files: list[str]) -> None:
    if (empty := rows.filter(LIVE, pl.col(role).is_null())).height:
        raise refuse_rows(files, empty, f"{column!r} is empty, but claims.{role} needs it. Fill it in.")


def _refuse_repeats(rows: pl.DataFrame, column: str, files: list[str]) -> None:
    # Sorting hashes is several times faster than grouping text.
    key = "id" if "id" in rows.columns else "id_hash"
    known = pl.col(key).is_not_null() if key == "id" else pl.col(key) != pl.Series([""]).hash()[0]
    candidates = rows.lazy().filter(LIVE, known)
    hashes = (
        candidates.select(pl.col(key).hash()).collect(engine="streaming").to_series().to_numpy(writable=True)
    )
    hashes.sort()
    if not (hashes[1:] == hashes[:-1]).any():
        return
    repeats = candidates.select("source", "row", key).filter(pl.col(key).is_duplicated()).collect()
    if repeats.height:
        first = repeats.filter(pl.col(key) == repeats[key][0])
        others = dict.fromkeys(files[source] for source in first["source"] if source != first["source"][0])
        raise refuse_rows(
            files,
            first,
            f"one {column!r} is on several rows{''.join(f', also in {file}' for file in list(others)[:3])} "
            f"({repeats[key].n_unique():,} of them repeat). Name the column in claims.id, and set "
            "claims.rows to snapshots (keep the latest), transactions (sum them) or claims (fit every row).",
        )


def _latest_snapshots(rows: pl.DataFrame, settings: ClaimSettings, files: list[str]) -> pl.DataFrame:
    latest = pl.when(LIVE).then("as_of").max().over("id")
    rows = set_aside(rows, pl.col("as_of") < latest, "superseded")
    live = rows.filter(LIVE)
    if live["id"].n_unique() < live.height:
        versions = live.unique(pl.exclude("source", "row"), keep="first", maintain_order=True)
        if (rivals := versions.filter(pl.col("id").is_duplicated())).height:
            claim = rivals["id"][0]
            raise refuse_rows(
                files,
                rivals.filter(id=claim),
                f"claim {claim!r} has different snapshots on its latest {settings.as_of!r}. "
                "Delete all but one, or set claims.rows to transactions if they add up.",
            )
        rows = set_aside(rows, ~pl.when(LIVE).then("id").is_first_distinct(), "superseded")
    # Only now, or an earlier snapshot that passes the filter would stand in for a latest that does not.
    rows = set_aside(rows, filtered_out(rows, settings), "filtered")
    return set_aside(rows, pl.col("amount").is_null(), "empty")


def sum_transactions(rows: pl.DataFrame, settings: ClaimSettings, files: list[str]) -> pl.DataFrame:
    """One row for each id, at the place of its first. Its terms may stand on any of its rows."""
    fixed = [
        name for name in rows.columns if name in ("first", "last", "segment") or name.startswith("term:")
    ]
    filters = {label(name) for name in [*settings.segment, *settings.keep, *settings.drop, *settings.negate]}
    statuses = [name for name in rows.columns if name.startswith(("label:", "reported", "settled"))]
    if settings.as_of:
        rows = rows.sort("as_of", maintain_order=True)
    else:
        fixed += [name for name in statuses if name not in filters]
    claims = rows.group_by("id", maintain_order=True).agg(
        pl.col("source", "row", "reason").first(),
        pl.col("amount").sum(),
        pl.col("amount").abs().sum().alias("gross"),
        *(pl.col(name).last(ignore_nulls=True) for name in dict.fromkeys(fixed + statuses)),
        *(_varies(name).alias(f"varies {name}") for name in fixed),
    )
    for name in fixed:
        if (torn := claims.filter(pl.col(f"varies {name}"))).height:
            columns = {"first": settings.date, "last": settings.date, "segment": " / ".join(settings.segment)}
            what = columns.get(name) or name.partition(":")[2]
            raise refuse_rows(
                files,
                rows.filter(id=torn["id"][0]),
                f"the transactions of claim {torn['id'][0]!r} differ in {what!r}, of which a claim has one. "
                "Correct them. The date of each transaction goes in claims.as_of, not in claims.date.",
            )
    amounts = without_dust(claims["amount"].to_numpy(), np.asarray(claims["gross"]))
    return claims.select(rows.drop("as_of", strict=False).columns).with_columns(amount=amounts)


def _varies(name: str) -> pl.Expr:
    codes = pl.col(name).to_physical()
    return codes.min() != codes.max()
