"""Leave-one-out scores from a fixed sample of single claims, so their cost does not grow with the book."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from lossmodel.arrays import Flags, Floats
from lossmodel.claims import Claims
from lossmodel.fitting.psis import smoothed
from lossmodel.fitting.summary import entry_points
from lossmodel.severity.base import Severity

STRATA = 600
DRAWS = 2048
SMOOTHED_ABOVE = 0.1  # variance of a claim's log-likelihood; below it plain importance weights are sound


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

    def log_likelihoods(self, severity: Severity) -> Floats:
        """(draws, claims): log f(x) - log S(d), with log S(u) if censored and log weight on a mass."""
        on_mass = np.isin(self.loss, severity.masses) & ~self.censored
        exact = ~on_mass & ~self.censored
        cuts, place = np.unique(np.concatenate([self.entry, self.loss[self.censored]]), return_inverse=True)
        survival = severity.log_reaching(cuts)
        result = -survival[:, place[: len(self.loss)]]
        result[:, self.censored] += survival[:, place[len(self.loss) :]]
        result[:, exact] += severity.log_density(self.loss[exact])
        result[:, on_mass] += np.log(
            severity.mass_weights[:, np.searchsorted(severity.masses, self.loss[on_mass])]
        )
        return result

    def leave_one_out(self, severity: Severity, mean_log_likelihood: float) -> tuple[float, Floats]:
        """PSIS-LOO summed over all claims, and for each claim in the sample.

        The posterior mean of the log-likelihood is known for all claims, so the sample has only to estimate
        the small gap between that and the leave-one-out score.
        """
        each = np.ascontiguousarray(self.log_likelihoods(severity.thinned(DRAWS)).T)
        average = each.mean(axis=1)
        pointwise = average - np.log(np.exp(average[:, None] - each).mean(axis=1))  # the harmonic mean
        if (influential := each.var(axis=1) > SMOOTHED_ABOVE).any():
            log_weights = smoothed(-each[influential])[0]  # they add up to 1
            pointwise[influential] = logsumexp(log_weights + each[influential], axis=1)
        return mean_log_likelihood + float(self.weight @ (pointwise - average)), pointwise

    def paired_error(self, first: Floats, second: Floats) -> float:
        """The standard error of the difference between two total scores."""
        gaps = first - second
        return float(np.sqrt(self.weight @ (gaps - np.average(gaps, weights=self.weight)) ** 2))
