"""The log posterior that the chains sample: the PyMC model's, in a position's coordinates."""

import math
from typing import NamedTuple

import numpy as np

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import part
from lossmodel.fitting.kernels.likelihood import Layout, Nodes, Work, log_likelihood, place
from lossmodel.priors.forms import log_shape

part(log_shape)

FARTHEST = 100.0  # in any coordinate; the priors leave nothing beyond


class Target(NamedTuple):
    """All of the posterior but the opinions."""

    layout: Layout
    # A row for each expert's view of each free parameter, in their order: the component, the place, then the
    # kind, location, scale, two shapes and two ends of the `Form`, and its log constant with the log weight.
    priors: Floats
    order: Ints  # (pairs, 2): coordinates of which the first may not exceed the second
    nodes: Nodes
    work: Work
    # A sharp edge placed just short of a node gains likelihood that the claims do not give, and chains would
    # crowd there. So a penalised log-likelihood above `suspect` is computed again on the reference.
    suspect: float
    reference: Nodes
    reference_work: Work


@part
def _log_prior(position: Floats, layout: Layout, priors: Floats, work: Work) -> float:
    """Up to a constant, with the Jacobian. `work` holds the position's parameters and weights."""
    total, pooled = 0.0, -math.inf
    for row in range(len(priors)):
        k, p = int(priors[row, 0]), int(priors[row, 1])
        z = (work.parameters[k, p] - priors[row, 3]) / priors[row, 4]
        if priors[row, 7] <= z <= priors[row, 8]:
            own = log_shape(priors[row, 2], z, priors[row, 5], priors[row, 6]) + priors[row, 9]
            pooled = own if pooled == -math.inf else np.logaddexp(pooled, own)
        if row + 1 == len(priors) or priors[row + 1, 0] != k or priors[row + 1, 1] != p:
            u, spread = position[layout.slot[k, p]], layout.spread[k, p]
            if spread > 0:
                u = math.log(math.cosh(u))
            elif spread < 0:
                u = -2 * math.log(math.cosh(u / 2))
            total, pooled = total + pooled + u, -math.inf
    # The components' shares and the masses' are each uniform on a simplex.
    components, smooth = len(layout.codes), 0.0
    for k in range(components):
        smooth += work.weights[k]
    for k in range(0 if len(layout.known_weights) == 0 else components, len(work.weights)):
        total += math.log(work.weights[k] / smooth if k < components else work.weights[k])
    return total + math.log(smooth)


@part
def log_posterior(position: Floats, target: Target) -> tuple[float, float, float]:
    """The log posterior, the log-likelihood and the collapse penalty."""
    layout, work, order = target.layout, target.work, target.order
    allowed = True
    for i in range(len(position)):
        allowed &= abs(position[i]) < FARTHEST
    for pair in range(len(order)):
        allowed &= position[order[pair, 0]] <= position[order[pair, 1]]
    if not allowed:
        return -math.inf, -math.inf, 0.0
    place(position, layout, work.parameters, work.weights)
    value, penalty = log_likelihood(layout.codes, work.parameters, work.weights, target.nodes, work)
    if value - penalty > target.suspect:
        value, penalty = log_likelihood(
            layout.codes, work.parameters, work.weights, target.reference, target.reference_work
        )
    total = value - penalty + _log_prior(position, layout, target.priors, work)
    return total if math.isfinite(total) else -math.inf, value, penalty
