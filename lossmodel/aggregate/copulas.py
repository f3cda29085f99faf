"""Dependence between segments' years, as ranks by which whole years are put in a new order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads its slow submodules only when they are used
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.config.programme import Dependence

THETAS = 1.00001, 50.0  # Gumbel's parameter: rank correlations from 0.00001 to 0.9994


@dataclass(frozen=True)
class Copula:
    """Given by Spearman's correlations, which each family turns into its own parameters."""

    dependence: Dependence
    spearman: Floats  # (segments, segments)

    @cached_property
    def _root(self) -> Floats:
        """Of the correlation matrix of the normal or t variables."""
        correlations = 2 * np.sin(np.pi / 6 * self.spearman)
        if self.dependence.df:
            trials = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 201))
            correlations = np.interp(self.spearman, _spearman_of_t(trials, self.dependence.df), trials)
        values, vectors = np.linalg.eigh(correlations)
        # Converting a table that is barely possible can leave an eigenvalue a trifle below zero.
        return vectors * np.sqrt(np.maximum(values, 0))

    @cached_property
    def _theta(self) -> float:
        wanted = np.clip(self.spearman[0, -1], _spearman_of_gumbel(THETAS[0]), _spearman_of_gumbel(THETAS[1]))
        return scipy.optimize.brentq(lambda theta: _spearman_of_gumbel(theta) - wanted, *THETAS)

    def sample(self, years: int, rng: np.random.Generator) -> Floats:
        """(segments, years). Only the ranks within each row matter, and high is a bad year."""
        count = len(self.spearman)
        if self.dependence.copula == "gumbel":
            # Marshall and Olkin: a positive stable frailty that all segments share, over an exponential.
            frailty = scipy.stats.levy_stable.rvs(1 / self._theta, 1, size=years, random_state=rng)
            return frailty / rng.standard_exponential((count, years))
        normal = self._root @ rng.standard_normal((count, years))
        return normal / np.sqrt(rng.chisquare(self.dependence.df, years)) if self.dependence.df else normal


def _spearman_of_t(correlations: Floats, df: float) -> Floats:
    """6 / pi E[arcsin(r W1 / sqrt((W1 + W2) (W1 + W3)))], with each 1 / W chi-squared."""
    points = scipy.stats.qmc.Sobol(3, rng=0).random_base2(12)
    first, second, third = 1 / special.chdtri(df, points.T)
    shrunk = first / np.sqrt((first + second) * (first + third))
    found = np.arcsin(np.outer(correlations, shrunk)).mean(axis=1)
    return found / np.arcsin(shrunk).mean()  # which is pi / 6 but for the quadrature's error


def _spearman_of_gumbel(theta: float) -> float:
    """12 times the integral of (1 + A(t))^-2, less 3, where A is Pickands' dependence function."""
    half = scipy.integrate.quad(lambda t: (1 + (t**theta + (1 - t) ** theta) ** (1 / theta)) ** -2, 0, 0.5)[0]
    return 24 * half - 3
