"""Adaptive population MCMC that weighs every mode that the search found.

Each run's chains start at that run's own modes. Sampling goes in rounds. Within a round the proposal is
fixed, so each step is an ordinary Metropolis-Hastings step; between rounds it is refitted to the draws.
The kept draws are spread over the latest rounds, all of which have the same target.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting import convergence
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.convergence import CHAINS, KEPT, LAYOUT, Convergence
from lossmodel.fitting.kernels.chains import LOG_LIKELIHOOD, LOG_POSTERIOR, LOG_WEIGHT, PENALTY, run_chains
from lossmodel.fitting.kernels.likelihood import Work
from lossmodel.fitting.kernels.posterior import Target
from lossmodel.fitting.proposal import Proposal
from lossmodel.fitting.search import RUNS, Mode, Runs, Search
from lossmodel.fitting.space import ParameterSpace
from lossmodel.posterior import Chains
from lossmodel.priors.observables import Tilt
from lossmodel.severity.mixture import Mixture

# Each round has KEPT times this many steps. The end of this list is the bound on the work.
THINNING = (2, 3, 4, 4, 5, 6, 8, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160)
KEPT_SHARE = 0.75  # of the steps so far
WANTED_ESS = 1000
LONG = 1000  # steps, from which the chains are long enough to show a drift, and each further round is dear
LONG_ESS = 700
STRIDES = (0.85, 0.55, 0.25)
MOST_CLUSTERS = 20
PROBES = 16
RECORD_MARGIN = 1.0  # in log-likelihood
MOST_UNFILLED = 0.01
MOST_DRIFT = 2.5  # standard errors between the halves of the kept draws
# Chains that are slow to fill some part of the posterior all err the same way, which their scatter cannot
# show. These are that error in posterior sds, as measured against runs six times as long: where the part did
# fill after the first rounds, and where it never did.
LATE_ERROR, UNFILLED_ERROR = 0.04, 0.07
EARLY = 200  # steps
MOVING = (1, 1, 3)  # the thinnings of the rounds that carry draws to a nearby posterior

type Factor = Callable[[Mixture], Floats]  # the log of one on the posterior; false if there is none


@dataclass(frozen=True)
class Sample:
    positions: Floats  # (draws, size)
    chains: Chains
    log_posterior: Floats
    log_likelihood: Floats
    convergence: Convergence
    mode: Floats  # the position of the posterior's highest mode


@dataclass(frozen=True)
class Round:
    draws: Floats  # (chains, KEPT, size)
    values: Floats  # (chains, KEPT, 4), as the kernel lists them
    thinning: int
    acceptance: float  # of fresh proposals
    fresh: Floats  # their log weights


def _latest(rounds: list[Round], steps: float) -> tuple[Floats, Floats]:
    """KEPT positions of each chain in turn, with their values, spread evenly over this many latest steps."""
    times = np.repeat([one.thinning for one in rounds], KEPT).cumsum()
    chosen = times.searchsorted(times[-1] - steps * np.arange(KEPT)[::-1] / KEPT)
    draws, values = np.hstack([one.draws for one in rounds]), np.hstack([one.values for one in rounds])
    return draws[:, chosen].reshape(CHAINS * KEPT, -1), values[:, chosen].reshape(CHAINS * KEPT, -1)


def _unfilled(log_ratios: Floats, tries: float) -> float:
    """Where the posterior is w times the proposal, a chain's start fades as exp(-tries / w)."""
    if not np.isfinite(log_ratios).any():
        return 1.0
    ratios = np.exp(log_ratios[np.isfinite(log_ratios)] - np.nanmax(log_ratios)) + 1e-300
    ratios *= len(log_ratios) / ratios.sum()
    return float(ratios @ np.exp(-tries / ratios) / len(log_ratios))


def _stuck(values: Floats) -> bool:
    """Chains that stand still agree perfectly, and prove nothing."""
    heights = values[:, LOG_POSTERIOR].reshape(CHAINS, KEPT)
    return not np.isfinite(heights).all() or (np.ptp(heights, axis=1) == 0).mean() > 0.25


class Sampler:
    def __init__(
        self, space: ParameterSpace, compression: Compression, tilt: Factor, rng: np.random.Generator
    ) -> None:
        self.space, self.compression, self.tilt, self.rng = space, compression, tilt, rng
        self.search = Search(space, compression)
        self.record = np.inf  # the highest penalised log-likelihood seen when the target was last set

    def target(self) -> Target:
        space, nodes, reference = self.space, self.compression.nodes, self.compression.reference_nodes
        work, reference_work = (Work.of(len(space.families), each) for each in (nodes, reference))
        priors, suspect = space.prior_table(), self.record + RECORD_MARGIN
        return Target(space.layout, priors, space.order(), nodes, work, suspect, reference, reference_work)

    def _laplace(self, modes: list[Mode]) -> Proposal:
        """A cluster on each mode, shaped by its curvature. Flattened weights get each explored."""
        covariances, heights = [], []
        for mode in modes:
            steps = 1e-4 * np.eye(self.space.size)
            bend = np.array(
                [
                    self.search.gradient(mode.position - step) - self.search.gradient(mode.position + step)
                    for step in steps
                ]
            )
            curvatures, axes = np.linalg.eigh(np.nan_to_num(bend + bend.T) / 4e-4)
            variances = 1 / np.clip(np.abs(curvatures), 0.3, 1e13)
            covariances.append((axes * variances) @ axes.T)
            heights.append(mode.value + 0.5 * np.log(variances).sum())
        weights = np.exp((np.array(heights) - max(heights)) / 3) + 0.01
        return Proposal(
            weights / weights.sum(), np.array([mode.position for mode in modes]), np.array(covariances)
        )

    def _chains(
        self, proposal: Proposal, here: Floats, strides: Floats, thinning: int
    ) -> tuple[Floats, Floats, Floats, int]:
        """`run_chains`. With a tilt, the kernel only proposes, and each step is judged here."""
        given = self.target(), proposal.clusters
        if isinstance(self.tilt, Tilt) and not self.tilt:
            return run_chains(here, *given, strides, thinning, 0.0, self.rng)
        tilt, tried, accepted, kept = self.tilt(self.space.severity(here)), [], 0, []
        for step, stride in enumerate(np.ascontiguousarray(strides.T), 1):
            pairs, values, weight, _ = run_chains(here, *given, stride.reshape(-1, 1), 1, np.inf, self.rng)
            new_tilt, possible = np.zeros(len(here)), np.isfinite(weight[:, 0])
            if possible.any():
                new_tilt[possible] = self.tilt(self.space.severity(pairs[possible, 1]))
            tried.append(weight[:, 0] + new_tilt)
            accept = self.rng.random(len(here)) < np.exp(tried[-1] - values[:, 0, LOG_WEIGHT] - tilt)
            chosen = np.arange(len(here)), accept.astype(int)
            here, values, tilt = pairs[chosen], values[chosen], np.where(accept, new_tilt, tilt)
            values[:, LOG_POSTERIOR] += tilt
            accepted += int((accept & (stride == 1)).sum())
            if step % thinning == 0:
                kept.append((here, values))
        draws, values = (np.stack(each, axis=1) for each in zip(*kept, strict=True))
        return draws, values, np.column_stack(tried), accepted

    def _round(self, proposal: Proposal, starts: Floats, fresh_share: float, thinning: int) -> Round:
        shares = [fresh_share, *np.full(len(STRIDES), (1 - fresh_share) / len(STRIDES))]
        strides = self.rng.choice(np.array([1.0, *STRIDES]), (CHAINS, KEPT * thinning), p=shares)
        draws, values, tried, accepted = self._chains(proposal, starts.copy(), strides, thinning)
        fresh = tried[strides == 1]
        return Round(draws[:, -KEPT:], values[:, -KEPT:], thinning, accepted / max(len(fresh), 1), fresh)

    def _raise_record(self, values: Floats) -> None:
        self.record = max(self.record, (values[..., LOG_LIKELIHOOD] - values[..., PENALTY]).max())

    def run(self, runs: Runs) -> Sample | None:
        """None if no start reached a finite posterior."""
        if not (modes := self.search.finished(runs, most=2 * RUNS + 4)):
            return None
        tops = self.space.severity(np.array([mode.position for mode in modes]))
        self.record, laplace = self.compression.penalised(tops).max(), self._laplace(modes)
        starts = np.vstack([self._starts(found or modes) for found in runs])
        # Local moves alone at first, so that a mode's true shape is learnt before it is weighed.
        last = self._round(laplace, starts, 0.0 if len(modes) > 1 else 0.5, 1)
        positions, values = _latest([last], KEPT)
        proposal, clusters, steps = laplace, len(modes), 0
        rounds: list[Round] = []  # since the target last changed
        for thinning in THINNING:
            if not rounds:
                self._raise_record(values)
            fitted = proposal.refitted(self.rng, positions, clusters, len(self.space.summary.masses))
            proposal, clusters = fitted.blended(laplace, 0.04), min(MOST_CLUSTERS, len(fitted) + 4)
            fresh_share = float(np.clip(1.2 * last.acceptance, 0.35, 0.9))
            last = self._round(proposal, last.draws[:, -1], fresh_share, thinning)
            rounds, steps = [*rounds, last], steps + KEPT * thinning
            span = np.clip(KEPT_SHARE * steps, KEPT * thinning, KEPT * sum(one.thinning for one in rounds))
            positions, values = _latest(rounds, span)
            # All runs share the proposal, so they can agree while all still drift into a part that it misses.
            filled = _unfilled(last.fresh, fresh_share * (steps - span / 2)) < MOST_UNFILLED
            if filled or steps >= LONG or len(rounds) == 2:
                if self.compression.refine(self.space.severity(positions).thinned(PROBES), slack=2):
                    rounds = []
                elif (filled or steps >= LONG) and (found := self._enough(positions, values, steps, filled)):
                    break
        else:
            found = convergence.worst(
                convergence.fixed_figures(self.space.severity(positions), self.space.summary), LAYOUT
            )
        if _stuck(values):
            found = Convergence(np.inf, 0.0, np.nan)
        kept = values[:, LOG_POSTERIOR].copy(), values[:, LOG_LIKELIHOOD].copy()
        chains = replace(LAYOUT, shared_error=LATE_ERROR * (steps > EARLY) if filled else UNFILLED_ERROR)
        return Sample(positions, chains, *kept, found, modes[0].position)

    def moved(self, positions: Floats, factor: Factor) -> Floats:
        """Draws of the posterior times a further factor, by chains that start among these draws of it."""
        chains = Sampler(self.space, self.compression, lambda each: self.tilt(each) + factor(each), self.rng)
        chains.record, masses = self.record, len(self.space.summary.masses)
        proposal = Proposal(
            np.ones(1), positions.mean(axis=0)[None], np.atleast_2d(np.cov(positions.T))[None]
        )
        starts = positions[:: len(positions) // CHAINS]
        for thinning in MOVING:
            for _ in range(2):
                proposal = proposal.refitted(self.rng, positions, len(proposal) + 2, masses)
            draws = chains._round(proposal, starts, 0.5, thinning).draws
            starts, positions = draws[:, -1], draws.reshape(CHAINS * KEPT, -1)
        return positions

    def _enough(self, positions: Floats, values: Floats, steps: int, filled: bool) -> Convergence | None:
        """The draws' convergence, if it is good enough to stop."""
        severity, summary = self.space.severity(positions), self.space.summary
        figures = convergence.fixed_figures(severity, summary)
        if _stuck(values) or not (filled or convergence.drift(figures) < MOST_DRIFT):
            return None
        found = convergence.worst(figures, LAYOUT)
        return found if found.passes and found.ess >= (WANTED_ESS if steps < LONG else LONG_ESS) else None

    def _starts(self, modes: list[Mode]) -> Floats:
        probabilities = np.exp((np.array([mode.value for mode in modes]) - modes[0].value) / 3)
        return np.array([mode.position for mode in modes])[
            self.rng.choice(len(modes), CHAINS // RUNS, p=probabilities / probabilities.sum())
        ]
