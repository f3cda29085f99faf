"""Which segment each row belongs to."""

from collections import Counter, defaultdict

import polars as pl

from lossmodel.config import Config, limits
from lossmodel.config.origin import Problem
from lossmodel.config.schema import label_key
from lossmodel.config.values import suggestion
from lossmodel.findings import Finding
from lossmodel.ingest.rows import LIVE, label

BLANK = "(blank)"
_FEW = 16  # up to here, a pass for each segment is faster than grouping
_NAMES_NO_SEGMENT = ["header", "total", "filtered", "superseded"]


def name_segments(rows: pl.DataFrame, config: Config) -> tuple[pl.DataFrame, set[str], list[Finding]]:
    """The rows with a `segment` column, null where every label is blank, and the segments that they name."""
    settings = config.claims
    if not settings.segment:
        return rows, {"all"}, []
    counted = LIVE | ~pl.col("reason").is_in(_NAMES_NO_SEGMENT)
    findings: list[Finding] = []
    parts = []
    for column in settings.segment:
        labels = rows.select(pl.col(label(column)).filter(counted).drop_nulls()).to_series()
        spellings = labels.unique()
        _refuse_too_many(len(spellings), config)
        part = pl.col(label(column))
        if len({label_key(text, settings.match_case) for text in spellings}) < len(spellings):
            usual = _usual_spellings(Counter(dict(labels.value_counts().iter_rows())), settings.match_case)
            part = part.cast(pl.String).replace(usual).cast(pl.Categorical)
            pairs = ", ".join(f"{odd!r} as {name!r}" for odd, name in sorted(usual.items())[:5])
            findings.append(
                Finding(
                    code="labels_merged",
                    level="warning",
                    message=f"Labels of {column!r} that differ only in letter case are one segment: {pairs}.",
                    remedy="If they are different segments, set claims.match_case to true.",
                )
            )
        parts.append(part)
    if len(parts) > 1:
        joined = pl.concat_str([part.cast(pl.String).fill_null(BLANK) for part in parts], separator=" / ")
        known = pl.any_horizontal(part.is_not_null() for part in parts)
        parts = [pl.when(known).then(joined).cast(pl.Categorical)]
    rows = rows.with_columns(segment=parts[0])
    names = set(rows.select(pl.col("segment").filter(counted).unique().drop_nulls()).to_series())
    _refuse_too_many(len(names), config)
    return rows, names, findings


def _usual_spellings(counts: Counter[str], match_case: bool) -> dict[str, str]:
    """The commonest spelling for each of the others."""
    alike = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        alike[label_key(text, match_case)].append(text)
    return {odd: usual for usual, *others in alike.values() for odd in others}


def _refuse_too_many(count: int, config: Config) -> None:
    if count > limits.MAX_SEGMENTS:
        message = f"gives {count:,} segments; the most is {limits.MAX_SEGMENTS:,}. Choose a coarser column"
        raise config.origin.refusal([Problem(("claims", "segment"), message)])


def _partition(claims: pl.DataFrame, labels: pl.Series, names: set[str]) -> dict[str, pl.DataFrame]:
    if labels.has_nulls():
        labels, names = labels.fill_null(BLANK), names | {BLANK}
    if len(names) <= _FEW:
        return {name: claims.filter(labels == name).rechunk() for name in names}
    parts = claims.with_columns(segment=labels).rechunk().partition_by("segment", as_dict=True)
    return {name: parts.get((name,), claims.clear()) for name in names}


def split_by_segment(claims: pl.DataFrame, names: set[str], config: Config) -> dict[str, pl.DataFrame]:
    """Every segment's claims, in the order of the names."""
    parts = {}
    if config.claims.segment:
        parts = _partition(claims.drop("segment"), claims["segment"], names)
    if not parts:
        parts["all"] = claims
    keys = {label_key(name, config.claims.match_case) for name in parts}
    problems = [
        Problem(
            ("segments", name),
            f"names no segment.{suggestion(name, parts)} The claims have {', '.join(sorted(parts)[:30])}",
        )
        for name in config.segments
        if label_key(name, config.claims.match_case) not in keys
    ]
    if problems:
        raise config.origin.refusal(problems)
    return dict(sorted(parts.items()))
