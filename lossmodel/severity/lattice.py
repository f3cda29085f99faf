"""Evenly spaced amounts, and transforms on them that are tilted against wrap-around."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from lossmodel.arrays import Floats, Ints

type Spectra = NDArray[np.complex128]

TILT = 12.0  # what lies one period further out comes round weighted by e^-12
NEIGHBOURS = np.arange(-1, 3)
# An amount at u steps past a point is shared among four points by Lagrange's weights (columns; rows are
# powers of u). That keeps three moments. Keeping only the mean inflates the variance of many small claims.
LAGRANGE = np.array([[0, 6, 0, 0], [-2, -3, 6, -1], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def exponential(logs: Spectra) -> Spectra:
    """exp(a + bi) = e^a (1 - t^2 + 2ti) / (1 + t^2) for t = tan(b / 2), in place.

    NumPy takes real functions several at once, and complex ones singly.
    """
    size, tangent = np.exp(logs.real), np.tan(0.5 * logs.imag)
    square = tangent * tangent
    size /= 1 + square
    np.multiply(size, 1 - square, out=logs.real)
    np.multiply(size, 2 * tangent, out=logs.imag)
    return logs


@dataclass(frozen=True)
class Lattice:
    """One period of `points` amounts. A margin on each side of `span` takes the tilt's amplified noise."""

    span: float
    points: int

    @property
    def used(self) -> int:
        return 3 * self.points // 4

    @property
    def margin(self) -> int:
        return self.points // 16

    @property
    def step(self) -> float:
        return self.span / self.used

    @property
    def edges(self) -> Floats:
        return self.step * np.arange(self.points + 1, dtype=float)

    @cached_property
    def exponents(self) -> Spectra:
        """The values of s * step at which E[exp(-s X)] is taken."""
        return (TILT + 2j * np.pi * np.arange(self.points // 2 + 1, dtype=complex)) / self.points

    @cached_property
    def _by_power(self) -> Spectra:
        return LAGRANGE @ np.exp(-np.outer(NEIGHBOURS, self.exponents))

    def _placed(self, amounts: Floats) -> tuple[Ints, NDArray[np.floating]]:
        """The point at or below each amount, and the powers of the steps that it lies past it."""
        rest, whole = np.modf(amounts / self.step)
        behind = rest < 0
        return (whole - behind).astype(np.int64), np.vander(rest + behind, 4, increasing=True)

    def shifted(self, log_transform: Spectra, amounts: Floats) -> Spectra:
        """The transform of a loss plus an amount, row by row."""
        whole, powers = self._placed(amounts)
        spread = (powers @ self._by_power.view(float)).view(complex)
        return exponential(log_transform - whole[:, None] * self.exponents) * spread

    def of_amounts(self, amounts: Floats) -> Spectra:
        """The transform of each amount by itself."""
        return self.shifted(np.zeros((1, 1), complex), amounts)

    def of_survival(self, amounts: Floats, areas: sparse.csr_array) -> sparse.csc_array:
        """(points, columns), for columns of quadrature terms S(x) dx.

        A column's FFT is E[exp(-s X)] - 1, the integral of S(x) d exp(-s x).
        """
        whole, powers = self._placed(amounts)
        slopes = (powers[:, :3] * [1, 2, 3]) @ LAGRANGE[1:] / self.step
        places = whole[:, None] + NEIGHBOURS
        entries = (slopes * np.exp(-TILT / self.points * places)).ravel(), (places % self.points).ravel()
        spread = sparse.csr_array((*entries, 4 * np.arange(len(amounts) + 1)), (len(amounts), self.points))
        return (areas.T.tocsr() @ spread).T

    @cached_property
    def untilt(self) -> Floats:
        """For the points of the lower margin and the span."""
        return np.exp(TILT / self.points * np.arange(self.margin + self.used))

    def probabilities(self, transform: Spectra) -> Floats:
        return fft.irfft(transform, self.points, overwrite_x=True)[:, : len(self.untilt)] * self.untilt
