"""The reinsurance programme, the dependence between segments, and the simulation of years."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, model_validator

from lossmodel.arrays import Floats
from lossmodel.config.base import Number, Probability, Section
from lossmodel.config.values import Money, Text, Texts

IMPOSSIBLE = (
    "Their matrix is not positive semi-definite, as when two segments both follow a third but not each "
    "other. Move the correlations towards 0, or state the pairs that are left out"
)


def _share(value: float) -> float:
    if 0 < value <= 1:
        return value
    hint = f". Did you mean {value:g}%?" if 1 < value <= 100 else ""
    raise ValueError(f"must be above 0 and at most 100%, found {value:g}{hint}")


def _price(value: float) -> float:
    if 0 <= value <= 5:
        return value
    raise ValueError(f"is a share of the premium, from 0% to 500%, found {value:g}. Write it like 100%")


Share = Annotated[Number, AfterValidator(_share)]
Correlation = Annotated[Number, Field(ge=-1, le=1)]


class Treaty(Section):
    name: Text = Field(description="Names the treaty in the results.")
    loading: Number = Field(
        0.2,
        ge=0,
        description="The loaded premium adds this many standard deviations of the year's recoveries to "
        "their mean.",
    )


class QuotaShare(Treaty):
    """A share of every claim."""

    share: Share = Field(description="The share that is ceded.")

    @property
    def yearly_limit(self) -> float:
        return np.inf


class StopLoss(Treaty):
    """`limit` in excess of `attachment`, on the year's total."""

    attachment: Money = Field(ge=0, description="The amount at which it starts to pay.")
    limit: Money = Field(gt=0, description="The width of the cover.")
    share: Share = Field(1.0, description="The share that is placed.")

    @property
    def yearly_limit(self) -> float:
        return self.limit


class TowerLayer(StopLoss):
    """`limit` in excess of `attachment`, for each claim or event. Amounts are for 100% of the layer."""

    aggregate_deductible: Money = Field(
        0.0, ge=0, description="The part of a year's losses to the layer that is not recovered."
    )
    aggregate_limit: Money | None = Field(
        None, gt=0, description="The most that the layer pays in a year. `reinstatements` imply it."
    )
    reinstatements: list[Annotated[Number, AfterValidator(_price)]] | None = Field(
        None,
        max_length=100,
        description="The price of each reinstatement as a share of the premium, pro rata to amount, such as "
        "`[0%, 100%]`. `[]` is one limit a year. Without the key, the layer has no yearly bound.",
    )
    premium: Money | None = Field(
        None, ge=0, description="The premium paid in advance for the share placed. Default: the pure premium."
    )

    @property
    def yearly_limit(self) -> float:
        if self.reinstatements is None:
            return self.aggregate_limit or np.inf
        return self.limit * (1 + len(self.reinstatements))

    @model_validator(mode="after")
    def _one_yearly_limit(self) -> Self:
        if self.aggregate_limit and not np.isclose(self.aggregate_limit, self.yearly_limit, atol=0):
            raise ValueError(
                f"the reinstatements give an aggregate limit of {self.yearly_limit:,.10g}, "
                f"not {self.aggregate_limit:,.10g}. Remove aggregate_limit"
            )
        return self


class Step(Section):
    """One step of the programme: a tower, a quota share or a stop loss. It sees what earlier steps leave."""

    tower: list[TowerLayer] | None = Field(
        None, min_length=1, max_length=100, description="Layers that all see the same claims."
    )
    quota_share: QuotaShare | None = Field(None, description="A share of every claim.")
    stop_loss: StopLoss | None = Field(None, description="A layer on the year's total.")
    per: Literal["claim", "event"] = Field("claim", description="What a tower's layers apply to.")
    segments: Texts | None = Field(None, min_length=1, description="The segments covered. Default: all.")

    @property
    def treaties(self) -> list[QuotaShare | StopLoss]:
        return [one for one in (*(self.tower or ()), self.quota_share, self.stop_loss) if one]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.tower, self.quota_share, self.stop_loss)) != 1:
            raise ValueError("needs exactly one of tower, quota_share and stop_loss. Start each with a dash")
        if self.per == "event" and not self.tower:
            raise ValueError("`per` goes with a tower. Remove it")
        for layer in self.tower or ():
            start = layer.attachment * (1 + 1e-12)  # 0.1 xs 0.2 ends a rounding error above 0.3
            covering = [one for one in self.tower or () if 0 <= start - one.attachment < one.limit]
            if sum(one.share for one in covering) > 1 + 1e-9:
                raise ValueError(
                    f"the layers {' and '.join(repr(one.name) for one in covering)} overlap from "
                    f"{layer.attachment:,.10g}, so more than the claim would be recovered. "
                    "`limit` is a layer's width, not its top"
                )
        return self


def _own_names(steps: list[Step]) -> list[Step]:
    for name, count in Counter(treaty.name for step in steps for treaty in step.treaties).items():
        if count > 1:
            raise ValueError(f"{count} treaties are named {name!r}. Give each its own name")
    return steps


Programme = Annotated[list[Step], Field(max_length=100), AfterValidator(_own_names)]


class Pair(Section):
    """The rank correlation of two segments."""

    segments: list[Text] = Field(min_length=2, max_length=2, description="The two segments.")
    value: Correlation = Field(description="Spearman's correlation of their years.")


_NUMBER, _PAIRS = TypeAdapter[float](Correlation), TypeAdapter(list[Pair])


def _number_or_pairs(table: object) -> float | list[Pair]:
    """`{fire: {motor: 0.3}}` and `[[fire, motor, 0.3]]` are short for a list of pairs."""
    if not isinstance(table, dict | list):
        return _NUMBER.validate_python(table)
    if isinstance(table, dict) and all(isinstance(row, dict) for row in table.values()):
        table = [[first, *cell] for first, row in table.items() for cell in row.items()]
    if not isinstance(table, list):
        raise ValueError("expected a number, or a table of pairs such as {fire: {motor: 0.3}}")
    return _PAIRS.validate_python(
        {"segments": row[:-1], "value": row[-1]} if row and isinstance(row, list | tuple) else row
        for row in table
    )


Correlations = Annotated[
    float | list[Pair],
    BeforeValidator(
        _number_or_pairs,
        json_schema_input_type=Correlation | dict[str, dict[str, Correlation]] | list[Pair | list[Text]],
    ),
]


class Dependence(Section):
    """How the segments' years move together."""

    copula: Literal["gaussian", "t", "gumbel"] = Field(
        "gaussian", description="Under `t` and `gumbel`, the very worst years also tend to come together."
    )
    df: Number | None = Field(None, ge=1, description="The degrees of freedom of the `t` copula.")
    rank_correlation: Correlations = Field(
        description="Spearman's correlation of any two segments' years, or a table of pairs such as "
        "`{fire: {motor: 0.3}}`. Pairs that are left out have 0."
    )

    @model_validator(mode="after")
    def _settings_fit_the_copula(self) -> Self:
        if (self.df is None) == (self.copula == "t"):
            raise ValueError("df goes with the t copula, which needs it. 4 is a common choice")
        if self.copula == "gumbel" and (isinstance(self.rank_correlation, list) or self.rank_correlation < 0):
            raise ValueError("the gumbel copula takes one rank correlation, of 0 or more, for all pairs")
        if isinstance(self.rank_correlation, list):
            names = list(dict.fromkeys(name for pair in self.rank_correlation for name in pair.segments))
            if not is_possible(self.table(len(names), names.index)):
                raise ValueError(f"no segments can have these rank correlations. {IMPOSSIBLE}")
        return self

    def table(self, count: int, place: Callable[[str], int]) -> Floats:
        """The rank correlations of `count` segments, given each name's place among them."""
        if not isinstance(self.rank_correlation, list):
            return np.where(np.eye(count), 1.0, self.rank_correlation)
        table = np.where(np.eye(count), 1.0, np.nan)
        for pair in self.rank_correlation:
            row, column = map(place, pair.segments)
            if abs(table[row, column] - pair.value) > 0:
                first, second = pair.segments
                raise ValueError(
                    f"{first!r} and {second!r} have the correlation {table[row, column]:g}, "
                    f"so they cannot also have {pair.value:g}"
                )
            table[row, column] = table[column, row] = pair.value
        return np.nan_to_num(table)


def is_possible(correlations: Floats) -> bool:
    return bool(np.linalg.eigvalsh(correlations).min(initial=0) > -1e-9)


class Simulation(Section):
    """The simulated years behind a programme, a dependence or events."""

    error: Probability = Field(
        0.0025,
        description="Years are added until the simulation's standard error of the 1-in-200 year, gross and "
        "net, is this share of it, or to about a million years.",
    )
    years: int | None = Field(
        None,
        ge=1000,
        le=20_000_000,
        multiple_of=1000,
        description="Simulate exactly this many years, whatever the error.",
    )
    large_claims: bool = Field(False, description="True to write each year's large claims too.")
