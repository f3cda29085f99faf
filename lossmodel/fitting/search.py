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

EM_STEPS = 12
POLISH_STEPS = 400
WITHIN = 12.0  # log units below the best, beyond which a mode is of no account
MOST_PEAKS = 8
RUNS = 4
MOST_WAVES = 24
AGREEMENT = 1.0  # log units between the runs' best modes


@dataclass(frozen=True)
class Mode:
    position: Floats
    value: float
    settled: bool  # the climb ended by itself


class Search:
    def __init__(self, space: ParameterSpace, compression: Compression, pull: Pull | None = None) -> None:
        self.space, self.compression = space, compression
        flat = np.zeros(len(space.free))
        self.pull = pull or Pull(flat, flat, 0.0)

    def _work(self) -> Work:
        return Work.of(len(self.space.families), self.compression.nodes)

    def climb(self, start: Floats, em_steps: int = EM_STEPS, tolerance: float = 1e-3) -> Mode:
        position, layout, nodes, work = start.copy(), self.space.layout, self.compression.nodes, self._work()
        run_em(position, layout, nodes, work, em_steps, 0.1)
        value, _, settled = polish(position, layout, nodes, self.pull, work, POLISH_STEPS, tolerance)
        return Mode(self.space.relabelled(position), value, settled)

    def gradient(self, position: Floats) -> Floats:
        return polish(
            position.copy(), self.space.layout, self.compression.nodes, self.pull, self._work(), 0, 0.0
        )[1]

    def explore(self, rng: np.random.Generator) -> list[list[Mode]]:
        """Each independent run's modes, best first. The search goes on until the runs agree on the best.

        After the first wave of starts, most change one component of a mode that the run has found.
        """
        components = len(self.space.families)
        count = min(3 * components, 16)
        runs: list[list[Mode]] = [[] for _ in range(RUNS)]
        for wave in range(1, MOST_WAVES + 1):
            for run, found in enumerate(runs):
                if found and components > 1 and wave % 4:
                    starts = varied_starts(self.space, rng, [mode.position for mode in found], count)
                else:
                    starts = fresh_starts(self.space, rng, count)
                runs[run] = found + [self.climb(start) for start in starts]
            runs = self.checked(runs)
            tops = [found[0].value if found else -np.inf for found in runs]
            if wave >= min(3 * components - 3, 10) and min(tops) > max(tops) - AGREEMENT:
                break
        return runs

    def narrow_to(self, modes: list[Mode]) -> None:
        """Drop the nodes that were added for other modes, which would slow all that follows."""
        self.compression.coarsen()
        if modes:
            self.compression.refine(self.space.severity(np.array([mode.position for mode in modes])))

    def checked(self, runs: list[list[Mode]], tolerance: float = 1e-3) -> list[list[Mode]]:
        """The modes that matter, climbed again for as long as the compression proves too coarse at them."""
        while True:
            best = [highest(found) for found in runs]
            probes = [mode.position for mode in highest([mode for found in best for mode in found], np.inf)]
            if not probes or not self.compression.refine(self.space.severity(np.array(probes))):
                return best
            # A false mode may have hidden true ones, so those far below it get another probability too.
            runs = [
                [self.climb(mode.position, 0, tolerance) for mode in highest(found, np.inf)] for found in runs
            ]


def highest(modes: list[Mode], within: float = WITHIN, most: int = MOST_PEAKS) -> list[Mode]:
    """The best distinct modes, in order."""
    kept: list[Mode] = []
    for mode in sorted((mode for mode in modes if np.isfinite(mode.value)), key=lambda mode: -mode.value):
        if kept and (mode.value < kept[0].value - within or len(kept) == most):
            break
        if not any(
            other.value - mode.value < 0.1 and np.abs(other.position - mode.position).max() < 0.2
            for other in kept
        ):
            kept.append(mode)
    return kept
