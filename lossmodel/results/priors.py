"""What was asked of the priors, what they achieve, and what the opinions changed."""

from pydantic import BaseModel, Field

from lossmodel.results.charts import Curve
from lossmodel.results.fits import At, Estimate, Figure


class ViewResult(BaseModel, frozen=True):
    """One expert's statement."""

    who: str | None
    when: str | None
    why: str | None
    weight: float = Field(description="Its share of the pool, as the config states it.")
    weight_after: float | None = Field(None, description="Its share of the pool once the claims are seen.")
    overruled: bool | None = Field(
        None, description="Whether the fit's 90% interval lies wholly outside this view's own 90% range."
    )
    asked: str = Field(description="The statement, in words.")
    achieved: str = Field(description="The same terms, of the distribution that stands for it.")
    low: Figure = Field(description="The 5% point of this view alone.")
    median: Figure
    high: Figure


class StatedPrior(BaseModel, frozen=True):
    """All views of one quantity in one model. The range is that of the model's joint prior."""

    model: str
    quantity: str
    at: At = None
    views: list[ViewResult]
    low: Figure
    median: Figure
    high: Figure
    fitted: Estimate | None = Field(None, description="The same quantity after the claims.")


class PriorShare(BaseModel, frozen=True):
    """A figure as the report quotes it, and from a second fit that has none of the stated priors."""

    quantity: str
    at: At
    share: float = Field(description="The difference between the two, over the larger of them.")
    with_opinions: Figure = None
    without_opinions: Figure = None
    noise: Figure = Field(None, description="The largest difference that sampling alone explains.")


class PriorReview(BaseModel, frozen=True):
    model: str | None = Field(None, description="The heaviest mixture, which `implied` and `curves` are of.")
    statements: list[StatedPrior] = []
    implied: list[Estimate] = Field([], description="The per-claim figures under the prior alone.")
    shares: list[PriorShare] = Field([], description="Empty where no prior is stated.")
    curves: dict[str, list[Curve]] = Field(
        {}, description="By quantity: the densities 'prior' and 'posterior'."
    )
