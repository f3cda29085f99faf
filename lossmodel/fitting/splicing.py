"""A spliced model: a fitted body, and a generalised Pareto tail at each of several thresholds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.fitting.data import FitData
from lossmodel.fitting.pareto_tail import Exceedances, TailGrid, natural
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.posterior import Posterior
from lossmodel.priors.observables import Observable
from lossmodel.severity.base import Severity
from lossmodel.severity.splice import Splice

NEWTON_STEPS = 8
SWEEPS = 30
LEAST_POPULATION = 128


def body_data(claims: Claims, data: FitData) -> FitData:
    """The claims censored at the second threshold, so that the tail does not bend the body."""
    if ladder := Exceedances.ladder(data.summary):
        top = ladder[:2][-1].threshold
        early = claims.take(claims.truncation < top)
        ends = {"loss": np.minimum(early.loss, top), "limit": np.minimum(early.limit, top)}
        with suppress(TooFewClaims):
            found = FitData.of(replace(early, censored=early.censored | (early.loss > top), **ends))  # type: ignore[arg-type]
            if np.array_equal(found.summary.masses.values, data.summary.masses.values):  # members share them
                return found
    return data


@dataclass(frozen=True)
class Threshold:
    """The spliced model at one threshold.

    Its coordinates are the two of the tail's grid, and the log odds that a claim passes the threshold.
    """

    grid: TailGrid
    opinions: Sequence[Observable] = ()

    @property
    def claims(self) -> Exceedances:
        return self.grid.claims

    @property
    def _beta(self) -> Floats:
        return np.add(self.claims.share, 0.5)  # under Jeffreys' prior

    def _splice(self, body: Severity, points: Floats) -> Splice:
        """The tail's share is that at which the expected share of claims passes the threshold.

        With tail odds a, a claim that entered at d passes with probability a / (a + f), where f is the
        share of the body that lies above d. So no claim need have entered at the floor.
        """
        threshold, entries, log_odds = self.claims.threshold, self.claims.entries, points[:, 2]
        whole = 1 - body.mass_weights.sum(axis=1)
        if len(entries) > 1:
            smooth = np.maximum(body.smooth_survival(np.append(entries.values, threshold)), 1e-300)
            counts = entries.counts * smooth[:, :-1] / np.maximum(body.reaching(entries.values), 1e-300)
            above = np.log(
                np.maximum((smooth[:, :-1] - smooth[:, -1:]) / (whole[:, None] - smooth[:, -1:]), 1e-12)
            )
            for _ in range(NEWTON_STEPS):
                passing = special.expit(log_odds[:, None] - above)
                passed, stayed = ((counts * side).sum(axis=1) for side in (passing, 1 - passing))
                slope = (counts * passing * (1 - passing)).sum(axis=1) * (1 / passed + 1 / stayed)
                log_odds = log_odds + np.clip((points[:, 2] - np.log(passed / stayed)) / slope, -4, 4)
        share = whole * special.expit(log_odds)
        return Splice(body, np.full(len(points), threshold), share, *natural(points))

    def _draw(self, count: int, rng: np.random.Generator) -> Floats:
        passed, stayed = (rng.gamma(shape, size=count) for shape in self._beta)
        return np.column_stack([self.grid.draw(count, rng), np.log(passed / stayed)])

    def posterior(self, body: Posterior[Severity], rng: np.random.Generator) -> Posterior[Splice]:
        count, (passed, stayed) = len(body), self._beta
        points = self._draw(count, rng)
        best = np.append(self.grid.mode, np.log(passed / stayed))[None]
        if opinions := [one for one in self.opinions if self._bears_on_tail(one)]:
            # The moves need a population, which a threshold with little weight may lack.
            many = body.draws.take(np.arange(max(count, LEAST_POPULATION)) % count)
            points = self._moved(many, self._draw(len(many), rng), opinions, rng)[:count]
            best = np.median(points, axis=0, keepdims=True)
        return replace(body, draws=self._splice(body.draws, points), point=self._splice(body.point, best))  # type: ignore[return-value]

    def _bears_on_tail(self, opinion: Observable) -> bool:
        """The body was fitted under the others."""
        at = opinion.at or 0.0
        return (
            at > self._beta[1] / self._beta.sum() if opinion.quantity == "var" else at > self.claims.threshold
        )

    def _moved(
        self, body: Severity, points: Floats, opinions: Sequence[Observable], rng: np.random.Generator
    ) -> Floats:
        """Towards the posterior under these opinions: resampled, then by differential-evolution Metropolis.

        The tail's own prior is so wide that each opinion's density is, near enough, its figure's prior.
        """
        passed, stayed = self._beta

        def stated(trial: Floats) -> Floats:
            severity: Any = self._splice(body, trial)
            return np.array([one.terms(one.of(severity))[0] for one in opinions]).sum(axis=0)

        def target(trial: Floats) -> Floats:
            share = passed * special.log_expit(trial[:, 2]) + stayed * special.log_expit(-trial[:, 2])
            own = self.grid.log_posterior(trial) + share
            return own + stated(np.where(np.isfinite(own)[:, None], trial, start))

        start, spread, count = points, points - points.mean(axis=0), len(points)
        if np.isfinite((logs := stated(points)).max()):
            points = points[rng.choice(count, count, p=special.softmax(logs))]
        current = target(points)
        for _ in range(SWEEPS):
            first, second, third = rng.integers(count, size=(3, count))
            trial = (
                points
                + 0.8 * (points[first] - points[second])
                + 0.1 * spread[third] * rng.choice([-1, 1], (count, 1))
            )
            accept = (proposed := target(trial)) - current > -rng.standard_exponential(count)
            points, current = np.where(accept[:, None], trial, points), np.where(accept, proposed, current)
        return points
