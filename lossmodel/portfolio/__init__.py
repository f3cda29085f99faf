"""The steps that take a segment, and then the book, from claims to results. No Prefect and no files."""
