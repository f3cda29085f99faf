"""The one likelihood, which sampling, EM and the PyMC model all call.

    log L = sum log f(x) over exact losses + sum log(weight) over claims on point masses
          + sum log S(u) over censored losses - sum log S(d) over all

A position is an unconstrained vector: the free parameters, then the log ratios of the components'
weights to the last one's (unless the weights are known), then each mass's log ratio to all components.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from lossmodel.arrays import Floats, Ints
from lossmodel.compiler import OPTIONS, kernel, part
from lossmodel.severity.kernels.mixture import Points, mixture_terms

# A part whose sums may be taken in any order, and so several terms at once.
summing = register_jitable(_nrt=False, fastmath={"reassoc", "contract"}, **OPTIONS)


class Nodes(NamedTuple):
    """Claims as weighted points."""

    points: Points
    claims: Floats  # one for each x, then for each cut: positive if censored, negative if truncated
    mass_count: Floats
    log_ceiling: Floats  # at each x, the log density above which a component counts as collapsing
    stiffness: float


class Layout(NamedTuple):
    """How a position maps to parameters and weights."""

    codes: Ints
    slot: Ints  # (components, 3): the parameter's place in the position, or -1 if it is fixed
    # A free parameter is origin + spread * sinh(u) if spread > 0, origin * exp(u) if spread = 0,
    # and origin - spread / (1 + exp(-u)) if spread < 0. A fixed one is its origin.
    origin: Floats
    spread: Floats
    known_weights: Floats  # empty if the weights are free
    first_weight: int


class Work(NamedTuple):
    """Scratch space, which holds the last evaluation's parts."""

    parameters: Floats
    weights: Floats
    terms: Floats
    shares: Floats
    mixed: Floats

    @staticmethod
    def of(components: int, nodes: Nodes) -> "Work":
        size = len(nodes.claims)
        weights = np.empty(components + len(nodes.mass_count))
        terms, shares = np.empty((components, size)), np.empty((components + 1, size))
        return Work(np.empty((components, 3)), weights, terms, shares, np.empty(size))


@part
def place_component(position: Floats, layout: Layout, k: int, parameters: Floats) -> None:
    for p in range(3):
        slot, origin, spread = layout.slot[k, p], layout.origin[k, p], layout.spread[k, p]
        if slot < 0:
            parameters[p] = origin
        elif spread > 0:
            parameters[p] = origin + spread * math.sinh(position[slot])
        elif spread < 0:
            parameters[p] = origin - spread / (1 + math.exp(-position[slot]))
        else:
            parameters[p] = origin * math.exp(position[slot])


@part
def place(position: Floats, layout: Layout, parameters: Floats, weights: Floats) -> None:
    components, free = len(layout.codes), len(layout.known_weights) == 0
    total = 0.0
    for k in range(components):
        place_component(position, layout, k, parameters[k])
        if free:
            weights[k] = math.exp(position[layout.first_weight + k]) if k < components - 1 else 1.0
        else:
            weights[k] = layout.known_weights[k]
        total += weights[k]
    whole = 1.0
    for m in range(components, len(weights)):
        weights[m] = math.exp(position[len(position) - len(weights) + m])
        whole += weights[m]
    for k in range(len(weights)):
        weights[k] /= whole * total if k < components else whole


@summing
def dot(left: Floats, right: Floats) -> float:
    """A zero on the left cancels anything on the right, infinities included."""
    total = 0.0
    for i in range(len(left)):
        product = left[i] * right[i]
        total += product if left[i] != 0 else 0.0
    return total


@summing
def collapse_penalty(terms: Floats, nodes: Nodes) -> float:
    """Zero until a component's density passes the ceiling, then steeper than any tie can repay."""
    total = 0.0
    for i in range(len(nodes.log_ceiling)):
        total += max(terms[i] - nodes.log_ceiling[i], 0.0) ** 2
    return nodes.stiffness * total


@part
def log_likelihood(
    codes: Ints, parameters: Floats, weights: Floats, nodes: Nodes, work: Work
) -> tuple[float, float]:
    """The log-likelihood, which is -inf where it cannot be computed, and the collapse penalty."""
    mixture_terms(codes, parameters, weights, nodes.points, work.terms, work.shares, work.mixed)
    total, penalty = dot(nodes.claims, work.mixed), 0.0
    for m in range(len(nodes.mass_count)):
        total += nodes.mass_count[m] * math.log(weights[len(codes) + m])
    if not math.isfinite(total):
        return -math.inf, 0.0
    for k in range(len(codes)):
        penalty += collapse_penalty(work.terms[k], nodes)
    return total, penalty


@kernel
def place_each(positions: Floats, layout: Layout, masses: int) -> tuple[Floats, Floats]:
    """Parameters (draws, components, 3) and weights (draws, components + masses)."""
    parameters = np.empty((len(positions), len(layout.codes), 3))
    weights = np.empty((len(positions), len(layout.codes) + masses))
    for draw in range(len(positions)):
        place(positions[draw], layout, parameters[draw], weights[draw])
    return parameters, weights


@kernel
def log_likelihood_each(codes: Ints, parameters: Floats, weights: Floats, nodes: Nodes, work: Work) -> Floats:
    """(draws, 2): the log-likelihood and the collapse penalty."""
    result = np.empty((len(weights), 2))
    for draw in range(len(weights)):
        result[draw, 0], result[draw, 1] = log_likelihood(codes, parameters[draw], weights[draw], nodes, work)
    return result
