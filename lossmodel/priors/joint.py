"""A model's whole prior: its parameters' own, the ceiling on narrow components, and the experts' opinions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config.statements import Opinion
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.space import ParameterSpace
from lossmodel.priors.observables import Observable, Tilt, observables_of

DRAWS = (8000, 4000, 4000, 4000, 8000, 8000, 16_000)  # added in turn, until enough agree with the statements
GUIDES = 200  # the fewest draws that show where the next should fall
WANTED_ESS = 1500
LEAST_ESS = 100
MOST_MISS = 0.05  # in probability, between a statement and what the joint prior makes of it
KEPT = 2000


class Unmet(ValueError):
    """The model cannot meet a statement together with its other priors."""

    def __init__(self, observable: Observable) -> None:
        at = "" if observable.at is None else f" at {observable.at:,.10g}"
        super().__init__(
            f"the prior on {observable.quantity}{at} cannot hold together with the floor and the other priors"
        )
        self.observable = observable


@dataclass(frozen=True)
class _Source:
    """A normal distribution of the priors' normal scores. The standard one gives the prior itself."""

    centre: Floats
    root: Floats  # of the covariance

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self.centre + rng.standard_normal((count, len(self.centre))) @ self.root.T

    def log_density(self, scores: Floats) -> Floats:
        white = (scores - self.centre) @ np.linalg.inv(self.root).T
        return -0.5 * (white**2).sum(axis=1) - np.log(self.root.diagonal()).sum()

    def refitted(self, scores: Floats, log_weights: Floats) -> "_Source":
        """A little wider than the weighted draws. The largest weights are capped, lest a few rule."""
        if np.isfinite(log_weights).sum() < GUIDES:
            return self
        weights = np.exp(np.minimum(log_weights - np.partition(log_weights, -GUIDES)[-GUIDES], 0))
        covariance = 1.3 * np.cov(scores.T, aweights=weights) + 1e-12 * np.eye(len(self.centre))
        return _Source(np.average(scores, axis=0, weights=weights), np.linalg.cholesky(covariance))


@dataclass(frozen=True)
class JointPrior:
    tilt: Tilt
    positions: Floats  # equally likely draws

    @classmethod
    def of(cls, space: ParameterSpace, opinions: Sequence[Opinion], rng: np.random.Generator) -> Self:
        observables = observables_of(space.model, opinions, space.summary.signed)
        compression, tilt = Compression(space.summary, space.summary.fine), Tilt()
        size, batches = len(space.free) + len(space.families), []
        sources = [_Source(np.zeros(size), np.eye(size))]
        for count in DRAWS if observables else (2 * KEPT,):
            drawn = sources[-1].draw(count, rng)
            severity = space.severity(placed := space.at_scores(drawn))
            likelihood, penalty = compression.log_likelihood(severity).T
            usable = np.flatnonzero(np.isfinite(likelihood) & ~(penalty > np.nanmin(penalty) + 30))
            figures = [one.of(severity.take(usable)) for one in observables] if len(usable) else []
            batches.append(
                (
                    drawn[usable],
                    placed[usable],
                    penalty[usable],
                    np.reshape(figures, (len(observables), len(usable))).T,
                )
            )
            scores, positions, penalties, values = map(np.concatenate, zip(*batches, strict=True))
            # Each draw is weighed as if it had come from the mixture of all sources so far.
            each = np.array([source.log_density(scores) for source in sources])
            log_weights = (
                each[0] - np.logaddexp.reduce(each + np.log(DRAWS[: len(each)])[:, None]) - penalties
            )
            if observables and len(scores):
                tilt, log_weights = Tilt.calibrated(observables, list(values.T), log_weights)
            weights = np.nan_to_num(special.softmax(log_weights)) if len(scores) else log_weights
            ess = 1 / (weights @ weights) if weights.any() else 0.0
            if ess >= WANTED_ESS:
                break
            sources.append(sources[-1].refitted(scores, log_weights))
        misses = [_miss(one, each, weights) for one, each in zip(observables, values.T, strict=True)]
        if observables and (ess < LEAST_ESS or max(misses) > MOST_MISS):
            raise Unmet(observables[int(np.argmax(misses))])
        chosen = np.searchsorted(weights.cumsum()[:-1], (np.arange(KEPT) + 0.5) / KEPT)
        return cls(tilt, positions[chosen])


def opinions_tilt(space: ParameterSpace, opinions: Sequence[Opinion], rng: np.random.Generator) -> Tilt:
    """The factor that the opinions and the priors on weights add. Raises `Unmet`."""
    stated = observables_of(space.model, opinions, space.summary.signed)
    return JointPrior.of(space, opinions, rng).tilt if stated else Tilt()


def _miss(observable: Observable, values: Floats, weights: Floats) -> float:
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    return float(np.abs(weights @ (values[:, None] <= observable.prior.quantile(levels)) - levels).max())
