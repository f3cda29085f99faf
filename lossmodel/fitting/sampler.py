"""Adaptive population MCMC that weighs every mode that the search found.

Each run's chains start at that run's own modes. Sampling goes in rounds of growing length. Within a round
the proposal is fixed, so every chain is an ordinary Metropolis-Hastings chain; between rounds the proposal
is refitted to all draws. Only the last round's draws are kept.
"""

from dataclasses import dataclass

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.fitting import convergence
from lossmodel.fitting.compression import Compression
from lossmodel.fitting.convergence import CHAINS, KEPT, Convergence
from lossmodel.fitting.kernels.chains import LOG_LIKELIHOOD, LOG_POSTERIOR, LOG_WEIGHT, PENALTY, run_chains
from lossmodel.fitting.kernels.likelihood import Work
from lossmodel.fitting.kernels.polish import Pull
from lossmodel.fitting.kernels.posterior import Target
from lossmodel.fitting.proposal import Proposal
from lossmodel.fitting.search import RUNS, Mode, Search, highest
from lossmodel.fitting.space import ParameterSpace
from lossmodel.priors.observables import Tilt
from lossmodel.severity.mixture import Mixture

# Sweeps between kept draws, round by round. The end of this list is the bound on the work.
THINNING = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
WARM_UP = KEPT // 4  # draws that a round passes over
WANTED_ESS = 1500
HARD = 16  # from this thinning on, a round is long enough to show a drift, and each further one is dear
HARD_ESS = 800
STRIDES = np.array([0.7, 0.4, 0.15])
MOST_CLUSTERS = 32
PROBES = 16
RECORD_MARGIN = 1.0
MOST_UNFILLED = 0.01
MOST_DRIFT = 2.5  # standard errors between one round and the next


@dataclass(frozen=True)
class Sample:
    positions: Floats  # (draws, size), ordered by run, then chain, then time
    log_posterior: Floats
    log_likelihood: Floats
    precision: Convergence
    mode: Floats  # the position of the posterior's highest mode


@dataclass(frozen=True)
class Round:
    draws: Floats  # (chains, KEPT, size)
    values: Floats  # (chains, KEPT, 4), as the kernel lists them
    acceptance: float  # of fresh proposals
    unfilled: float  # the share of the posterior that fresh proposals alone had too little time to fill


def _unfilled(log_ratios: Floats, tries: float) -> float:
    """Where the posterior is w times the proposal, a chain's start fades as exp(-tries / w)."""
    if not np.isfinite(log_ratios).any():
        return 1.0
    ratios = np.exp(log_ratios[np.isfinite(log_ratios)] - np.nanmax(log_ratios)) + 1e-300
    ratios *= len(log_ratios) / ratios.sum()
    return float(ratios @ np.exp(-tries / ratios) / len(log_ratios))


class Sampler:
    def __init__(
        self, space: ParameterSpace, compression: Compression, tilt: Tilt, rng: np.random.Generator
    ) -> None:
        self.space, self.compression, self.tilt, self.rng = space, compression, tilt, rng
        low, centre, high = space.prior_range
        self.search = Search(space, compression, Pull(centre.copy(), 4 / (high - low) ** 2, 1.0))
        self.record = np.inf  # the highest penalised log-likelihood before this round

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
        """`run_chains`. With opinions, the kernel only proposes, and each step is judged here."""
        given = self.target(), proposal.clusters
        if not self.tilt.observables:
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
        strides = self.rng.choice([1.0, *STRIDES], (CHAINS, (WARM_UP + KEPT) * thinning), p=shares)
        draws, values, tried, accepted = self._chains(proposal, starts.copy(), strides, thinning)
        self.record = max(self.record, (values[..., LOG_LIKELIHOOD] - values[..., PENALTY]).max())
        fresh = tried[strides == 1]
        tries = len(fresh) / CHAINS * (WARM_UP + KEPT / 2) / (WARM_UP + KEPT)  # by a chain's middle draw
        return Round(
            draws[:, -KEPT:], values[:, -KEPT:], accepted / max(len(fresh), 1), _unfilled(fresh, tries)
        )

    def _judge(
        self, severity: Mixture, probabilities: list[Floats], thinning: int
    ) -> tuple[Convergence, bool]:
        """The worst precision among the fixed figures, and whether it is enough to stop."""
        found = convergence.worst(probabilities)
        wanted = WANTED_ESS if thinning < HARD else HARD_ESS
        if thinning == THINNING[-1] or (found.passes and found.ess >= wanted):
            money = convergence.worst(convergence.money_figures(severity, self.space.summary))
            found = Convergence(max(found.r_hat, money.r_hat), min(found.ess, money.ess), np.nan)
        return found, found.passes and found.ess >= wanted

    def run(self) -> Sample | None:
        """None if no start reached a finite posterior."""
        runs = self.search.explore(self.rng)
        modes = highest([mode for found in runs for mode in found], most=2 * RUNS + 4)
        if not modes:
            return None
        self.search.narrow_to(modes)
        self.record = self.compression.penalised(
            self.space.severity(np.array([mode.position for mode in modes]))
        ).max()
        laplace = self._laplace(modes)
        starts = [self._starts(found or modes) for found in runs]
        # Local moves alone at first, so that a mode's true shape is learnt before it is weighed.
        last = self._round(laplace, np.vstack(starts), 0.0 if len(modes) > 1 else 0.5, 1)
        positions, earlier = last.draws.reshape(-1, self.space.size), list[Floats]()
        fitted, clusters = laplace, len(modes)
        for thinning in THINNING:
            fitted = fitted.refitted(self.rng, positions, clusters, len(self.space.summary.masses))
            proposal = fitted.blended(laplace, 0.04)
            fresh_share = float(np.clip(2 * last.acceptance, 0.5, 0.9))
            last = self._round(proposal, last.draws[:, -1], fresh_share, thinning)
            positions, values = last.draws.reshape(-1, self.space.size), last.values[..., LOG_POSTERIOR]
            severity = self.space.severity(positions)
            refined = self.compression.refine(severity.thinned(PROBES), slack=2)
            probabilities = convergence.tail_probabilities(severity, self.space.summary)
            precision, enough = self._judge(severity, probabilities, thinning)
            # Chains that stand still agree perfectly, and prove nothing.
            if not np.isfinite(values).all() or (np.ptp(values, axis=1) == 0).mean() > 0.25:
                precision, enough = Convergence(np.inf, 0.0, np.nan), False
            # All runs share the proposal, so they can agree while all still drift into a part that it misses.
            settled = last.unfilled < MOST_UNFILLED or (
                thinning >= HARD and convergence.drift(earlier, probabilities) < MOST_DRIFT
            )
            if enough and settled and not refined:
                break
            fitted, clusters, earlier = proposal, min(MOST_CLUSTERS, len(fitted) + 4), probabilities
        log_likelihood = last.values[..., LOG_LIKELIHOOD].ravel()
        return Sample(positions, values.ravel(), log_likelihood, precision, modes[0].position)

    def _starts(self, modes: list[Mode]) -> Floats:
        probabilities = np.exp((np.array([mode.value for mode in modes]) - modes[0].value) / 3)
        return np.array([mode.position for mode in modes])[
            self.rng.choice(len(modes), CHAINS // RUNS, p=probabilities / probabilities.sum())
        ]
