"""A run's statistics as plain functions, with no Prefect and no files.

Each segment is planned, its jobs are run and described, and it is concluded; then so is the book.
"""
