"""What a claim carries beside its amount: later dates, event and covariates. Impossible ones are refused."""

import re

import polars as pl

from lossmodel.config.claims import ClaimSettings
from lossmodel.config.schema import label_key
from lossmodel.findings import Finding
from lossmodel.ingest.rows import LIVE, label, refuse_rows, term
from lossmodel.ingest.spelling import NO_VALUE
from lossmodel.ingest.table import name_rows

_NO_EVENT = r"0+|n|no|false|unknown|(no[nt]?)[- ]?(cat|event)\w*|attritional|#error"
_LONGEST_EVENT = 366  # days


def with_sound_facts(
    rows: pl.DataFrame, settings: ClaimSettings, files: list[str]
) -> tuple[pl.DataFrame, list[Finding]]:
    for column, kind in settings.covariates.items():
        if kind == "log":
            rows = _loggable(rows, column, settings, files)
        elif kind == "category" and column not in settings.segment:
            rows = rows.with_columns(_respelt(rows[label(column)], settings.match_case))
    if not settings.event or settings.event in settings.segment:
        return rows, []
    rows = rows.with_columns(_respelt(rows[label(settings.event)], settings.match_case, events=True))
    return rows, _lasting_events(rows, settings.event, files) if settings.date else []


def _loggable(rows: pl.DataFrame, column: str, settings: ClaimSettings, files: list[str]) -> pl.DataFrame:
    """Exports write 0 for an unknown sum insured."""
    value = pl.col(term(column))
    if (negative := rows.filter(LIVE, value < 0)).height:
        problem = (
            f"{column!r} is negative, so it has no log. Correct it, or make it linear in claims.covariates."
        )
        raise refuse_rows(files, negative, problem)
    return rows if column == settings.limit else rows.with_columns(value.replace(0.0, None))


def _respelt(labels: pl.Series, match_case: bool, events: bool = False) -> pl.Series:
    """Each label in its commonest spelling. "n/a" or 0 must not make one event of all ordinary claims."""
    usual: dict[str, str] = {}
    changes: dict[str, str | None] = {}
    counts = labels.drop_nulls().cast(pl.String).rename("label").value_counts()
    for text in counts.sort("count", "label", descending=[True, False])["label"]:
        if events and (text.lower() in NO_VALUE or re.fullmatch(_NO_EVENT, text.lower())):
            changes[text] = None
        elif usual.setdefault(key := label_key(text, match_case), text) != text:
            changes[text] = usual[key]
    return labels.cast(pl.String).replace(changes).cast(pl.Categorical) if changes else labels


def _lasting_events(rows: pl.DataFrame, column: str, files: list[str]) -> list[Finding]:
    event = pl.col(label(column))
    days = (pl.col("first").max() - pl.col("first").min()).dt.total_days().over(event)
    lasting = rows.select("source", "row", "reason", "first", event).filter(LIVE, event.is_not_null())
    if (lasting := lasting.filter(days > _LONGEST_EVENT)).is_empty():
        return []
    source = lasting["source"][0]
    return [
        Finding(
            code="lasting_event",
            level="warning",
            message=f"{name_rows(files[source], lasting.filter(source=source)['row'])}: claims more than a "
            f"year apart share a value of {column!r}, and so count as one event.",
            remedy="If the column is a flag, or its codes are used again, give each event a code of its own.",
        )
    ]
