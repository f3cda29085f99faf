"""The regression of one segment's claims on their covariates, their delays and their years."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from lossmodel.arrays import Dates, Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.schema import label_key
from lossmodel.config.statements import Domain
from lossmodel.forecast.regression.coding import Coding, Values
from lossmodel.forecast.regression.design import Design
from lossmodel.forecast.regression.effects import Belief, EffectPriors
from lossmodel.forecast.regression.likelihood import Quadratic, linearise
from lossmodel.forecast.regression.residuals import Observed, Residuals
from lossmodel.posterior import spread_over
from lossmodel.priors.elicitation import stated_prior
from lossmodel.severity.bent import Bend

EXPLAINS = 0.003  # the p-value below which a deductible or limit is used as a covariate


class Years(NamedTuple):
    years: Ints  # that have claims
    codes: Ints  # each claim's place among them
    counts: Ints
    times: Floats  # the average date of each year's claims, as a year with a fraction

    @classmethod
    def of(cls, dates: Dates) -> Self:
        days = dates.astype("datetime64[D]").view(np.int64)
        calendar = np.arange(days.min(), days.max() + 1).astype("datetime64[D]").astype("datetime64[Y]")
        years = calendar.view(np.int64)[days - days.min()]
        present = np.bincount(years - years.min()) > 0
        codes = (present.cumsum() - 1)[years - years.min()]
        counts = np.bincount(codes)
        times = 1970 + (np.bincount(codes, days) / counts + 0.5) / 365.25
        return cls(np.flatnonzero(present) + years.min() + 1970, codes, counts, times)


@dataclass(frozen=True)
class Sample:
    """What the regression may draw on."""

    claims: Claims
    loss: Floats  # with its ties spread
    moving: Flags  # False for tariffs
    values: Values
    delays: Floats | None  # (claims, columns)
    config: Config


@dataclass(frozen=True)
class Regression:
    """log(loss - origin) = (z - centre) . b + residual."""

    sample: Sample
    kinds: dict[str, str]  # of the covariates
    years: Years | None
    origin: float = 0.0
    bend: Bend | None = None  # of the log

    @cached_property
    def coding(self) -> Coding:
        delays = 0 if self.sample.delays is None else self.sample.delays.shape[1]
        return Coding.of(self.kinds, self.sample.values, delays, self.sample.config.claims.match_case)

    @cached_property
    def risks(self) -> Design:
        """The columns but for the years."""
        return self.coding.design(self.sample.values, len(self.sample.claims), self.sample.delays)

    @cached_property
    def used(self) -> Flags | slice:
        used = self.sample.moving & (self.sample.loss > self.origin)
        return slice(None) if used.all() else used

    @cached_property
    def design(self) -> Design:
        years = self.years
        return (self.risks.with_factor(years.codes, len(years.years)) if years else self.risks).take(
            self.used
        )

    @cached_property
    @np.errstate(divide="ignore")
    def observed(self) -> Observed:
        claims = self.sample.claims

        def logs(amounts: Floats) -> Floats:
            found = np.log(amounts[self.used] - self.origin)
            return self.bend.line(found) if self.bend else found

        entry = logs(claims.truncation) if (claims.truncation > self.origin).any() else None
        limit = logs(claims.limit) if np.isfinite(claims.limit).any() else None
        return Observed(logs(self.sample.loss), ~claims.censored[self.used], entry, limit)

    @cached_property
    def priors(self) -> EffectPriors:
        times = self.years.times if self.years else np.empty(0)
        beliefs = _beliefs(self.coding, self.sample.config)
        return EffectPriors(self.risks.width, self.risks.blocks, self.coding.delay_columns, beliefs, times)

    @cached_property
    def likelihood(self) -> Quadratic:
        return linearise(self.design, self.observed, self.priors.mode)

    def log_likelihoods(self) -> Floats:
        """That of the log amounts, and the part of it that the effects add."""
        if (fit := self.likelihood.residuals) is None:
            return np.zeros(2)
        logs = np.log(self.sample.loss[self.used][self.observed.exact] - self.origin)
        stretch = np.log(self.bend.slope(logs)).sum() if self.bend else 0.0
        return fit.log_likelihood + np.array([stretch, -Residuals.fit(self.observed).log_likelihood])

    def thinned(self, most: int) -> Self:
        sample, years = self.sample, self.years
        if len(sample.claims) <= most:
            return self
        rows = spread_over(len(sample.claims), most)
        values = {name: column[rows] for name, column in sample.values.items()}
        delays = None if sample.delays is None else sample.delays[rows]
        some = Sample(
            sample.claims.take(rows), sample.loss[rows], sample.moving[rows], values, delays, sample.config
        )
        return replace(self, sample=some, years=years and years._replace(codes=years.codes[rows]))

    def explains(self, name: str) -> bool:
        """By Wald's test of a column's slope, together with the effect of its empty cells."""
        prior, pull = self.priors.normal(self.likelihood)
        covariance = np.linalg.inv(self.likelihood.information + prior)
        own = [place for one in self.coding.contrasts() if one.column == name for place in one.weights]
        if not own:
            return False
        mean = (covariance @ (self.likelihood.linear + pull))[own]
        statistic = mean @ np.linalg.solve(covariance[np.ix_(own, own)], mean)
        return bool(special.chdtrc(len(own), statistic) < EXPLAINS)


def _beliefs(coding: Coding, config: Config) -> dict[str, Belief]:
    """By their keys in the config. A prior on a value that no claim has, or on the commonest, is left out."""
    settings, beliefs = config.claims, {}
    contrasts = {label_key(one.name, settings.match_case): one for one in coding.contrasts()}
    for name, statement in settings.effects.items():
        if (contrast := contrasts.get(label_key(name, settings.match_case))) and any(
            contrast.weights.values()
        ):
            domain: Domain = "real" if contrast.value is None else "positive"
            known = statement.fixed
            beliefs[name] = Belief(
                contrast, stated_prior(statement.views, domain) if known is None else known
            )
    return beliefs
