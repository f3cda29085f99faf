"""A layer with an annual aggregate deductible or limit."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, linalg

from lossmodel.aggregate.compound import WHOLE, Atoms, Compound, Loss, ceded, retained
from lossmodel.aggregate.distribution import Distribution
from lossmodel.arrays import Floats, Ints
from lossmodel.config.measures import Layer
from lossmodel.severity.lattice import Lattice, Spectra, exponential

MOST_CLAIMS, FINE_POINTS = 6, 1024  # for the atoms of the net loss
BEYOND = 1e-5  # the probability of a year's layer losses beyond their lattice
COARSER = 4  # the layer's lattice has this many times fewer points than the net loss's


def recovered(layer: Layer, losses: ArrayLike) -> Floats:
    """What a year's losses to the layer bring in."""
    return np.clip(np.subtract(losses, layer.aggregate_deductible), 0, layer.aggregate_limit)


@dataclass(frozen=True)
class Recoveries:
    """The distribution of `recovered`, from that of the losses to the layer."""

    losses: Distribution
    layer: Layer

    def survival(self, x: ArrayLike) -> Floats:
        return self.losses.survival(np.add(x, self.layer.aggregate_deductible)) * np.less(
            x, self.layer.aggregate_limit or np.inf
        )

    def stop_loss(self, x: ArrayLike) -> Floats:
        deductible, limit = self.layer.aggregate_deductible, self.layer.aggregate_limit
        beyond = 0 if limit is None else self.losses.stop_loss(deductible + limit)
        return np.maximum(self.losses.stop_loss(deductible + np.clip(x, 0, limit)) - beyond, 0)

    def var(self, levels: ArrayLike) -> Floats:
        return recovered(self.layer, self.losses.var(levels))

    def predictive_var(self, levels: ArrayLike, weights: Floats) -> Floats:
        return recovered(self.layer, self.losses.predictive_var(levels, weights))

    def tvar(self, levels: ArrayLike, var: Floats) -> Floats:
        return var + self.stop_loss(var) / np.subtract(1, levels)


@dataclass(frozen=True)
class NetOfTreaty(Loss):
    """R + C - recovered(C), where C is the year's losses to the layer and R the rest of the same claims.

    R and C move together, so this takes their joint transform, and sums over a lattice of values of C.
    """

    gross: Compound
    layer: Layer
    _spectra: dict[Lattice, Spectra] = field(default_factory=dict, init=False, repr=False)

    def effort(self, points: int) -> int:
        return points * points // COARSER

    @cached_property
    def _rest(self) -> Compound:
        return replace(self.gross, slices=retained(self.layer.attachment, self.layer.limit))

    @cached_property
    def _in_layer(self) -> Compound:
        return replace(self.gross, slices=ceded(self.layer.attachment, self.layer.limit))

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Of C, as far as the net loss depends on it. All draws share its lattice."""
        least, high = self._in_layer.bounds(np.arange(len(self.gross.counts)), BEYOND)
        top = float(np.quantile(high, 0.98))
        if self.layer.aggregate_limit is None:
            top = min(top, self.layer.aggregate_deductible)
        return min(float(least.min()), 0.9 * top), top

    @cached_property
    def _latest_start(self) -> float:
        return float(self._rest.bounds(np.arange(len(self.gross.counts)), BEYOND)[0].max())

    def _kept(self, losses: Floats) -> Floats:
        return losses - self._paid(losses)

    def _paid(self, losses: Floats) -> Floats:
        """Also for the lattice's points below zero, whose small weights keep the moments right."""
        return recovered(self.layer, losses) + np.minimum(losses, 0) * (not self.layer.aggregate_deductible)

    def _values(self, lattice: Lattice, end: float = np.inf) -> tuple[Lattice, Floats]:
        """The lattice of C, and its values."""
        low, high = self._range
        if end < self.layer.aggregate_deductible:  # a larger C takes the net loss beyond `end`
            low, high = min(low, 0.9 * end), min(high, end)
        inner = Lattice(1.05 * (high - low), lattice.points // COARSER)
        if inner.step < self.layer.limit:  # full limits are common, so they get points of their own
            inner = replace(inner, span=inner.used * self.layer.limit / (self.layer.limit // inner.step))
        places = int(low / inner.step) - inner.margin + np.arange(len(inner.untilt))
        return inner, inner.step * places.astype(float)

    def atoms(self, draws: Ints) -> Atoms:
        """Of years with so few claims that each is recovered by itself, and of those within the layer."""
        start, limit, deductible = self.layer.attachment, self.layer.limit, self.layer.aggregate_deductible
        paid = float(recovered(self.layer, limit))
        # A layer from zero can leave nothing of any number of claims.
        most = (
            0 if not start else 1 if deductible else max(int((self.layer.aggregate_limit or 0) // limit), 1)
        )
        alone = replace(self.gross, slices=retained(start + deductible, paid) if most else WHOLE).atoms(draws)
        kept, several = alone.claims.sum(axis=1) <= most, np.arange(min(most + 1, MOST_CLAIMS), MOST_CLAIMS)
        claims = linalg.block_diag(alone.claims[kept], np.column_stack([several, np.ones_like(several)]))
        probabilities = np.hstack([alone.probabilities[:, kept], self._all_recovered(draws)[:, several]])
        return Atoms(np.append(alone.sizes, [start, deductible]), claims, probabilities)

    def _all_recovered(self, draws: Ints) -> Floats:
        """(draws, n): P(n claims), all within the layer and paid in full after the deductible."""
        layer, counts = self.layer, self.gross.counts.take(draws)
        severity, deductible = self.gross.sizes.severity.take(draws), layer.aggregate_deductible
        lattice = Lattice(1.01 * (deductible + (layer.aggregate_limit or 0)), FINE_POINTS)
        reach, beyond = severity.survival(layer.attachment), severity.survival(layer.attachment + layer.limit)
        at_limit = lattice.of_amounts(np.minimum([layer.limit], lattice.edges[-1]))
        within = self._in_layer.changes(draws, lattice)[0] + reach[:, None] - beyond[:, None] * at_limit
        ends = (np.arange(len(lattice.untilt)) - lattice.margin + 0.5) * lattice.step
        top = deductible + (layer.aggregate_limit or np.inf)
        # Each point stands for a step, of which this share lies short of the deductible or beyond the limit.
        short, over = ((edge - ends) / lattice.step + 1 for edge in (deductible, top))
        probability, transform = (
            np.exp(counts.log_generating(-np.ones(len(draws)))),
            np.exp(-lattice.margin * lattice.exponents),
        )
        found = np.zeros((len(draws), MOST_CLAIMS))
        for n in range(1, MOST_CLAIMS):
            probability = (
                probability
                * counts.mean
                * (1 + counts.contagion * (n - 1))
                / (n * (1 + counts.contagion * counts.mean))
            )
            sums = lattice.probabilities((transform := transform * within).copy())
            below_top = sums @ over.clip(0, 1) if layer.aggregate_limit else (reach - beyond) ** n
            found[:, n] = probability * np.maximum(below_top - sums @ short.clip(0, 1) * (deductible > 0), 0)
        return found

    def bounds(self, draws: Ints, tail: float) -> tuple[Floats, Floats]:
        least, high = self._rest.bounds(draws, tail)
        return least, high + self._kept(self._in_layer.bounds(draws, tail)[1])

    def mean(self, draws: Ints, lattice: Lattice) -> Floats:
        inner, values = self._values(lattice)
        probabilities = inner.probabilities(self._in_layer.transform(draws, inner, -values[:1]))
        paid = self._paid(values)
        if self.layer.aggregate_limit is None:
            kept = values - paid
            return self._rest.mean(draws, lattice) + kept[-1] + probabilities @ (kept - kept[-1])
        both = self._rest.mean(draws, lattice) + self._in_layer.mean(draws, inner)
        return both - paid[-1] - probabilities @ (paid - paid[-1])

    def transform(self, draws: Ints, lattice: Lattice, shift: Floats) -> Spectra:
        inner, values = self._values(lattice, self._latest_start + lattice.edges[-1])
        # Amounts are taken less the least that is kept, and C less its first value, or the tilts overflow.
        kept = np.maximum(self._kept(values), -lattice.margin * lattice.step)
        base = lattice.step * (max(kept[0], 0) // lattice.step)
        if lattice not in self._spectra:
            each = lattice.of_amounts(kept - base)
            # By Parseval's rule, a sum over the values of C is one over the points of its transform.
            waves = fft.ifft((each - each[-1]) * inner.untilt[:, None], inner.points, axis=0)
            self._spectra[lattice] = np.vstack([waves, each[-1]])
        weights = self._spectra[lattice]

        def whole(half: Spectra) -> Spectra:
            return np.concatenate([half, half[:, -2:0:-1].conj()], axis=1)

        # E[exp(-s R - t C)] - 1 for one claim: below the layer, within it, and above it.
        below, above = self._rest.changes(draws, lattice)
        within = whole(self._in_layer.changes(draws, inner)[0])[:, :, None]
        at_attachment = lattice.of_amounts(np.minimum([self.layer.attachment], lattice.edges[-1]))
        at_limit = whole(inner.of_amounts(np.minimum([self.layer.limit], inner.edges[-1])))[:, :, None]
        counts = self.gross.counts.take(draws)
        joint = counts.log_generating(below[:, None] + within * at_attachment + at_limit * above[:, None])
        # The shift's whole steps join the exponent, where they cancel the tilt of a large total.
        alone = counts.log_generating(below + above)
        joint += whole(inner.exponents[None] * round(values[0] / inner.step))[:, :, None]
        steps = (shift + base) // lattice.step
        joint -= np.outer(steps, lattice.exponents)[:, None]
        mixed = np.einsum("dts,ts->ds", exponential(joint), weights[:-1])
        rest = lattice.of_amounts(shift + base - steps * lattice.step)
        return mixed * rest + lattice.shifted(alone, shift + base) * weights[-1]
