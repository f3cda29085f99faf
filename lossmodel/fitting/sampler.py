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
from lossmodel.fitting.kernels.polish import Pull
from lossmodel.fitting.proposal import Proposal
from lossmodel.fitting.pymc_model import LogPrior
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
    log_posterior: Floats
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
        self,
        space: ParameterSpace,
        compression: Compression,
        log_prior: LogPrior,
        tilt: Tilt,
        rng: np.random.Generator,
    ) -> None:
        self.space, self.compression, self.log_prior, self.rng = space, compression, log_prior, rng
        self.tilt = tilt
        low, centre, high = space.prior_range()
        self.search = Search(space, compression, Pull(centre.copy(), 4 / (high - low) ** 2, 1.0))

    def log_posterior(self, positions: Floats) -> Floats:
        """Of the PyMC model, in these coordinates, with exchangeable components held in order."""
        result = np.full(len(positions), -np.inf)
        allowed = self.space.in_order(positions) & (np.abs(positions).max(axis=1) < 100)
        if allowed.any():
            severity = self.space.severity(positions[allowed])
            variables = self.space.variables(severity)
            prior = self.log_prior(variables) + self.space.log_jacobian(positions[allowed], variables)
            likelihood, penalty = self.compression.guarded(severity).T
            result[allowed] = prior + likelihood - penalty
            if self.tilt.observables and len(possible := np.flatnonzero(np.isfinite(result[allowed]))):
                result[np.flatnonzero(allowed)[possible]] += self.tilt(severity.take(possible))
        return result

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

    def _round(self, proposal: Proposal, positions: Floats, fresh_share: float, thinning: int) -> Round:
        rng, positions = self.rng, positions.copy()
        posterior, (density, shares, distances) = self.log_posterior(positions), proposal.assess(positions)
        draws, values = np.empty((CHAINS, KEPT, self.space.size)), np.empty((CHAINS, KEPT))
        log_ratios, taken = [], 0
        for sweep in range(-WARM_UP * thinning, KEPT * thinning):
            fresh = rng.random(CHAINS) < fresh_share
            moved = proposal.move(
                rng, positions, shares, distances, np.where(fresh, 1.0, rng.choice(STRIDES, CHAINS))
            )
            new_posterior, (new_density, new_shares, new_distances) = (
                self.log_posterior(moved),
                proposal.assess(moved),
            )
            with np.errstate(invalid="ignore"):
                accept = (new_posterior - new_density) - (posterior - density) > -rng.standard_exponential(
                    CHAINS
                )
            for old, new in (
                (positions.T, moved.T),
                (posterior, new_posterior),
                (density, new_density),
                (shares, new_shares),
                (distances, new_distances),
            ):
                np.copyto(old, new, where=accept)
            log_ratios.append((new_posterior - new_density)[fresh])
            taken += int((fresh & accept).sum())
            if sweep >= 0 and (sweep + 1) % thinning == 0:
                draws[:, sweep // thinning], values[:, sweep // thinning] = positions, posterior
        tried = np.concatenate(log_ratios)
        tries = len(tried) / CHAINS * (WARM_UP + KEPT / 2) / (WARM_UP + KEPT)  # by a chain's middle draw
        return Round(draws, values, taken / max(len(tried), 1), _unfilled(tried, tries))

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
        self.compression.guarded(self.space.severity(modes[0].position))  # sets the record to beat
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
            positions, values = last.draws.reshape(-1, self.space.size), last.log_posterior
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
        log_likelihood = self.compression.guarded(severity)[:, 0]
        return Sample(positions, values.ravel(), log_likelihood, precision, modes[0].position)

    def _starts(self, modes: list[Mode]) -> Floats:
        probabilities = np.exp((np.array([mode.value for mode in modes]) - modes[0].value) / 3)
        return np.array([mode.position for mode in modes])[
            self.rng.choice(len(modes), CHAINS // RUNS, p=probabilities / probabilities.sum())
        ]
