"""The search for a likelihood's or a posterior's modes: EM from many starts, finished by BFGS."""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.kernels.em import run_em
from lossmodel.fitting.kernels.likelihood import Work
from lossmodel.fitting.kernels.polish import Pull, polish
from lossmodel.fitting.space import ParameterSpace
from lossmodel.fitting.starts import fresh_starts, varied_starts
from lossmodel.severity.mixture import Mixture

EM_STEPS = 6
POLISH_STEPS = 400
WITHIN = 12.0  # log units below the best, beyond which a mode is of no account
MOST_MODES = 8
RUNS = 4
MOST_WAVES = 24
AGREEMENT = 1.0  # log units between the runs' best modes


@dataclass(frozen=True)
class Mode:
    position: Floats
    value: float
    settled: bool  # the climb ended by itself


type Runs = list[list[Mode]]  # each independent run's modes, best first


class Search:
    """Of the posterior, under a normal stand-in for each prior, or of the likelihood alone."""

    def __init__(self, space: ParameterSpace, compression: Compression, priors: bool = True) -> None:
        self.space, self.compression = space, compression
        low, centre, high = space.prior_range
        self.pull = Pull(centre.copy(), priors * 4 / (high - low) ** 2, float(priors))

    def _work(self) -> Work:
        return Work.of(len(self.space.families), self.compression.nodes)

    def climb(self, starts: Floats, em_steps: int = EM_STEPS, tolerance: float = 1e-3) -> list[Mode]:
        positions, work, ends = np.array(starts), self._work(), []
        given = self.space.layout, self.compression.nodes
        for position in positions:
            if em_steps:
                run_em(position, *given, work, em_steps, 0.1)
            ends.append(polish(position, *given, self.pull, work, POLISH_STEPS, tolerance))
        return [
            Mode(position, value, settled)
            for position, (value, _, settled) in zip(self.space.relabelled(positions), ends, strict=True)
        ]

    def again(self, modes: list[Mode], tolerance: float = 1e-3) -> list[Mode]:
        """Climb on from modes that were found on other nodes, under another pull or less exactly."""
        return self.climb(np.array([mode.position for mode in modes]), 0, tolerance) if modes else []

    def gradient(self, position: Floats) -> Floats:
        return polish(
            position.copy(), self.space.layout, self.compression.nodes, self.pull, self._work(), 0, 0.0
        )[1]

    def _wave(self, rng: np.random.Generator, found: list[Mode], fresh: bool) -> list[Mode]:
        """These modes and more. A start that is not fresh changes one component of a known mode."""
        components = len(self.space.families)
        count = min(3 * components, 16)
        if fresh or not found or components == 1:
            starts = fresh_starts(self.space, rng, count)
        else:
            starts = varied_starts(self.space, rng, [mode.position for mode in found], count)
        # The ridges of a large book are long and narrow, and the last small gains along them take most steps.
        claims = self.compression.sums.exact.counts.sum()
        return found + self.climb(starts, EM_STEPS, float(np.clip(1e-7 * claims, 1e-3, 1e-2)))

    def explore(self, rng: np.random.Generator) -> Runs:
        """Waves of starts, until the runs agree on the best mode."""
        runs: Runs = [[] for _ in range(RUNS)]
        for wave in range(1, MOST_WAVES + 1):
            runs = self.checked([self._wave(rng, found, wave % 4 == 0) for found in runs])
            tops = [found[0].value if found else -np.inf for found in runs]
            if wave >= min(3 * len(self.space.families) - 3, 10) and min(tops) > max(tops) - AGREEMENT:
                break
        return runs

    def continued(self, rng: np.random.Generator, runs: Runs) -> Runs:
        """One run that goes on from all the modes of a search under another pull."""
        known = highest([mode for found in runs for mode in found], most=2 * MOST_MODES)
        [found] = self.checked([self.again(known)])
        for _ in range(min(3 * len(self.space.families) - 3, 10)):
            [found] = self.checked([self._wave(rng, found, fresh=False)])
        return [found]

    def finished(
        self, runs: Runs, within: float = WITHIN, most: int = MOST_MODES, tolerance: float = 1e-3
    ) -> list[Mode]:
        """The best modes of all runs, climbed to their tops on no more nodes than they need."""
        if not (rough := highest([mode for found in runs for mode in found], within, most)):
            return []
        self.compression.coarsen()
        self.compression.refine(self._severity(rough))
        while (modes := highest(self.again(rough, tolerance), within, most)) and self.compression.refine(
            self._severity(modes)
        ):
            rough = modes
        return modes

    def _severity(self, modes: list[Mode]) -> Mixture:
        return self.space.severity(np.array([mode.position for mode in modes]))

    def checked(self, runs: Runs) -> Runs:
        """The modes that matter, climbed again for as long as the compression proves too coarse at them."""
        while True:
            best = [highest(found) for found in runs]
            probes = highest([mode for found in best for mode in found], np.inf)
            if not probes or not self.compression.refine(self._severity(probes), ranking=True):
                return best
            # A false mode may have hidden true ones, so those far below it get another chance too.
            runs = [self.again(highest(found, np.inf)) for found in runs]


def highest(modes: list[Mode], within: float = WITHIN, most: int = MOST_MODES) -> list[Mode]:
    """The best distinct modes, in order.

    Climbs end all along a flat ridge. So that those do not crowd out other ways to explain the claims, modes
    far apart are taken first.
    """
    ranked = sorted((mode for mode in modes if np.isfinite(mode.value)), key=lambda mode: -mode.value)
    if not (ranked := [mode for mode in ranked if mode.value >= ranked[0].value - within]):
        return []
    positions, values = (
        np.array([mode.position for mode in ranked]),
        np.array([mode.value for mode in ranked]),
    )
    gaps = np.abs(positions[:, None] - positions).max(axis=2) + 10 * (np.abs(values[:, None] - values) >= 0.1)
    kept, nearest = list[int](), np.full(len(ranked), np.inf)
    for apart in (1.5, 0.2):
        while len(kept) < most and (far := nearest >= apart).any():
            kept.append(int(far.argmax()))
            nearest = np.minimum(nearest, gaps[kept[-1]])
    return [ranked[place] for place in sorted(kept)]
