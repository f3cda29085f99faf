"""How covariates become columns, the same for claims, for a profile of policies and for one risk."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Category, Claims
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.schema import label_key
from lossmodel.forecast.regression.design import Design

type Values = Mapping[str, Floats | Category]
BLANK = "(blank)"
MOST_LEVELS = 500


@dataclass(frozen=True)
class Numeric:
    """A column in units of its sd. An empty cell is put at the average, and has an effect of its own."""

    name: str
    logged: bool
    mean: float
    sd: float  # 0 where all values are alike
    empty: int

    @classmethod
    def of(cls, name: str, logged: bool, values: Floats) -> Self:
        known = (line := _on_line(values, logged))[np.isfinite(line)]
        varies = len(known) > 0 and np.ptp(known) > 1e-9 * np.abs(known).max()
        mean = float(known.mean()) if len(known) else 0.0
        return cls(name, logged, mean, float(known.std()) if varies else 0.0, len(values) - len(known))

    def columns(self, values: Floats) -> list[Floats]:
        line = _on_line(values, self.logged)
        known = np.isfinite(line)
        standard = (line - self.mean) * (self.sd and 1 / self.sd)
        standard[~known] = 0
        return [standard, 1.0 - known] if self.empty else [standard]


@np.errstate(divide="ignore", invalid="ignore")
def _on_line(values: Floats, logged: bool) -> Floats:
    return np.log(values) if logged else values


@dataclass(frozen=True)
class Pooled:
    """A category's values, commonest first. One more level stands for any other value."""

    name: str
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    match_case: bool

    @classmethod
    def of(cls, name: str, values: Category, match_case: bool) -> Self:
        each = np.bincount(values.codes + 1, minlength=len(values.labels) + 1).tolist()
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for count, text in sorted(zip(each, (BLANK, *values.labels), strict=True), key=lambda pair: -pair[0]):
            counts[spellings.setdefault(label_key(text, match_case), text)] += count
        commonest = dict((+counts).most_common(MOST_LEVELS))
        return cls(name, tuple(commonest), tuple(commonest.values()), match_case)

    def codes(self, values: Category) -> Ints:
        places = {label_key(text, self.match_case): place for place, text in enumerate(self.labels)}
        keys = [label_key(text, self.match_case) for text in (*values.labels, BLANK)]
        return np.array([places.get(key, len(places)) for key in keys])[values.codes]


@dataclass(frozen=True)
class Contrast:
    """A reported effect, as a combination of the columns' effects."""

    column: str
    value: str | None  # of a category, whose effect is reported as a ratio
    weights: dict[int, float]  # by column of the design, its own first
    claims: int | None = None

    @property
    def name(self) -> str:
        return self.column if self.value is None else f"{self.column}.{self.value}"

    def vector(self, width: int) -> Floats:
        return np.bincount(list(self.weights), list(self.weights.values()), width)

    def reported(self, logs: Floats) -> Floats:
        return logs if self.value is None else np.exp(logs)


@dataclass(frozen=True)
class Coding:
    """The columns are the numeric covariates, then those of the delay, then the categories' levels."""

    numeric: tuple[Numeric, ...]
    pooled: tuple[Pooled, ...]
    delays: int

    @classmethod
    def of(cls, kinds: Mapping[str, str], values: Values, delays: int, match_case: bool) -> Self:
        numeric, pooled = [], []
        for name, kind in kinds.items():
            if isinstance(column := values[name], Category):
                pooled.append(Pooled.of(name, column, match_case))
            else:
                numeric.append(Numeric.of(name, kind == "log", column))
        return cls(tuple(numeric), tuple(pooled), delays)

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.numeric] + [one.name for one in self.pooled]

    @property
    def delay_columns(self) -> slice:
        first = sum(1 + bool(one.empty) for one in self.numeric)
        return slice(first, first + self.delays)

    def design(self, values: Values, rows: int, delays: Floats | None = None) -> Design:
        """Without `delays`, (rows, columns), their columns are zero."""
        columns = [column for one in self.numeric for column in one.columns(np.asarray(values[one.name]))]
        columns += list(np.zeros((self.delays, rows)) if delays is None else delays.T)
        codes = tuple(one.codes(values[one.name]) for one in self.pooled)  # type: ignore[arg-type]
        levels = tuple(len(one.labels) + 1 for one in self.pooled)
        return Design(np.reshape(columns, (len(columns), rows)), codes, levels)

    def contrasts(self) -> list[Contrast]:
        found, place = [], 0
        for one in self.numeric:
            found += [Contrast(one.name, None, {place: 1 / one.sd})] if one.sd else []
            found += [Contrast(one.name, BLANK, {place + 1: 1.0}, one.empty)] if one.empty else []
            place += 1 + bool(one.empty)
        place += self.delays
        for factor in self.pooled:
            for k, (text, count) in enumerate(zip(factor.labels, factor.counts, strict=True)):
                weights = {place + k: 1.0, place: -1.0} if k else {place: 0.0}
                found.append(Contrast(factor.name, text, weights, count))
            place += len(factor.labels) + 1
        return found


def term_names(settings: ClaimSettings) -> tuple[str, str]:
    """What the deductible and the limit are called as covariates."""
    deductible, limit = settings.deductible, settings.limit
    return (
        deductible if isinstance(deductible, str) else "deductible",
        limit if isinstance(limit, str) else "limit",
    )


def written_terms(claims: Claims, settings: ClaimSettings) -> tuple[Floats, Floats]:
    """Each claim's deductible and limit as the file has them, before any stated trend."""
    limit = claims.limit - claims.deductible if settings.basis == "payment" else claims.limit
    if (claims.trend == 1).all():
        return claims.deductible, limit
    return (claims.deductible / claims.trend).round(6), (limit / claims.trend).round(6)
