"""The columns that a config names, and where a table has them."""

import re
from dataclasses import dataclass
from typing import Self

from lossmodel.config import Config
from lossmodel.config.origin import Keys, Problem
from lossmodel.config.values import suggestion
from lossmodel.ingest.table import Table, column_key

_LAYOUT = ("amount", "lines", "subtract", "negate", "date", "segment", "id", "as_of", "keep", "drop")
FACTS = ("report_date", "settle_date", "event", "covariates")
_CLAIM_ID = r"(claim|clm|loss) ?(id|no|nr|num|number|ref|reference|#)\.?|schaden ?(nr\.?|nummer)"


@dataclass(frozen=True)
class Columns:
    """Column names as the config spells them, by what they hold."""

    named: dict[str, Keys]  # all of them, each with the setting that names it
    terms: list[str]  # deductibles, limits, numeric covariates and the lines' amounts
    money: list[str]  # all that are in one currency and unit
    limits: list[str]
    labels: list[str]
    carried: list[str]  # the labels that stay with a claim: status, event and categories

    @classmethod
    def of(cls, config: Config) -> Self:
        claims = config.claims
        named: dict[str, Keys] = {}
        for key in (*_LAYOUT, *FACTS):
            value = getattr(claims, key) or []
            named |= dict.fromkeys([value] if isinstance(value, str) else value, ("claims", key))
        amounts, limits, carried = list(claims.lines), [], []
        overrides = [(("segments", name), override.claims) for name, override in config.segments.items()]
        for keys, terms in [((), claims), *overrides]:
            for key in ("deductible", "limit"):
                if isinstance(column := getattr(terms, key), str):
                    named.setdefault(column, (*keys, "claims", key))
                    amounts.append(column)
                    limits += [column] * (key == "limit" and column not in claims.summed)
            if terms.development:
                named.setdefault(terms.development.status, (*keys, "claims", "development", "status"))
                carried.append(terms.development.status)
        money = list(dict.fromkeys([*claims.summed, *amounts]))
        for column, kind in claims.covariates.items():
            (carried if kind == "category" else amounts).append(column)
        carried += filter(None, [claims.event])
        labels = list(dict.fromkeys([*claims.segment, *claims.keep, *claims.drop, *claims.negate, *carried]))
        return cls(named, list(dict.fromkeys(amounts)), money, limits, labels, carried)

    def locate(self, table: Table, config: Config) -> dict[str, str]:
        """The position of each column in the table."""
        found = {column: table.positions(column) for column in self.named}
        problems = [
            Problem(self.named[column], _not_one(table, column, len(positions)))
            for column, positions in found.items()
            if len(positions) != 1
        ]
        if problems:
            raise config.origin.refusal(problems)
        for (position,) in found.values():
            if position in table.faults:
                raise table.faults[position]
        return {column: positions[0] for column, positions in found.items()}


def _not_one(table: Table, column: str, count: int) -> str:
    if count:
        return f"{table.name} has {count} columns named {column!r}. Rename all but one"
    names = table.column_names()
    if not names:
        return f"found no header with a column {column!r} in {table.name}. Add a row of column names"
    shown = ", ".join(f"{name:.60}" for name in names[:40]) + ", ..." * (len(names) > 40)
    return f"{table.name} has no column {column!r}.{suggestion(column, names)} Its columns are {shown}"


def evident_id(table: Table) -> str | None:
    """A column whose name says that it identifies claims."""
    return next((name for name in table.header if re.fullmatch(_CLAIM_ID, column_key(name))), None)
