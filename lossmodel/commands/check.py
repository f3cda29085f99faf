"""`lossmodel check`: read a config and its claims, and fit nothing."""

import json as json_text
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from lossmodel.claims import Claims
from lossmodel.config import Config, load_config
from lossmodel.findings import Finding, InputError
from lossmodel.reconciliation import Reconciliation

if TYPE_CHECKING:
    from lossmodel.ingest import Book

_SEGMENTS_SHOWN = 30


def check(config: Path, *, json: bool = False, set_aside: Path | None = None) -> None:
    """Read the config and the claims, and print the reconciliation.

    Parameters
    ----------
    config
        The config file.
    json
        Print the reconciliation as JSON.
    set_aside
        Write the rows that were set aside, with their reasons, to this new CSV file.
    """
    settings = load_config(config)
    from lossmodel.ingest import read_book  # after the config, whose errors need not wait for polars

    book = read_book(settings)
    _try_priors(book, settings)
    if set_aside:
        try:
            set_aside.touch(exist_ok=False)
            book.write_set_aside(set_aside)
        except OSError as error:
            raise InputError(f"{set_aside}: {error.strerror}. Name a new file for --set-aside.") from None
    if json:
        print(json_text.dumps({"format": 1, "claims": book.reconciliation.model_dump(mode="json")}, indent=2))
    else:
        _show(book.reconciliation, settings.currency)
    _show_findings(book.findings, Console(stderr=json))
    if settings.schedule:
        Console(stderr=json).print(_printable(settings.schedule.preview()), soft_wrap=True)


def _try_priors(book: "Book", config: Config) -> None:
    """Stops where a run would: on priors that no model can meet. Most configs are spared the imports."""
    for claims in book.segments:
        if len(claims) and _may_contradict(config.for_segment(claims.segment), claims):
            from lossmodel.portfolio.plan import SegmentInput, plan_segment
            from lossmodel.portfolio.priors import model_priors

            with np.errstate(all="ignore"):
                next(model_priors(plan_segment(SegmentInput.of(book, claims, config))), None)


def _may_contradict(config: Config, claims: Claims) -> bool:
    """Weak priors meet views of any one quantile that lies among the claims."""
    stated = {
        name for model in (config.models or {}).values() for part in model.components for name in part.priors
    }
    opinions = [opinion for opinion in config.opinions if opinion.at is not None]
    if len({(one.quantity, one.at) for one in opinions}) != 1 or stated:
        return bool(opinions) or "weight" in stated
    values = [value for one in opinions if one.quantity == "var" for _, value in one.points[:1]]
    return not any(claims.loss.min() < value < claims.loss.max() for value in values)


def reconciliation_table(reconciliation: Reconciliation, currency: str | None) -> Table:
    heading = Text(f"Amount, {currency}" if currency else "Amount")
    table = Table("", Column("Rows", justify="right"), Column(heading, justify="right"), box=None)
    for label, rows, amount in reconciliation.lines():
        table.add_row(_printable(label), f"{rows:,}", "" if amount is None else f"{amount:,.2f}")
    return table


def _printable(text: str) -> Text:
    """Free of markup, and of characters that the terminal's encoding lacks."""
    encoding = Console().encoding
    return Text(text.encode(encoding, "backslashreplace").decode(encoding))


def _show(reconciliation: Reconciliation, currency: str | None) -> None:
    console = Console()
    console.print(reconciliation_table(reconciliation, currency and _printable(currency).plain))
    if list(reconciliation.segments) != ["all"]:
        table = Table("Segment", Column("Claims", justify="right"), box=None)
        for name, count in list(reconciliation.segments.items())[:_SEGMENTS_SHOWN]:
            table.add_row(_printable(name), f"{count:,}")
        if (more := len(reconciliation.segments) - _SEGMENTS_SHOWN) > 0:
            table.add_row(f"and {more:,} more")
        console.print("", table)


def _show_findings(findings: list[Finding], console: Console) -> None:
    for finding in findings:
        text = f"{finding.level.capitalize()}: {finding.message} {finding.remedy}"
        console.print(_printable(text), soft_wrap=True)
