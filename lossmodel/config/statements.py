"""What an expert may say about one uncertain number."""

import math
from datetime import date
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lossmodel.config.base import Number, Positive, Probability, Section

type Domain = Literal["real", "positive", "share"]
NotNegative = Annotated[Number, Field(ge=0)]

FORMS = ("mean", "between", "quantiles", "fixed", "table", "gamma", "normal", "lognormal", "beta", "experts")
RANGES = {"real": (-math.inf, math.inf), "positive": (0, math.inf), "share": (0, 1)}
NAMED_DOMAINS = {
    "gamma": ("positive", "real"),
    "lognormal": ("positive", "real"),
    "normal": ("real",),
    "beta": ("share",),
}


class GammaForm(Section):
    """A Gamma distribution. In a baseline, 0 gives an improper prior."""

    shape: NotNegative = Field(description="Its shape.")
    rate: NotNegative = Field(description="Its rate: the mean is shape / rate.")


class NormalForm(Section):
    """A normal distribution."""

    mean: Number = Field(description="Its mean.")
    sd: Positive = Field(description="Its standard deviation.")


class LognormalForm(Section):
    """A lognormal distribution."""

    median: Positive = Field(description="Its median.")
    sigma: Positive = Field(description="The standard deviation of its log.")


class BetaForm(Section):
    """A Beta distribution. In a baseline, 0 gives an improper prior."""

    a: NotNegative = Field(description="The successes that it is worth.")
    b: NotNegative = Field(description="The failures that it is worth.")


class View(Section):
    """One expert's prior, in exactly one form."""

    mean: Number | None = Field(None, description="The expected value; give `sd` with it.")
    sd: Positive | None = Field(None, description="The standard deviation around `mean`.")
    between: tuple[Number, Number] | None = Field(None, description="A range, lower end first.")
    probability: Annotated[Positive, Field(le=1)] = Field(
        0.9,
        description="The probability of lying in `between`; the rest is split evenly between both sides. "
        "1 gives the uniform distribution on the range.",
    )
    quantiles: dict[Probability, Number] | None = Field(
        None, description="Two or more probabilities, each with the value that it lies below."
    )
    gamma: GammaForm | None = Field(None, description="A Gamma distribution.")
    normal: NormalForm | None = Field(None, description="A normal distribution.")
    lognormal: LognormalForm | None = Field(None, description="A lognormal distribution.")
    beta: BetaForm | None = Field(None, description="A Beta distribution.")
    who: str | None = Field(None, description="Whose view this is.")
    when: date | int | str | None = Field(None, description="When it was given.")
    why: str | None = Field(None, description="What it rests on.")
    weight: Positive = Field(1.0, description="Its weight where several views of one number are pooled.")

    @property
    def form(self) -> str:
        return next(form for form in FORMS if getattr(self, form, None) is not None)

    @model_validator(mode="after")
    def _one_sound_form(self) -> Self:
        if (self.mean is None) != (self.sd is None):
            raise ValueError("mean and sd go together: give both")
        given = [form for form in FORMS if getattr(self, form, None) is not None]
        if len(given) != 1:
            known = ", ".join(form for form in FORMS if hasattr(self, form))
            raise ValueError(f"give exactly one of {known}; found {' and '.join(given) or 'none'}")
        if self.between is None and self.probability != 0.9:
            raise ValueError("probability belongs with between: give the range too")
        if self.quantiles is not None and len(self.quantiles) < 2:
            raise ValueError("give at least two quantiles, such as {0.5: 10000, 0.9: 30000}")
        for (_, lower), (_, upper) in pairwise(self.points):
            if lower >= upper:
                raise ValueError(f"values must rise, found {lower:g} and then {upper:g}")
        return self

    @property
    def points(self) -> list[tuple[float, float]]:
        """The stated (probability, quantile) pairs, in order."""
        if self.between is not None:
            outside = (1 - self.probability) / 2
            return [(outside, self.between[0]), (1 - outside, self.between[1])]
        return sorted((self.quantiles or {}).items())

    @property
    def uniform(self) -> bool:
        return self.probability == 1

    @property
    def improper(self) -> bool:
        named = self.gamma or self.beta
        return named is not None and 0 in named.model_dump().values()

    def _values(self) -> list[float]:
        return [value for _, value in self.points] if self.mean is None else [self.mean]

    def require_within(self, domain: Domain, name: str) -> None:
        low, high = RANGES[domain]
        for value in self._values():
            if not (low < value < high or (self.uniform and low <= value <= high)):
                where = "above 0" if domain == "positive" else "between 0 and 1"
                raise ValueError(f"{name} always lies {where}, but its prior states {value:g}")
        if domain not in NAMED_DOMAINS.get(self.form, (domain,)):
            raise ValueError(f"a {self.form} distribution does not suit the values that {name} can take")
        if domain == "share" and self.mean and self.sd and self.sd**2 >= self.mean * (1 - self.mean):
            most = math.sqrt(self.mean * (1 - self.mean))
            raise ValueError(f"a share with mean {self.mean:g} has an sd below {most:.3g}, found {self.sd:g}")


class Statement(View):
    """A prior on a parameter: one view, several experts' views, a known value, or a table."""

    fixed: Number | None = Field(None, description="A value taken as known.")
    table: dict[Number, NotNegative] | None = Field(
        None,
        min_length=2,
        max_length=10_000,
        description="For a baseline: possible values, each with its weight.",
    )
    experts: list[View] | None = Field(
        None, min_length=1, max_length=50, description="Several views, mixed in proportion to their weights."
    )

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if self.table is not None and not any(self.table.values()):
            raise ValueError("a table needs a weight above 0")
        if any(view.improper for view in self.experts or []):
            raise ValueError("an improper prior cannot be pooled: give values above 0")
        return self

    @property
    def views(self) -> list[View]:
        return self.experts or [self]

    def _values(self) -> list[float]:
        return [self.fixed] if self.fixed is not None else super()._values()

    def require_within(self, domain: Domain, name: str) -> None:
        super().require_within(domain, name)
        for view in self.experts or []:
            view.require_within(domain, name)
        low, high = RANGES[domain]
        for value in self.table or {}:
            if not (low < value < high or (domain == "share" and low <= value <= high)):
                raise ValueError(f"{name} cannot be {value:g}")


OBSERVABLES: dict[str, Domain] = {
    "var": "positive",
    "share_above": "share",
    "limited_mean": "positive",
    "frequency": "positive",
    "frequency_trend": "real",
}


class Opinion(View):
    """A view of the claims themselves. It constrains every mixture as a whole."""

    quantity: Literal["var", "share_above", "limited_mean", "frequency", "frequency_trend"] = Field(
        description="A quantile of claim size, the share of claims above an amount, a limited mean, "
        "claims a year, or their growth a year for each unit of exposure."
    )
    at: Number | None = Field(None, description="The quantile's level, the amount, or the limit.")

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if (self.at is None) != self.quantity.startswith("frequency"):
            raise ValueError(f"{self.quantity} {'needs' if self.at is None else 'takes no'} at")
        for growth in self._values() if self.quantity == "frequency_trend" else []:
            if not -0.5 < growth < 1:
                raise ValueError(
                    f"a trend lies between -50% and 100%, found {growth:g}. Did you mean {growth:g}%?"
                )
        if self.quantity == "var" and not 0 < (self.at or 0) < 1:
            raise ValueError(f"the level of var lies between 0 and 1, such as 0.99 or 99%; found {self.at:g}")
        if self.improper:
            raise ValueError("an opinion must be a proper distribution: give values above 0")
        if self.uniform:
            raise ValueError("a probability of 1 lets no evidence change the opinion: state 0.99 or less")
        if self.quantity != "var":  # a quantile of signed amounts may be negative
            self.require_within(OBSERVABLES[self.quantity], self.quantity)
        if self.quantity == "limited_mean" and max(self._values(), default=0) > (self.at or 0):
            raise ValueError(f"a mean limited to {self.at:g} cannot be {max(self._values()):g}")
        return self
