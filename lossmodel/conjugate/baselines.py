"""The conjugate baselines, as fits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.config.baselines import Baseline, LargeShare
from lossmodel.config.statements import Statement, View
from lossmodel.conjugate import stated
from lossmodel.conjugate.beta import Beta
from lossmodel.conjugate.discrete import Discrete
from lossmodel.conjugate.gamma import Gamma
from lossmodel.conjugate.normal import NormalInverseGamma, NormalMean
from lossmodel.conjugate.solution import Conjugate, Solution, solve, solve_table
from lossmodel.conjugate.stated import WEAK
from lossmodel.conjugate.update import NormalData, RateData, ShareData
from lossmodel.fitting.fit import Fit
from lossmodel.posterior import Posterior
from lossmodel.priors.conflict import conflict_findings
from lossmodel.quadrature import COLUMN_PROBABILITIES, ROW_PROBABILITIES, SCORES
from lossmodel.results import ExactPosterior, FitResult
from lossmodel.severity.families import FAMILIES
from lossmodel.severity.mixture import Mixture


class NotExact(ValueError):
    """The baseline has no exact posterior on these claims; the message says why."""


@dataclass(frozen=True)
class _Outcome:
    solution: Solution
    log_likelihood: float
    parameters: dict[str, tuple[Floats, float]]  # each at the quadrature points, and at the plug-in point
    severities: Posterior[Mixture] | None = None
    p_infinite: float = 0.0


def fit_baseline(name: str, baseline: Baseline, claims: Claims, nil_claims: int = 0) -> Fit:
    """Raises `NotExact`, or `Improper` if the prior is improper and the claims do not mend it."""
    started = perf_counter()
    if not len(claims):
        raise NotExact("there are no claims")
    if name == "nil_share":
        outcome = _share(baseline, nil_claims, len(claims) + nil_claims)
    elif isinstance(baseline, LargeShare):
        known = (claims.truncation == claims.floor) & (claims.limit > baseline.above)
        if not known.any() or baseline.above < claims.floor:
            raise NotExact(f"no claim's terms show whether a loss exceeds {baseline.above:,.10g}")
        outcome = _share(baseline, int((claims.loss[known] > baseline.above).sum()), int(known.sum()))
    elif claims.signed and name != "normal":
        raise NotExact("the amounts may be negative")
    else:
        outcome = (
            _normal(name, baseline, claims)
            if name in ("normal", "lognormal")
            else _rate(name, baseline, claims)
        )
    solution, severity = outcome.solution, outcome.severities
    facts = FitResult(
        model=name,
        method="conjugate",
        converged=True,
        families=[family.name for family in severity.draws.families] if severity is not None else [],
        free_parameters=len(outcome.parameters),
        log_likelihood=outcome.log_likelihood,
        log_marginal_likelihood=solution.log_marginal_likelihood,
        posterior=solution.description,
        findings=conflict_findings(f"the {name} baseline", solution.conflict) if baseline.priors else [],
        seconds=perf_counter() - started,
    )
    parameters = {
        f"parameters.{parameter}": Posterior(values, np.array([best]), solution.probabilities)
        for parameter, (values, best) in outcome.parameters.items()
    }
    return Fit(facts, severity, {"p_infinite": np.array(outcome.p_infinite)}, parameters)


def _severities(
    family: str, floor: float, probabilities: Floats, *parameters: tuple[Any, Any]
) -> Posterior[Mixture]:
    """The posterior and the plug-in severity, from each parameter's values and plug-in value."""

    def severity(which: int) -> Mixture:
        columns = np.column_stack(
            np.broadcast_arrays(*(np.atleast_1d(pair[which]) for pair in parameters), 1.0)
        )
        return Mixture((FAMILIES[family],), columns[:, None, :].copy(), np.ones((len(columns), 1)), floor)

    return Posterior(severity(0), severity(1), probabilities)


def _solved(
    statement: Statement | None,
    of: Callable[[View], Conjugate],
    weak: Conjugate,
    data: Any,
    needed: Callable[[Any], int],
) -> Solution:
    if statement is None:
        return solve([weak], [1.0], data, needed)
    return solve(
        [of(view) for view in statement.views], [view.weight for view in statement.views], data, needed
    )


def _table(statement: Statement | None) -> Discrete | None:
    if statement is None or statement.table is None:
        return None
    return Discrete.of(list(statement.table), list(statement.table.values()))


def _require_whole(claims: Claims) -> None:
    if claims.censored.any() or claims.truncation.max() > (-np.inf if claims.signed else 0):
        raise NotExact("its update is not exact under thresholds, deductibles or censoring")


def _rate(name: str, baseline: Baseline, claims: Claims) -> _Outcome:
    """The exponential, Pareto and Gamma baselines all have a Gamma posterior for a rate."""
    parameter, shape = "rate", 1.0
    if name == "pareto":
        if claims.floor <= 0:
            raise NotExact("it needs a threshold or deductible above 0 on every claim")
        parameter, data, typical = "alpha", RateData.pareto(claims), 2.0
    else:
        if name == "gamma":
            _require_whole(claims)
            shape = baseline.priors["shape"].fixed or 1.0
        data = RateData.gamma(claims.loss, shape) if name == "gamma" else RateData.exponential(claims)
        typical = shape * len(claims) / data.exposure if data.exposure else 1 / claims.floor
    statement = baseline.priors.get(parameter)
    if statement is None and not (data.events and data.exposure):
        raise NotExact(
            "with every claim censored or at its threshold, only a stated prior could give an answer"
        )
    if table := _table(statement):
        solution = solve_table(table, data.log_likelihood)
    else:
        events_each = (data.events or shape) / len(claims)

        def needed(prior: Gamma) -> int:
            return math.ceil(prior.events_needed(baseline.precision) / events_each)

        solution = _solved(statement, stated.gamma_of, Gamma(WEAK, WEAK / typical), data, needed)
    rates = solution.values, solution.mean
    if name == "pareto":
        severities = _severities(
            "pareto", claims.floor, solution.probabilities, (claims.floor, claims.floor), rates
        )
    else:
        means = shape / solution.values, shape / solution.mean
        severities = _severities("gamma", claims.floor, solution.probabilities, means, (shape, shape))
    best = float(data.log_likelihood(np.array(data.best if data.exposure else solution.mean)))
    return _Outcome(
        solution, best, {parameter: rates}, severities, solution.below_one if name == "pareto" else 0.0
    )


def _normal(name: str, baseline: Baseline, claims: Claims) -> _Outcome:
    _require_whole(claims)
    on_logs = name == "lognormal"
    centre, spread = FAMILIES[name].parameter_names
    data = NormalData.of_logs(claims.loss) if on_logs else NormalData.of(claims.loss)
    shown: Callable[[Any], Any] = np.exp if on_logs else np.asarray
    floor, statement = 0.0 if on_logs else -np.inf, baseline.priors.get(centre)
    known = baseline.priors[spread].fixed if spread in baseline.priors else None
    # The target sd of the mean: a share of the median on logs, and of the mean itself otherwise.
    target = (baseline.precision * (1.0 if on_logs else abs(data.mean) or 1.0)) ** 2
    if known is not None:
        if table := _table(statement):
            prior = Discrete(np.log(table.values) if on_logs else table.values, table.probabilities)
            solution = solve_table(prior, lambda mean: data.log_likelihood(mean, known**2))
        else:
            weak = NormalMean(data.mean, known**2 / WEAK, known**2)
            solution = _solved(
                statement,
                lambda view: stated.normal_of(view, known**2, on_logs),
                weak,
                data,
                lambda prior: prior.claims_needed(target),
            )
        centres = shown(solution.values), float(shown(solution.mean))
        severities = _severities(name, floor, solution.probabilities, centres, (known, known))
        return _Outcome(
            solution, float(data.log_likelihood(data.mean, known**2)), {centre: centres}, severities
        )
    if data.squares <= 1e-24 * data.count * data.mean**2 or data.count < 3:
        raise NotExact(f"it takes at least three claims, not all equal, to estimate {spread}")
    variance = data.squares / data.count
    vague = NormalInverseGamma(data.mean, WEAK, WEAK / 2, WEAK / 2 * variance)
    joint = stated.normal_inverse_gamma_of(statement, baseline.priors.get(spread), vague, on_logs)
    posterior = joint.updated(data)
    description = ExactPosterior(
        distribution="normal_inverse_gamma",
        prior=vars(joint),
        posterior=vars(posterior),
        credibility=joint.credibility(data),
        claims_needed=max(math.ceil(variance / target - joint.weight), 0),
    )
    (means, sds), probabilities = posterior.grid(), np.outer(ROW_PROBABILITIES, COLUMN_PROBABILITIES).ravel()
    conflict = NormalMean(joint.mean, 1 / (joint.precision.mean * joint.weight), variance).conflict(data)
    solution = Solution(
        means, probabilities, posterior.mean, 0.0, joint.log_marginal_likelihood(data), conflict, description
    )
    best_centre, best_sd = float(shown(posterior.mean)), posterior.precision.mean**-0.5
    with np.errstate(over="ignore"):
        parameters = {
            centre: (shown(posterior.mean_at_scores(SCORES)), best_centre),
            spread: (posterior.sd_at_scores(SCORES), best_sd),
        }
        centres = np.exp(np.clip(means, -600, 600)) if on_logs else means, best_centre
    severities = _severities(name, floor, probabilities, centres, (sds, best_sd))
    return _Outcome(solution, float(data.log_likelihood(data.mean, variance)), parameters, severities)


def _share(baseline: Baseline, successes: int, trials: int) -> _Outcome:
    data, statement = ShareData.binomial(successes, trials), baseline.priors.get("share")
    if table := _table(statement):
        solution = solve_table(table, data.log_likelihood)
    else:

        def needed(prior: Beta) -> int:
            share = prior.updated(data).mean
            return prior.trials_needed(baseline.precision * share, share)

        solution = _solved(statement, stated.beta_of, Beta(0.5, 0.5), data, needed)  # Jeffreys' prior
    return _Outcome(
        solution, float(data.log_likelihood(np.array(data.best))), {"share": (solution.values, solution.mean)}
    )
