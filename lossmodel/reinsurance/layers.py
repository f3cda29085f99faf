"""Layers and increased limit factors, beside what the claims themselves cost."""

from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np

from lossmodel.aggregate.counts import Counts
from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config.measures import Layer
from lossmodel.forecast.experience import Experience, History, years_of
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.aggregate_terms import recovered
from lossmodel.results.annual import LayerPrice, LimitFactor
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

USUAL_LIMITS = 6  # in a table of factors, where the config names fewer than two


@dataclass(frozen=True)
class Pricer:
    """Without counts, prices are per claim."""

    claims: Claims
    losses: float  # that reached the floor, seen or not
    severity: Posterior[Severity]
    counts: Posterior[Counts] | None
    estimator: Estimator

    def layer(
        self, layer: Layer, per_year: Posterior[Floats] | None, burning_per_year: float | None
    ) -> LayerPrice:
        at, top, loss = (layer.attachment, layer.limit), layer.attachment + layer.limit, self.claims.loss
        beyond, within = bool(top > loss.max()), loss[loss > layer.attachment]
        attaches, exhausts = (
            self.severity.map(lambda each: each.survival(layer.attachment)),
            self.severity.map(lambda each: each.reaching([top])[:, 0]),
        )
        figures = {
            "per_claim": ("layer", self.severity.map(lambda each: each.layer(*layer.ends))),
            "attaches": ("attaches", attaches),
            "exhausts": ("exhausts", exhausts),
        }
        if self.counts is not None and per_year is not None:
            figures |= {
                "per_year": ("annual_layer", per_year),
                "loss_on_line": ("loss_on_line", per_year.map(lambda cost: cost / layer.limit)),
                "attaches_in_year": ("annual_attaches", self.counts.map(Counts.probability_of_any, attaches)),
                "exhausts_in_year": ("annual_exhausts", self.counts.map(Counts.probability_of_any, exhausts)),
            }
        estimates: dict[str, Any] = {
            name: self.estimator.average(quantity, at, values, extrapolated=beyond)
            for name, (quantity, values) in figures.items()
        }
        return LayerPrice(
            **layer.model_dump(),
            extrapolated=beyond,
            claims=len(within),
            censored=np.count_nonzero(loss[self.claims.censored] < top),
            burning_per_claim=_to_layer(layer, within).sum() / self.losses,
            burning_per_year=burning_per_year,
            **estimates,
        )

    def limit_factors(self, asked: list[float]) -> list[LimitFactor]:
        if self.severity.point.floor < 0:
            return []
        largest = float(self.claims.loss.max())
        limits = [limit for limit in asked if limit > 0]
        if len(limits) < 2:
            # Round amounts, 1, 2.5 and 5 times a power of ten, down from the largest claim.
            rounded = np.outer(10 ** (np.floor(np.log10(largest)) + np.arange(-2, 1)), [1, 2.5, 5]).ravel()
            usual = rounded[(rounded > self.severity.point.floor) & (rounded <= largest)][-USUAL_LIMITS:]
            limits = sorted({*usual.tolist(), *(limit for limit in limits if limit != largest)})
        means, factors = [self.severity.map(methodcaller("limited_mean", limit)) for limit in limits], []
        for limit, mean in zip(limits, means, strict=True):
            known: dict[str, Any] = {"extrapolated": limit > largest}
            factor = self.estimator(
                "limit_factor",
                limit,
                mean.map(np.divide, means[0]),
                predictive=mean.draws.mean() / means[0].draws.mean(),
                **known,
            )
            per_year = (
                None
                if self.counts is None
                else self.estimator.average(
                    "annual_limited_mean",
                    limit,
                    mean.map(lambda each, counts: counts.mean * each, self.counts),
                    **known,
                )
            )
            factors.append(LimitFactor(limit=limit, factor=factor, per_year=per_year))
        return factors


def _to_layer(layer: Layer, losses: Floats) -> Floats:
    return np.minimum(losses - layer.attachment, layer.limit)


def burning_cost(layer: Layer, history: History, experience: Experience) -> float | None:
    """The claims' own recoveries a year. Aggregate terms apply to each year at the forecast exposure."""
    claims, dates = history.claims, history.dates
    reach = claims.loss > layer.attachment
    losses, share = _to_layer(layer, claims.loss[reach]), experience.exposure / history.exposure.forecast
    if not layer.has_aggregate_terms:
        return float(losses.sum() / share.sum() * experience.claims.sum() / len(claims))
    if dates is None or experience.claims.sum() < len(claims) or not experience.years.any():
        return None
    yearly = np.bincount(
        np.searchsorted(experience.years, years_of(dates[reach]).to_numpy()), losses, len(share)
    )
    return float(np.average(recovered(layer, yearly / share), weights=share))
