"""The distribution of the delay from a loss to its entry in the file, which shows only some delays.

Given its loss date, a claim in the file has the likelihood P(its delay) / P(a delay that the file shows),
as in a chain ladder on counts. The log density is linear in the root of the delay between a few knots. Claims
are grouped by cells of delay, so the cost does not grow with them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from lossmodel.arrays import Floats, Ints
from lossmodel.forecast.arrivals import Arrivals
from lossmodel.ingest.timeline import calendar_years

CELLS, TAIL_CELLS, REACH = 64, 12, 6  # the tail's cells go on to REACH times the longest visible delay
KNOTS = (0.01, 0.04, 0.12, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98, 0.995)  # as quantiles of the delays seen
PER_PIECE = 20  # claims between two knots, at least
PRIOR_SCALE, PRIOR_DF = 3.0, 2.0  # of the Student-t on the slope and on each change in it
TAIL_POWERS = (0.3, 1.2)  # unseen, the log density falls like delay ** power: 1 is an exponential tail
PROPOSALS = 1024


def overlap(edges: Floats, low: Floats | Ints, high: Floats | Ints) -> Floats:
    """The part of each cell that lies in each range: (ranges, cells)."""
    below = [np.clip((end[:, None] - edges[:-1]) / np.diff(edges), 0, 1) for end in (low, high)]
    return below[1] - below[0]


@dataclass(frozen=True)
class Ranges:
    """Claims' ranges of delay, merged where both ends lie in the same cells."""

    cover: Floats  # (groups, cells)
    counts: Floats
    group: Ints  # of each claim

    @classmethod
    def of(cls, edges: Floats, low: Ints, high: Ints) -> Self:
        cell = np.searchsorted(edges, np.arange(high.max()), side="right") - 1
        keys = cell[low] * len(edges) + cell[high - 1]
        counts = np.bincount(keys)
        used = counts > 0
        ends = (np.bincount(keys, end)[used] / counts[used] for end in (low, high))
        return cls(overlap(edges, *ends), counts[used].astype(float), (used.cumsum() - 1)[keys])

    def given(self, shares: Floats) -> Floats:
        """The distribution over the cells within each range."""
        joint = self.cover * shares
        return joint / joint.sum(axis=1, keepdims=True)

    def log_likelihood(self, shares: Floats) -> Floats:
        return np.log(shares @ self.cover.T) @ self.counts

    def moments(self, shares: Floats, basis: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of the log-likelihood, where log shares are linear in the basis."""
        given = self.given(shares)
        means, weights = given @ basis, self.counts @ given
        return weights @ basis, (basis.T * weights) @ basis - (means.T * self.counts) @ means


@dataclass(frozen=True)
class Delays:
    edges: Floats  # of the cells, in days
    shares: Floats  # (draws, cells)
    seen: Ranges
    longest: int  # the cells before this one reach to the longest delay seen
    root: Floats  # of each cell's delay, scaled
    speed_sd: float  # of a loss year's own slope in `root`: how far years differ in speed

    @property
    def middles(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def beyond(self) -> Floats:
        """The share of claims with a longer delay than any seen, in each draw."""
        return self.shares[:, self.longest :].sum(axis=1)

    def with_beyond(self, stated: Floats) -> "Delays":
        """An expert's share, put at the far end: had those claims been quicker, some would be in the file."""
        shares = self.shares * (np.arange(len(self.root)) < self.longest)
        shares *= ((1 - stated) / shares.sum(axis=1))[:, None]
        shares[:, -1] = stated
        return Delays(self.edges, shares, self.seen, self.longest, self.root, self.speed_sd)

    def of_a_year(self, rng: np.random.Generator) -> Floats:
        """The shares at one loss year's own speed."""
        tilt = rng.normal(0, self.speed_sd, (len(self.shares), 1)) * self.root if self.speed_sd else 0.0
        shares = self.shares * np.exp(tilt)
        return shares / shares.sum(axis=1, keepdims=True)


def fit_delays(arrivals: Arrivals, rng: np.random.Generator) -> Delays:
    since, until = arrivals.visible(arrivals.origin)
    horizon = int(until.max())
    near = np.unique(np.round(horizon * np.linspace(0, 1, CELLS + 1) ** 2))
    edges = np.append(near, horizon * np.geomspace(1, REACH, TAIL_CELLS + 1)[1:])
    seen = Ranges.of(near, arrivals.low, arrivals.high)
    visible = Ranges.of(near, np.minimum(since, arrivals.low), until)
    knots, scale = _knots(arrivals)
    root = np.sqrt((edges[:-1] + edges[1:]) / 2) / scale
    cells = len(near) - 1
    basis = np.maximum(root[:cells, None] - np.append(0, knots), 0)
    widths = np.diff(edges)

    def shares_at(slopes: Floats) -> Floats:
        return special.softmax(slopes @ basis.T + np.log(widths[:cells]), axis=-1).clip(1e-200)

    def log_posterior(slopes: Floats, dispersion: float) -> Floats:
        shares = shares_at(slopes)
        prior = -(PRIOR_DF + 1) / 2 * np.log1p(slopes**2 / (PRIOR_DF * PRIOR_SCALE**2)).sum(axis=-1)
        return (seen.log_likelihood(shares) - visible.log_likelihood(shares)) / dispersion + prior

    def derivatives(slopes: Floats, dispersion: float) -> tuple[Floats, Floats]:
        """Of minus the log posterior, with the prior's curvature as in iterated reweighting."""
        shares, pull = shares_at(slopes), (PRIOR_DF + 1) / (PRIOR_DF * PRIOR_SCALE**2 + slopes**2)
        (up, bend), (down, spread) = seen.moments(shares, basis), visible.moments(shares, basis)
        return (down - up) / dispersion + pull * slopes, (spread - bend) / dispersion + np.diag(pull)

    def mode(start: Floats, dispersion: float) -> Floats:
        return optimize.minimize(
            lambda slopes: -log_posterior(slopes, dispersion),
            start,
            jac=lambda slopes: derivatives(slopes, dispersion)[0],
            hess=lambda slopes: derivatives(slopes, dispersion)[1],
            method="trust-exact",
            options={"gtol": 1e-3, "maxiter": 60},
        ).x

    best = mode(-np.eye(basis.shape[1])[0], 1.0)
    dispersion, speed_sd = _scatter(arrivals, seen, visible, shares_at(best), root[:cells])
    if dispersion > 1:
        best = mode(best, dispersion)
    # Importance resampling from a Student-t around the mode.
    curvatures, axes = np.linalg.eigh(derivatives(best, dispersion)[1])
    half = rng.standard_normal((PROPOSALS // 2, len(best))) / np.sqrt(rng.gamma(5, 0.2, (PROPOSALS // 2, 1)))
    steps = np.vstack([half, -half])
    slopes = best + steps / np.sqrt(curvatures.clip(1e-4)) @ axes.T
    ratios = log_posterior(slopes, dispersion) + (5 + len(best) / 2) * np.log1p((steps**2).sum(axis=1) / 10)
    chosen = np.searchsorted(special.softmax(ratios).cumsum()[:-1], (np.arange(PROPOSALS) + 0.5) / PROPOSALS)
    slopes = slopes[rng.permutation(chosen)]

    # Past the horizon: d log density / d log delay grows like delay ** power from the last piece's middle.
    shares, power = shares_at(slopes), rng.uniform(*TAIL_POWERS, (PROPOSALS, 1))
    last = root >= np.append(0, knots)[-1]
    middle = np.average(
        root[:cells], weights=(visible.counts @ visible.given(shares_at(best))) * last[:cells] + 1e-12
    )
    edge = root[cells - 1]
    elasticity = slopes.sum(axis=1, keepdims=True) * middle / 2 * (edge / middle) ** (2 * power)
    fall = np.minimum(elasticity, -1) * ((root[cells:] / edge) ** (2 * power) - 1) / power
    shares = np.hstack([shares, shares[:, -1:] * np.exp(fall) * widths[cells:] / widths[cells - 1]])
    padded = Ranges(np.pad(seen.cover, ((0, 0), (0, TAIL_CELLS))), seen.counts, seen.group)
    longest = int(np.flatnonzero(seen.cover.any(axis=0))[-1]) + 1
    shares /= shares.sum(axis=1, keepdims=True)
    return Delays(edges, shares, padded, longest, np.minimum(root, root[longest - 1]), speed_sd)


def _knots(arrivals: Arrivals) -> tuple[Floats, float]:
    """In roots of the delay over their scale, which is that of the slow claims."""
    total = np.bincount(arrivals.low + arrivals.high).cumsum()
    knots, below = [], 0
    for twice in np.unique(np.searchsorted(total, np.array(KNOTS) * total[-1])):
        if total[twice] - below >= PER_PIECE <= total[-1] - total[twice]:
            knots.append(twice / 2)
            below = int(total[twice])
    scale = np.sqrt(np.searchsorted(total, 0.9 * total[-1]) / 2)
    return np.sqrt(knots) / scale, float(scale)


def _scatter(
    arrivals: Arrivals, seen: Ranges, visible: Ranges, shares: Floats, root: Floats
) -> tuple[float, float]:
    """From each loss year's score for a speed of its own: their overdispersion, and the sd of those speeds.

    The sd is DerSimonian and Laird's.
    """
    first = arrivals.origin.min()
    year = calendar_years(np.arange(first, arrivals.origin.max() + 1))[arrivals.origin - first]
    year -= year.min()
    score, information = np.zeros((2, year.max() + 1))
    for sign, ranges in (1, seen), (-1, visible):
        given = ranges.given(shares)
        mean = given @ root
        score += sign * np.bincount(year, mean[ranges.group])
        information -= sign * np.bincount(year, (given @ root**2 - mean**2)[ranges.group])
    used = (information > 1e-6) & (np.bincount(year) >= PER_PIECE)
    if (df := used.sum() - 1) < 1:
        return 1.0, 0.0
    # One sd of the statistic is put down to chance, or every other steady book would get wider intervals.
    excess = max((score[used] ** 2 / information[used]).sum() - df - np.sqrt(2 * df), 0)
    return 1 + excess / df, float(np.sqrt(excess / information[used].sum()))
