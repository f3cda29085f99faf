"""A run's tables, built once for the pages and the workbook."""

from dataclasses import dataclass
from typing import Self

from lossmodel.report.headline import Headlines
from lossmodel.report.overview import headline_table
from lossmodel.report.table import Table, stacked
from lossmodel.report.tables import Topics, answer, book, capital, changes, money, segment_topics, with_rows
from lossmodel.report.verdict import findings_table, status_table
from lossmodel.results import Results

MOST_ON_ONE_PAGE = 10  # segments


@dataclass(frozen=True)
class Contents:
    results: Results
    headlines: Headlines
    summary: list[Table]  # the page lays these out in its own way
    book: Topics
    segments: list[Topics]

    @classmethod
    def of(cls, results: Results) -> Self:
        headlines = Headlines.of(results)
        summary = [status_table(results, headlines), headline_table(headlines)]
        if results.changes and len(moves := changes.bridged(results.changes, headlines)) <= 4:
            summary += filter(None, [changes.bridge_table(results.changes, moves, exact=True)])
        totals = money.totals(results.totals)
        effects = [
            (line.name, answer.opinions(line, shares))
            for line in headlines.book
            if (shares := results.opinion_effects.get(line.view))
        ]
        whole = {
            "Capital": capital.capital_tables(results.capital),
            "Total": [table.fold() for table in totals] if results.capital else totals,
            "Opinions": [stacked(effects)] if effects else [],
            "Changes": changes.change_tables(results.changes),
            "Data": [book.reconciliation(results), book.segments(results)],
            "Findings": [findings_table([("", finding) for finding in results.findings], "book_findings")],
            "Study": [book.study_table(results.study)] if results.study else [],
            "Run": book.provenance(results),
        }
        return cls(
            results, headlines, summary, with_rows(whole), list(map(segment_topics, headlines.segments))
        )

    @property
    def large(self) -> bool:
        """Whether each segment gets a page of its own."""
        return len(self.segments) > MOST_ON_ONE_PAGE
