"""Figures with their intervals. An array holds a value for each draw, then one for the best guess."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.config.measures import Loss
from lossmodel.fitting.convergence import precision
from lossmodel.results import At, Estimate
from lossmodel.risk.beliefs import Draws
from lossmodel.risk.estimates import describe
from lossmodel.severity.base import Severity


def with_best_guess(severity: Severity, plug_in: Severity) -> Severity:
    both = {
        name: np.concatenate([getattr(severity, name), getattr(plug_in, name)])
        for name in ("parameters", "weights")
    }
    return replace(severity, parameters=both["parameters"], weights=both["weights"])


@dataclass(frozen=True)
class Estimator:
    losses: dict[str, Loss]
    draws: int

    def every(self, stride: int) -> Ints:
        """The places of every `stride`th draw, which leaves each chain as many, and of the best guess."""
        return np.append(np.arange(0, self.draws, stride), self.draws)

    def __call__(
        self, quantity: str, at: At, values: Floats, bounded: bool = False, **known: Any
    ) -> Estimate:
        draws = values[:-1]
        found = precision(np.repeat(draws, self.draws // len(draws)))  # repeats restore the chains' layout
        fields = describe(_belief(draws, bounded), self.losses) | {
            "plug_in": values[-1],
            "mc_error": found.mc_error,
            "ess": min(found.ess, len(draws)),
        }
        return Estimate(quantity=quantity, at=at, **fields | known)

    def average(self, quantity: str, at: At, values: Floats, **known: Any) -> Estimate:
        """Of a bounded figure that is itself an average, so that the predictive one is the draws' mean."""
        return self(quantity, at, values, bounded=True, predictive=values[:-1].mean(), **known)

    def unbounded(self, quantity: str, values: Floats) -> Estimate:
        """Of an average that needs the mean claim. It has no predictive value if a few draws rule theirs."""
        draws = values[:-1]
        predictive = draws.mean() if _belief(draws).has_moment(1) else None
        return self(quantity, None, values, predictive=predictive, p_infinite=float(np.isinf(draws).mean()))


def _belief(draws: Floats, bounded: bool = False) -> Draws:
    # Where the largest draws are tied, as on an atom, there is no tail to measure.
    cutoff = np.quantile(draws, max(1 - 3 / np.sqrt(len(draws)), 0.8), method="higher")
    return Draws(draws, bounded or int(np.count_nonzero(draws > cutoff)) < 10)
