"""Which column of an unseen claims file holds what, judged by names and by the first rows."""

import re
from dataclasses import dataclass

import polars as pl

from lossmodel.findings import InputError
from lossmodel.ingest.columns import evident_id
from lossmodel.ingest.spelling import share_of_numbers
from lossmodel.ingest.table import Table, column_key

_ROWS = 2_000
# Each list runs from the surest name to the least sure.
_AMOUNT = [
    r"ultimate|(total|gross) ?incurred|incurred ?total",
    r"incurred|incurrido|aufwand",
    r"amount|amt|betrag|importe|montant|severity",
    r"loss|claim|size|cost|schaden|siniestro|sinistre",
    r"paid|payment|indemnity",
]
_DATE = [
    r"(loss|accident|occurrence|event|incident) ?(date|dt|year)|date of loss|^(dol|ay)$",
    r"date|datum|fecha",
]
_DATE += [r"year|jahr|a\u00f1o|ann\u00e9e"]
_DEDUCTIBLE = [r"deduct|^ded\b|excess|retention|franchise|franquicia|selbstbehalt"]
_LIMIT = [r"limit"]
_OTHER = [r"\b(id|no|nr|num|number|ref|code|count|age|zip|premium|exposure|insured)\b|(?<!pa)id$|nummer|#"]
_NOT_OF_LOSS = [
    r"birth|report|notif|clos|settle|valu|as of|paid|payment|transaction|incept|expir|policy|vehicle"
]


@dataclass(frozen=True)
class Guess:
    amounts: list[str]  # the likeliest first
    date: str | None
    id: str | None
    deductible: str | None
    limit: str | None
    segments: list[str]


def _ranked(names: list[str], patterns: list[str]) -> list[str]:
    found = [name for pattern in patterns for name in names if re.search(pattern, column_key(name))]
    return list(dict.fromkeys(found))


def guess_columns(table: Table) -> Guess:
    sample = table.select([pl.all().cast(pl.String)], rows=_ROWS)
    named = table.column_names()
    cells = {
        name: sample[table.positions(name)[0]].drop_nulls()
        for name in named
        if len(table.positions(name)) == 1
    }
    if not cells:
        raise InputError(f"{table.name}: found no header. Add a row of column names above the claims.")
    names = list(cells)
    numeric = [name for name in names if share_of_numbers(cells[name]) >= 0.5]
    deductibles, limits, dates = (
        _ranked(numeric, _DEDUCTIBLE),
        _ranked(numeric, _LIMIT),
        _ranked(names, _DATE),
    )
    taken = {*deductibles, *limits, *dates, *_ranked(names, _OTHER), evident_id(table)}
    # Of columns that are named alike, amounts are the most varied. A row number varies too, but by ones.
    free = sorted((name for name in numeric if name not in taken), key=lambda name: -_variety(cells[name]))
    amounts = list(dict.fromkeys([*_ranked(free, _AMOUNT), *free]))
    amounts = amounts or [name for name in numeric if name not in {*dates, evident_id(table)}]
    if not amounts:
        raise InputError(
            f"{table.name}: found no column of amounts among {', '.join(names)}. Check the file."
        )
    loss_dates = [name for name in dates if name not in _ranked(dates, _NOT_OF_LOSS)]
    few = [name for name in names if 1 < cells[name].n_unique() <= min(50, len(cells[name]) // 2)]
    return Guess(
        amounts=amounts,
        date=next(iter(loss_dates), None),
        id=evident_id(table),
        deductible=next(iter(deductibles), None),
        limit=next(iter(limits), None),
        segments=[name for name in few if name not in numeric and name not in dates],
    )


def _variety(cells: pl.Series) -> int:
    counts_rows = (cells.cast(pl.Int64, strict=False).diff() == 1).sum() > len(cells) / 2
    return 0 if counts_rows else cells.n_unique()
