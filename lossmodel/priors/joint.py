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

DRAWS = (20_000, 100_000, 400_000)  # tried in turn, until enough of them agree with the statements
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
class JointPrior:
    tilt: Tilt
    positions: Floats  # equally likely draws

    @classmethod
    def of(cls, space: ParameterSpace, opinions: Sequence[Opinion], rng: np.random.Generator) -> Self:
        observables = observables_of(space.model, opinions, space.summary.signed)
        compression, tilt = Compression(space.summary, space.summary.fine), Tilt()
        for count in DRAWS if observables else (2 * KEPT,):
            positions = space.prior_draws(rng, count)
            severity = space.severity(positions)
            likelihood, penalty = compression.log_likelihood(severity).T
            log_weights = np.where(np.isfinite(likelihood), -penalty, -np.inf)
            usable = np.flatnonzero(log_weights > log_weights.max() - 30)
            positions, log_weights = positions[usable], log_weights[usable]
            values = [one.of(severity.take(usable)) for one in observables]
            if observables and len(usable):
                tilt, log_weights = Tilt.calibrated(observables, values, log_weights)
            weights = np.nan_to_num(special.softmax(log_weights)) if len(usable) else log_weights
            ess = 1 / (weights @ weights) if weights.any() else 0.0
            if ess >= WANTED_ESS:
                break
        misses = [_miss(one, each, weights) for one, each in zip(observables, values, strict=True)]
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
