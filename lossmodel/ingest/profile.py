"""The policies to price, from `forecast.profile`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from lossmodel.arrays import Floats
from lossmodel.claims import Category
from lossmodel.config import Config
from lossmodel.config.origin import Problem
from lossmodel.config.schema import label_key
from lossmodel.findings import Finding
from lossmodel.ingest.rows import refuse_rows, term
from lossmodel.ingest.segments import BLANK
from lossmodel.ingest.side import SideTable
from lossmodel.ingest.sources import Source
from lossmodel.ingest.terms import covariates_of

KEYS = ("forecast", "profile")


@dataclass(frozen=True)
class Profile:
    """One segment's policies, with their terms as written."""

    exposure: Floats
    deductible: Floats
    limit: Floats
    covariates: dict[str, Floats | Category]


def read_profiles(config: Config, names: list[str]) -> tuple[dict[str, Profile], list[Source], list[Finding]]:
    """By segment. A table without the segments' columns serves them all."""
    if (settings := config.forecast.profile) is None:
        return {}, [], []
    claims, own = config.claims, {name: config.for_segment(name) for name in names}
    terms = {
        column: getattr(config.forecast, key) is None
        for one in own.values()
        for key in ("deductible", "limit")
        if isinstance(column := getattr(one.claims, key), str)
    }
    needed = [*claims.covariates, *(column for column, unstated in terms.items() if unstated)]
    if not needed:
        problem = "has nothing to tell: the claims have no covariates and no column of terms. Remove it"
        raise config.origin.refusal([Problem(KEYS, problem)])
    numeric = [column for column in needed if claims.covariates.get(column) != "category"]
    if (amount := settings.exposure or next(iter(numeric), None)) is None:
        raise config.origin.refusal(
            [Problem((*KEYS, "exposure"), "is required. Name the column of exposure")]
        )
    table = SideTable(config, KEYS, settings, amount, needed)
    segment = claims.segment if all(map(table.has, claims.segment)) else []
    columns = {column: "linear" for column in terms if column in needed or table.has(column)}
    rows = table.rows({amount: "exposure"}, covariates=columns | claims.covariates, segment=segment)
    rows = rows if settings.exposure else rows.with_columns(amount=1.0)
    checks = {"the exposure is empty or negative. Write 0 for none.": pl.col("amount").fill_null(-1) < 0}
    for column in columns:
        checks[f"{column!r} is negative. Leave the cell empty for none."] = pl.col(term(column)) < 0
    for problem, wrong in checks.items():
        if (faulty := rows.filter(wrong)).height:
            raise refuse_rows(table.names, faulty, problem)

    rows, profiles = rows.filter(pl.col("amount") > 0), {}
    parts = rows.partition_by("segment", as_dict=True) if segment else {(name,): rows for name in names}
    by_key = {label_key(name or BLANK, claims.match_case): part for (name,), part in parts.items()}
    for name in names:
        if (part := by_key.get(label_key(name, claims.match_case))) is None or not part.height:
            problem = f"has no exposure for the segment {name!r}. Add its rows, or drop the segment"
            raise config.origin.refusal([Problem(KEYS, problem)])
        deductible, limit = (
            _term(part, own[name], *pair) for pair in (("deductible", 0.0), ("limit", np.inf))
        )
        if (faulty := part.filter(limit <= deductible * (own[name].claims.basis == "ground_up"))).height:
            raise refuse_rows(
                table.names, faulty, "the limit leaves nothing to pay. An empty cell is no limit."
            )
        profiles[name] = Profile(part["amount"].to_numpy(), deductible, limit, covariates_of(part, claims))
    return profiles, [table.source], table.findings


def _term(rows: pl.DataFrame, config: Config, key: str, none: float) -> Floats:
    setting = getattr(config.claims, key)
    if isinstance(setting, str):
        if term(setting) in rows.columns:
            return rows[term(setting)].fill_null(none).to_numpy()
        setting = getattr(config.forecast, key)
    return np.full(rows.height, none if setting is None else setting)
