"""Priors on what an expert can judge, calibrated so that the joint prior reproduces them.

A factor added to the prior multiplies what the parameters' priors already imply. So each factor is the stated
density times a correction, piecewise linear in the statement's normal score, and the corrections are solved
for together: the least change to the prior that gives every statement its stated distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config.models import Model
from lossmodel.config.statements import OBSERVABLES, Domain, Opinion, View
from lossmodel.priors.distributions import Prior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.priors.mixed import OpinionOfMix
from lossmodel.quadrature import PROBABILITIES, SCORES
from lossmodel.severity.mixture import Mixture

KNOTS = np.linspace(-2.4, 2.4, 7)
# Statements on related figures multiply into a far narrower prior than any of them. The corrections can undo
# that for a few, so the densities together get no more than this power.
MOST_POWER = 3.0
RIDGE = 1e-4  # keeps a correction finite where no prior draw falls


@dataclass(frozen=True)
class Observable:
    """A figure of the mixture, with all views of it."""

    quantity: str
    at: float | None
    views: tuple[View, ...]
    domain: Domain
    prior: Prior

    @classmethod
    def stated(cls, quantity: str, at: float | None, views: Sequence[View], domain: Domain) -> Self:
        return cls(quantity, at, tuple(views), domain, stated_prior(views, domain))

    def of(self, mixture: Mixture) -> Floats:
        if self.at is None:
            return mixture.weights[:, int(self.quantity.split(".")[1])]
        severity = view.subject(mixture) if isinstance(view := self.views[0], OpinionOfMix) else mixture
        figure = {
            "var": severity.var,
            "share_above": severity.survival,
            "limited_mean": severity.limited_mean,
        }
        return figure[self.quantity](self.at)

    @cached_property
    def _ends(self) -> Floats:
        return self.prior.at_scores(KNOTS[[0, -1]])

    def _log_density(self, values: Floats) -> Floats:
        density = self.prior.log_density(values)
        if self.domain != "real":
            density += np.log(values * (1 - values) if self.domain == "share" else values)
        return np.where(np.isfinite(density), density, -np.inf)

    def terms(self, values: Floats, power: float = 1.0) -> tuple[Floats, Floats]:
        """The stated log density, on the log or log-odds scale, and each knot's share of each value.

        Between the outer knots the density is raised to `power`.
        """
        density, scores = self._log_density(values), self.prior.score(values)
        if power < 1:
            density -= (1 - power) * self._log_density(np.fmin(np.fmax(values, self._ends[0]), self._ends[1]))
        return density, _hats(np.where(np.isnan(scores), 0, scores))


def _hats(scores: Floats) -> Floats:
    inside = np.clip(scores, KNOTS[0], KNOTS[-1])
    return np.maximum(1 - np.abs(inside[:, None] - KNOTS) / (KNOTS[1] - KNOTS[0]), 0)


def pooled_opinions(opinions: Sequence[Opinion], signed: bool) -> list[Observable]:
    pools: dict[tuple[str, float | None], list[Opinion]] = {}
    for opinion in opinions:
        pools.setdefault((opinion.quantity, opinion.at), []).append(opinion)
    return [
        Observable.stated(
            quantity,
            at,
            views,
            "real" if signed and quantity in ("var", "limited_mean") else OBSERVABLES[quantity],
        )
        for (quantity, at), views in pools.items()
    ]


def observables_of(model: Model, opinions: Sequence[Opinion], signed: bool) -> list[Observable]:
    """The stated weights, which constrain each other, and the opinions of claim size."""
    weights = [
        Observable.stated(f"components.{k}.weight", None, component.priors["weight"].views, "share")
        for k, component in enumerate(model.components)
        if "weight" in component.priors
    ]
    return weights + [one for one in pooled_opinions(opinions, signed) if one.at is not None]


@dataclass(frozen=True)
class Tilt:
    """The log factor that the observables' priors add."""

    observables: Sequence[Observable] = ()
    corrections: Floats | None = None  # one for each observable and knot

    def __bool__(self) -> bool:
        return bool(self.observables)

    def __call__(self, severity: Mixture) -> Floats:
        if self.corrections is None:
            return np.zeros(len(severity))
        density, hats = _terms(self.observables, [one.of(severity) for one in self.observables])
        return density + hats @ self.corrections

    @classmethod
    def calibrated(
        cls, observables: Sequence[Observable], values: list[Floats], log_weights: Floats
    ) -> tuple[Self, Floats]:
        """The tilt, from each observable's values over weighted prior draws, and those draws' new log
        weights.
        """
        density, hats = _terms(observables, values)
        base = log_weights + density
        wanted = np.tile(PROBABILITIES @ _hats(SCORES), len(observables))
        corrections = np.zeros(len(wanted))
        if np.isfinite(base.max()):
            near = base > base.max() - 60
            corrections = _corrections(base[near], hats[near], wanted)
        return cls(observables, corrections), base + hats @ corrections


def _corrections(log_weights: Floats, hats: Floats, wanted: Floats) -> Floats:
    """Those under which the hats have the wanted means, by Newton's method on the convex dual."""

    def dual(corrections: Floats) -> float:
        total = special.logsumexp(log_weights + hats @ corrections)
        return total - corrections @ wanted + 0.5 * RIDGE * corrections @ corrections

    found = np.zeros(len(wanted))
    for _ in range(40):
        weights = special.softmax(log_weights + hats @ found)
        means, held = weights @ hats, weights > 1e-3 / len(weights)
        slope, scaled = means - wanted + RIDGE * found, (hats[held] - means) * np.sqrt(weights[held, None])
        step = np.linalg.solve(scaled.T @ scaled + RIDGE * np.eye(len(found)), slope)
        if slope @ step < 1e-6:
            break
        here = dual(found)
        while dual(found - step) > here - 0.1 * slope @ step and np.abs(step).max() > 1e-9:
            step /= 3
        found -= step
    return found


def _terms(observables: Sequence[Observable], values: list[Floats]) -> tuple[Floats, Floats]:
    densities, hats = zip(
        *(
            one.terms(each, MOST_POWER / len(observables))
            for one, each in zip(observables, values, strict=True)
        ),
        strict=True,
    )
    return np.sum(densities, axis=0), np.hstack(hats)
