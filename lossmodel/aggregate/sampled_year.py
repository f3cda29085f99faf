"""A year's distribution for a sample of draws and for the point estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lossmodel.aggregate.compound import Compound, Independent, Loss
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.distribution import Distribution
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.solver import solve
from lossmodel.aggregate.sources import Source
from lossmodel.aggregate.survival_table import SurvivalTable
from lossmodel.aggregate.tails import RiskMeasures
from lossmodel.posterior import Posterior
from lossmodel.severity.average import Average

type View = Callable[[Compound], Loss]  # from the gross loss of one source to a part of it


@dataclass(frozen=True)
class SampledYear:
    sample: DrawSample
    levels: Sequence[float]
    # Given a view and the amount up to which it must be known: the distribution, and its grid's error.
    solved: Callable[[View | None, float], tuple[Posterior[Distribution], float]]

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        sample: DrawSample,
        levels: Sequence[float],
        breaks: Sequence[float] = (),
    ) -> Self:
        """Of sources that are independent in each draw. All views share their survival tables."""
        # The point estimate is solved beside the draws, on their grids.
        is_point = np.arange(len(sample) + 1) // len(sample)

        def compound(source: Source) -> Compound:
            draws, point = source.counts.draws.take(sample.rows), source.counts.point
            counts = Counts(np.append(draws.mean, point.mean), np.append(draws.contagion, point.contagion))
            members = source.severity.draws.take(sample.rows), source.severity.point
            return Compound(SurvivalTable(Average(members, is_point), breaks), counts)

        parts = [compound(source) for source in sources]

        def solved(view: View | None, reach: float) -> tuple[Posterior[Distribution], float]:
            loss = view(*parts) if view else Independent(parts) if len(parts) > 1 else parts[0]
            solution = solve(loss, np.arange(len(is_point)), levels, reach)
            found = solution.distribution
            return Posterior(found.take(slice(-1)), found.take(slice(-1, None))), solution.error

        return cls(sample, levels, solved)

    def tails(self, view: View | None = None) -> RiskMeasures:
        found, error = self.solved(view, 0.0)
        return RiskMeasures.of(found, self.sample, self.levels, error)
