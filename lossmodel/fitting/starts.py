"""Where climbs begin. A start gives each component a range of the claims' quantiles to cover."""

from dataclasses import replace

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.space import ParameterSpace
from lossmodel.severity.mixture import Mixture

# Where to look for a heap: each window's start and width, in thousandths of the claims.
WINDOWS = np.array(
    [(first, width) for width in (5, 20, 80) for first in range(0, 1001 - width, width // 4)]
).T


def _covering(space: ParameterSpace, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Parameters and shares of components that cover these ranges (starts, components)."""
    left, centre, right = (space.summary.quantile(low + share * (high - low)) for share in (0.1, 0.5, 0.9))
    spread = np.maximum((right - left) / 2, 0.6 * np.exp(-space.summary.ceiling.at(centre)))
    parameters = np.ones((*low.shape, 3))
    for k, family in enumerate(space.families):
        for p, values in enumerate(family.start(centre[:, k], spread[:, k])):
            parameters[:, k, p] = values
    return parameters, high - low + 1e-3


def _ranges(rng: np.random.Generator, count: int, components: int) -> tuple[Floats, Floats]:
    """Side by side or, in every other start, anywhere."""
    shape = (count, components)
    cuts = np.sort(rng.beta(1.0, 0.7, (count, components + 1)), axis=1)
    cuts[:, 0], cuts[:, -1] = 0, 1
    order = rng.random(shape).argsort(axis=1)
    low, high = np.take_along_axis(cuts[:, :-1], order, 1), np.take_along_axis(cuts[:, 1:], order, 1)
    middle, half = rng.beta(0.7, 0.7, shape), np.exp(rng.uniform(np.log(0.01), np.log(0.7), shape))
    low[1::2], high[1::2] = np.maximum(middle - half, 0)[1::2], np.minimum(middle + half, 1)[1::2]
    return low, high


def _heaps(
    space: ParameterSpace, best: Mixture, rng: np.random.Generator, count: int
) -> tuple[Floats, Floats]:
    """Ranges where claims are denser than the best mixture says, relative to the claims on both sides."""
    quantile_grid = space.summary.quantile_grid
    smooth = replace(best, masses=np.empty(0), weights=best.weights[:, : len(best.families)].copy())
    above = np.exp(smooth.log_survival(quantile_grid)[0])
    first, width = WINDOWS
    left, right = np.maximum(first - 3 * width, 0), np.minimum(first + 4 * width, len(quantile_grid) - 1)
    expected = (right - left) * (above[first] - above[first + width]) / (above[left] - above[right] + 1e-300)
    ratio = np.clip(np.nan_to_num(width / np.maximum(expected, 1e-9)), 1, 5)
    gain = (width * (np.log(ratio) - 1 + 1 / ratio)) ** 2 + 1e-12  # the Poisson deviance, squared
    chosen = rng.choice(len(first), count, p=gain / gain.sum())
    return first[chosen] / (len(quantile_grid) - 1), (first + width)[chosen] / (len(quantile_grid) - 1)


def fresh_starts(space: ParameterSpace, rng: np.random.Generator, count: int) -> Floats:
    return space.starts(*_covering(space, *_ranges(rng, count, len(space.families))))


def varied_starts(space: ParameterSpace, rng: np.random.Generator, modes: list[Floats], count: int) -> Floats:
    """Each changes one component of a mode; half put it on a heap, and some widen another to make room."""
    components, every = len(space.families), np.arange(count)
    known = space.severity(np.array(modes)[np.minimum(rng.geometric(0.6, count), len(modes)) - 1])
    low, high = _ranges(rng, count, components)
    moved = rng.integers(components, size=count)
    on_heap = every[rng.random(count) < 0.5]
    low[on_heap, moved[on_heap]], high[on_heap, moved[on_heap]] = _heaps(
        space, space.severity(modes[0]), rng, len(on_heap)
    )
    widened = on_heap[rng.random(len(on_heap)) < 0.6]
    other = (moved[widened] + rng.integers(1, components, size=len(widened))) % components
    low[widened, other], high[widened, other] = 0, rng.uniform(0.6, 1, len(widened))
    changed = np.arange(components) == moved[:, None]
    changed[widened, other] = True
    parameters, shares = _covering(space, low, high)
    shares = np.where(changed, 0.4 * shares, known.weights[:, :components] + 1e-3)
    return space.starts(np.where(changed[:, :, None], parameters, known.parameters), shares)
