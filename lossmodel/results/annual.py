"""From claim sizes to money: frequency, layer prices, the annual loss, credibility and the book's total.

Every amount is ground-up, for losses that reach the floor, before any policy terms. A figure per year is for
the forecast exposure. Each `Estimate` is named by its `quantity`; those that start with `annual_`, and
`frequency` and `loss_on_line`, are per year, and the rest per claim.
"""

from typing import Literal

from pydantic import BaseModel, Field

from lossmodel.results.charts import Curve
from lossmodel.results.fits import Estimate, ExactPosterior, Figure

ONE_IN_200 = 0.995
WHAT_IF_DRAWS = 1024  # that each case of the sensitivity table takes from its fit


class Headline(BaseModel, frozen=True):
    """What a reader signs. All are per year, with interval and Monte Carlo error."""

    frequency: Estimate = Field(description="Losses a year at or above the floor.")
    loss_cost: Estimate = Field(description="`annual_mean`: the expected loss of a year.")
    one_in_200: Estimate | None = Field(description="`annual_var` at 99.5%; null for signed amounts.")
    layer_costs: list[Estimate] = Field(
        [], description="`annual_layer` at [attachment, limit], after any aggregate terms."
    )


class Period(BaseModel, frozen=True):
    """One calendar year of experience, or all of it where the claims have no dates."""

    year: int | None
    claims: int = Field(description="As counted in the file.")
    exposure: float = Field(description="Within the window, times the share reported.")
    expected: float = Field(description="The claims that the fitted frequency expects to see in the file.")


class FrequencyResult(BaseModel, frozen=True):
    distribution: Literal["poisson", "negative_binomial"]
    estimate: Estimate = Field(description="Losses a year at or above the floor.")
    unit: str = Field(description="What exposure is counted in: 'years', or the exposure table's column.")
    forecast_exposure: float = Field(description="The exposure of the year that all yearly figures are for.")
    periods: list[Period]
    seen_share: float = Field(
        description="The share of losses at or above the floor that pass their own deductible or threshold."
    )
    dispersion_p_value: float | None = Field(
        description="The probability that Poisson years vary this much; null with a single period."
    )
    year_sd: float = Field(
        description="The sd of a year's own rate, as a share of the frequency; 0 for Poisson counts."
    )
    baseline: ExactPosterior | None = Field(
        None, description="The exact Poisson-Gamma update of claims a year."
    )
    baseline_counts: Curve | None = Field(
        None, description="Its negative binomial predictive: the probability (y) of each count (x) next year."
    )


class LayerPrice(BaseModel, frozen=True):
    """`limit` in excess of `attachment`. The figures per year are null without a frequency."""

    attachment: float
    limit: float
    aggregate_deductible: float = 0.0
    aggregate_limit: float | None = None
    extrapolated: bool = Field(description="True if the layer ends beyond the largest claim.")
    per_claim: Estimate = Field(description="The expected loss to the layer, per claim.")
    attaches: Estimate = Field(description="The probability that a claim exceeds the attachment.")
    exhausts: Estimate = Field(description="The probability that a claim takes the whole limit.")
    claims: int = Field(description="The claims in the file that reach the layer.")
    censored: int = Field(description="Claims censored below the layer's top; the burning cost is then low.")
    burning_per_claim: float = Field(description="The claims' own average loss to the layer.")
    per_year: Estimate | None = Field(None, description="The expected loss a year, after aggregate terms.")
    loss_on_line: Estimate | None = Field(None, description="`per_year` as a share of the limit.")
    attaches_in_year: Estimate | None = Field(None, description="The probability of at least one such claim.")
    exhausts_in_year: Estimate | None = Field(None, description="The probability of at least one such claim.")
    burning_per_year: float | None = Field(
        None, description="The claims' own loss a year, at the forecast exposure and after aggregate terms."
    )

    @property
    def has_aggregate_terms(self) -> bool:
        return bool(self.aggregate_deductible or self.aggregate_limit)


class LimitFactor(BaseModel, frozen=True):
    """An increased limit factor: the limited mean at `limit` over that at the table's first limit."""

    limit: float
    factor: Estimate
    per_year: Estimate | None = Field(None, description="The yearly loss cost with claims capped there.")


class AnnualLoss(BaseModel, frozen=True):
    """The distribution of one year's total. `predictive` holds both process and parameter uncertainty."""

    view: Literal["gross", "ceded", "net"]
    layer: int | None = Field(None, description="For ceded and net, the place in the table of layers.")
    mean: Estimate
    var: list[Estimate] = Field(description="By rising level `at`; the return period is 1 / (1 - at) years.")
    tvar: list[Estimate]
    exceedance: list[Curve] = Field(
        description="The probability (y) that a year exceeds an amount (x): 'predictive', with the 90% band "
        "across draws, and 'plug-in'."
    )
    numerical_error: Figure = Field(
        description="The largest relative change of a VaR or TVaR on a grid twice as fine."
    )
    draws: int = Field(description="The posterior draws that each had their own distribution computed.")

    def var_at(self, level: float) -> Estimate:
        return next(estimate for estimate in self.var if estimate.at == level)


class Pooled(BaseModel, frozen=True):
    """What a segment borrows from the book. Its headline, layers and annual loss are the pooled ones."""

    floor: float = Field(description="Segments are compared, and these figures given, for losses from here.")
    cap: float = Field(description="The severity level is the mean of claims capped here.")
    frequency_weight: float | None = Field(
        description="The weight of the segment's own counts; null without exposure by segment."
    )
    severity_weight: float = Field(description="The weight of the segment's own claim sizes.")
    weights: dict[str, float] = Field(
        {}, description="The segment's own weight in each figure: tail, level, frequency and the two trends."
    )
    own: list[Estimate] = Field(
        description="The figures of `pooled` from the segment alone, if it has a fit."
    )
    pooled: list[Estimate] = Field(
        description="`limited_mean` at the cap and, with a frequency, `frequency` and `annual_limited_mean` "
        "at the cap, and `annual_mean`, which adds the tail above the cap."
    )


class WhatIf(BaseModel, frozen=True):
    """The insured headline under another model, without priors, or without the largest claim."""

    case: str
    frequency: Figure
    loss_cost: Figure
    one_in_200: Figure
    layer_costs: list[Figure] = Field(description="Of the layers that have no aggregate terms, in order.")


class Money(BaseModel, frozen=True):
    """One segment's prices. With neither dates nor exposure, only the figures per claim are there."""

    headline: Headline | None = None
    insured: Headline | None = Field(None, description="The same, of what the policies pay.")
    insured_annual: AnnualLoss | None = Field(None, description="Null where it is the ground-up gross loss.")
    frequency: FrequencyResult | None = None
    layers: list[LayerPrice] = []
    limit_factors: list[LimitFactor] = []
    annual: list[AnnualLoss] = Field([], description="Gross first, then ceded and net for each layer.")
    pooled: Pooled | None = None
    what_ifs: list[WhatIf] = []


class Total(BaseModel, frozen=True):
    """The sum of every segment's own figures, each above its own floor."""

    dependence: Literal["independent", "comonotonic"]
    label: str = Field(description="The assumption, in words.")
    headline: Headline = Field(description="Its layers are those that every segment has.")
    annual: AnnualLoss
