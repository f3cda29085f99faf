"""How the simulated figures vary with the posterior draw.

Every sampled draw runs through the same random years, so that their figures differ by their
parameters and not by luck. The luck that they share is then scaled away, against the predictive years.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.simulation import Simulator
from lossmodel.arrays import Floats
from lossmodel.reinsurance.programme import cede, reinstated
from lossmodel.reinsurance.simulation import Simulated

DRAWS_AT_ONCE = 4  # which share the years of a block among them


@dataclass(frozen=True)
class DrawYears:
    """One view's years under each sampled draw."""

    sample: DrawSample
    totals: Floats  # (draws, years)
    weights: Floats  # of the years
    missing: Floats  # (draws,): the control variate of the TVaR

    @cached_property
    def _each(self) -> tuple[Floats, Floats]:
        """Each draw's totals in rising order, and the probability of each and those before it."""
        order = self.totals.argsort(axis=1)
        return np.take_along_axis(self.totals, order, axis=1), self.weights[order].cumsum(axis=1)

    @cached_property
    def _pooled(self) -> tuple[Floats, Floats]:
        order = self.totals.argsort(axis=None)
        return self.totals.ravel()[order], np.outer(self.sample.weights, self.weights).ravel()[order].cumsum()

    def pooled_var(self, level: float) -> float:
        totals, below = self._pooled
        return float(totals[np.searchsorted(below[:-1], level)])

    def measures(self, level: float) -> Floats:
        """(draws, 2): VaR and TVaR."""
        totals, below = self._each
        var = totals[np.arange(len(totals)), (below[:, :-1] < level).sum(axis=1)]
        excess = np.maximum(self.totals - var[:, None], 0) @ self.weights + self.missing
        return np.column_stack([var, var + np.maximum(excess, 0) / (1 - level)])

    def relative_errors(self, level: float) -> Floats:
        """Of the probability of exceeding the VaR, and of the mean excess, from the posterior's draws."""
        excess = np.maximum(self.totals - self.pooled_var(level) * (1 + 1e-12), 0)
        each = np.column_stack([(excess > 0) @ self.weights, excess @ self.weights])
        each[:, 1] = np.maximum(each[:, 1] + np.nan_to_num(self.missing, posinf=0), 0)
        return self.sample.error(each) / np.maximum(self.sample.weights @ each, 1e-300)


@dataclass(frozen=True)
class ByDraw:
    views: tuple[DrawYears, DrawYears]  # gross and net
    bounded: Floats  # (draws, treaties): expected recoveries, less their share of the loss without bound
    reinstated: Floats  # the same for reinstatement premiums, as multiples of the premium

    @classmethod
    def of(cls, years: Simulated, simulator: Simulator, sample: DrawSample, rng: np.random.Generator) -> Self:
        model, count = years.model, years.blocks[0].gross.shape[1]
        # A stop loss pays by how the segments move together, and reordered years cannot be weighted.
        stretched = model.copula is None or not any(cover.step.stop_loss for cover in model.covers)
        period = 1 << (count // DRAWS_AT_ONCE - 1).bit_length()
        points, seed, parts = simulator.points(period, rng), int(rng.integers(2**63)), []
        shares = np.array([model.mix.sum(axis=1), model.kept.sum(axis=1)])
        for draws in np.array_split(np.arange(len(sample)), -(-len(sample) // DRAWS_AT_ONCE)):
            block, weights = simulator.for_each_draw(draws, points, seed, stretched)
            recoveries, left = cede(model.covers, block.years)
            paid = np.reshape([one.sum(axis=0) for one in recoveries], (-1, len(left)))
            factors = np.reshape(list(map(reinstated, model.treaties, paid)), paid.shape)
            both = block.years.totals.sum(axis=0), left.totals.sum(axis=0) + years.premiums @ factors
            beyond = [share @ block.beyond(cap) for share, cap in zip(shares, model.caps, strict=True)]
            means = np.vstack([beyond, paid - model.slopes @ model.mix.T @ block.totals, factors])
            parts.append((np.reshape(both, (2, -1, period)), means.reshape(len(means), -1, period) @ weights))
        totals, means = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
        expected = np.where(shares[..., None] > 0, shares[..., None] * model.beyond_caps[..., sample.rows], 0)
        missing = expected.sum(axis=1) - means[:2]
        gross, net = (DrawYears(sample, totals[n], weights, missing[n]) for n in range(2))
        return cls((gross, net if model.covers else gross), *np.split(means[2:].T, 2, axis=1))
