"""What an immature file lacks."""

from dataclasses import dataclass, field

import numpy as np

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.ingest.exposure import Exposure
from lossmodel.results import Estimate
from lossmodel.results.completion import CompletionResult


@dataclass(frozen=True)
class Completion:
    claims: Claims
    exposure: Exposure | None  # None with neither dates nor a table
    estimates: list[Estimate] = field(default_factory=list)  # which the reported fit lists
    result: CompletionResult | None = None
    findings: list[Finding] = field(default_factory=list)


def complete(
    claims: Claims, exposure: Exposure | None, config: Config, rng: np.random.Generator
) -> Completion:
    """`config` is the segment's own."""
    return Completion(claims, exposure)
