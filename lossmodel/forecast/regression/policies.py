"""The business to price: a profile of policies, or the risks behind the latest years' claims."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Category, Claims
from lossmodel.config import Config
from lossmodel.config.values import suggestion
from lossmodel.findings import InputError
from lossmodel.forecast.regression.business import MOST_TERMS, Business
from lossmodel.forecast.regression.coding import Coding, term_names, written_terms
from lossmodel.forecast.regression.fit import Years
from lossmodel.ingest.profile import Profile

LATEST_YEARS = 3
ENOUGH, LEAST = 1000, 30  # claims: with the first, fewer years will do; short of the second, more are taken


@dataclass(frozen=True)
class Policies:
    values: dict[str, Floats | Category]  # the covariates, and the terms under their own names
    deductible: Floats
    limit: Floats  # the ground-up loss at which the payment stops growing
    weights: Floats
    entries: Floats | None  # for claims, their entry points as the candidates see them

    @classmethod
    def of(cls, source: Claims | Profile, config: Config, entries: Floats | None = None) -> Self:
        """The forecast's own deductible and limit change what is paid, and not which risks are insured."""
        settings, forecast = config.claims, config.forecast
        if isinstance(source, Profile):
            (deductible, limit), weights = (source.deductible, source.limit), source.exposure
        else:
            (deductible, limit), weights = written_terms(source, settings), np.ones(len(source))
        values = dict(zip(term_names(settings), (deductible, limit), strict=True)) | source.covariates
        if forecast.deductible is not None:
            deductible = np.full(len(weights), forecast.deductible)
        if forecast.limit is not None:
            limit = np.full(len(weights), forecast.limit)
        of_payment = settings.basis == "payment" or (settings.basis is None and forecast.limit is not None)
        limit = limit + deductible if of_payment else np.maximum(limit, deductible)
        return cls(values, deductible, limit, weights, entries)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints | Flags) -> Self:
        values = {name: column[rows] for name, column in self.values.items()}
        entries = None if self.entries is None else self.entries[rows]
        return type(self)(values, self.deductible[rows], self.limit[rows], self.weights[rows], entries)

    def sampled(self, most: int) -> Self:
        if len(self) <= most:
            return self
        below = self.weights.cumsum()
        rows = np.searchsorted(below, (np.arange(most) + 0.5) / most * below[-1])
        return replace(self.take(rows), weights=np.ones(most))

    def given(self, coding: Coding, values: dict[str, float | str | None]) -> Self:
        """The same risks, each with these values. None is an empty cell."""
        columns, numeric = dict(self.values), {one.name: one for one in coding.numeric}
        for name, value in values.items():
            if name not in coding.names:
                known = ", ".join(coding.names) or "none"
                raise InputError(
                    f"{name!r} is no covariate.{suggestion(name, coding.names)} The fit has {known}."
                )
            if name not in numeric:
                columns[name] = Category((str(value),), np.full(len(self), -1 if value is None else 0))
            elif isinstance(value, str) or (numeric[name].logged and (value or 0) < 0):
                raise InputError(
                    f"{name} takes a{' positive' * numeric[name].logged} number, found {value!r}."
                )
            else:
                columns[name] = np.full(len(self), np.nan if value is None else value, dtype=float)
        return replace(self, values=columns, entries=np.zeros(len(self)))

    def business(self, coding: Coding, effects: Floats, most: int = MOST_TERMS) -> Business:
        design = coding.design(self.values, len(self))
        return Business.of(design, effects, (self.deductible, self.limit), self.weights, self.entries, most)


def first_of_the_latest(years: Years, before: float = np.inf) -> int:
    """The place of the first of the years whose claims show the mix of business."""
    since = years.counts[years.years < before][::-1].cumsum()
    enough, least = (np.searchsorted(since, [ENOUGH, LEAST]) + 1).tolist()
    return max(len(since) - max(min(enough, LATEST_YEARS), least), 0)
