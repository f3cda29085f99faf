"""One fit's part of the results."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr, model_validator

from lossmodel.findings import Finding
from lossmodel.results.display import Displayed

# JSON has no infinity: a number that is infinite, or does not exist, is null.
Figure = Annotated[float | None, BeforeValidator(lambda x: x if x is not None and math.isfinite(x) else None)]
Method = Literal["bayes", "em", "conjugate"]
type At = float | tuple[float, float] | None


class Estimate(BaseModel, frozen=True):
    """One figure of one fit."""

    quantity: str
    at: At = Field(None, description="The level, the limit, or a layer's attachment and limit.")
    value: Figure = Field(description="The posterior median, or EM's estimate.")
    low: Figure = Field(None, description="The lower end of the central 90% interval.")
    high: Figure = None
    predictive: Figure = Field(None, description="The same figure of the posterior predictive distribution.")
    plug_in: Figure = Field(None, description="The figure at the point estimate of the parameters.")
    p_infinite: float | None = Field(
        None, description="The posterior probability that the figure is infinite."
    )
    sd: Figure = None
    point_estimates: dict[str, Figure] = Field({}, description="By loss function; null where none exists.")
    expected_losses: dict[str, Figure] = Field(
        {}, description="Each loss function's average at its estimate."
    )
    mc_error: Figure = Field(None, description="The Monte Carlo standard error of `value`.")
    ess: Figure = None
    r_hat: Figure = None
    identified: bool = Field(True, description="False for a parameter that the claims do not pin down.")
    extrapolated: bool = Field(False, description="True for a figure that lies beyond the largest claim.")
    absent: dict[str, Literal["infinite", "undefined"]] = Field(
        {}, description="Why a field is null. A null field that is not listed does not apply to this figure."
    )

    @model_validator(mode="before")
    @classmethod
    def _say_why_null(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "absent" in fields:
            return fields
        absent = {
            name: "undefined" if math.isnan(value) else "infinite"
            for name, value in fields.items()
            if isinstance(value, float) and not math.isfinite(value)
        }
        return fields | {"absent": absent}


class TailTest(BaseModel, frozen=True):
    """Actual against expected: the count above `attachment`, or the amount from there to `exhaustion`."""

    attachment: float
    exhaustion: float | None
    actual: float
    expected: Figure
    p_value: float = Field(
        description="The predictive probability of a result at least this far out on its side."
    )
    passes: bool


class Compression(BaseModel, frozen=True):
    nodes: int
    error: Figure = Field(description="Compressed less exact log-likelihood, at the best parameters.")


class Comparison(BaseModel, frozen=True):
    """A candidate against the one with the best score."""

    behind: Figure
    standard_error: Figure
    tied: bool


class ExactPosterior(BaseModel, frozen=True):
    """A conjugate update."""

    distribution: str
    prior: dict[str, float | list[float]]
    posterior: dict[str, float | list[float]]
    credibility: float | None = Field(
        None, description="The data's weight against the prior in the posterior mean."
    )
    claims_needed: int | None = Field(
        None, description="The claims in all that would reach the target precision."
    )


class FitResult(BaseModel, Displayed, frozen=True):
    """One model, fitted by one method."""

    model: str
    method: Method
    converged: bool
    weights: dict[str, float] = Field({}, description="For an average, each member's weight.")
    reason: str | None = Field(None, description="For an average, why the members weigh what they do.")
    families: list[str] = []
    free_parameters: int = 0
    log_likelihood: Figure = Field(None, description="On the density scale, at the best parameters found.")
    aic: Figure = None
    bic: Figure = None
    log_marginal_likelihood: Figure = None
    score: Figure = Field(
        None, description="The leave-one-out log predictive density, summed over all claims."
    )
    held_out_score: Figure = Field(
        None, description="EM's counterpart of `score`: its log-likelihood less the bootstrap's optimism."
    )
    pareto_k: Figure = Field(
        None,
        description="The largest Pareto k among the claims' leave-one-out weights. The score of a claim "
        "above 0.7 comes from sampling again.",
    )
    comparison: Comparison | None = None
    tail_tests: list[TailTest] = []
    ess: Figure = Field(None, description="The smallest effective sample size among the reported figures.")
    r_hat: Figure = None
    seconds: float = Field(0.0, description="Compression, starts and sampling, without compilation.")
    compression: Compression | None = None
    posterior: ExactPosterior | None = None
    posterior_file: str | None = None
    unidentified: list[str] = Field(
        [], description="Parameters whose posterior is nearly as wide as their prior."
    )
    estimates: list[Estimate] = []
    findings: list[Finding] = []

    _draws: Any = PrivateAttr(None)

    def with_draws(self, draws: Any) -> Self:
        found = self.model_copy()
        found._draws = draws
        return found

    @property
    def draws(self) -> Any:
        if self._draws is None:
            raise ValueError(
                "A stored result holds figures only. lossmodel.fit and lossmodel.analyse keep the draws, "
                "and lossmodel.load_posterior opens a stored posterior."
            )
        return self._draws

    @property
    def severity(self) -> Any:
        """The predictive distribution of the ground-up loss, with SciPy's `sf`, `cdf`, `ppf` and `rvs`."""
        return self.draws.severity

    @property
    def idata(self) -> Any:
        """The draws for ArviZ, with each claim's log-likelihood and a posterior predictive sample."""
        return self.draws.idata

    def to_pymc(self) -> Any:
        """The mixture with its priors, opinions and claims, as a `pm.Model` that `pm.sample` takes."""
        return self.draws.to_pymc()

    @property
    def fits_tail(self) -> bool:
        return all(test.passes for test in self.tail_tests)

    def estimate(self, quantity: str, at: At = None) -> Estimate:
        """One figure, such as `estimate("var", 0.99)` or `estimate("layer", (attachment, limit))`."""
        for found in self.estimates:
            if (found.quantity, found.at) == (quantity, at):
                return found
        raise KeyError(f"{self.model} ({self.method}) has no estimate of {quantity} at {at}")


class Spread(BaseModel, frozen=True):
    """How far a figure's posterior median differs among the candidates that fit."""

    quantity: str
    at: At
    low: Figure
    high: Figure
    models: list[str]


class Sensitivity(BaseModel, frozen=True):
    """The reported posterior median of a figure, had the largest claim not happened."""

    quantity: str
    at: At
    without_largest: Figure
