"""The generalised Pareto posterior of the claims above a threshold. Two parameters fit on a grid."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.summary import ClaimSummary, Sums
from lossmodel.severity.splice import cumulative_hazard

FIRST_SHARE = 0.4  # of the claims, above the lowest threshold
LEAST_EXCEEDANCES = 8  # above the highest
MOST_THRESHOLDS = 8
SHAPES = (-0.95, 3.0)
# The default prior of the shape, by the share of claims above the threshold. Real books' tails grow
# lighter, and more alike, further out.
PRIOR_SHARES, PRIOR_MEANS, PRIOR_SDS = np.log([0.005, 0.15]), (0.3, 0.55), (0.25, 0.4)
CELLS = 33  # along each side of the grid
NEGLIGIBLE = 10.0  # below the highest log posterior

type LogPrior = Callable[[Floats], Floats]


def _above(points: WeightedPoints, threshold: float) -> WeightedPoints:
    start = np.searchsorted(points.values, threshold, side="right")
    return WeightedPoints(points.values[start:], points.counts[start:])


def threshold_leaving(exact: WeightedPoints, counts: Floats) -> Floats:
    """Amounts that about so many claims exceed. Each lies midway between two claims' amounts."""
    from_top = np.cumsum(exact.counts[::-1])
    place = (len(exact) - 1 - np.searchsorted(from_top, counts - 0.5)).clip(1, len(exact) - 1)
    return (exact.values[place - 1] + exact.values[place]) / 2


@dataclass(frozen=True)
class Exceedances:
    """The claims above one threshold."""

    threshold: float
    sums: Sums
    share: tuple[
        float, float
    ]  # of the claims that entered below it, those that passed it and those that did not
    entries: WeightedPoints  # where those claims entered

    @classmethod
    def ladder(cls, summary: ClaimSummary) -> list[Self]:
        """Above each of the thresholds that a splice is averaged over. Empty for too few claims."""
        exact, censored, late = summary.sums
        most = FIRST_SHARE * exact.counts.sum()
        if most < LEAST_EXCEEDANCES:
            return []
        halvings = min(round(np.log2(most / LEAST_EXCEEDANCES)), MOST_THRESHOLDS - 1)
        thresholds = np.unique(threshold_leaving(exact, np.geomspace(most, LEAST_EXCEEDANCES, halvings + 1)))
        thresholds = thresholds[thresholds < exact.values[-3]]  # three amounts, for two parameters
        if not len(thresholds):
            return []
        # Bins end at the thresholds, so that one compression serves them all. The largest claims stay exact.
        tops = [_above(part, thresholds[0]) for part in (exact, censored, late)]
        edges = np.union1d(thresholds, np.append(exact.values[-12:], np.nextafter(exact.values[-1], np.inf)))
        few = [top.compressed(np.union1d(edges, top.edges(8))) if len(top) else top for top in tops]
        entries = late.compressed(np.union1d(thresholds, late.edges(16))) if len(late) else late
        total = exact.counts.sum() + censored.counts.sum()
        at_floor = max(total + summary.masses.counts.sum() - late.counts.sum(), 0)
        found = []
        for threshold in thresholds.tolist():
            sums = Sums(*(_above(part, threshold) for part in few))
            passed = max(
                sums.exact.counts.sum() + sums.censored.counts.sum() - sums.truncated.counts.sum(), 0
            )
            early = entries.values <= threshold
            own = WeightedPoints(
                np.append(summary.floor, entries.values[early]), np.append(at_floor, entries.counts[early])
            )
            stayed = exact.counts.sum() - sums.exact.counts.sum()
            found.append(cls(threshold, sums, (float(passed), float(stayed)), own))
        return found

    @property
    def count(self) -> float:
        return float(self.sums.exact.counts.sum())

    def usual_prior(self, shape: Floats) -> Floats:
        share = np.log(self.count / (self.count + self.share[1]))
        mean, sd = (np.interp(share, PRIOR_SHARES, ends) for ends in (PRIOR_MEANS, PRIOR_SDS))
        return -0.5 * ((shape - mean) / sd) ** 2

    @np.errstate(all="ignore")
    def log_likelihood(self, scale: Floats, shape: Floats) -> Floats:
        """log f = -log scale - (1 + shape) H and log S = -H, for H the cumulative hazard."""
        exact, censored, late = (
            cumulative_hazard(part.values - self.threshold, scale[:, None], shape[:, None]) @ part.counts
            for part in self.sums
        )
        found = -self.count * np.log(scale) - (1 + shape) * exact - censored + late
        return np.nan_to_num(found, nan=-np.inf, neginf=-np.inf)

    def posterior(
        self, log_prior: LogPrior | None = None, shapes: tuple[float, float] = SHAPES
    ) -> "TailGrid":
        """The scale's prior is flat on the log scale, within e^7 of the median excess."""
        log_prior = log_prior or self.usual_prior
        typical = np.log(self.sums.exact.quantile(np.array([0.5]))[0] - self.threshold)
        low, high = np.array([shapes[0], typical - 7]), np.array([shapes[1], typical + 7])
        for _ in range(12):
            step = (high - low) / CELLS
            cells = low + step * (np.indices((CELLS, CELLS)).reshape(2, -1).T + 0.5)
            logs = self.log_likelihood(*natural(cells)) + log_prior(cells[:, 0])
            kept = cells[logs >= logs.max() - NEGLIGIBLE]
            low, high = np.maximum(kept.min(axis=0) - step, low), np.minimum(kept.max(axis=0) + step, high)
            if (high - low > 0.55 * CELLS * step).all():
                break
        probabilities = np.exp(logs - logs.max())
        return TailGrid(self, log_prior, cells, step, probabilities / probabilities.sum())


def natural(points: Floats) -> tuple[Floats, Floats]:
    """Scale and shape, from the shape and log(scale * (1 + shape)), which the claims inform independently."""
    return np.exp(points[:, 1]) / (1 + points[:, 0]), points[:, 0]


@dataclass(frozen=True)
class TailGrid:
    claims: Exceedances
    log_prior: LogPrior
    cells: Floats  # (cells, 2), their centres
    step: Floats
    probabilities: Floats

    def log_posterior(self, points: Floats) -> Floats:
        shape = points[:, 0].clip(*SHAPES)
        found = self.claims.log_likelihood(*natural(np.column_stack([shape, points[:, 1]]))) + self.log_prior(
            shape
        )
        return np.where(shape == points[:, 0], found, -np.inf)

    @property
    def mode(self) -> Floats:
        """The highest cell, refined by a parabola along each axis."""
        best = int(self.probabilities.argmax())
        found = self.cells[best].copy()
        for axis, (place, stride) in enumerate(zip(divmod(best, CELLS), (CELLS, 1), strict=True)):
            near = self.probabilities[best - stride : best + stride + 1 : stride]
            if 0 < place < CELLS - 1 and near.all() and np.ptp(near):
                before, at, after = np.log(near)
                found[axis] += self.step[axis] * (before - after) / (2 * (before - 2 * at + after))
        return self._possible(found[None], self.cells[best][None])

    def _possible(self, points: Floats, centres: Floats) -> Floats:
        """Within a cell, a negative shape may end the distribution short of the largest claim."""
        largest = max(part.values.max(initial=0) for part in self.claims.sums) - self.claims.threshold
        scale, shape = natural(points)
        return np.where((scale + shape * largest > 0)[:, None], points, centres)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        uniforms = rng.permutation((np.arange(count) + rng.random(count)) / count)
        centres = self.cells[np.searchsorted(self.probabilities.cumsum()[:-1], uniforms)]
        return self._possible(centres + self.step * (rng.random((count, 2)) - 0.5), centres)
