"""A segment's year: gross, and ceded to and net of each of its layers, taken alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lossmodel.aggregate.compound import ceded, retained
from lossmodel.aggregate.counts import Counts
from lossmodel.aggregate.sample import DRAWS, DrawSample
from lossmodel.aggregate.sampled_year import SampledYear
from lossmodel.aggregate.sources import Source, added, paired
from lossmodel.aggregate.tails import RiskMeasures
from lossmodel.arrays import Floats
from lossmodel.config.measures import Layer
from lossmodel.findings import Finding
from lossmodel.posterior import Posterior
from lossmodel.reinsurance.aggregate_terms import NetOfTreaty, Recoveries
from lossmodel.results.annual import ONE_IN_200, AnnualLoss
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

RETURN_LEVELS = (0.5, 0.9, 0.99, ONE_IN_200, 0.999)  # 2 to 1,000 years
NOTABLE_ERROR = 0.005
MOST_TABLES = 25_000  # sources times draws


@dataclass(frozen=True)
class AggregateLoss:
    """One segment's year."""

    sources: list[Source]
    layer_costs: dict[Layer, Posterior[Floats]]
    tails: RiskMeasures
    largest: float  # claim

    def thinned(self, most: int) -> "AggregateLoss":
        return AggregateLoss(
            [source.thinned(most) for source in self.sources],
            {layer: costs.thinned(most) for layer, costs in self.layer_costs.items()},
            replace(self.tails, each=self.tails.each.thinned(most)),
            self.largest,
        )


def sample_of(sources: Sequence[Source]) -> DrawSample:
    """The more sources there are, the less any one's draw matters."""
    return DrawSample.of(sources, int(np.clip(MOST_TABLES // len(sources), DRAWS // 4, DRAWS)))


def total_of(sources: Sequence[Source], sample: DrawSample, levels: Sequence[float]) -> RiskMeasures:
    """Of sources that are independent in each draw."""
    tails = SampledYear.of(sources, sample, levels).tails()
    return tails.infinite_in(np.isinf(added([one.cost for one in sources]).draws))


def annual_losses(
    severity: Posterior[Severity],
    counts: Posterior[Counts],
    layers: list[Layer],
    levels: list[float],
    largest: float,
    estimator: Estimator,
    parts: Sequence[Source] = (),
) -> tuple[AggregateLoss, list[AnnualLoss]]:
    """The gross loss first, then the ceded and the net loss of each layer.

    Where claims come in events, `parts` make up the year. Layers then have only their expected cost, which
    does not depend on how the claims cluster.
    """
    source = Source.of(severity, counts)
    sources = paired(parts or [source])
    sample, cost = DrawSample.of(sources), added([one.cost for one in sources])
    mean = estimator.unbounded("annual_mean", cost)
    costs = {layer: source.layer_cost(*layer.ends) for layer in layers if not layer.has_aggregate_terms}
    if parts or not layers:
        tails = total_of(sources, sample, levels)
        return AggregateLoss(sources, costs, tails, largest), [tails.described("gross", mean, estimator)]
    year = SampledYear.of(sources, sample, levels, [end for layer in layers for end in layer.ends])
    tails = year.tails().infinite_in(np.isinf(cost.draws))
    annual = [tails.described("gross", mean, estimator)]
    for place, layer in enumerate(layers):
        paid, in_layer, rest, net = layer_tails(source, year, layer)
        costs[layer] = paid if paid is not None else costs[layer]
        net = net.infinite_in(np.isinf(cost.draws)).within(None if net is rest else rest, tails)
        kept = estimator.unbounded("annual_mean", cost.map(np.subtract, costs[layer]))
        annual += [
            in_layer.described(
                "ceded", estimator.average("annual_mean", None, costs[layer]), estimator, place
            ),
            net.described("net", kept, estimator, place),
        ]
    return AggregateLoss(sources, {layer: costs[layer] for layer in layers}, tails, largest), annual


def layer_tails(
    source: Source, year: SampledYear, layer: Layer
) -> tuple[Posterior[Floats] | None, RiskMeasures, RiskMeasures, RiskMeasures]:
    """Expected recoveries under aggregate terms, the ceded loss, and the net loss without and with them."""
    in_layer, sample = partial(replace, slices=ceded(layer.attachment, layer.limit)), year.sample
    rest = year.tails(partial(replace, slices=retained(layer.attachment, layer.limit)))
    if not layer.has_aggregate_terms:
        return None, year.tails(in_layer), rest, rest
    losses, error = year.solved(in_layer, layer.aggregate_deductible + (layer.aggregate_limit or 0))
    recoveries = losses.map(lambda each: Recoveries(each, layer))
    # The share of the layer's losses that is recovered varies less than they do, and they are known exactly.
    shares = recoveries.map(
        lambda paid: np.nan_to_num(paid.stop_loss(0) / paid.losses.stop_loss(0), nan=1)[:, 0]
    )
    return (
        source.layer_cost(*layer.ends).map(np.multiply, sample.spread(shares)),
        RiskMeasures.of(recoveries, sample, year.levels, error),
        rest,
        year.tails(partial(NetOfTreaty, layer=layer)),
    )


def grid_findings(annual: list[AnnualLoss]) -> list[Finding]:
    return [
        Finding(
            code="grid_error",
            level="warning",
            message=f"The VaRs and TVaRs of the {loss.view} annual loss may be off by "
            f"{loss.numerical_error:.1%}, even on the finest grid.",
            remedy="Allow for it beside their intervals.",
        )
        for loss in annual
        if (loss.numerical_error or 0) > NOTABLE_ERROR
    ]
