"""VaR, TVaR and their allocation from simulated years, with errors from the scatter of the blocks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossmodel.aggregate.tails import near
from lossmodel.arrays import Floats


def standard_error(blocks: Floats) -> Floats:
    """Of the mean over the first axis."""
    return blocks.std(axis=0, ddof=1) / np.sqrt(len(blocks))


def amounts_beyond(ordered: Floats, tails: Floats) -> Floats:
    """The smallest amounts that at most these shares of the sorted values exceed."""
    return ordered[(np.ceil((1 - tails) * len(ordered) - 1e-6).astype(int) - 1).clip(0, len(ordered) - 1)]


@dataclass(frozen=True)
class SimulatedLoss:
    """The largest claims are too rare to average out. So the TVaR takes their part above a cap from the
    formula: `missing` is that part's expectation less what was simulated, which is a control variate."""

    by_segment: Floats  # (segments, years), block after block
    missing: Floats  # (blocks, segments)

    @cached_property
    def total(self) -> Floats:
        return self.by_segment.sum(axis=0)

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.total)

    def var(self, level: float) -> float:
        return float(amounts_beyond(self.ordered, np.array(1 - level)))

    def sparsity(self, level: float) -> float:
        """The slope of the quantile function, which turns an error of probability into one of money."""
        return float(np.ptp(amounts_beyond(self.ordered, 1 - np.array(near(level)))) / np.ptp(near(level)))

    def var_error(self, level: float) -> float:
        beyond = (self.total > self.var(level)).reshape(len(self.missing), -1).mean(axis=1)
        return float(standard_error(beyond)) * self.sparsity(level)

    def tvar(self, level: float) -> tuple[float, float]:
        """With its standard error."""
        var = self.var(level)
        excess = np.maximum(self.total - var, 0).reshape(len(self.missing), -1).mean(axis=1)
        blocks = var + (excess + self.missing.sum(axis=1)) / (1 - level)
        return float(blocks.mean()), float(standard_error(blocks))

    def tvar_shares(self, level: float) -> Floats:
        """Each segment's mean in the worst years. Years that tie with the VaR share the places left."""
        var, places = self.var(level), (1 - level) * len(self.total)
        beyond = self.total > var * (1 + 1e-12)
        tied = (self.total >= var * (1 - 1e-12)) & ~beyond
        weights = beyond + tied * ((places - beyond.sum()) / tied.sum())
        return self.by_segment @ weights / places + self.missing.mean(axis=0) / (1 - level)

    def shares(self, low: float, high: float) -> Floats:
        """Each segment's share of the money in the years between two levels."""
        least, most = amounts_beyond(self.ordered, 1 - np.array([low, high]))
        sums = self.by_segment @ ((self.total >= least * (1 - 1e-12)) & (self.total <= most * (1 + 1e-12)))
        return sums / (sums.sum() or 1)
