"""A log level that may drift, wander and step over the years, and the noise of each year around it.

    level(t) = drift * t + random walk(t) + step,    effect(t) = level(t) + noise(t) + shock

There may be one jump: a step, which lasts, or a shock to one year. Given the sds and the jump's year the
effects are a Gaussian process, so the posterior is a sum over a grid of those. Only differences between years
are modelled. Their common level is the caller's: for counts it has an exact Gamma posterior, which leaves a
multinomial likelihood here. Laplace's method suits that at any count, since with few claims the prior rules.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats, Ints
from lossmodel.priors.distributions import Prior

SDS = np.geomspace(0.08, 6, 10)  # the grid of each sd, in units of its prior's scale
ABSENT = 0.8  # the prior probability that there is no walk, and likewise no noise
WIDEST = 0.75  # times the number of years bounds each sd, in the same units: a few cannot measure a large one
JUMP_RATE = 0.005  # steps a year, and likewise shocks
JUMP_WORTH = 20  # the years of experience that this rate is worth
JUMP_YEARS = 12  # an earlier jump is left to the walk and the noise
RECENT, BLOCKS = 24, 8  # years before the recent ones are merged into blocks, which bounds the cost
NEGLIGIBLE = 12.0  # grid points this far below the best in log probability are dropped


class Drift(NamedTuple):
    """The prior of the log growth a year, as a mixture of normals."""

    means: Floats
    sds: Floats
    weights: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(1), np.zeros(1), np.ones(1))

    @classmethod
    def stated(cls, growth: Prior) -> Self:
        """Any prior of the growth a year, as a fraction."""
        scores = np.linspace(-5, 5, 81)
        edges = np.log1p(np.maximum(growth.at_scores(scores), -0.99))
        return cls((edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2, np.diff(special.ndtr(scores)))


# Most books are nearly steady or move by a few percent a year. A few move fast.
USUAL_DRIFT = Drift(np.zeros(3), np.array([0.005, 0.05, 0.15]), np.array([0.4, 0.45, 0.15]))


class LevelPrior(NamedTuple):
    """`walk` and `noise` are the scales of half-normal priors of their sds; `jump` is the sd of a jump."""

    walk: float
    noise: float
    jump: float
    drift: Drift = USUAL_DRIFT


FREQUENCY = LevelPrior(walk=0.15, noise=0.2, jump=0.5)
SIZE = LevelPrior(walk=0.08, noise=0.12, jump=0.3)


class Likelihood(Protocol):
    """Of the years' effects, (rows, years). A shift of all years alike does not change it."""

    @property
    def weights(self) -> Floats:
        """How much each year says."""

    def merged(self, blocks: Floats) -> "Likelihood":
        """Where the years of a block share one effect. `blocks` is (years, blocks), of 0 and 1."""

    def start(self) -> Floats: ...

    def expand(self, effects: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood, its gradient, and R such that the Hessian is -R R'."""

    def shift(self, effects: Floats) -> Floats:
        """What to add to each row to put it on the likelihood's own scale."""


@dataclass(frozen=True)
class PoissonYears:
    """Year t has Poisson(rate * exposure_t * exp(effect_t)) events. `rate` is the average of all years."""

    events: Floats  # need not be whole
    exposure: Floats

    @property
    def weights(self) -> Floats:
        return self.events + 1e-9

    def merged(self, blocks: Floats) -> "PoissonYears":
        return PoissonYears(self.events @ blocks, self.exposure @ blocks)

    def start(self) -> Floats:
        expected = self.exposure * self.events.sum() / self.exposure.sum()
        return np.log((self.events + 2) / (expected + 2))

    def expand(self, effects: Floats) -> tuple[Floats, Floats, Floats]:
        effects = effects + self.shift(effects)[:, None]
        shares, total = np.exp(effects) * self.exposure / self.exposure.sum(), self.events.sum()
        root = (np.eye(len(self.events)) - shares[:, :, None]) * np.sqrt(total * shares)[:, None, :]
        return effects @ self.events, self.events - total * shares, root

    def shift(self, effects: Floats) -> Floats:
        return -np.log(np.exp(effects) @ self.exposure / self.exposure.sum())


@dataclass(frozen=True)
class NormalYears:
    """Estimates of the effects. Their average, weighted by the precision's diagonal, is held as it is."""

    estimates: Floats
    precision: Floats  # (years, years), and may be singular: a year with no claims has a row of zeros

    @property
    def weights(self) -> Floats:
        return np.diag(self.precision).clip(0) + 1e-100

    def merged(self, blocks: Floats) -> "NormalYears":
        precision = blocks.T @ self.precision @ blocks
        average = (self.weights * self.estimates) @ blocks / (self.weights @ blocks)
        rest = blocks.T @ self.precision @ (self.estimates - blocks @ average)
        return NormalYears(average + np.linalg.pinv(precision, 1e-9, hermitian=True) @ rest, precision)

    @cached_property
    def _root(self) -> Floats:
        """Of the precision that is left when a common shift is free."""
        sums, precision = self.precision.sum(axis=1), self.precision
        if sums.sum() > 1e-9 * np.trace(precision):
            precision = precision - np.outer(sums, sums) / sums.sum()
        values, vectors = np.linalg.eigh(precision)
        return vectors * np.sqrt(values.clip(0))

    def start(self) -> Floats:
        return self.estimates

    def expand(self, effects: Floats) -> tuple[Floats, Floats, Floats]:
        scores = (self.estimates - effects) @ self._root
        return -0.5 * (scores**2).sum(axis=1), scores @ self._root.T, self._root[None]

    def shift(self, effects: Floats) -> Floats:
        return (self.estimates - effects) @ self.weights / self.weights.sum()


@dataclass(frozen=True)
class Level:
    """Posterior draws, in no order, on the log scale."""

    path: Floats  # (draws, years): the level
    effects: Floats  # (draws, years): the level plus the year's own noise
    forecast: Floats  # the level at the forecast's time, without that year's noise
    drift: Floats  # growth a year
    noise_sd: Floats


class _Grid(NamedTuple):
    walk: Floats
    noise: Floats
    step: Floats  # the first time after it; infinite for none
    shock: Floats  # its time; infinite for none
    log_weight: Floats

    @classmethod
    def of(cls, times: Floats, prior: LevelPrior) -> Self:
        sds = SDS[: np.searchsorted(SDS, WIDEST * len(times))]
        below = special.erf(np.sqrt(sds[1:] * sds[:-1] / 2))
        weights = np.append(ABSENT, (1 - ABSENT) * np.diff(below, prepend=0, append=1))
        sds = np.append(0, sds)
        walk, noise = np.indices((len(sds), len(sds))).reshape(2, -1)
        never = np.full(len(walk), np.inf)
        parts = [(sds[walk], sds[noise], never, never, weights[walk] * weights[noise])]
        if len(times) > 3:  # a jump needs other years to stand out from
            # It stands in place of the walk, with every other sd of the noise.
            noises, coarse = sds[::2], np.bincount((np.arange(len(sds)) + 1) // 2, weights)[: len(sds[::2])]
            when = np.repeat(times[1:][-JUMP_YEARS:], len(noises))
            noises, coarse = np.resize(noises, len(when)), np.resize(coarse * JUMP_RATE, len(when))
            never = np.full(len(when), np.inf)
            parts += [(0 * noises, noises, when, never, coarse), (0 * noises, noises, never, when, coarse)]
        walks, noises, steps, shocks, weights = map(np.concatenate, zip(*parts, strict=True))
        return cls(walks * prior.walk, noises * prior.noise, steps, shocks, np.log(weights))


def _brownian(first: Floats, second: Floats) -> Floats:
    """The covariance of a standard random walk that is 0 at time 0."""
    return (np.abs(first)[:, None] + np.abs(second) - np.abs(first[:, None] - second)) / 2


class _Laplace(NamedTuple):
    """At each grid point the log-likelihood is taken as `constant + linear . u - |root' u|^2 / 2`."""

    rows: Ints  # of the grid
    root: Floats
    linear: Floats
    gain: Floats  # (I + W K)^-1, with W = root root' and K the prior covariance given the drift
    log_weight: Floats  # (rows, drift components)
    drift_mean: Floats
    drift_sd: Floats


def _laplace(times: Floats, data: Likelihood, kernels: Floats, log_prior: Floats, drift: Drift) -> _Laplace:
    """Newton's method at all grid points at once. The drift is a regression coefficient, solved apart."""
    rows, effects = np.arange(len(kernels)), data.start()[None]
    for turn in range(50):
        value, gradient, root = data.expand(effects)
        curvature = root @ root.transpose(0, 2, 1)
        pull = np.matvec(curvature, effects)
        linear, constant = gradient + pull, value - np.vecdot(gradient + pull / 2, effects)
        system = np.eye(len(times)) + curvature @ kernels
        gain = np.linalg.inv(system)
        free, sloped = np.matvec(gain, linear), np.matvec(gain, curvature @ times)
        # In the drift b the log-likelihood is score * b - information * b^2 / 2.
        score, information = (free @ times)[:, None], (sloped @ times).clip(0)[:, None]
        shrink = 1 / (1 + information * drift.sds**2)
        surprise = score - information * drift.means
        means = drift.means + drift.sds**2 * shrink * surprise
        level = constant + (np.vecdot(linear, np.matvec(kernels, free)) - np.linalg.slogdet(system)[1]) / 2
        log_weight = (level + log_prior[rows])[:, None] + np.log(drift.weights * np.sqrt(shrink))
        log_weight += (drift.means * (score + surprise) + (means - drift.means) * surprise) / 2
        best = log_weight.max(axis=1)
        shares = np.exp(log_weight - best[:, None])
        slope = (np.vecdot(shares, means) / shares.sum(axis=1))[:, None]
        move = slope * times + np.matvec(kernels, free - slope * sloped) - effects
        move -= move.mean(axis=1, keepdims=True)
        size = np.abs(move).max(axis=1)
        # A grid point is judged only once its expansion is near its mode.
        kept = (size > 0.3) | (best > best[size <= 0.3].max(initial=-np.inf) - NEGLIGIBLE)
        if isinstance(data, NormalYears) or size[kept].max() < 0.02 or turn == 49:
            break
        effects = (effects + move / np.maximum(size, 1)[:, None])[kept]
        rows, kernels = rows[kept], kernels[kept]
    root, linear = np.broadcast_to(root, gain.shape), np.broadcast_to(linear, free.shape)
    return _Laplace(rows, root, linear, gain, log_weight, means, drift.sds * np.sqrt(shrink))


def fit_level(
    times: Floats,
    data: Likelihood,
    prior: LevelPrior,
    forecast: float,
    draws: int,
    rng: np.random.Generator,
    errors: Floats | None = None,
) -> Level:
    """`times` are in years and rise, with any gaps. `forecast` is the time to project to.

    `errors`, (draws, years), are draws of how far the data overstate each year's effect, apart from chance.
    """
    errors = np.zeros((1, len(times))) if errors is None else errors
    if (old := len(times) - RECENT) <= BLOCKS:
        return _draws(times, np.ones(len(times)), data, prior, forecast, draws, rng, errors)
    block = np.append(np.arange(old) * BLOCKS // old, BLOCKS + np.arange(RECENT))
    blocks = np.eye(BLOCKS + RECENT)[block]
    widths, middles = blocks.sum(axis=0), (data.weights * times) @ blocks / (data.weights @ blocks)
    found = _draws(
        middles, widths, data.merged(blocks), prior, forecast, draws, rng, errors @ blocks / widths
    )
    within = found.drift[:, None] * (times - middles[block])
    return replace(found, path=found.path[:, block] + within, effects=found.effects[:, block] + within)


def _draws(
    times: Floats,
    widths: Floats,
    data: Likelihood,
    prior: LevelPrior,
    forecast: float,
    draws: int,
    rng: np.random.Generator,
    errors: Floats,
) -> Level:
    """Each effect is the average of `widths` years."""
    centre = np.mean(times)
    times, every = times - centre, np.append(times, forecast) - centre
    grid, count = _Grid.of(times, prior), len(times)
    step, shock = (every >= grid.step[:, None]) * prior.jump, (times == grid.shock[:, None]) * prior.jump
    # The covariance with the years' effects: of the level, at each year and the forecast, and of the noise.
    of_level = grid.walk[:, None, None] ** 2 * _brownian(every, times) + step[..., None] * step[:, None, :-1]
    of_noise = (grid.noise[:, None] ** 2 / widths + shock**2)[..., None] * np.eye(count)
    of_errors = errors.T @ errors / len(errors)
    fit = _laplace(times, data, of_level[:, :-1] + of_noise + of_errors, grid.log_weight, prior.drift)

    total = np.exp(fit.log_weight - fit.log_weight.max()).cumsum()
    picked = np.searchsorted(total, (np.arange(draws) + rng.random()) / draws * total[-1])
    place, part = np.divmod(picked, len(prior.drift.weights))
    row = fit.rows[place]
    drift = fit.drift_mean[place, part] + fit.drift_sd[place, part] * rng.standard_normal(draws)

    # Matheron's rule: a draw from the prior, moved by the regression on what it would have made of the data.
    order, jump = np.argsort(every), rng.standard_normal((draws, 1))
    strides = rng.standard_normal((draws, count + 1)) * np.sqrt(np.diff(every[order], prepend=every.min()))
    level = strides.cumsum(axis=1)[:, np.argsort(order)] * grid.walk[row, None]
    level += drift[:, None] * every + step[row] * jump
    noise = rng.standard_normal((draws, count)) * grid.noise[row, None] / widths**0.5 + shock[row] * jump
    error = errors[rng.integers(len(errors), size=draws)]
    seen, sampling = level[:, :-1] + noise + error, rng.standard_normal((draws, count))
    found, starts = np.unique(place, return_index=True)
    for one, start, end in zip(found, starts, np.append(starts[1:], draws), strict=True):
        root, at = fit.root[one], slice(start, end)
        weights = (fit.linear[one] - (seen[at] @ root + sampling[at]) @ root.T) @ fit.gain[one].T
        level[at] += weights @ of_level[row[start]].T
        noise[at] += weights @ of_noise[row[start]]
        error[at] += weights @ of_errors
    level += data.shift(level[:, :-1] + noise + error)[:, None]

    # A book that has jumped may do so again, at the Poisson-Gamma rate.
    wait = rng.exponential((JUMP_WORTH + np.ptp(times)) / (1 + JUMP_RATE * JUMP_WORTH), draws)
    stepped = np.isfinite(grid.step[row]) & (wait < every[-1] - times[-1])
    level[stepped, -1] += prior.jump * rng.standard_normal(stepped.sum())
    noise_sd = np.hypot(grid.noise[row], prior.jump * (np.isfinite(grid.shock[row]) & (wait < 1)))
    mixed = rng.permutation(draws)
    path = level[mixed, :-1]
    return Level(path, path + noise[mixed], level[mixed, -1], drift[mixed], noise_sd[mixed])
