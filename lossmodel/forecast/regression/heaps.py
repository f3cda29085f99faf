"""Tied amounts. Rescaled as they stand, each year's ties would form a spike for a component to seize."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lossmodel.arrays import Flags, Floats
from lossmodel.claims import Claims
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.ties import point_masses

LEAST_HEAPS = 3  # one or two round point masses are taken as tariffs
WIDEST = 0.25  # the most that spreading moves an amount, as a share of it
BITS = 40  # of an amount, which leaves out the error of undoing its trend
GOLDEN = (np.sqrt(5) - 1) / 2


class Ties(NamedTuple):
    loss: Floats  # with tied amounts, but for tariffs, spread evenly over the interval that rounds to them
    tariff: Flags  # on a point mass that is a fixed sum, whatever the year or the risk
    heaped: Flags  # on a point mass that comes of rounding


def spread_ties(claims: Claims) -> Ties:
    """Ties are among the amounts as they were paid, which a stated trend has moved apart."""
    if (claims.trend == 1).all():
        return _spread(claims)
    paid = claims.scaled(1 / claims.trend)
    fraction, exponent = np.frexp(paid.loss)
    amounts = np.ldexp((fraction * 2**BITS).round(), exponent - BITS)
    ties = _spread(replace(paid, loss=amounts))
    loss = claims.loss + (ties.loss - amounts) * claims.trend
    return ties._replace(loss=loss.clip(claims.truncation, claims.limit))


def _spread(claims: Claims) -> Ties:
    rows = np.flatnonzero(~claims.censored)
    rows = rows[np.argsort(claims.loss[rows])]
    amounts = claims.loss[rows]
    values, first, counts = np.unique(amounts, return_index=True, return_counts=True)
    masses = point_masses(WeightedPoints(values, counts.astype(float)))
    digits = values[masses] / 10 ** np.floor(np.log10(values[masses]) - 1)
    heaps = masses[np.abs(digits - digits.round()) < 1e-9]  # of two significant figures
    heaps = heaps if len(heaps) >= LEAST_HEAPS else heaps[:0]
    tariffs = np.setdiff1d(masses, heaps)

    reach = np.where(counts > 1, _half_gaps(values), 0)
    reach[heaps], reach[tariffs] = _half_gaps(values[heaps]), 0
    reach = np.repeat(np.minimum(reach, WIDEST * values), counts)
    room = np.minimum(amounts - claims.truncation[rows], claims.limit[rows] - amounts)
    # A sequence of low discrepancy, so that the spread does not follow the order of the file.
    offsets = 2 * ((np.arange(len(rows)) - np.repeat(first, counts)) * GOLDEN + 0.5) % 2 - 1
    loss = claims.loss.copy()
    loss[rows] += np.minimum(reach, room) * offsets
    on = [np.isin(claims.loss, values[places]) & ~claims.censored for places in (tariffs, heaps)]
    return Ties(loss, *on)


def _half_gaps(values: Floats) -> Floats:
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    return np.minimum(gaps[1:], gaps[:-1]) / 2
