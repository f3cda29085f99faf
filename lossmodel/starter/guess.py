"""Which column of an unseen claims file holds what, judged by names and by the first rows."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from lossmodel.findings import InputError
from lossmodel.ingest.columns import evident_id
from lossmodel.ingest.spelling import read_both_ways, share_of_numbers
from lossmodel.ingest.table import Table, column_key

# Each list runs from the surest name to the least sure.
_AMOUNT = [
    r"ultimate|(total|gross) ?incurred|incurred ?total",
    r"incurred|incurrido|aufwand|claim charge|^charge",
    r"settle|award",
    r"amount|amt|betrag|importe|montant|severity",
    r"loss|claim|size|cost|damage|schaden|siniestro|sinistre",
    r"paid|payment|indemnity",
]
_ASKED = r"demand|claimed|request|sought|asked|billed|submitted|offer|initial|forderung|r.clam"
_RECOVERY = r"recover|recour|subrog|salvage|regress"
_RESERVE = r"reserve|outstanding|\bo/?s\b"
_NOT_THE_LOSS = rf"{_ASKED}|{_RECOVERY}|{_RESERVE}|\bfees?\b|expense|alae"
_DATE = r"date|datum|fecha|\b(dt|day|dol|doa|data)\b"
_YEAR = r"year|jahr|a\u00f1o|ann\u00e9e|\b(ay|fy|yr|quarter|month|period)\b"
_LOSS = r"loss|\bacc(id\w*)?\b|occur|event|incident|injury|schaden|sinist|siniestro|surven|^(dol|doa|ay)$"
_REPORT = r"repor|\brpt\b|notif|advi[sc]e|received|filed|filing|lodge|regist|meld|d.clar|fnol|\bopen"
_SETTLE = r"clos|settle|\bfin(al\w*)?\b|resol|dispos|cl.tur"
_NOT_OF_LOSS = (
    rf"{_REPORT}|{_SETTLE}|birth|\bdob\b|valu|as (of|at)|paid|payment|transaction|incept|expir|policy|vehicle"
    r"|extract|export|snapshot|\b(run|load)|creat|updat|modif|entry|entered|process|effective|buil|construct"
)
_DEDUCTIBLE = r"deduct|^ded\b|excess|retention|franchise|franquicia|selbstbehalt"
_INSURED = r"insured|\b(tiv|tsi|si)\b|versicherungssumme|assur.e|asegurada"
_OTHER = r"\b(id|no|nr|num|number|ref|code|count|age|zip|premium|exposure)\b|(?<!pa)id$|nummer|#"
_STATUS = r"status|statut|estado|\b(is )?(open|closed)\b"
_LOOKS_LIKE_A_DATE = r"^(\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.](19|20)?\d\d)\b"
_MOST_PARTS = 8


@dataclass(frozen=True)
class Guess:
    """For each role, the columns that could have it, the likeliest first."""

    amounts: list[str]
    dates: list[str]  # of loss
    other_dates: list[str]
    ids: list[str]
    limits: list[str]
    deductibles: list[str]
    insured: list[str]
    reported: list[str]
    settled: list[str]
    statuses: list[str]
    recoveries: list[str]
    reserves: list[str]
    segments: list[str]
    lines: list[str]  # amounts that add up to the first of `amounts`


def _words(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))  # dateOfLoss


def _named(names: list[str], *patterns: str) -> list[str]:
    found = [name for pattern in patterns for name in names if re.search(pattern, _words(name))]
    return list(dict.fromkeys(found))


def _without(names: list[str], others: list[str]) -> list[str]:
    return [name for name in names if name not in others]


def guess_columns(table: Table) -> Guess:
    columns = {
        name: table.sample[table.positions(name)[0]]
        for name in table.column_names()
        if len(table.positions(name)) == 1 and table.positions(name)[0] not in table.faults
    }
    if not columns:
        raise InputError(f"{table.name}: found no header. Add a row of column names above the claims.")
    cells = {name: column.drop_nulls() for name, column in columns.items()}
    names = list(cells)
    dated = _dated(cells)
    numeric = [name for name in _without(names, dated) if share_of_numbers(cells[name]) >= 0.5]
    ids = [name for name in names if name == " ".join((evident_id(table) or "").split())]
    deductibles, limits, insured = (_named(numeric, pattern) for pattern in (_DEDUCTIBLE, "limit", _INSURED))
    insured = _without(insured, _named(insured, r"loss|claim|\b(id|age|no)\b"))
    free = _without(numeric, [*deductibles, *limits, *insured, *ids, *_named(names, _OTHER)])
    # Of columns that are named alike, amounts are the most varied. A row number varies too, but by ones.
    free.sort(key=lambda name: -_variety(cells[name]))
    likely = _without(free, _named(free, _NOT_THE_LOSS))
    total, parts = _total_and_parts({name: columns[name] for name in names if name in free})
    amounts = [*_named(likely, *_AMOUNT[:2]), *total, *_named(likely, *_AMOUNT), *likely, *free]
    amounts = list(dict.fromkeys(amounts)) or _without(numeric, ids)
    if not amounts:
        raise InputError(
            f"{table.name}: found no column of amounts among {', '.join(names)}. Check the file."
        )
    of_loss = _without(dated, _named(dated, _NOT_OF_LOSS))
    # One day for all claims is the day of the export.
    varied = [name for name in of_loss if cells[name].n_unique() > 1 or len(cells[name]) == 1]
    dates = list(dict.fromkeys([*_named(of_loss, _LOSS), *varied, *_named(of_loss, _YEAR)]))
    few = [name for name in names if 1 < cells[name].n_unique() <= min(50, len(cells[name]) // 2)]
    statuses = _named(_without(names, dated), _STATUS)
    of_one_claim = _named(parts, rf"{_NOT_THE_LOSS}|{_AMOUNT[-1]}|\bnet\b")
    return Guess(
        amounts=amounts,
        dates=dates,
        other_dates=_without(dated, dates),
        ids=ids,
        limits=limits,
        deductibles=deductibles or _named(names, _DEDUCTIBLE),
        insured=insured,
        reported=_named(dated, _REPORT),
        settled=_named(dated, _SETTLE),
        statuses=statuses,
        recoveries=_without(_named(free, _RECOVERY), amounts[:1]),
        reserves=[] if _named(amounts[:1], *_AMOUNT[:2]) or total else _named(amounts[1:], _RESERVE),
        segments=_without(few, [*numeric, *dated, *statuses]),
        lines=[] if of_one_claim else parts,
    )


def _dated(cells: dict[str, pl.Series]) -> list[str]:
    """Days before years. "Paid to date" has a date's name, but holds amounts."""
    names = list(cells)
    spelt = [
        name for name in names if cells[name].str.contains(_LOOKS_LIKE_A_DATE).sum() > len(cells[name]) / 2
    ]
    days = _without(_named(names, _DATE), _named(names, r"to date"))
    years = [
        name
        for name in _named(names, _YEAR)
        if cells[name].str.contains(r"^\D*(19|20)\d\d(\d\d|\.0)?$|\d[-/Q]|[A-Za-z]\W*\d").sum()
        > len(cells[name]) / 2
    ]
    return list(dict.fromkeys([*days, *spelt, *years]))


def _total_and_parts(columns: dict[str, pl.Series]) -> tuple[list[str], list[str]]:
    """A column that is the sum of two or more others in nearly every row, and those others."""
    values = {
        name: read_both_ways(cells).select(pl.coalesce("point", "comma", 0.0)).to_series().to_numpy()
        for name, cells in list(columns.items())[-_MOST_PARTS - 1 :]
    }
    names = [name for name in values if values[name].any()]
    for total in _without(names, _named(names, _NOT_THE_LOSS)):
        for count in range(len(names) - 1, 1, -1):
            for parts in combinations(_without(names, [total]), count):
                if np.isclose(sum(values[part] for part in parts), values[total], rtol=1e-3).mean() > 0.98:
                    return [total], list(parts)
    return [], []


def _variety(cells: pl.Series) -> int:
    counts_rows = (cells.cast(pl.Int64, strict=False).diff() == 1).sum() > len(cells) / 2
    return 0 if counts_rows else cells.n_unique()
