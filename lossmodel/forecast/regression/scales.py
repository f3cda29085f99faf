"""From the reference risk that the candidates are fitted to, back to a mix of business."""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.forecast.regression.business import Business, Risks
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity
from lossmodel.severity.insured import Cover
from lossmodel.severity.scaled import Scaled
from lossmodel.severity.tabulated import Tabulated

MOST_EXACT = 3  # scales or sets of terms; more are read from a table


@dataclass(frozen=True)
class Scales:
    """The log scale of a risk z is  z . effects + shift,  plus that of a delay."""

    effects: Posterior[Floats]  # (draws, columns)
    shift: Posterior[Floats]  # (draws,)
    delays: Risks | None
    spread: float  # of the log claims of one risk
    floor: float
    origin: float  # what is scaled is the excess over this: the floor, or 0

    def logs(self, business: Business) -> Posterior[Floats]:
        """(draws, cells)."""
        return self.effects.map(lambda b, shift: b @ business.columns + shift[:, None], self.shift)

    def losses(self, business: Business, reference: Severity) -> Floats:
        """The losses that reach the floor in each cell, in proportion, under one draw of the reference."""
        floors = self.origin + (self.floor - self.origin) / np.exp(self.logs(business).point[0])
        losses = business.weights * np.maximum(reference.reaching(floors)[0], 1e-100)
        if business.entries is None:
            return losses
        # High deductibles show fewer claims: each stands for S(floor) / S(deductible) losses.
        return np.maximum(
            losses / np.maximum(reference.reaching(business.entries)[0], 1e-100), business.weights
        )

    def severity(self, reference: Posterior[Severity], business: Business) -> Posterior[Severity]:
        return self._mixed(reference, Risks.of(self.logs(business), self.losses(business, reference.point)))

    def covers(self, reference: Posterior[Severity], business: Business) -> Posterior[list[Cover]]:
        """Each set of terms with the severity of the risks that have it."""
        losses, logs = self.losses(business, reference.point), self.logs(business)
        shares = np.bincount(business.sets, losses) / losses.sum()
        if len(shares) > MOST_EXACT:
            reference = reference.map(Tabulated.of)
        if business.columns.any():
            owns = [business.sets == place for place in range(len(shares))]
            risks = [Risks.of(Posterior(logs.draws[:, own], logs.point[:, own]), losses[own]) for own in owns]
            each = [self._mixed(reference, one) for one in risks]
        else:
            each = [self.severity(reference, business)] * len(shares)
        rows = list(zip(each, np.column_stack([business.terms, shares]).tolist(), strict=True))
        draws = [Cover(one.draws, *terms) for one, terms in rows]
        return Posterior(draws, [Cover(one.point, *terms) for one, terms in rows], chains=each[0].chains)

    def _mixed(self, reference: Posterior[Severity], risks: Risks) -> Posterior[Severity]:
        risks = risks.compressed(self.spread)
        risks = risks.crossed(self.delays).compressed(self.spread) if self.delays else risks
        if risks.logs.draws.shape[1] == 1 and not risks.logs.draws.any():
            return reference
        if risks.logs.draws.shape[1] > MOST_EXACT:
            reference = reference.map(Tabulated.of)
        rows = np.arange(len(reference)) % len(risks.logs)
        reached = None if self.origin == self.floor else self.floor
        return reference.map(
            lambda base, logs, shares: Scaled(base, np.exp(logs), shares, reached),
            *(part.take(rows) for part in risks),
        )
