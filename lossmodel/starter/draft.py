"""A commented config for a claims file. What the file cannot tell is left as a comment to settle."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lossmodel.config import config_from
from lossmodel.config.claims import ClaimSettings
from lossmodel.findings import InputError
from lossmodel.formatting import counted
from lossmodel.ingest import read_book
from lossmodel.ingest.money import multiples
from lossmodel.ingest.sources import open_tables
from lossmodel.ingest.table import Table
from lossmodel.ingest.workbook import EVERY_SHEET, resembles
from lossmodel.starter.guess import Guess, guess_columns

# Sheets with such titles show the same claims again.
_ANOTHER_VIEW = r"(?i)summary|pivot|\b(totals?|all|gross|net|copy|old|backup|combined|gesamt|alle)\b"
_ENDING = """
# experience: {from: 2017, to: 2026}   # the observation window; needs claims.date

# Without `models`, the default candidates are fitted and averaged.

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


def _listed(names: list[str]) -> str:
    return ", ".join(map(_quoted, names[:12])) + ", ..." * (len(names) > 12)


def _as_yaml(value: str | list[str]) -> str:
    return _quoted(value) if isinstance(value, str) else f"[{', '.join(map(_quoted, value))}]"


def _longest_with_amounts(tables: list[Table]) -> tuple[Table, Guess]:
    refusals = []
    for table in sorted(tables, key=lambda table: -table.height) if len(tables) > 1 else tables:
        try:
            return table, guess_columns(table)
        except InputError as refusal:
            refusals.append(refusal)
    raise next(iter(tables[0].faults.values()), refusals[0])


def _sheets(tables: list[Table], main: Table, amount: str) -> tuple[list[str], str]:
    """The sheets that hold claims, and a note that names the others too."""

    def is_more(table: Table) -> bool:
        again = re.search(_ANOTHER_VIEW, f"{table.sheet} {main.sheet}")
        return resembles(table, main) and bool(table.positions(amount)) and not again

    def described(some: list[Table]) -> str:
        return ", ".join(f"{_quoted(str(table.sheet))} ({counted(table.height, 'row')})" for table in some)

    chosen = [table for table in tables if table is main or is_more(table)]
    left = [table for table in tables if table not in chosen]
    note = f"sheet: {described(chosen)}." + (f" Not read: {described(left)}." if left else "")
    return [str(table.sheet) for table in chosen], note


def draft_config(file: Path, sheet: str | None = None) -> Draft:
    """`file` is relative to the working folder, where the config will be."""
    tables = open_tables(file, file.name, ClaimSettings(amount=["amount"], sheet=[sheet or EVERY_SHEET]), [])
    table, guess = _longest_with_amounts(tables)
    claims: dict[str, Any] = {"file": file.as_posix(), "amount": guess.amounts[0]}
    notes = []
    if table.sheet:
        sheets, note = _sheets(tables, table, claims["amount"])
        claims["sheet"] = sheets if len(sheets) > 1 else table.sheet
        notes.append(note)
    if factors := multiples(table, table.positions(claims["amount"])):
        claims["units"] = "ones"
        notes.append(
            f"units: ones. The amounts are multiplied by {max(factors.values()):,}, as the file says."
        )
    notes.append(_choice("amount", guess.amounts, "Other columns of numbers"))

    guessed = {"id": guess.ids, "date": guess.dates, "limit": guess.limits}
    choices = {key: columns[0] for key, columns in guessed.items() if columns}
    doubt = _refusal(claims | choices)
    refusal = _refusal(claims) if doubt and choices else doubt
    # A guess is switched on only if the claims read with it.
    for key, column in choices.items():
        if problem := doubt and not refusal and _refusal(claims | {key: column}):
            notes.append(f"{key}: {_quoted(column)} is left as a comment. {problem}")
        else:
            claims[key] = column
            notes.append(_choice(key, guessed[key] + guess.other_dates * (key == "date"), "Not chosen"))
    if not guess.dates:
        others = f" These seem to be other dates: {_listed(guess.other_dates)}." if guess.other_dates else ""
        notes.append(f"date: found no dates of loss, which figures for a year need.{others}")
    offers = _offers(guess)
    unused = [(key, value) for key, value, _, found in offers if found and not _is_on(claims, key, value)]
    if seen := [f"  {key}: {value}" for key, value in unused if key not in guessed]:
        notes += ["Also seen, and left as comments for you to switch on:", *seen]
    return Draft(_text(file, claims, offers), notes, refusal)


def _is_on(claims: dict[str, Any], key: str, value: str) -> bool:
    return key in claims and value == _as_yaml(claims[key])


def _choice(key: str, columns: list[str], others: str) -> str:
    return f"{key}: {_quoted(columns[0])}." + (f" {others}: {_listed(columns[1:])}." if columns[1:] else "")


def _offers(guess: Guess) -> list[tuple[str, str, str, bool]]:
    """Each setting's key, value and comment, and whether the value is from the file or only an example."""
    offers = []

    def offer(key: str, columns: list[str], comment: str, example: str = "", form: str = "{}") -> None:
        if columns or example:
            rivals = f". Or {_listed(columns[1:])}" if columns[1:] else ""
            value = form.format(_quoted(columns[0])) if columns else example
            offers.append((key, value, comment + rivals, bool(columns)))

    offer("amount", guess.amounts, "a column, or a list of columns to add up")
    if guess.reserves:
        incurred = _as_yaml([guess.amounts[0], guess.reserves[0]])
        offers.append(
            ("amount", incurred, "in place of the line above, if that leaves out the reserve", True)
        )
    if guess.lines:
        offers.append(("lines", _as_yaml(guess.lines), "in place of amount: a segment for each column", True))
    offer("subtract", guess.recoveries, "if the amount is before these recoveries")
    offer("date", guess.dates, "a column of loss dates or years", "loss_date")
    offer("report_date", guess.reported, "to allow for claims that are not yet reported; needs date")
    offer("settle_date", guess.settled, "add `settled_only: true` if open claims are not in the file")
    offer("keep", guess.statuses, "to use only some statuses; write yours", form="{{{}: [closed]}}")
    offer("segment", guess.segments, "one fit for each value; may be a list", "line")
    offer("threshold", [], "set it if smaller losses were not collected, or should not be fitted", "25_000")
    offer("deductible", guess.deductibles, "a column or a number; needs basis", "500")
    offer("basis", [], "ground_up: the amount is the whole loss; payment: after the deductible", "ground_up")
    offer("limit", guess.limits, "a column or a number; a claim that reaches it is censored", "1_000_000")
    offer("covariates", guess.insured, "claim size may grow with the sum insured", form="{{{}: log}}")
    offer("id", guess.ids, "the column that identifies a claim", "claim_id")
    offer("rows", [], "where ids repeat: transactions, snapshots (with as_of) or claims", "transactions")
    offer("decimal", [], "point or comma, where 1.234 could be read two ways", "comma")
    offer("date_order", [], "dmy, mdy or ymd, where 03/04/2020 could be read two ways", "dmy")
    return offers


def _text(file: Path, claims: dict[str, Any], offers: list[tuple[str, str, str, bool]]) -> str:
    fixed = {
        "file": "relative to this file",
        "sheet": 'a worksheet, a list of them, or "*" for all that have the columns',
        "units": "ones multiplies thousands and millions out; as_written leaves them",
    }
    settings = [
        (key, _as_yaml(claims[key]), comment, True) for key, comment in fixed.items() if key in claims
    ]
    lines = [
        "# `lossmodel check lossmodel.yaml` shows how the claims are read, and `lossmodel run` fits them.",
        f"name: {_quoted(re.sub(r'[^\w-]+', '_', file.stem)[:50].strip('_') or 'claims')}",
        "# currency: EUR",
        "",
        "claims:",
    ]
    for key, value, comment, _ in settings + offers:
        setting = f"{key}: {value}" if _is_on(claims, key, value) else f"# {key}: {value}"
        lines.append(f"  {setting:<30}  # {comment}")
    return "\n".join(lines) + "\n" + _ENDING
