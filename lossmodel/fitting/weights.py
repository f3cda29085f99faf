"""The weights of an average over models: pseudo-BMA+ on a score that stresses the large claims."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.fitting.data import FitData
from lossmodel.fitting.pareto_tail import Exceedances, natural, threshold_leaving
from lossmodel.posterior import spread_over
from lossmodel.severity.base import Severity
from lossmodel.severity.splice import cumulative_hazard

TAIL_CLAIMS = 1.5  # times the square root of all claims
# Powers of the two scores. A few large claims favour one tail by luck alone, so both are tempered.
TAIL, WHOLE_RANGE = 0.3, 0.05
FAR_BEYOND = 20.0  # times the largest claim
LEAST_SUPPORT = 1e-3
SUPPORT_CLAIMS = (50, 1000)  # it fades in between these: in a small file all claims are mid-sized
BOOTSTRAPS = 1024
DRAWS = 256
KNOTS = 64  # between which the probability of passing the threshold is linear in the deductible
LEAST_LOG_DENSITY = -500.0


@dataclass(frozen=True)
class Scored:
    """A model's leave-one-out log densities: their sum over all claims, and those of the LOO sample."""

    severity: Severity
    elpd: float
    pointwise: Floats


@dataclass(frozen=True)
class TailScore:
    """The log density of each claim above `threshold`, and for the rest the log probability of being below.

    This censored likelihood is a proper score: the true distribution has the best expected value.
    """

    data: FitData
    threshold: float
    ladder: list[Exceedances]

    @classmethod
    def of(cls, data: FitData) -> Self:
        exact = data.summary.sums.exact
        count = exact.counts.sum()
        [threshold] = threshold_leaving(exact, np.array([min(TAIL_CLAIMS * count**0.5, count / 2)]))
        return cls(data, threshold, [] if data.summary.signed else Exceedances.ladder(data.summary))

    @property
    def large_claims(self) -> int:
        sample = self.data.loo_sample
        return int(sample.weight[sample.loss > self.threshold].sum())

    @cached_property
    def _extrapolations(self) -> list[tuple[Floats, Floats]]:
        """For two high thresholds: it and an amount far beyond the claims, and rising draws of the log
        probability that a claim above the one exceeds the other, from those claims alone."""
        rng, found = np.random.default_rng(0), []
        for claims in [one for one in self.ladder if one.count <= 1.5 * self.large_claims][:2]:
            excess = FAR_BEYOND * (claims.sums.exact.values[-1] - claims.threshold)
            hazards = cumulative_hazard(excess, *natural(claims.posterior().draw(DRAWS, rng)))
            found.append((claims.threshold + np.array([0, excess]), np.sort(-hazards)))
        return found

    def support(self, model: Scored) -> float:
        """Twice the probability that the largest claims' own tail is as heavy as the model's, up to 1.

        A power tail that takes its index from mid-sized claims scores almost as well as the truth within the
        claims, and beyond them is wrong by orders of magnitude.
        """
        severity, heavier = model.severity.thinned(DRAWS), list[float]()
        for amounts, logs in self._extrapolations:
            own = np.nan_to_num(np.diff(severity.log_survival(amounts))[:, 0], nan=-np.inf, neginf=-np.inf)
            heavier.append(1 - np.searchsorted(logs, own).mean() / len(logs))
        power = np.interp(np.log(self.data.summary.sums.exact.counts.sum()), np.log(SUPPORT_CLAIMS), [0, 1])
        return float(np.clip(2 * np.mean(heavier or [1]), LEAST_SUPPORT, 1) ** power)

    def pointwise(self, model: Scored) -> Floats:
        sample = self.data.loo_sample
        small = sample.loss <= self.threshold
        entries = np.unique(sample.entry[small])
        knots = np.union1d(entries[spread_over(len(entries), KNOTS)], entries[-1:])
        reaching = model.severity.thinned(DRAWS).reaching(np.append(knots, self.threshold))
        passing = (reaching[:, -1:] / reaching[:, :-1]).mean(axis=0)
        if len(knots) < len(entries):
            passing = np.interp(entries, knots, passing)
        found = model.pointwise.copy()
        # A claim censored below the threshold may have been on either side.
        below = np.log1p(-passing)[np.searchsorted(entries, sample.entry[small])]
        found[small] = np.where(sample.censored[small], 0, below)
        return found

    def weights(
        self, models: Sequence[Scored], prior: Floats, tail: float = TAIL, whole: float = WHOLE_RANGE
    ) -> Floats:
        """The mean of softmax(log prior + score) over the score's sampling error, taken as normal.

        That keeps a close rival in the average, and lets the weights move smoothly as claims arrive.
        """
        if len(models) == 1:
            return np.ones(1)
        counts = self.data.loo_sample.weight
        prior = prior * [self.support(model) if tail else 1.0 for model in models]
        large = _finite([self.pointwise(model) for model in models]) * tail
        each = large + whole * _finite([model.pointwise for model in models])
        totals = large @ counts + whole * np.nan_to_num([model.elpd for model in models], nan=-np.inf)
        each -= np.average(each, axis=1, weights=counts)[:, None]
        each -= each.mean(axis=0)
        variances, axes = np.linalg.eigh((each * counts) @ each.T)
        root = (axes * np.sqrt(variances.clip(0))) @ axes.T
        errors = np.random.default_rng(0).standard_normal((BOOTSTRAPS, len(models))) @ root
        return special.softmax(np.log(prior) + totals + np.vstack([errors, -errors]), axis=1).mean(axis=0)


def _finite(logs: list[Floats]) -> Floats:
    return np.maximum(np.nan_to_num(logs, nan=-np.inf), LEAST_LOG_DENSITY)


def pooled_pointwise(models: Sequence[Scored], weights: Floats) -> Floats:
    return special.logsumexp(_finite([model.pointwise for model in models]), axis=0, b=weights[:, None])
