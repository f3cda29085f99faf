"""A few hundred posterior draws that stand for all of them.

A rough model of the year is cheap enough for every draw. It says which draws matter for the tail, and is the
control variate for those that are chosen and get their exact distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from lossmodel.aggregate.sources import Source, added, amounts_exceeded, survivals
from lossmodel.arrays import Floats, Ints
from lossmodel.fitting.convergence import precision
from lossmodel.posterior import Chains, Posterior

DRAWS = 256
TAILS = np.array([0.5, 0.1, 0.01, 0.005, 0.001])  # of the predictive distribution
EFFORT = np.array([0.0, 0.05, 0.1, 0.2, 0.1])  # the share of the sample that each of them directs
BODY_RATE = 0.2  # the rough model caps claims where so many a year exceed the cap
LOG_RARE = -25.0


@dataclass(frozen=True)
class RoughYear:
    """For each draw: a Gamma total of capped claims, and the single-loss approximation beyond it."""

    mean: Floats
    variance: Floats
    amounts: Floats  # rising
    log_rates: Floats  # (draws, amounts): of the claims that exceed each
    cap: float

    @classmethod
    def of(cls, sources: Sequence[Source]) -> Self:
        rate = sum(float(source.rough_rates[1][0]) for source in sources)
        amounts = np.unique(amounts_exceeded(sources, _rates_of_interest(rate)))
        cap = float(amounts_exceeded(sources, [min(BODY_RATE, rate / 2)])[0])
        mean, variance, rates = np.zeros(1), np.zeros(1), np.zeros(1)
        for source in sources:
            own = np.unique(amounts_exceeded([source], _rates_of_interest(source.rough_rates[1][0])))
            counts = source.counts.draws
            above = counts.mean[:, None] * survivals(source.severity.draws, own)
            # E[min(X, cap)^k] is the integral of k x^k S(x) over log x, here by the trapezoidal rule.
            ends = np.minimum(own, cap)
            widths = np.convolve(
                np.diff(np.log(ends), prepend=np.log(ends[0]), append=np.log(ends[-1])), [0.5] * 2, "valid"
            )
            first, second = (above @ (k * ends**k * widths) + counts.mean * ends[0] ** k for k in (1, 2))
            mean, variance = mean + first, variance + second + counts.contagion * first**2
            logs = np.log(np.maximum(above, 1e-300))
            rates = rates + np.exp(_read(own, logs, amounts[None]))
        return cls(mean, variance, amounts, np.log(rates).clip(LOG_RARE), cap)

    def survival(self, x: Floats) -> Floats:
        """(draws, amounts)."""
        mean, variance = self.mean[:, None], self.variance[:, None]
        spread = variance / (9 * mean**2)  # Wilson and Hilferty's cube root
        body = special.ndtr((np.cbrt(x / mean) - 1 + spread) / np.sqrt(spread))
        claim = np.hypot(np.maximum(x - mean, 0), self.cap)
        return np.nan_to_num(1 - body * np.exp(-np.exp(_read(self.amounts, self.log_rates, claim))))

    def var(self, tail: float) -> Floats:
        falls = np.maximum(-np.diff(self.log_rates), 1e-9)
        steps = ((self.log_rates[:, :-1] - np.log(tail)) / falls).clip(
            0, np.where(self.amounts[1:] < self.amounts[-1], 1, 3)
        )
        claim = self.amounts[0] * np.exp(steps @ np.diff(np.log(self.amounts)))
        return self.mean + np.hypot(special.ndtri(tail) * np.sqrt(self.variance), claim)

    def predictive(self, tails: Floats) -> Floats:
        """The amounts that the pooled distribution exceeds with these probabilities."""
        rows = slice(None, None, max(len(self.mean) // 512, 1))
        few = replace(
            self, mean=self.mean[rows], variance=self.variance[rows], log_rates=self.log_rates[rows]
        )
        low, high = (
            np.quantile(few.mean, 0.2),
            (few.mean + 5 * np.sqrt(few.variance)).max() + self.amounts[-1],
        )
        x = low + np.geomspace(np.sqrt(np.median(few.variance)) / 10, high - low, 24)
        return np.interp(-np.log(tails), -np.log(few.survival(x).mean(axis=0) + 1e-300), x)


def _rates_of_interest(rate: float) -> Floats:
    return np.append(rate * np.array([0.95, 0.7, 0.4]), np.geomspace(0.15 * rate, 2e-4 * min(rate, 1), 8))


def _read(amounts: Floats, logs: Floats, x: Floats) -> Floats:
    """Each draw's log rate at `x`: flat below the amounts, and a power law between and beyond them."""
    if len(amounts) == 1:
        return np.where(x > amounts[0], LOG_RARE, logs)
    left = (np.searchsorted(amounts, x) - 1).clip(0, len(amounts) - 2)
    share = np.maximum(np.log(x / amounts[left]) / np.diff(np.log(amounts))[left], 0)
    start, end = (np.take_along_axis(logs, place, axis=1) for place in (left, left + 1))
    return start + share * (end - start)


@dataclass(frozen=True)
class DrawSample:
    rows: Ints  # among all draws, from the mildest tail to the worst
    weights: Floats  # add up to 1
    features: Floats  # (all draws, features), with which any figure is nearly linear in its logarithm
    controls: Floats  # (all draws, controls), whose means the weights reproduce
    chains: Chains | None

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, sources: Sequence[Source], size: int = DRAWS) -> Self:
        rough, total = RoughYear.of(sources), added([source.cost for source in sources])
        bad = rough.survival(rough.predictive(TAILS))
        cost = np.minimum(total.draws, total.draws[np.isfinite(total.draws)].max(initial=1e-300))
        beyond = np.maximum(cost - rough.mean - np.median(cost - rough.mean), 0)  # what a TVaR adds
        sizes = [rough.mean, rough.variance, cost, rough.var(0.1), rough.var(0.005)]
        features = _standard(np.column_stack([*np.log(sizes), rough.log_rates]))
        controls = _standard(np.column_stack([bad, cost, rough.mean, np.exp(rough.log_rates[:, 1::2])]))
        if len(cost) <= size:
            return cls(
                np.arange(len(cost)), np.full(len(cost), 1 / len(cost)), features, controls, total.chains
            )
        shares = np.column_stack([bad, beyond]) + 1e-300
        worth = 0.45 / len(cost) + shares @ (np.append(EFFORT, 0.1) / shares.sum(axis=0))
        rows, weights = _systematic(worth, np.lexsort([rough.mean, bad[:, 3]]), size)
        return cls(rows, _calibrated(weights, controls[rows]), features, controls, total.chains)

    def __len__(self) -> int:
        return len(self.rows)

    def spread(self, values: Posterior[Floats]) -> Posterior[Floats]:
        """Figures for all draws, from their values in the sample, by predictive mean matching.

        Each draw takes the value of the sampled draw that a regression on the features ranks nearest to it.
        Only values that occur are given, so atoms, bounds and infinities stay what they are.
        """
        found = values.draws
        if len(self) < len(self.features):
            columns, matched = found.reshape(len(self), -1), []
            for column, predicted in zip(
                columns.T, (self._regression @ _logs(columns)).T @ self.features.T, strict=True
            ):
                order = predicted[self.rows].argsort()
                own = predicted[self.rows[order]]
                matched.append(column[order[np.searchsorted((own[1:] + own[:-1]) / 2, predicted)]])
            found = np.transpose(matched).reshape(-1, *found.shape[1:])
        return Posterior(found, values.point, None, self.chains)

    @cached_property
    def _regression(self) -> Floats:
        root = np.sqrt(self.weights)
        return np.linalg.pinv(self.features[self.rows] * root[:, None], rcond=1e-3) * root

    def matching_error(self, values: Floats) -> Floats:
        """What matching adds to 1 / ESS of each figure's median.

        With residuals r times as wide as the figure, about r / pi of the draws fall on the wrong side of it.
        """
        logs = _logs(values.reshape(len(self), -1))
        residuals = logs - self.features[self.rows] @ (self._regression @ logs)
        spread = self.weights @ np.abs(logs - self.weights @ logs) + 1e-9
        return (self.weights @ np.abs(residuals) / spread * (self._left_out @ self.weights**2)).reshape(
            values.shape[1:]
        )

    @cached_property
    def _left_out(self) -> Floats:
        """The finite-population correction of each sampled draw."""
        return np.maximum(1 - 1 / (len(self.features) * self.weights), 0)

    @cached_property
    def _ess(self) -> float:
        return min(
            precision(column, self.chains).ess
            for column in self.features.T[[-1, min(1, len(self.features.T) - 1)]]
        )

    def error(self, values: Floats) -> Floats:
        """The standard error of `weights @ values`: from the posterior's draws, and from sampling them."""
        controls, root = self.controls[self.rows], np.sqrt(self.weights)
        columns = np.nan_to_num(values.reshape(len(self), -1), posinf=0)
        residuals = columns - controls @ (
            np.linalg.pinv(controls * root[:, None], rcond=1e-3) * root @ columns
        )
        posterior = self.weights @ (columns - self.weights @ columns) ** 2 / self._ess
        return np.sqrt(posterior + self._left_out * self.weights**2 @ residuals**2).reshape(values.shape[1:])


def _logs(columns: Floats) -> Floats:
    """Of their sizes, with zero just below the rest of its column and infinity just above."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(columns))
    known = np.isfinite(logs)
    ends = [end(logs, axis=0, where=known, initial=start) for end, start in ((np.min, 800), (np.max, -800))]
    return np.nan_to_num(logs.clip(np.minimum(*ends) - 0.1, np.maximum(*ends) + 0.1))


def _standard(columns: Floats) -> Floats:
    """A column of ones, and those that vary with mean 0 and standard deviation 1."""
    columns = columns[:, columns.std(axis=0) > 1e-9 * np.abs(columns).max(axis=0)]
    return np.column_stack([np.ones(len(columns)), (columns - columns.mean(axis=0)) / columns.std(axis=0)])


def _systematic(worth: Floats, order: Ints, size: int) -> tuple[Ints, Floats]:
    """Draws at even steps of worth along the order, and the inverse of each one's probability."""
    falling = np.sort(worth)[::-1]
    # The worthiest are certain, and the others share the places that are left.
    scales = (size - np.arange(size)) / falling[::-1].cumsum()[::-1][:size]
    included = np.minimum(worth * scales[np.argmax(scales * falling[:size] <= 1)], 1)
    rows = order[np.unique(np.searchsorted(included[order].cumsum(), np.arange(size) + 0.5))]
    return rows, 1 / included[rows] / (1 / included[rows]).sum()


def _calibrated(weights: Floats, controls: Floats) -> Floats:
    """The nearest positive weights under which the controls have their means (raking, by Newton's steps)."""
    wanted, ridge = np.eye(controls.shape[1])[0], 1e-4 * np.eye(controls.shape[1])
    for _ in range(3):
        step = np.linalg.solve(controls.T * weights @ controls + ridge, wanted - weights @ controls)
        weights = weights * np.exp((controls @ step).clip(-0.5, 0.5))
    return weights / weights.sum()
