"""The draws behind a fit's figures, which a result in memory keeps."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lossmodel.fitting.charts import claim_charts
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.portfolio.plan import Plan, jobs_for
from lossmodel.posterior import Posterior
from lossmodel.results.charts import Curve
from lossmodel.severity.base import Severity
from lossmodel.severity.mixture import Mixture
from lossmodel.severity.predictive import Predictive

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree


@dataclass(frozen=True, eq=False)
class FitDraws:
    plan: Plan
    fit: Fit
    candidates: list[Fit]  # of the same segment
    pooled: Posterior[Severity] | None = None  # next year's, where the book has moved it

    def __eq__(self, other: object) -> bool:
        """Results are equal by their figures, so one in memory equals the same one read from its file."""
        return other is None or isinstance(other, FitDraws)

    @property
    def _posterior(self) -> Posterior[Severity]:
        if (posterior := self.fit.posterior) is None:
            raise ValueError(f"the {self.fit.facts.method} fit of {self.fit.facts.model} has no severity")
        return posterior

    def _believed(self, posterior: Posterior[Severity]) -> Posterior[Severity]:
        """A bootstrap is no posterior, so EM predicts with its estimate alone."""
        return Posterior(posterior.point, posterior.point) if self.fit.facts.method == "em" else posterior

    def _given(self, **values: float | str | None) -> Posterior[Severity]:
        return self._believed(self.plan.size.given(self._posterior, **values))

    @cached_property
    def severity(self) -> Predictive:
        if self.fit.facts.method == "conjugate":
            return Predictive(self._posterior)
        forecast = self.pooled or self.plan.size.apply(self._posterior, self.plan.generator("forecast"))
        return Predictive(self._believed(forecast), self._given)

    @cached_property
    def data(self) -> FitData:
        return FitData.of(self.plan.claims)

    @cached_property
    def idata(self) -> "DataTree":
        from lossmodel.fitting.inference_data import inference_data

        return inference_data(self.fit, self.plan.claims)

    @property
    def mixture(self) -> Fit | None:
        """The fit itself or, for an average or a splice, the mixture with the most weight."""
        mixtures = [
            fit
            for fit in (self.fit, *self.candidates)
            if fit.posterior and isinstance(fit.posterior.point, Mixture)
        ]
        weights = self.fit.facts.weights
        return max(mixtures, key=lambda fit: weights.get(fit.facts.model, 0), default=None)

    def to_pymc(self) -> "pm.Model":
        from lossmodel.fitting.pymc_model import to_pymc

        plan, facts, mixture = self.plan, self.fit.facts, self.mixture
        if facts.method == "conjugate" or mixture is None or (mixture is not self.fit and not facts.weights):
            raise ValueError(f"{facts.model} is no mixture, so it has no PyMC model")
        if (name := mixture.facts.model) != facts.model:
            warnings.warn(
                f"An average is no single model. This is its heaviest mixture, {name}.", stacklevel=3
            )
        return to_pymc(jobs_for(plan.claims, self.data, {name: plan.models[name]}, plan.config)[0])

    def charts(self) -> dict[str, list[Curve]]:
        shown: Any = (mixture := self.mixture) and mixture.posterior and mixture.posterior.draws
        return claim_charts(self.data.summary, self._posterior.thinned(len(self._posterior)).draws, shown)
