"""The book's year on the insured basis: gross, net of its programme, and shared among its segments."""

from typing import Literal, Self

from pydantic import BaseModel, Field, PrivateAttr

from lossmodel.results.charts import Curve
from lossmodel.results.fits import Estimate, Figure
from lossmodel.results.year_losses import YearLosses

type View = Literal["gross", "net"]


class BookFigure(Estimate, frozen=True):
    """`annual_mean`, or `annual_var` or `annual_tvar` at a level.

    Quote `value` of the mean, and `predictive` of the others where they have one.
    """

    mc_error: Figure = Field(
        None,
        description="The Monte Carlo standard error of `predictive`, or of `value` where there is none. "
        "It covers the posterior draws and the simulated years.",
    )


class TreatyResult(BaseModel, frozen=True):
    """All amounts are for a year and, but for the terms, for the share placed."""

    name: str
    kind: Literal["layer", "quota_share", "stop_loss"]
    step: int = Field(description="Its place in the inuring order, from 1.")
    per: Literal["claim", "event", "year"]
    segments: list[str] | None = Field(description="Those covered; null for all.")
    attachment: float | None
    limit: float | None
    share: float
    aggregate_deductible: float = 0.0
    aggregate_limit: Figure = Field(None, description="As stated or as the reinstatements imply.")
    reinstatements: list[float] | None = None
    expected_recovery: Figure = Field(
        description="The predictive mean. Where that does not exist, as for a quota share of a very heavy "
        "tail, it is `value`."
    )
    value: Figure = Field(description="The posterior median of the expected recovery.")
    low: Figure = Field(description="The lower end of the expected recovery's 90% interval.")
    high: Figure
    mc_error: Figure = Field(description="The Monte Carlo standard error of `expected_recovery`.")
    sd: Figure = Field(description="The standard deviation of a year's recoveries; null if infinite.")
    pure_premium: Figure = Field(
        description="Paid in advance. With its reinstatement premiums it equals the expected recovery."
    )
    loading: float
    loaded_premium: Figure = Field(
        description="The same for the expected recovery plus `loading` times `sd`."
    )
    premium: Figure = Field(description="The stated premium, or else the pure one. Reinstatements use it.")
    reinstatement_premium: float = Field(description="Expected, at `premium`.")
    attaches: float = Field(description="The probability of any recovery in a year.")
    exhausts: float | None = Field(
        description="The probability that a year uses up the aggregate limit; null without one."
    )


class Allocation(BaseModel, frozen=True):
    """A segment's part in the book's bad years. The rows of one level add up to the book's figures."""

    segment: str
    at: float
    gross: Figure = Field(
        description="Its share of the TVaR: its mean loss in the years beyond the VaR. Where the TVaR has no "
        "`predictive`, the rows share its `value`."
    )
    net: Figure
    gross_var: float = Field(description="Its share of the VaR, as in the years near it.")
    net_var: float


class DependenceRange(BaseModel, frozen=True):
    """The gross predictive VaR at the two ends of dependence."""

    at: float
    independent: Figure = Field(description="With nothing shared but events and uncertainty.")
    comonotonic: Figure = Field(description="With all segments' bad years at once: the sum of their VaRs.")


class Capital(BaseModel, frozen=True):
    """The book's headline total. `net` is after recoveries and reinstatement premiums, and before the
    premiums paid in advance. Without a programme it equals `gross`."""

    basis: str = Field(description="The dependence that the figures assume, in a few words.")
    gross: list[BookFigure] = Field(description="The mean, then VaR and TVaR by rising level.")
    net: list[BookFigure]
    frequency: Estimate | None = Field(None, description="Losses a year, with each event counted once.")
    ranges: list[DependenceRange] = Field([], description="Empty for one segment.")
    treaties: list[TreatyResult] = []
    allocation: list[Allocation] = Field([], description="Empty unless years were simulated.")
    annual_exceedance: list[Curve] = Field(
        [],
        description="The probability (y) that a year's total exceeds an amount (x), from 95% to 0.1%: "
        "'gross' and, with a programme, 'net'. Its points include 5%, 25%, 50%, 75% and 95%.",
    )
    occurrence_exceedance: list[Curve] = Field(
        [], description="The same for the year's largest claim or event, from 50%."
    )
    years: int | None = Field(None, description="The years simulated; null if the figures are the FFT's.")
    simulation_error: Figure = Field(
        None, description="The standard error that more years would remove, as a share of the 1-in-200 year."
    )

    _year_losses: YearLosses | None = PrivateAttr(None)

    @property
    def year_losses(self) -> YearLosses | None:
        """The simulated years. results.json does not hold them."""
        return self._year_losses

    def with_years(self, years: YearLosses) -> Self:
        found = self.model_copy()
        found._year_losses = years
        return found

    def figure(self, view: View, quantity: str, at: float | None = None) -> BookFigure:
        for found in getattr(self, view):
            if (found.quantity, found.at) == (quantity, at):
                return found
        raise KeyError(f"the book has no {view} {quantity} at {at}")
