"""Leave-one-out scores from a fixed sample of single claims, so their cost does not grow with the book."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.fitting.psis import smoothed
from lossmodel.fitting.summary import entry_points
from lossmodel.severity.base import Severity

STRATA = 600
DRAWS = 512  # for claims of little influence
KNOTS = 32
SMOOTHED_ABOVE = 0.1  # variance of a claim's log-likelihood; below it plain importance weights are sound


class Loo(NamedTuple):
    score: float  # the expected log predictive density, summed over all claims
    pointwise: Floats  # for each claim of the sample
    pareto_k: Floats  # likewise; 0 where the weights need no smoothing


def _log_reaching(severity: Severity, amounts: Floats) -> Floats:
    """At rising amounts with no point mass between them, by cubics through evenly spaced knots."""
    if len(amounts) <= KNOTS or not np.isfinite(amounts[0]):
        return severity.log_reaching(amounts)
    unit = (np.median(amounts) - amounts[0]) / 8
    line = np.arcsinh((amounts - amounts[0]) / unit)
    knots = np.minimum(amounts[0] + unit * np.sinh(np.linspace(0, line[-1], KNOTS)), amounts[-1])
    places = line / line[-1] * (KNOTS - 1)
    first = np.clip(places.astype(int) - 1, 0, KNOTS - 4)
    lagrange, columns = np.zeros((KNOTS, len(amounts))), np.arange(len(amounts))
    for i in range(4):
        lagrange[first + i, columns] = np.prod(
            [(places - first - j) / (i - j) for j in range(4) if j != i], 0
        )
    return severity.log_reaching(knots) @ lagrange


@dataclass(frozen=True)
class LooSample:
    """The middle claim of each stratum by size. Strata narrow to single claims at both ends."""

    loss: Floats
    censored: Flags
    entry: Floats
    weight: Floats  # the claims in the stratum

    @classmethod
    def of(cls, claims: Claims) -> Self:
        n = len(claims)
        bounds = (
            np.arange(n + 1)
            if n <= STRATA
            else np.unique(
                np.concatenate(
                    [
                        np.linspace(0, n, STRATA // 2),
                        np.geomspace(1, n, STRATA // 10),
                        n - np.geomspace(1, n, STRATA // 3),
                        n - np.arange(STRATA // 6),
                    ]
                )
                .round()
                .astype(int)
            )
        )
        chosen = np.argsort(claims.loss)[(bounds[:-1] + bounds[1:] - 1) // 2]
        return cls(
            claims.loss[chosen],
            claims.censored[chosen],
            entry_points(claims, chosen),
            np.diff(bounds).astype(float),
        )

    @classmethod
    def whole(cls, claims: Claims) -> Self:
        """Every claim, in its own order."""
        return cls(
            claims.loss, claims.censored, entry_points(claims, np.arange(len(claims))), np.ones(len(claims))
        )

    def take(self, which: Flags | Ints) -> "LooSample":
        return LooSample(*(column[which] for column in vars(self).values()))

    def log_likelihoods(self, severity: Severity, exact: bool = False) -> Floats:
        """(draws, claims): log f(x) - log S(d), with log S(u) if censored and log weight on a mass.

        Unless `exact`, log S(d) is interpolated where the claims have very many different d.
        """
        on_mass = np.isin(self.loss, severity.masses) & ~self.censored
        smooth = ~on_mass & ~self.censored
        if smooth.all():
            result = severity.log_density(self.loss)
        else:
            result = np.empty((len(severity), len(self.loss)))
            limits, place = np.unique(self.loss[self.censored], return_inverse=True)
            masses = np.searchsorted(severity.masses, self.loss[on_mass])
            result[:, self.censored] = severity.log_reaching(limits)[:, place]
            result[:, smooth] = severity.log_density(self.loss[smooth])
            result[:, on_mass] = np.log(severity.mass_weights[:, masses])
        entries, place = np.unique(self.entry, return_inverse=True)
        if exact or len(entries) <= 2 * KNOTS:
            reach = severity.log_reaching(entries)
        else:  # the survival jumps at each point mass
            pieces = np.split(entries, entries.searchsorted(severity.masses, side="right"))
            reach = np.hstack([_log_reaching(severity, piece) for piece in pieces])
        return result - (reach if len(entries) == 1 else reach[:, place])

    def leave_one_out(self, severity: Severity, mean_log_likelihood: float) -> Loo:
        """PSIS-LOO.

        The posterior mean of the log-likelihood is known for all claims, so the sample has only to estimate
        the small gap between that and the leave-one-out score.
        """
        each = self.log_likelihoods(severity.thinned(DRAWS))
        average, pareto_k = each.mean(axis=0), np.zeros(len(self.loss))
        each -= average
        influential = ~(np.einsum("ij,ij->j", each, each) <= SMOOTHED_ABOVE * len(each))
        pointwise = average - np.log(np.exp(-each).mean(axis=0))  # the harmonic mean
        if influential.any():
            each = np.ascontiguousarray(self.take(influential).log_likelihoods(severity).T)
            log_weights, pareto_k[influential] = smoothed(-each)
            pointwise[influential], average[influential] = (
                logsumexp(log_weights + each, axis=1),
                each.mean(axis=1),
            )
        return Loo(mean_log_likelihood + float(self.weight @ (pointwise - average)), pointwise, pareto_k)

    def paired_error(self, first: Floats, second: Floats) -> float:
        """The standard error of the difference between two total scores."""
        gaps = first - second
        return float(np.sqrt(self.weight @ (gaps - np.average(gaps, weights=self.weight)) ** 2))
