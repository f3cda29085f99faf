"""Metropolis-Hastings chains whose moves come from a mixture of multivariate Student-t clusters."""

import math
from typing import NamedTuple

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.compiler import kernel, part
from lossmodel.fitting.kernels.posterior import Target, log_posterior
from lossmodel.severity.kernels.vectorised import exp_of_negative, log_of_positive

# What is kept of a state besides its position. The log weight is that of the posterior over the proposal.
LOG_POSTERIOR, LOG_LIKELIHOOD, PENALTY, LOG_WEIGHT = range(4)


class Clusters(NamedTuple):
    """The proposal. What every step reads whole has the clusters innermost, to take several at once."""

    df: float
    weights: Floats
    centres: Floats  # (clusters, size)
    roots: Floats  # (clusters, size, size): the covariances' Cholesky factors
    whitening: Floats  # (size, size * clusters): the roots' inverses, by column, row and cluster
    shift: Floats  # (size * clusters): the whitened centres
    log_heights: Floats


@part
def _assess(position: Floats, clusters: Clusters, white: Floats, shares: Floats, distances: Floats) -> float:
    """The proposal's log density up to a constant. Fills each cluster's share of it and squared distance."""
    count, size, df = len(shares), len(position), clusters.df
    for i in range(len(white)):
        white[i] = -clusters.shift[i]
    for c in range(count):
        distances[c] = 0.0
    for j in range(size):
        x, column, rest = position[j], clusters.whitening[j, j * count :], white[j * count :]
        for i in range(len(rest)):
            rest[i] += x * column[i]
        for c in range(count):
            distances[c] += rest[c] * rest[c]
    for c in range(count):
        shares[c] = clusters.log_heights[c] - 0.5 * (df + size) * log_of_positive(1 + distances[c] / df)
    top, total = -math.inf, 0.0
    for c in range(count):
        top = max(top, shares[c])
    for c in range(count):
        shares[c] = exp_of_negative(shares[c] - top)
    for c in range(count):
        total += shares[c]
    for c in range(count):
        shares[c] /= total
    return top + math.log(total)


@kernel
def cluster_moments(draws: Floats, clusters: Clusters, own: int) -> tuple[Floats, Floats, Floats]:
    """Each cluster's share of the draws, and their weighted sum and lower scatter about its centre.

    The sum and the scatter are of the first `own` coordinates.
    """
    count, size = clusters.centres.shape
    counts, sums, scatter = np.zeros(count), np.zeros((count, own)), np.zeros((count, own, own))
    white, shares, distances, gap = np.zeros(size * count), np.zeros(count), np.zeros(count), np.zeros(own)
    for draw in range(len(draws)):
        _assess(draws[draw], clusters, white, shares, distances)
        for c in range(count):
            if shares[c] > 0.01:
                counts[c] += shares[c]
                for i in range(own):
                    gap[i] = draws[draw, i] - clusters.centres[c, i]
                    weighted = shares[c] * gap[i]
                    sums[c, i] += weighted
                    for j in range(i + 1):
                        scatter[c, i, j] += weighted * gap[j]
    return counts, sums, scatter


@part
def _chosen(probabilities: Floats, uniform: float) -> int:
    for c in range(len(probabilities) - 1):
        uniform -= probabilities[c]
        if uniform < 0:
            return c
    return len(probabilities) - 1


@kernel
def run_chains(
    starts: Floats,
    target: Target,
    clusters: Clusters,
    strides: Floats,
    thinning: int,
    leniency: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats, int]:
    """Take a step for each of `strides` (chains, steps), and keep the start and every `thinning`th state.

    A stride of 1 is a fresh draw. Below 1 it is a Crank-Nicolson step within the position's own cluster.
    Both are reversible for the proposal, so they are accepted by the ratio of weights, times e^leniency.
    Returns the kept positions and values, each step's proposed log weight, and the fresh draws accepted.
    """
    (chains, steps), (count, size), df = strides.shape, clusters.centres.shape, clusters.df
    draws, kept = (
        np.zeros((chains, steps // thinning + 1, size)),
        np.zeros((chains, steps // thinning + 1, 4)),
    )
    tried, white, noise = np.zeros((chains, steps)), np.zeros(size * count), np.zeros(size)
    # Row `here` holds the chain's state and row `new` the proposed one.
    positions, values = np.zeros((2, size)), np.zeros((2, 4))
    shares, distances = np.zeros((2, count)), np.zeros((2, count))
    here = accepted = 0
    for chain in range(chains):
        for step in range(-1, steps):
            new = 1 - here
            if step < 0:
                for i in range(size):
                    positions[new, i] = starts[chain, i]
            else:
                stride = strides[chain, step]
                c = _chosen(clusters.weights if stride == 1 else shares[here], rng.random())
                # A Student-t is a normal with a random scale, which is drawn given the position.
                spread, freedom = (df, df) if stride == 1 else (df + distances[here, c], df + size)
                scale = stride * math.sqrt(spread / (2 * rng.standard_gamma(freedom / 2)))
                memory = math.sqrt(1 - stride * stride)
                for i in range(size):
                    noise[i] = scale * rng.standard_normal()
                    moved = clusters.centres[c, i] + memory * (positions[here, i] - clusters.centres[c, i])
                    for j in range(i + 1):
                        moved += clusters.roots[c, i, j] * noise[j]
                    positions[new, i] = moved
            weight, values[new, LOG_LIKELIHOOD], values[new, PENALTY] = log_posterior(positions[new], target)
            values[new, LOG_POSTERIOR] = weight
            if step < 0 or weight > -math.inf:
                weight -= _assess(positions[new], clusters, white, shares[new], distances[new])
            values[new, LOG_WEIGHT] = weight
            if step < 0:
                here = new
            else:
                tried[chain, step] = weight
                if rng.random() < math.exp(weight - values[here, LOG_WEIGHT] + leniency):
                    here = new
                    accepted += strides[chain, step] == 1
            if (step + 1) % thinning == 0:
                for i in range(size):
                    draws[chain, (step + 1) // thinning, i] = positions[here, i]
                for i in range(4):
                    kept[chain, (step + 1) // thinning, i] = values[here, i]
    return draws, kept, tried, accepted
