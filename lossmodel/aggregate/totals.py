"""The book's total, with segments that are independent and with segments that move together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from lossmodel.aggregate.measures import AggregateLoss, sample_of, total_of
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.sources import Source, added
from lossmodel.aggregate.tails import TAILS, RiskMeasures
from lossmodel.results import Estimate
from lossmodel.results.annual import ONE_IN_200, Headline, Total
from lossmodel.results.charts import Curve
from lossmodel.risk.estimator import Estimator

LABELS = {
    "independent": "Segments independent: one's bad year says nothing about another's",
    "comonotonic": "Segments moving together: all have their bad years at once",
}
BY_EVENTS = "Segments independent but for the events that they share"


@dataclass(frozen=True)
class BookLoss:
    """The book's year, ground-up or insured."""

    segments: list[AggregateLoss]
    sources: list[Source]  # paired. With events, they are not the segments' own

    @cached_property
    def levels(self) -> list[float]:
        return sorted(set.intersection(*(set(year.tails.levels) for year in self.segments)))

    def frequency(self, estimator: Estimator) -> Estimate:
        each = [source.counts.map(lambda counts: counts.mean) for source in self.sources]
        return estimator.average("frequency", None, added(each))

    def mean(self, estimator: Estimator) -> Estimate:
        return estimator.unbounded("annual_mean", added([source.cost for source in self.sources]))

    @cached_property
    def sample(self) -> DrawSample:
        return sample_of(self.sources)

    @cached_property
    def independent(self) -> RiskMeasures:
        """Draw by draw, the product of the sources' transforms."""
        if len(self.segments) == 1 and list(map(id, self.sources)) == list(map(id, self.segments[0].sources)):
            return self.segments[0].tails
        return total_of(self.sources, self.sample, self.levels)

    @cached_property
    def comonotonic(self) -> RiskMeasures:
        """Quantiles add up, and so do TVaRs."""
        each = [year.tails for year in self.segments]
        places = [itemgetter((..., np.searchsorted(tails.levels, self.levels))) for tails in each]

        def stacked(name: str) -> np.ndarray:
            return np.array([place(getattr(tails, name)) for tails, place in zip(each, places, strict=True)])

        amounts = np.sum([tails.amounts for tails in each], axis=0)
        shown = (amounts > 0) & (amounts < np.inf) & (TAILS <= 0.5)
        return RiskMeasures(
            self.levels,
            added([tails.each.map(place) for tails, place in zip(each, places, strict=True)]),
            stacked("matching_error").mean(axis=0),
            stacked("predictive").sum(axis=0),
            np.linalg.norm(stacked("predictive_error"), axis=0),
            amounts,
            [Curve(name="predictive", x=amounts[shown].tolist(), y=TAILS[shown].tolist())],
            max(tails.error for tails in each),
            min(tails.draws for tails in each),
        )


def totals(book: BookLoss, estimator: Estimator, by_events: bool = False) -> list[Total]:
    years = book.segments
    number = book.frequency(estimator)
    layer_costs = [
        estimator.average(
            "annual_layer",
            (layer.attachment, layer.limit),
            added([year.layer_costs[layer] for year in years]),
            extrapolated=layer.attachment + layer.limit > max(year.largest for year in years),
        )
        for layer in years[0].layer_costs
        if all(layer in year.layer_costs for year in years)
    ]

    def total(dependence: str, label: str, tails: RiskMeasures, sources: Sequence[Source]) -> Total:
        mean = estimator.unbounded("annual_mean", added([source.cost for source in sources]))
        annual = tails.described("gross", mean, estimator)
        worst = annual.var_at(ONE_IN_200)
        headline = Headline(frequency=number, loss_cost=mean, one_in_200=worst, layer_costs=layer_costs)
        return Total.model_validate(
            {"dependence": dependence, "label": label, "headline": headline, "annual": annual}
        )

    own = [source for year in years for source in year.sources]
    return [
        total(
            "independent", BY_EVENTS if by_events else LABELS["independent"], book.independent, book.sources
        ),
        total("comonotonic", LABELS["comonotonic"], book.comonotonic, own),
    ]
