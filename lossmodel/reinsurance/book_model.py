"""A book as the simulation sees it: its sources of losses, their dependence, and its programme."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossmodel.aggregate.copulas import Copula
from lossmodel.aggregate.events import Events
from lossmodel.aggregate.inversion import SourceTables
from lossmodel.aggregate.sample import DrawSample
from lossmodel.aggregate.simulation import Simulator, Stream
from lossmodel.aggregate.sources import Source, amounts_exceeded
from lossmodel.arrays import Floats
from lossmodel.config.programme import QuotaShare, StopLoss
from lossmodel.reinsurance.programme import Cover, slopes
from lossmodel.results.annual import ONE_IN_200

# Losses a year that are drawn one by one even if no treaty needs them.
LEAST_CLAIMS = 1.5  # in the book, so that most years' largest is known
LEAST_EVENTS = 32.0  # so that segments' shares of events vary as they should
FEW = 2.0  # small claims that are not worth an FFT


@dataclass(frozen=True)
class BookModel:
    names: list[str]
    sources: list[Source]
    targets: list[int | Events]  # where each source's losses go
    covers: list[Cover]
    copula: Copula | None = None

    @cached_property
    def treaties(self) -> list[QuotaShare | StopLoss]:
        return [treaty for cover in self.covers for treaty in cover.step.treaties]

    @cached_property
    def mix(self) -> Floats:
        """(sources, segments): the shares of each source's money."""
        count = len(self.names)
        return np.array(
            [one.mix(count) if isinstance(one, Events) else np.arange(count) == one for one in self.targets],
            dtype=float,
        )

    @cached_property
    def slopes(self) -> Floats:
        """(treaties, segments): each treaty's share of a loss without bound."""
        return np.reshape(list(slopes(self.covers, len(self.names))), (-1, len(self.names)))

    @cached_property
    def kept(self) -> Floats:
        """(sources, segments): the same for what the programme leaves."""
        return self.mix * np.maximum(1 - self.slopes.sum(axis=0), 0)

    @cached_property
    def caps(self) -> Floats:
        """Gross and net: the claim from which the formula takes over. Net, it lies above every layer."""
        cap = amounts_exceeded(self.sources, [1 - ONE_IN_200])[0]
        tops = [one.attachment + one.limit for one in self.treaties if isinstance(one, StopLoss)]
        return np.array([cap, max([cap, *tops])])

    @cached_property
    def beyond_caps(self) -> Floats:
        """(2, sources, draws): the expected part of a year's claims above each cap."""
        found = {cap: [one.layer_cost(cap, np.inf).draws for one in self.sources] for cap in set(self.caps)}
        return np.array([found[cap] for cap in self.caps])

    def simulator(self, sample: DrawSample) -> Simulator:
        largest, streams = amounts_exceeded(self.sources, [LEAST_CLAIMS])[0], []
        for source, target, mix in zip(self.sources, self.targets, self.mix, strict=True):
            towers = [cover.step.tower or [] for cover in self.covers if cover.segments @ mix > 0]
            threshold = min([largest, *(layer.attachment for tower in towers for layer in tower)])
            if isinstance(target, Events):
                threshold = min(threshold, amounts_exceeded([source], [LEAST_EVENTS])[0])
            amounts, rates = source.rough_rates
            if whole := bool(rates[0] - np.interp(threshold, amounts, rates) < FEW):
                threshold = min(threshold or np.inf, amounts[0] / 1000)
            draws = source.severity.draws.take(sample.rows), source.counts.draws.take(sample.rows)
            streams.append(Stream(SourceTables.of(*draws, float(threshold), whole), target))
        return Simulator(streams, sample.weights, len(self.names), self.copula)
