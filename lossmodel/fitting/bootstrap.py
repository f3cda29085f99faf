"""The weighted-likelihood bootstrap of a maximum-likelihood fit, at a cost that does not grow with the book.

Each stratum of the LOO sample gets the Gamma weight that its claims' exponential weights add up to. Every sum
of the likelihood takes these weights by rank, so that a claim's loss and its deductible are reweighted
together.
"""

import numpy as np

from lossmodel.arrays import Flags, Floats
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.gauss import WeightedPoints
from lossmodel.fitting.kernels.likelihood import Work
from lossmodel.fitting.kernels.polish import Pull, polish
from lossmodel.fitting.scoring import LooSample
from lossmodel.fitting.space import ParameterSpace

REPLICATES = 200


def _reweighted(
    part: WeightedPoints, loo_sample: LooSample, drawn: Floats, members: Flags, values: Floats
) -> Floats:
    """(replicates, nodes): the part's counts, each node taking the weights of the ranks that it holds."""
    if not members.any():
        return np.tile(part.counts, (len(drawn), 1))
    order = np.flatnonzero(members)[np.argsort(values[members], kind="stable")]
    ranks = (
        np.cumsum(np.append(0, loo_sample.weight[order])) * part.counts.sum() / loo_sample.weight[order].sum()
    )
    totals = np.cumsum(
        np.insert(drawn[:, order] / loo_sample.weight[order] * np.diff(ranks), 0, 0, axis=1), axis=1
    )
    places = np.interp(np.cumsum(np.append(0, part.counts)), ranks, np.arange(len(ranks)))
    below = np.minimum(places.astype(int), len(ranks) - 2)
    return np.diff(totals[:, below] + (places - below) * (totals[:, below + 1] - totals[:, below]))


def bootstrap(
    space: ParameterSpace,
    compression: Compression,
    loo_sample: LooSample,
    best: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """The refitted positions, and the optimism: how far the log-likelihood flatters the fit out of sample."""
    nodes, sums, summary = compression.nodes, compression.sums, space.summary
    drawn = rng.gamma(loo_sample.weight, size=(REPLICATES, len(loo_sample.weight)))
    on_mass = np.isin(loo_sample.loss, summary.masses.values) & ~loo_sample.censored
    truncated = loo_sample.entry >= summary.sums.truncated.values.min(initial=np.inf)
    counts = np.hstack(
        [
            _reweighted(sums.exact, loo_sample, drawn, ~on_mass & ~loo_sample.censored, loo_sample.loss),
            _reweighted(sums.censored, loo_sample, drawn, loo_sample.censored, loo_sample.loss),
            -_reweighted(sums.truncated, loo_sample, drawn, truncated, loo_sample.entry),
        ]
    )
    mass_counts = _reweighted(summary.masses, loo_sample, drawn, on_mass, loo_sample.loss)
    work, flat = Work.of(len(space.families), nodes), np.zeros(len(space.free))
    positions, pull = np.tile(best, (REPLICATES, 1)), Pull(flat, flat, 0.0)
    refitted = [
        polish(
            position, space.layout, nodes._replace(claims=count, mass_count=on_masses), pull, work, 200, 1e-3
        )[0]
        for position, count, on_masses in zip(positions, counts.copy(), mass_counts.copy(), strict=True)
    ]
    fitted = space.severity(best)
    # At the best fit, each replicate's log-likelihood differs from the real one only by its counts.
    moved = (counts - nodes.claims) @ fitted.terms(nodes.points)[0]
    moved += (mass_counts - nodes.mass_count) @ np.log(fitted.mass_weights[0])
    # The gain on the resampled claims plus the loss on the real ones (Konishi and Kitagawa's form).
    return positions, float(np.mean(refitted - moved - compression.penalised(space.severity(positions))))
