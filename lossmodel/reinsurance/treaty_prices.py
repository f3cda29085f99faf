"""Each treaty's expected recovery and premiums, and the expected loss that the programme leaves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lossmodel.aggregate.empirical import standard_error
from lossmodel.aggregate.sample import DrawSample
from lossmodel.arrays import Floats
from lossmodel.config.programme import QuotaShare, Step, StopLoss, TowerLayer
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.by_draw import ByDraw
from lossmodel.reinsurance.programme import Cover
from lossmodel.reinsurance.simulation import Simulated
from lossmodel.results import Estimate
from lossmodel.results.capital import BookFigure, TreatyResult
from lossmodel.risk.estimator import Estimator


def book_figure(estimate: Estimate, **changes: Any) -> BookFigure:
    return BookFigure.model_validate(dict(estimate) | changes)


def book_mean(mean: Estimate, simulation_error: float = 0.0) -> BookFigure:
    """With the error of the predictive mean, where there is one."""
    error = mean.mc_error
    if mean.predictive is not None and mean.sd is not None and mean.ess:
        error = mean.sd / np.sqrt(mean.ess)
    return book_figure(mean, mc_error=None if error is None else np.hypot(error, simulation_error))


@dataclass(frozen=True)
class TreatyPrices:
    """A quota share's part of the gross loss comes from the formula, so that it exists just where the mean
    does. The rest of any recovery is bounded, and comes from the simulated years."""

    years: Simulated
    by_draw: ByDraw
    sample: DrawSample
    estimator: Estimator

    @cached_property
    def _slopes(self) -> Floats:
        """(treaties, sources)."""
        return self.years.model.slopes @ self.years.model.mix.T

    @cached_property
    def _blocks(self) -> tuple[Floats, Floats]:
        """(blocks, treaties): the bounded part of the recoveries, and the reinstatements."""
        figures = self.years.each("treaties")
        return figures[:, 0] - self.years.each("means") @ self._slopes.T, figures[:, 2]

    def _scale(self, cover: Cover, treaty: QuotaShare | StopLoss) -> Floats:
        """For each draw, what a layer would cost on the gross claims with no aggregate terms."""
        model, ones = self.years.model, np.ones(len(self.sample.features))
        if not isinstance(treaty, TowerLayer):
            return ones
        ends, shares = (treaty.attachment, treaty.attachment + treaty.limit), model.mix @ cover.segments
        each = (
            share * one.layer_cost(*ends).draws
            for one, share in zip(model.sources, shares, strict=True)
            if share
        )
        return sum(each, 1e-200 * ones)

    @cached_property
    def _draws(self) -> list[Floats]:
        """The same for all posterior draws. Only their ratio to the scale needs the sample and its years."""
        covers, found = self.years.model.covers, []
        scales = np.transpose([self._scale(cover, one) for cover in covers for one in cover.step.treaties])
        for sampled, blocks in zip(
            (self.by_draw.bounded, self.by_draw.reinstated), self._blocks, strict=True
        ):
            ratios, wanted = sampled / scales[self.sample.rows], blocks.mean(axis=0)
            each = scales * self.sample.spread(Posterior(ratios, ratios)).draws
            usable = each.mean(axis=0) * wanted > 0
            found.append(np.where(usable, each * wanted / np.where(usable, each.mean(axis=0), 1), wanted))
        return found

    def _mean(self, slopes: Floats, bounded: Floats, blocks: Floats) -> BookFigure:
        sources = self.years.model.sources
        draws = sum(
            (slope * one.cost.draws for slope, one in zip(slopes, sources, strict=True) if slope), bounded
        )
        values = Posterior(np.maximum(draws, 0), np.full(1, np.nan), None, self.sample.chains)
        mean = (
            self.estimator.unbounded("annual_mean", values)
            if slopes.any()
            else self.estimator.average("annual_mean", None, values)
        )
        return book_mean(mean, float(standard_error(blocks)))

    def net_mean(self) -> BookFigure:
        bounded, blocks = (
            factors @ self.years.premiums - paid.sum(axis=1) for paid, factors in (self._draws, self._blocks)
        )
        return self._mean(self.years.model.kept.sum(axis=1), bounded, blocks)

    def results(self) -> list[TreatyResult]:
        model = self.years.model
        steps = [(n, cover) for n, cover in enumerate(model.covers, 1) for _ in cover.step.treaties]
        names = np.array(model.names)
        return [
            self._result(
                place, n, cover.step, names[cover.segments].tolist() if cover.step.segments else None
            )
            for place, (n, cover) in enumerate(steps)
        ]

    def _result(self, place: int, number: int, step: Step, segments: list[str] | None) -> TreatyResult:
        treaty, slopes = self.years.model.treaties[place], self._slopes[place]
        mean = self._mean(slopes, self._draws[0][:, place], self._blocks[0][:, place])
        first, second, factor, attaches, exhausts = self.years.each("treaties").mean(axis=0)[:, place]
        shared = [source for source, slope in zip(self.years.model.sources, slopes, strict=True) if slope]
        has_variance = all((source.severity.draws.tail_index() > 2).all() for source in shared)
        sd = np.sqrt(max(second - first**2, 0)) if has_variance else np.inf
        expected = next(one for one in (mean.predictive, mean.value, np.inf) if one is not None)
        stated = treaty.premium if isinstance(treaty, TowerLayer) else None
        terms = {"attachment": None, "limit": None} | treaty.model_dump()
        return TreatyResult.model_validate(
            terms
            | {
                "kind": "layer" if step.tower else "quota_share" if step.quota_share else "stop_loss",
                "step": number,
                "per": "year" if step.stop_loss else step.per,
                "segments": segments,
                "aggregate_limit": treaty.yearly_limit,
                "expected_recovery": expected,
                **mean.model_dump(include={"value", "low", "high", "mc_error"}),
                "sd": sd,
                "pure_premium": expected / (1 + factor),
                "loaded_premium": (expected + (treaty.loading and treaty.loading * sd)) / (1 + factor),
                "premium": expected / (1 + factor) if stated is None else stated,
                "reinstatement_premium": self.years.premiums[place] * factor,
                "attaches": attaches,
                "exhausts": exhausts if np.isfinite(treaty.yearly_limit) else None,
            }
        )
