"""From the reference risk that the candidates are fitted to, back to a mix of business."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.forecast.regression.business import Business, Risks
from lossmodel.posterior import Posterior
from lossmodel.severity.base import Severity
from lossmodel.severity.bent import Bend
from lossmodel.severity.insured import Cover
from lossmodel.severity.scaled import Scaled
from lossmodel.severity.tabulated import Tabulated

MOST_EXACT = 3  # scales or sets of terms; more are read from a table


@dataclass(frozen=True)
class Scales:
    """A risk z lies  (z - centre) . effects  from the reference. Its delay and `shift` then scale it."""

    effects: Posterior[Floats]  # (draws, columns)
    centre: Floats
    bend: Bend | None
    delays: Risks | None
    spread: float  # of the log claims of one risk
    floor: float
    origin: float  # what is scaled is the excess over this: the floor, or 0
    shift: Posterior[Floats] | None = None

    def logs(self, business: Business) -> Posterior[Floats]:
        """(draws, cells)."""
        return self.effects.map(lambda b: b @ (business.columns - self.centre[:, None]))

    def losses(self, business: Business, reaching: Callable[[Floats], Floats]) -> Floats:
        """The losses that reach the floor in each cell, in proportion, given the reference's P(Y >= y)."""
        floors = self.origin + (self.floor - self.origin) / np.exp(self.logs(business).point[0])
        losses = business.weights * np.maximum(reaching(floors).ravel(), 1e-100)
        if business.entries is None:
            return losses
        # High deductibles show fewer claims: each stands for S(floor) / S(deductible) losses.
        return np.maximum(losses / np.maximum(reaching(business.entries).ravel(), 1e-100), business.weights)

    def severity(self, reference: Posterior[Severity], business: Business) -> Posterior[Severity]:
        return self._mixed(
            reference, Risks.of(self.logs(business), self.losses(business, reference.point.reaching))
        )

    def covers(self, reference: Posterior[Severity], business: Business) -> Posterior[list[Cover]]:
        """Each set of terms with the severity of the risks that have it."""
        losses, logs = self.losses(business, reference.point.reaching), self.logs(business)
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

    def nodes(self, risks: Risks) -> Risks:
        risks = risks.compressed(self.spread)
        return risks.crossed(self.delays).compressed(self.spread) if self.delays else risks

    @property
    def reached(self) -> float | None:
        return None if self.origin == self.floor else self.floor

    def _mixed(self, reference: Posterior[Severity], risks: Risks) -> Posterior[Severity]:
        rows = np.arange(len(reference)) % len(risks.logs)
        if self.bend:
            nodes = (part.take(rows) for part in risks.compressed(self.spread))
            reference = reference.map(Tabulated.of).map(self.bend.mixed, *nodes)
            risks = Risks.of(risks.logs.map(lambda logs: 0 * logs[:, :1]), np.ones(1))
        logs, shares = self.nodes(risks)
        logs = logs.map(lambda own, shift: own + shift[:, None], self.shift) if self.shift else logs
        if logs.draws.shape[1] == 1 and not logs.draws.any():
            return reference
        if logs.draws.shape[1] > MOST_EXACT:
            reference = reference.map(Tabulated.of)
        return reference.map(
            lambda base, own, each: Scaled(base, np.exp(own), each, self.reached),
            logs.take(rows),
            shares.take(rows),
        )
