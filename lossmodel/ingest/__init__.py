"""Claim files to `Claims`, with every row and every unit of money accounted for."""

from lossmodel.ingest.book import Book, read_book
from lossmodel.ingest.escaping import defuse_formulas
from lossmodel.ingest.sources import Source

__all__ = ["Book", "Source", "defuse_formulas", "read_book"]
