"""The reconciliation, its control total, and the doubts that it raises."""

import numpy as np
import polars as pl

from lossmodel.config import Config
from lossmodel.config.origin import Problem
from lossmodel.config.values import suggestion
from lossmodel.findings import Finding
from lossmodel.ingest.amounts import without_dust
from lossmodel.ingest.labels import among
from lossmodel.ingest.rows import LIVE, label
from lossmodel.ingest.terms import SegmentRows
from lossmodel.reconciliation import REASONS, Exclusion, Reconciliation

_NOT_DATA = ["header", "total"]
_NO_MONEY = [*_NOT_DATA, "empty"]
_DOUBTS = {
    "empty": ("Rows with no amount", "Check that they are not claims whose amount is missing or an error."),
    "no_date": ("Claims with no date", "Fill in their dates, or they are missing from the fit."),
    "negative": ("Negative amounts", "If they are recoveries, set claims.id and `rows: transactions`."),
}


def _money(amounts: pl.Series | list[float]) -> float:
    values = np.asarray(amounts.drop_nulls() if isinstance(amounts, pl.Series) else amounts, dtype=float)
    total = values.sum()
    return float(without_dust(total, max(abs(total), values.max(initial=0))))


def reconcile(
    rows: pl.DataFrame, aside: pl.DataFrame, segments: list[SegmentRows], config: Config
) -> Reconciliation:
    groups = {
        reason: group["amount"] for (reason,), group in aside.partition_by("reason", as_dict=True).items()
    }
    counts = {reason: len(groups[reason]) for reason in REASONS if reason in groups}
    used = sum(len(segment.claims) for segment in segments)
    if config.claims.rows == "transactions" and (merged := rows.height - aside.height - used):
        counts["merged"] = merged
    excluded = aside.filter(reason="excluded").partition_by("note", as_dict=True)
    data = rows["amount"]
    if groups.keys() & _NOT_DATA:
        data = data.filter(rows.select(LIVE | ~pl.col("reason").is_in(_NOT_DATA)).to_series())
    control = config.claims.control
    data_rows = len(data)
    if lines := config.claims.lines:  # a row of the file stands here once for each of its lines
        of_data = rows.filter(LIVE | ~pl.col("reason").is_in(_NOT_DATA))
        data_rows = of_data.select(pl.col("source") // len(lines), "row").n_unique()
    reconciliation = Reconciliation(
        rows=rows.height,
        used=used,
        total=_money([segment.total for segment in segments]),
        set_aside=counts,
        set_aside_amounts={
            reason: _money(groups[reason])
            for reason in counts
            if reason in groups and reason not in _NO_MONEY
        },
        file_total=_money(data),
        exclusions=[
            Exclusion(reason=note, rows=group.height, amount=_money(group["amount"]))
            for (note,), group in sorted(excluded.items())
        ],
        censored=sum(np.count_nonzero(segment.claims.censored) for segment in segments),
        modelled_total=_money([segment.claims.loss.sum() for segment in segments]),
        segments={segment.claims.segment: len(segment.claims) for segment in segments},
        control_total=control.total if control else None,
        rows_of_lines=data_rows if lines else None,
    )
    _hold_to_control(reconciliation, data_rows, config)
    return reconciliation


def _hold_to_control(reconciliation: Reconciliation, data_rows: int, config: Config) -> None:
    if (control := config.claims.control) is None:
        return
    what, rows, total = ("the rows read", data_rows, reconciliation.file_total)
    if control.of == "used":
        what, rows, total = ("the claims used", reconciliation.used, reconciliation.total)
    remedy = "Check that the export is complete, or correct the control"
    problems = []
    if control.rows is not None and control.rows != rows:
        message = f"is {control.rows:,}, but {what} number {rows:,}. {remedy}"
        problems.append(Problem(("claims", "control", "rows"), message))
    if control.total is not None and abs(total - control.total) > control.tolerance + 1e-12 * abs(total):
        found = f"{what} add up to {total:,.14g}, a difference of {total - control.total:+,.8g}"
        problems.append(
            Problem(("claims", "control", "total"), f"is {control.total:,.14g}, but {found}. {remedy}")
        )
    if problems:
        raise config.origin.refusal(problems)


def doubts(reconciliation: Reconciliation) -> list[Finding]:
    """What was set aside without the config asking for it: a note, or a warning from 1 row in 20."""
    findings = []
    for reason, (what, remedy) in _DOUBTS.items():
        if count := reconciliation.set_aside.get(reason):
            findings.append(
                Finding(
                    code=f"set_aside_{reason}",
                    level="warning" if reason == "no_date" or 20 * count >= reconciliation.rows else "note",
                    message=f"{what} were set aside: {count:,} of {reconciliation.rows:,} rows.",
                    remedy=remedy,
                )
            )
    if not reconciliation.used:
        remedy = "Check the threshold, the filters and the experience window against the reconciliation."
        findings.append(
            Finding(code="no_claims", level="warning", message="Every row was set aside.", remedy=remedy)
        )
    return findings


def unmatched_values(rows: pl.DataFrame, config: Config) -> list[Finding]:
    """A misspelt value or id would filter nothing. Where the file may fairly lack it, it is only a doubt."""
    settings = config.claims
    lists = [
        (("claims", key, column), column, values)
        for key in ("keep", "drop", "negate")
        for column, values in getattr(settings, key).items()
    ]
    if settings.development:
        lists.append(
            (("claims", "development", "open"), settings.development.status, settings.development.open)
        )
    problems, findings = [], []
    for keys, column, values in lists:
        labels = rows[label(column)]
        found, missing = among(labels, values, settings.match_case)
        for value in missing:
            others = labels.filter(~found).unique().drop_nulls()
            message = f"no row has {value!r} in {column!r}.{suggestion(value, others)}"
            if keys[1] == "keep" and not found.any():
                problems.append(Problem(keys, f"{message} Correct it, or nothing is kept"))
            else:
                text = f"{'.'.join(keys)}: {message}"
                findings.append(
                    Finding(
                        code="unmatched_value", level="warning", message=text, remedy="Correct or remove it."
                    )
                )
    for index, group in enumerate(settings.exclude):
        present = set(rows["id"].filter(rows["id"].is_in(group.ids)))
        if absent := [claim for claim in group.ids if claim not in present]:
            message = f"no row has the id {', '.join(map(repr, absent[:10]))}. Correct it or remove it"
            problems.append(Problem(("claims", "exclude", index, "ids"), message))
    if problems:
        raise config.origin.refusal(problems)
    return findings
