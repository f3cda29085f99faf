"""A run's tables, built once for the page and the workbook."""

from dataclasses import dataclass
from typing import Self

from lossmodel.report.changes import change_tables
from lossmodel.report.headline import headline_table
from lossmodel.report.table import Table
from lossmodel.report.tables import book, money, segment_topics
from lossmodel.report.verdict import findings_table, status_table
from lossmodel.results import Results

type Topics = dict[str, list[Table]]


@dataclass(frozen=True)
class Contents:
    results: Results
    summary: list[Table]  # the page lays these out in its own way
    book: Topics
    segments: list[Topics]

    @classmethod
    def of(cls, results: Results) -> Self:
        whole = {
            "Changes": change_tables(results.changes),
            "Data": [book.reconciliation(results), book.segments(results)],
            "Findings": [findings_table([("", finding) for finding in results.findings], "book_findings")],
            "Total": money.totals(results.totals),
            "Study": [book.study_table(results.study)] if results.study else [],
            "Run": book.provenance(results),
        }
        return cls(
            results,
            [status_table(results), headline_table(results)],
            {topic: [table for table in tables if table] for topic, tables in whole.items() if any(tables)},
            [segment_topics(segment) for segment in results.segments],
        )
