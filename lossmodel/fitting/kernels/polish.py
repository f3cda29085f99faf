"""The gradient of EM's objective, and BFGS to finish a climb where EM would crawl."""

import math
from typing import NamedTuple

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.compiler import kernel, part
from lossmodel.fitting.kernels.em import component_objective, expect, objective, weighted_terms
from lossmodel.fitting.kernels.likelihood import Layout, Nodes, Work, dot

STEP = 1e-6  # of the forward differences


class Pull(NamedTuple):
    """A rough prior that moves an optimum to the posterior's mode. All zeros for maximum likelihood."""

    centre: Floats  # one for each free parameter
    precision: Floats
    extra_claims: float  # on each free weight


@part
def _pulled(position: Floats, layout: Layout, nodes: Nodes, pull: Pull, work: Work) -> float:
    value = objective(position, layout, nodes, work)
    for i in range(layout.first_weight):
        value -= 0.5 * pull.precision[i] * (position[i] - pull.centre[i]) ** 2
    for k in range(len(work.weights)):
        value += pull.extra_claims * math.log(work.weights[k] + 1e-300)
    return value


@part
def _slope(
    position: Floats, layout: Layout, nodes: Nodes, pull: Pull, work: Work, counts: Floats, slope: Floats
) -> None:
    """The gradient where `work` was last filled: by Fisher's identity, that of the E-step's weighted sum."""
    components, unseen = len(layout.codes), np.bool_(False)
    expect(nodes, work, counts, unseen)
    on_components = on_all = weight_of_components = 0.0
    for k in range(len(counts)):
        counts[k] += pull.extra_claims
        on_all += counts[k]
        if k < components:
            on_components += counts[k]
            weight_of_components += work.weights[k]
    for m in range(components, len(counts)):
        slope[len(position) - len(counts) + m] = counts[m] - on_all * work.weights[m]
    for k in range(components):
        if len(layout.known_weights) == 0 and k < components - 1:
            slope[layout.first_weight + k] = (
                counts[k] - on_components * work.weights[k] / weight_of_components
            )
        start = weighted_terms(position, layout, k, nodes, work)
        for p in range(3):
            i = layout.slot[k, p]
            if i >= 0:
                here = position[i]
                position[i] = here + STEP
                rise = component_objective(position, layout, k, nodes, work, unseen) - start
                position[i] = here
                slope[i] = rise / STEP - pull.precision[i] * (here - pull.centre[i])


@kernel
def polish(
    position: Floats, layout: Layout, nodes: Nodes, pull: Pull, work: Work, steps: int, tolerance: float
) -> tuple[float, Floats, bool]:
    """Move `position` uphill by BFGS. Returns the value, its gradient, and whether the climb settled."""
    size = len(position)
    counts, inverse = np.empty(len(work.weights)), np.empty((size, size))
    slope, old_slope, direction = np.empty(size), np.empty(size), np.empty(size)
    trial, bent = np.empty(size), np.empty(size)
    claims = 1.0
    for i in range(len(nodes.points.x)):
        claims += nodes.claims[i]
    value = _pulled(position, layout, nodes, pull, work)
    _slope(position, layout, nodes, pull, work, counts, slope)
    if not math.isfinite(value):
        return -math.inf, slope, False
    restart, idle = True, 0
    for _ in range(steps):
        longest = 1.0
        for i in range(size):
            if restart:
                for j in range(size):
                    inverse[i, j] = 10 / claims if i == j else 0.0
            direction[i] = dot(inverse[i], slope)
            longest = max(longest, abs(direction[i]))
        promised, length, reached = dot(direction, slope), 1 / longest, -math.inf
        for _ in range(20):
            for i in range(size):
                trial[i] = position[i] + length * direction[i]
            reached = _pulled(trial, layout, nodes, pull, work)
            if reached >= value + 1e-4 * length * promised:
                break
            length *= 0.3
        if not reached > value:
            if restart or promised < tolerance:
                return value, slope, True
            restart = True
            continue
        # Flat directions take several idle steps to be learnt.
        restart, idle, value = False, (idle + 1 if reached - value < tolerance else 0), reached
        for i in range(size):
            direction[i], position[i], old_slope[i] = trial[i] - position[i], trial[i], slope[i]
        _slope(position, layout, nodes, pull, work, counts, slope)
        if idle > 4:
            return value, slope, True
        for i in range(size):
            old_slope[i] -= slope[i]
        curvature = dot(direction, old_slope)
        if curvature > 0:
            for i in range(size):
                bent[i] = dot(inverse[i], old_slope)
            stretch = 1 + dot(bent, old_slope) / curvature
            for i in range(size):
                for j in range(size):
                    change = (
                        stretch * direction[i] * direction[j]
                        - direction[i] * bent[j]
                        - bent[i] * direction[j]
                    )
                    inverse[i, j] += change / curvature
    return value, slope, False
