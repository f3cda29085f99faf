"""The default candidates on each public claim file, under three seeds.

Usage: python -m benchmarks.public_books [FILE ...]
"""

import os
import sys
from pathlib import Path

from lossmodel.config import config_from
from lossmodel.workflow import analyse

BOOKS = {
    "danish_2167": {"amount": "Loss", "threshold": 1},
    "danish_2492": {"amount": "danish"},
    "secura": {"amount": "size", "threshold": 1_200_000},
    "soa_1991": {"amount": "size", "threshold": 25_000},
    "liability_limits": {"amount": "Loss", "limit": "Limit"},
    "french_motor": {"amount": "ClaimAmount"},
    "wisconsin_property": {"amount": "Claim"},
    "us_auto": {"amount": "PAID"},
}
SEEDS = (1, 2, 3)


def segment_of(folder: Path, book: str, seed: int = 1):
    claims = {"file": str(folder / f"{book}.csv"), **BOOKS[book]}
    return analyse(config_from({"claims": claims, "seed": seed})).segments[0]


def disagreement(estimates) -> float:
    """The range of the medians, in posterior sd as the 90% interval gives it."""
    values = [one.value for one in estimates]
    return (max(values) - min(values)) / min((one.high - one.low) / 3.29 for one in estimates)


def main(folder: Path, books: list[str]) -> None:
    print(
        "| File | Spliced | Converged | VaR 99% | Seeds' range, sd | Limited mean | Seeds' range, sd |",
        end="",
    )
    print(" Above the fifth largest: actual, expected |")
    print("|---" * 8 + "|")
    for book in books or BOOKS:
        segments = [segment_of(folder, book, seed) for seed in SEEDS]
        chosen = [segment.fit() for segment in segments]
        fits = [
            fit for segment in segments for fit in segment.fits if fit.method == "bayes" and not fit.weights
        ]
        row = [book, f"{chosen[0].weights['spliced']:.0%}"]
        row.append(f"{sum(fit.converged for fit in fits)} of {len(fits)}")
        for figure in (("var", 0.99), ("limited_mean", segments[0].largest)):
            estimates = [fit.estimate(*figure) for fit in chosen]
            row += [f"{float(f'{estimates[0].value:.3g}'):,.9g}", f"{disagreement(estimates):.2f}"]
        fifth = [test for test in chosen[0].tail_tests if test.exhaustion is None][-2]
        row.append(
            f"{fifth.actual:g}, {fifth.expected:.1f}" + ("" if chosen[0].fits_tail else " (tail misfit)")
        )
        print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main(Path(os.environ["LOSSMODEL_PUBLIC_CLAIMS"]), sys.argv[1:])
