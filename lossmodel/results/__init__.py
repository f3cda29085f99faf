"""The results document. `results.json` is this model, and every report is rendered from it alone."""

from lossmodel.results.document import Results, Run, SegmentResult
from lossmodel.results.fits import (
    At,
    Comparison,
    Compression,
    Estimate,
    ExactPosterior,
    FitResult,
    Method,
    Spread,
    TailTest,
)

__all__ = [
    "At",
    "Comparison",
    "Compression",
    "Estimate",
    "ExactPosterior",
    "FitResult",
    "Method",
    "Results",
    "Run",
    "SegmentResult",
    "Spread",
    "TailTest",
]
