"""The terms under which claims were seen, and how mature they are."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from lossmodel.config.base import Positive, Section
from lossmodel.config.statements import Statement
from lossmodel.config.trend import Trend
from lossmodel.config.values import ColumnOrAmount, Money, Text, Texts, Year, YearOrDate


class Development(Section):
    """Factors that take open claims to their ultimate amount. They never carry a claim past its limit."""

    status: Text = Field(description="The column that tells open claims from closed ones.")
    open: Texts = Field(min_length=1, description="Its values that mean open.")
    factors: dict[Year, Positive] | None = Field(
        None,
        min_length=1,
        description="A factor for each year of loss. Years before the first have factor 1. "
        "Default: estimated from the file's snapshots or transactions.",
    )


class LateClaims(Section):
    """An expert's view of the claims whose delay is longer than any in the file."""

    share: Statement | None = Field(
        None,
        description="Their share of all claims: a number such as `3%`, or a prior such as "
        "`{between: [1%, 5%]}`. Default: extrapolated from the delays seen.",
    )
    size: Positive = Field(1.0, description="Their size, as a multiple of that of the slowest claims seen.")

    @model_validator(mode="before")
    @classmethod
    def _a_number_is_fixed(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("share"), int | float | str):
            return given | {"share": {"fixed": given["share"]}}
        return given

    @model_validator(mode="after")
    def _a_share(self) -> Self:
        if self.share and (self.share.table or self.share.improper):
            raise ValueError("give share as a number or a range, such as 3% or {between: [1%, 5%]}")
        if self.share and self.share.fixed != 0:
            self.share.require_within("share", "share")
        return self


class Terms(Section):
    """The settings under `claims` that a segment may have for itself."""

    threshold: Money | None = Field(
        None, description="Model ground-up losses at or above this. Smaller ones are set aside and counted."
    )
    deductible: ColumnOrAmount | None = Field(None, description="A column or a number. An empty cell is 0.")
    basis: Literal["ground_up", "payment"] | None = Field(
        None,
        description="Required with a deductible. `ground_up`: the amount is the whole loss. "
        "`payment`: it is what is left after the deductible.",
    )
    limit: ColumnOrAmount | None = Field(
        None,
        description="A column or a number: the most that the amount can show, on the same basis. "
        "A claim that reaches it is censored. An empty cell is no limit.",
    )
    trend: Trend | None = Field(None, description="Inflation, by a yearly rate or an index.")
    development: Development | None = Field(None, description="Development factors for open claims.")
    effects: dict[Text, Statement] = Field(
        {}, description="Priors on the effects of covariates, by column or by column.value."
    )
    terms_as_covariates: bool = Field(
        True, description="False never to use the deductible or the limit as a covariate."
    )
    late_claims: LateClaims | None = Field(
        None, description="With report or settlement dates, the claims slower than any in the file."
    )
    evident: list[Literal["threshold", "limit"]] = Field(
        ["threshold", "limit"],
        description="The terms that are taken from the amounts where they are not stated: a threshold from a "
        "hard edge at the smallest, a limit from a heap at the largest. `[]` takes neither.",
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_none(cls, given: Any) -> Any:
        """`limit: null` states that there is none. Kept in `evident`, this outlives a copy without nulls."""
        if not isinstance(given, dict) or "evident" in given:
            return given
        left = [name for name in ("threshold", "limit") if given.get(name, "") is not None]
        return given if len(left) == 2 else given | {"evident": left}


class Maturity(Section):
    """The settings under `claims` that say which claims are not yet in the file."""

    valuation: YearOrDate | None = Field(
        None,
        description="The date at which the file was cut. What is dated later is set aside. "
        "Default: as the report, settlement or `as_of` dates show.",
    )
    report_date: Text | None = Field(None, description="The column of dates on which claims were reported.")
    settle_date: Text | None = Field(
        None, description="The column of dates on which claims were settled; empty for an open claim."
    )
    settled_only: bool = Field(
        False, description="True if claims still open at `valuation` are not in the file."
    )
    develop: bool = Field(
        True, description="False to take the sums of transactions, or the latest snapshots, as final."
    )
