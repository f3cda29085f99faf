"""A commented config for a claims file. What the file cannot tell is left as a comment to settle."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lossmodel.config import config_from
from lossmodel.config.claims import ClaimSettings
from lossmodel.findings import InputError
from lossmodel.ingest import read_book
from lossmodel.ingest.sources import open_table
from lossmodel.starter.guess import guess_columns

_ENDING = """
# experience: {from: 2017, to: 2026}   # the observation window; needs claims.date

# Without `models`, the default candidates are fitted and compared.

measures:
  levels: [50%, 90%, 99%, 99.5%]   # VaR and TVaR, per claim
  # limits: [100_000, 1_000_000]
  # layers: [{limit: 4_000_000, attachment: 1_000_000}]
"""


@dataclass(frozen=True)
class Draft:
    text: str
    notes: list[str]  # what was guessed, and what is left to settle
    refusal: InputError | None  # why the config does not run as it stands


def _quoted(text: str) -> str:
    """Text that YAML reads back unchanged, on one line."""
    if re.fullmatch(r"[A-Za-z][\w./-]*", text) and text.lower() not in ("null", "true", "false"):
        return text
    escaped = json.dumps(text, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in escaped)


def _refusal(claims: dict[str, Any]) -> InputError | None:
    try:
        read_book(config_from({"claims": claims}))
    except InputError as refusal:
        return refusal
    return None


def draft_config(file: Path, sheet: str | None = None) -> Draft:
    """`file` is relative to the working folder, where the config will be."""
    table = open_table(file, file.name, ClaimSettings(amount=["amount"], sheet=sheet), wanted=[])
    guess = guess_columns(table)
    amount, *others = guess.amounts
    claims = {"file": file.as_posix(), "amount": amount} | ({"sheet": table.sheet} if table.sheet else {})
    refusal = _refusal(claims)
    alternatives = f" Other columns of numbers: {', '.join(map(_quoted, others[:8]))}." if others else ""
    notes = [f"The amounts are taken from {_quoted(amount)}.{alternatives}"]
    # A guess is switched on only if the claims read with it.
    for key, column in [("id", guess.id), ("date", guess.date), ("limit", guess.limit)]:
        if column and not refusal:
            if problem := _refusal(claims | {key: column}):
                notes.append(f"claims.{key} is left as a comment. {problem}")
            else:
                claims[key] = column
    if guess.deductible:
        notes.append(
            f"If {_quoted(guess.deductible)} holds deductibles, set claims.deductible and claims.basis."
        )

    def line(key: str, example: str, comment: str, column: str | None = None) -> str:
        setting = f"{key}: {_quoted(column) if column else example}"
        setting = f"{key}: {_quoted(claims[key])}" if key in claims else f"# {setting}"
        return f"  {setting:<30}  # {comment}"

    lines = [
        "# `lossmodel check lossmodel.yaml` shows how the claims are read, and `lossmodel run` fits them.",
        f"name: {_quoted(re.sub(r'[^\w-]+', '_', file.stem)[:50].strip('_') or 'claims')}",
        "# currency: EUR",
        "",
        "claims:",
        line("file", "", "relative to this file"),
        *([line("sheet", "", "the worksheet")] if table.sheet else []),
        line("amount", "", f"or a list of columns to add up.{alternatives}".rstrip(".")),
        line("date", "loss_date", "a column of loss dates or years", guess.date),
        line("segment", "line", "one fit for each value; may be a list", next(iter(guess.segments), None)),
        line("threshold", "25_000", "set it if smaller losses were not collected, or should not be fitted"),
        line("deductible", "500", "a column or a number; needs basis", guess.deductible),
        line("basis", "ground_up", "ground_up: the amount is the whole loss; payment: after the deductible"),
        line("limit", "1_000_000", "a column or a number; a claim that reaches it is censored", guess.limit),
        line("id", "claim_id", "the column that identifies a claim", guess.id),
        line("rows", "transactions", "where ids repeat: transactions, snapshots (with as_of) or claims"),
        line("decimal", "comma", "point or comma, where 1.234 could be read two ways"),
        line("date_order", "dmy", "dmy, mdy or ymd, where 03/04/2020 could be read two ways"),
    ]
    return Draft("\n".join(lines) + "\n" + _ENDING, notes, refusal)
