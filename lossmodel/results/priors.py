"""What was asked of the priors, what they achieve, and what the figures owe to them."""

from pydantic import BaseModel, Field

from lossmodel.results.charts import Curve
from lossmodel.results.fits import At, Estimate, Figure


class ViewResult(BaseModel, frozen=True):
    """One expert's statement."""

    who: str | None
    when: str | None
    why: str | None
    weight: float = Field(description="Its share of the pool.")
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


class PriorShare(BaseModel, frozen=True):
    quantity: str
    at: At
    share: float = Field(
        description="Posterior over prior variance, on the log scale: 0 is all data, 1 all prior."
    )


class PriorReview(BaseModel, frozen=True):
    """The last three are for the selected model."""

    statements: list[StatedPrior] = []
    implied: list[Estimate] = Field([], description="The per-claim figures under the prior alone.")
    shares: list[PriorShare] = []
    curves: dict[str, list[Curve]] = Field(
        {}, description="By quantity: the densities 'prior' and 'posterior'."
    )
