"""Rolling forecasts of next year's total on the dated public books, with no trend or exposure stated.

Every model is fitted again at each date. The run's own backtest, which reuses the severity, stands beside it.

Usage: python -m benchmarks.forecast [BOOK ...], with the files in $LOSSMODEL_PUBLIC_CLAIMS
"""

import os
import sys
from pathlib import Path

import numpy as np

from lossmodel import analyse
from lossmodel.config import config_from
from lossmodel.executor import Held, Loaded
from lossmodel.ingest import read_book
from lossmodel.portfolio.validation import cuts, scored
from lossmodel.workflow import Workflow

SETTLED = {"report_date": "ReportDate", "settle_date": "FinDate", "settled_only": True}
BOOKS = {
    "danish_2167": {"claims": {"amount": "Loss", "date": "Date", "threshold": 1}},
    "danish_2492": {"claims": {"amount": "danish", "date": "date"}},
    "secura": {"claims": {"amount": "size", "date": "year", "threshold": 1.2e6}, "experience": {"to": 2000}},
    "wisconsin_property": {"claims": {"amount": "Claim", "date": "Year"}},
    "chicago_liability": {"claims": {"amount": "paid", "date": "year"}},
    "nz_catastrophes": {"claims": {"amount": "OriginalCost", "date": "Year"}},
    "us_hurricanes": {"claims": {"amount": "damage", "date": "year"}},
    "us_hurricanes normalised": {"claims": {"amount": "normalised", "date": "year"}},
    "australian_injury": {"claims": {"amount": "AggClaim", "date": "AccDate", **SETTLED}},
}
LAST_COMPLETE = "us_hurricanes normalised"


def config_of(book: str):
    file = Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"], book.split()[0] + ".csv")
    return config_from(BOOKS[book] | {"claims": BOOKS[book]["claims"] | {"file": str(file)}})


def refitted(config) -> list:
    """Years whose forecast cannot be made, for lack of claims, are left out."""
    rows = []
    for cut in cuts(config, read_book(config)):
        rows += scored(cut, Loaded(Workflow(cut.config, Held.of(cut.book)).priced())).values()
    return rows


def line(name: str, rows: list, reused: list) -> str:
    rules = [np.mean([row.rules[rule] for row in rows]) for rule in rows[0].rules]
    score, short = (np.mean([row.score for row in each]) for each in (rows, reused))
    cells = [name, len(rows), f"{np.mean([row.inside for row in rows]):.0%}", f"{score:.3f}"]
    cells += [*(f"{rule:.3f}" for rule in rules), f"{score / min(rules):.2f}"]
    cells += [f"{np.mean([row.inside for row in reused]):.0%}", f"{short:.3f}"]
    return "| " + " | ".join(map(str, cells)) + " |"


def main(books: list[str]) -> None:
    print("| Book | Years | Inside | Score | All years | Last five | Trend line | Ratio to the best ", end="")
    print("| Inside, reusing the fit | Score, reusing the fit |\n" + "|---" * 10 + "|")
    every, every_reused = [], []
    for book in books or BOOKS:
        rows = refitted(config := config_of(book))
        reused = [
            row for row in analyse(config).segments[0].backtest if row.year in {one.year for one in rows}
        ]
        print(line(book, rows, reused) if rows else f"| {book} | 0 |", flush=True)
        every, every_reused = every + rows, every_reused + reused
        if book == LAST_COMPLETE:
            print(line("All complete files", every, every_reused))
    print(line("All", every, every_reused))


if __name__ == "__main__":
    main(sys.argv[1:])
