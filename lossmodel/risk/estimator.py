"""The one builder of an `Estimate`: a figure with its interval, point estimates and Monte Carlo error."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.measures import Loss
from lossmodel.fitting.convergence import precision
from lossmodel.posterior import Posterior
from lossmodel.results import At, Estimate
from lossmodel.risk.beliefs import Belief, Draws
from lossmodel.risk.losses import STANDARD, decide

INTERVAL = {"low": 0.05, "value": 0.5, "high": 0.95}


@dataclass(frozen=True)
class Estimator:
    losses: dict[str, Loss] = field(default_factory=dict)

    @np.errstate(all="ignore")  # infinite figures are answers
    def __call__(
        self,
        quantity: str,
        at: At,
        values: Posterior[Floats],
        bounded: bool = False,
        exact: Belief | None = None,
        needs_mean: bool = False,
        **known: Any,
    ) -> Estimate:
        """`exact` stands for the draws where the posterior is known in closed form.

        A figure that `needs_mean` has no predictive value if a draw is infinite, or a few draws rule it.
        """
        values = values if exact else values.thinned(len(values))
        belief = exact or Draws(values.draws, bounded)
        decisions = {name: decide(belief, loss) for name, loss in (STANDARD | self.losses).items()}
        fields: dict[str, Any] = {name: belief.quantile(level) for name, level in INTERVAL.items()} | {
            "plug_in": values.point[0],
            "sd": np.sqrt(decisions["squared"].expected_loss),
            "point_estimates": {name: decision.estimate for name, decision in decisions.items()},
            "expected_losses": {name: decision.expected_loss for name, decision in decisions.items()},
        }
        fields |= ({} if exact else vars(precision(values.draws, values.chains))) | known
        if needs_mean and (fields["p_infinite"] or not belief.has_moment(1)):
            fields["predictive"] = np.inf if fields["p_infinite"] else np.nan
        return Estimate(quantity=quantity, at=at, **fields)

    def average(self, quantity: str, at: At, values: Posterior[Floats], **known: Any) -> Estimate:
        """Of a bounded figure that is itself an average, so that the predictive one is the draws' mean."""
        return self(quantity, at, values, bounded=True, predictive=values.average(values.draws), **known)

    def unbounded(self, quantity: str, values: Posterior[Floats]) -> Estimate:
        """Of an average that needs the mean claim."""
        predictive, p_infinite = values.average(values.draws), values.average(np.isinf(values.draws))
        return self(quantity, None, values, needs_mean=True, predictive=predictive, p_infinite=p_infinite)

    @staticmethod
    def frequentist(quantity: str, at: At, values: Posterior[Floats], **known: Any) -> Estimate:
        """A maximum-likelihood figure, with the interval of its bootstrap."""
        low, high = np.quantile(values.draws, [INTERVAL["low"], INTERVAL["high"]], method="inverted_cdf")
        return Estimate(quantity=quantity, at=at, value=values.point[0], low=low, high=high, **known)
