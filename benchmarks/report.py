"""Processor time and size of a report, by the number of segments.

    python -m benchmarks.report [RUN_FOLDER]

The run's segments are copied in turn, so that nothing is fitted.
"""

import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from lossmodel.report import load_results, write_report

SIZES = (3, 100, 200)
FILES = ("report.html", "segments/*.html", "report.xlsx", "estimates.csv", "results.json")


def main(run: str = "reports/example") -> None:
    results = load_results(run)
    print("| Segments | Seconds |", " | ".join(f"`{name}`" for name in FILES), "|")
    print("|---" * (2 + len(FILES)) + "|")
    for size in SIZES:
        copies = zip(range(size), cycle(results.segments))
        book = results.model_copy(
            update={"segments": [one.model_copy(update={"name": f"line {n}"}) for n, one in copies]}
        )
        with TemporaryDirectory() as folder:
            started = process_time()
            write_report(book, folder)
            seconds = process_time() - started
            sizes = [sum(path.stat().st_size for path in Path(folder).glob(name)) / 1e6 for name in FILES]
        print(f"| {size} | {seconds:.2f} |", " | ".join(f"{megabytes:.2g} MB" for megabytes in sizes), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
