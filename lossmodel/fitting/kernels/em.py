"""EM on the one likelihood.

The missing data are each claim's component, the size of censored claims, and the claims that stayed
below their truncation point d: for each claim seen, weight * F(d) / S(d) of each component's.
"""

import math

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.compiler import kernel, part
from lossmodel.fitting.kernels.likelihood import (
    Layout,
    Nodes,
    Work,
    collapse_penalty,
    dot,
    log_likelihood,
    place,
    place_component,
)
from lossmodel.severity.kernels.mixture import component_terms

REACH = 14.0  # a parameter with no finite optimum is held near e^14 times its usual size
STEP = 1e-4  # of the finite differences


@part
def runaway_penalty(position: Floats, layout: Layout, k: int) -> float:
    total = 0.0
    for p in range(3):
        if layout.slot[k, p] >= 0:
            total += max(abs(position[layout.slot[k, p]]) - REACH, 0.0) ** 2
    return total


@part
def objective(position: Floats, layout: Layout, nodes: Nodes, work: Work) -> float:
    """What EM raises: the log-likelihood less both penalties, which are zero at an ordinary optimum."""
    place(position, layout, work.parameters, work.weights)
    value, penalty = log_likelihood(layout.codes, work.parameters, work.weights, nodes, work)
    for k in range(len(layout.codes)):
        penalty += runaway_penalty(position, layout, k)
    return value - penalty


@part
def weighted_terms(position: Floats, layout: Layout, k: int, nodes: Nodes, work: Work) -> float:
    """Component k's terms as they stand in `work`, weighted by `work.shares[k]`, less its penalties."""
    terms = work.terms[k]
    return dot(work.shares[k], terms) - collapse_penalty(terms, nodes) - runaway_penalty(position, layout, k)


@part
def component_objective(
    position: Floats, layout: Layout, k: int, nodes: Nodes, work: Work, unseen: np.bool_
) -> float:
    """The same at a new position. With `unseen`, truncation terms are log F(d)."""
    terms = work.terms[k]
    place_component(position, layout, k, work.parameters[k])
    component_terms(layout.codes[k], work.parameters[k], nodes.points, terms)
    for j in range(len(nodes.points.x), len(terms)):
        if unseen and nodes.claims[j] < 0:
            terms[j] = math.log(-math.expm1(terms[j]))
    return weighted_terms(position, layout, k, nodes, work)


@part
def expect(nodes: Nodes, work: Work, counts: Floats, unseen: np.bool_) -> None:
    """E-step: turn `work.shares` into expected claims at each node, and total them in `counts`.

    Without `unseen`, truncation nodes keep their negative counts, which gives the likelihood's gradient.
    """
    components, exact = len(work.parameters), len(nodes.points.x)
    for k in range(components):
        shares, total = work.shares[k], work.shares[components]
        for j in range(exact):
            shares[j] /= total[j]
        counts[k] = dot(nodes.claims[:exact], shares)
        for j in range(exact):
            shares[j] *= nodes.claims[j]
    for m in range(components, len(counts)):
        counts[m] = nodes.mass_count[m - components]
    for j in range(exact, len(nodes.claims)):
        below = unseen and nodes.claims[j] < 0
        per_share = nodes.claims[j] / work.shares[components, j]
        per_weight = nodes.claims[j] * math.exp(-work.mixed[j])
        for k in range(components):
            if below:
                hidden = -math.expm1(work.terms[k, j])  # F(d), whose log is mere rounding when it is tiny
                work.shares[k, j] = -per_weight * work.weights[k] * hidden if hidden > 1e-10 else 0.0
            else:
                work.shares[k, j] *= per_share
            counts[k] += work.shares[k, j]
        for m in range(components, len(counts)):
            if (m - components >= nodes.points.first_mass[j - exact]) != below:
                counts[m] += (-per_weight if below else per_weight) * work.weights[m]


@part
def _solve(system: Floats, size: int, damping: float, solution: Floats) -> bool:
    """Solve (A + damping I) x = b into the last column of `solution`, where `system` is [A | b].

    False if that matrix is not positive definite.
    """
    for row in range(size):
        for column in range(4):
            solution[row, column] = system[row, column] + (damping if row == column else 0.0)
    for pivot in range(size):
        if not solution[pivot, pivot] > 0:
            return False
        for row in range(size):
            if row != pivot:
                factor = solution[row, pivot] / solution[pivot, pivot]
                for column in range(4):
                    solution[row, column] -= factor * solution[pivot, column]
    for row in range(size):
        solution[row, 3] /= solution[row, row]
    return True


@part
def _maximise_component(
    position: Floats, layout: Layout, k: int, nodes: Nodes, work: Work, space: Floats
) -> None:
    """M-step: one damped Newton step on the component's weighted likelihood, kept only if it gains."""
    system, solution, ahead, start = space[0], space[1], space[2, 0], space[2, 1]
    # A literal True would make numba compile a second copy of what it is passed to.
    first, size, unseen = len(position), 0, np.bool_(True)
    for p in range(3):
        if layout.slot[k, p] >= 0:
            first, size = min(first, layout.slot[k, p]), size + 1
    here = component_objective(position, layout, k, nodes, work, unseen)
    stiffest = 1e-12
    for a in range(size):
        start[a] = position[first + a]
        position[first + a] = start[a] - STEP
        behind = component_objective(position, layout, k, nodes, work, unseen)
        position[first + a] = start[a] + STEP
        ahead[a] = component_objective(position, layout, k, nodes, work, unseen)
        system[a, 3] = (ahead[a] - behind) / (2 * STEP)
        system[a, a] = (2 * here - ahead[a] - behind) / STEP**2
        stiffest = max(stiffest, abs(system[a, a]))
        for b in range(a):
            position[first + b] = start[b] + STEP
            both = component_objective(position, layout, k, nodes, work, unseen)
            position[first + b] = start[b]
            system[a, b] = system[b, a] = (ahead[a] + ahead[b] - both - here) / STEP**2
        position[first + a] = start[a]
    damping = 0.0
    for _ in range(10):
        if _solve(system, size, damping, solution):
            longest = 1.0
            for a in range(size):
                longest = max(longest, abs(solution[a, 3]))
            for a in range(size):
                position[first + a] = start[a] + solution[a, 3] / longest
            if component_objective(position, layout, k, nodes, work, unseen) >= here:
                return
        damping = max(6 * damping, 1e-3 * stiffest)
    for a in range(size):
        position[first + a] = start[a]


@part
def _maximise_weights(position: Floats, layout: Layout, counts: Floats) -> None:
    components, on_components = len(layout.codes), 0.0
    for k in range(components):
        on_components += counts[k]
        if len(layout.known_weights) == 0 and k < components - 1:
            position[layout.first_weight + k] = math.log(
                (counts[k] + 1e-12) / (counts[components - 1] + 1e-12)
            )
    for m in range(components, len(counts)):
        position[len(position) - len(counts) + m] = math.log(counts[m] / on_components)


@kernel
def run_em(position: Floats, layout: Layout, nodes: Nodes, work: Work, steps: int, tolerance: float) -> float:
    """Move `position` uphill until a step gains less than `tolerance`. Returns the objective."""
    counts, space = np.empty(len(work.weights)), np.empty((3, 3, 4))
    value = objective(position, layout, nodes, work)
    for _ in range(steps):
        if not math.isfinite(value):
            return -math.inf
        expect(nodes, work, counts, np.bool_(True))
        _maximise_weights(position, layout, counts)
        for k in range(len(layout.codes)):
            _maximise_component(position, layout, k, nodes, work, space)
        before, value = value, objective(position, layout, nodes, work)
        if value - before < tolerance:
            break
    return value
