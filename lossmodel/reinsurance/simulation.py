"""A book's years, gross and net of its programme, simulated until they are precise enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from lossmodel.aggregate.empirical import SimulatedLoss
from lossmodel.aggregate.simulation import Block, Simulator
from lossmodel.arrays import Floats
from lossmodel.config.programme import Simulation
from lossmodel.reinsurance.book_model import BookModel
from lossmodel.reinsurance.programme import cede, reinstated
from lossmodel.results.annual import ONE_IN_200
from lossmodel.results.year_losses import YearLosses

MOST_CLAIMS = 50_000  # a year, drawn one by one
BLOCKS, BLOCK_YEARS, BLOCK_CLAIMS = 20, 8192, 1 << 20
LEAST_YEARS, MOST_YEARS = 20_000, 1 << 20
MOST_CELLS, MOST_DRAWN = 4e6, 3e7  # years times segments, and times claims a year


class TooManyClaims(Exception):
    """A layer attaches so low that its claims cannot be drawn one by one."""


class Summary(NamedTuple):
    """What is kept of a block."""

    gross: Floats  # (segments, years)
    retained: Floats  # the same after recoveries
    reinstated: sparse.csr_array  # (treaties, segments * years), as multiples of each treaty's premium
    largest: Floats  # (2, years): the largest occurrence, gross and net
    treaties: (
        Floats  # (5, treaties): the means of recovery, its square, reinstatements, attaching, exhausting
    )
    means: Floats  # (sources,)
    beyond_caps: Floats  # (2, sources)
    claims: pl.DataFrame | None


def _summary(model: BookModel, block: Block, with_claims: bool) -> Summary:
    gross = block.years
    recoveries, net = cede(model.covers, gross)
    figures, premiums = np.zeros((5, len(recoveries))), [sparse.csr_array((0, gross.totals.size))]
    for place, (treaty, by_segment) in enumerate(zip(model.treaties, recoveries, strict=True)):
        paid = by_segment.sum(axis=0)
        factor, most = reinstated(treaty, paid), treaty.share * treaty.yearly_limit
        figures[:, place] = [
            one.mean() for one in (paid, paid**2, factor, paid > 0, paid >= most * (1 - 1e-9))
        ]
        # Segments pay for a reinstatement in proportion to their recoveries.
        premiums.append(sparse.csr_array((by_segment * (factor / np.maximum(paid, 1e-300))).reshape(1, -1)))
    claims = {"year": gross.year, "event": gross.occurrence, "segment": gross.segment, "gross": gross.amount}
    return Summary(
        gross.totals,
        net.totals,
        sparse.vstack(premiums, format="csr"),
        np.array([gross.largest(), net.largest()]),
        figures,
        block.totals.mean(axis=1),
        np.array([block.beyond(cap).mean(axis=1) for cap in model.caps]),
        pl.DataFrame(claims | {"net": net.amount, "claims": gross.count}) if with_claims else None,
    )


@dataclass(frozen=True)
class Simulated:
    model: BookModel
    blocks: Sequence[Summary]

    def each(self, name: str) -> Floats:
        """A part of the summary, with the blocks along the first axis."""
        return np.array([getattr(block, name) for block in self.blocks])

    @cached_property
    def premiums(self) -> Floats:
        """Of the layers, on which reinstatements are paid: as stated, or else the pure premium."""
        recovery, _, factor, *_ = self.each("treaties").mean(axis=0)
        stated = np.array([getattr(treaty, "premium", None) for treaty in self.model.treaties], dtype=float)
        return np.where(np.isnan(stated), recovery / (1 + factor), stated)

    @cached_property
    def views(self) -> tuple[SimulatedLoss, SimulatedLoss]:
        """Gross and net."""
        model = self.model
        missing = np.nan_to_num(model.beyond_caps.mean(axis=2), posinf=0) - self.each("beyond_caps")
        gross = SimulatedLoss(np.hstack([block.gross for block in self.blocks]), missing[:, 0] @ model.mix)
        if not model.covers:
            return gross, gross
        net = [
            one.retained + (self.premiums @ one.reinstated).reshape(one.gross.shape) for one in self.blocks
        ]
        return gross, SimulatedLoss(np.hstack(net), missing[:, 1] @ model.kept)

    @cached_property
    def error(self) -> float:
        """The larger standard error of the two 1-in-200 years, as a share of each."""
        return max(view.var_error(ONE_IN_200) / (view.var(ONE_IN_200) or 1) for view in self.views)

    def year_losses(self) -> YearLosses:
        gross, net = (view.by_segment for view in self.views)
        years = self.blocks[0].gross.shape[1]
        claims = [
            block.claims.with_columns(year=pl.col("year") + 1 + place * years)
            for place, block in enumerate(self.blocks)
            if block.claims is not None
        ]
        if not claims:
            return YearLosses(self.model.names, gross, net)
        large = pl.concat(claims)
        named = large.with_columns(
            event=pl.struct("year", "event").rle_id() + 1,
            segment=pl.Series(self.model.names).gather(large["segment"]),
        )
        return YearLosses(self.model.names, gross, net, named)


def simulate(
    model: BookModel, simulator: Simulator, settings: Simulation, rng: np.random.Generator
) -> Simulated:
    """A first round of blocks shows how many are needed."""
    claims = sum(float(simulator.weights @ stream.claims) for stream in simulator.streams) + 1
    if claims > MOST_CLAIMS:
        raise TooManyClaims(claims)
    most = max(min(MOST_YEARS, MOST_CELLS / len(model.names), MOST_DRAWN / claims), LEAST_YEARS)
    years = 1 << int(np.log2(max(min(BLOCK_YEARS, BLOCK_CLAIMS / claims, most / BLOCKS), 128)))
    if settings.years:
        years = next(
            size for size in range(min(years, settings.years // BLOCKS), 0, -1) if not settings.years % size
        )
    points = simulator.points(years, rng)

    def more(count: float) -> list[Summary]:
        blocks = (simulator.predictive(points, rng) for _ in range(int(np.ceil(count))))
        return [_summary(model, block, settings.large_claims) for block in blocks]

    found = Simulated(
        model, more(settings.years / years if settings.years else max(BLOCKS, LEAST_YEARS / years))
    )
    if settings.years or found.error <= settings.error:
        return found
    # A fifth more than the error suggests, since it is itself an estimate.
    needed = min(1.2 * len(found.blocks) * (found.error / settings.error) ** 2, most // years)
    return Simulated(model, [*found.blocks, *more(needed - len(found.blocks))])
