"""From the mixtures' fits to the reported one: spliced tails first, then the average over all models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.models import Model, Tail
from lossmodel.config.statements import Opinion
from lossmodel.findings import Finding
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.pareto_tail import SHAPES
from lossmodel.fitting.selection import compare, rivals
from lossmodel.fitting.splicing import Threshold
from lossmodel.fitting.tail_check import check_tail
from lossmodel.fitting.weights import WHOLE_RANGE, Scored, TailScore, pooled_pointwise
from lossmodel.formatting import amount, listed, percent
from lossmodel.posterior import Posterior
from lossmodel.priors.elicitation import stated_prior
from lossmodel.priors.observables import pooled_opinions
from lossmodel.results import FitResult
from lossmodel.severity.average import averaged
from lossmodel.severity.base import Severity
from lossmodel.severity.splice import EACH

AVERAGE = "average"
SCORED_DRAWS = 256  # of a splice, at each threshold
NOTABLE_WEIGHT = 0.05
BODY_POWER = 0.5  # of the ELPD that weighs the mixtures in a splice's body
MOST_FROM_BODY = 3.0  # in log weight among thresholds, so that a poor body cannot choose the tail
SPLICED_PRIOR = 2 / 3  # the prior weight of tails that answer to the large claims alone
BODY_ALONE = Finding(
    code="too_few_for_tail",
    level="warning",
    message="A Pareto tail needs more claims, so the figures are those of the spliced model's body alone.",
    remedy="Merge the segment with a similar one, or leave out `models` and `select`.",
)


@dataclass(frozen=True)
class Candidates:
    """Every fit of a segment, and which of them it reports."""

    fits: list[Fit]
    reported: Fit | None
    findings: list[Finding]

    @property
    def weights(self) -> dict[str, float]:
        return (self.reported.facts.weights or {self.reported.facts.model: 1.0}) if self.reported else {}

    @property
    def plausible(self) -> list[str]:
        """The members with real weight or, beside a pinned model, those that the ELPD does not rule out."""
        if self.reported is None or self.reported.facts.weights:
            return [name for name, weight in self.weights.items() if weight >= NOTABLE_WEIGHT]
        return [one.model for one in rivals([fit.facts for fit in self.fits], self.reported.facts.model)]


def _usable(fit: Fit) -> bool:
    return fit.facts.method == "bayes" and fit.facts.converged and fit.facts.score is not None


def _scored(fit: Fit) -> Scored:
    assert fit.posterior is not None and fit.facts.score is not None
    return Scored(fit.posterior.draws, fit.facts.score, fit.arrays["pointwise"])


def _posteriors(fits: Sequence[Fit]) -> list[Posterior[Any]]:
    return [fit.posterior for fit in fits if fit.posterior]


@np.errstate(all="ignore")
def combine(
    data: FitData,
    fits: list[Fit],
    models: dict[str, Model],
    pinned: str | None,
    opinions: Sequence[Opinion],
    rng: np.random.Generator,
) -> Candidates:
    """`fits` are of the models' components alone. That of a spliced model's body gives way to the splice."""
    score, bodies = TailScore.of(data), {fit.facts.model: fit for fit in fits}
    if not score.ladder and all(model.tail for name, model in models.items() if pinned in (None, name)):
        plain = {
            name: one.model_copy(update={"tail": None}) for name, one in models.items() if one.components
        }
        found = combine(data, fits, plain, pinned if pinned in plain else None, opinions, rng)
        return replace(found, findings=[BODY_ALONE, *found.findings])
    fits = [fit for fit in fits if models[fit.facts.model].tail is None]
    mixtures = [fit for fit in fits if _usable(fit)]
    splices = []
    for name, model in models.items():
        if model.tail and (own := [bodies[name]] if model.components and name in bodies else mixtures):
            splices.append(_spliced(score, name, model.tail, own, opinions, rng))
    fits = compare([*fits, *splices], data.loo_sample)
    members = [fit for fit in fits if _usable(fit) and pinned in (None, fit.facts.model)]
    if not members:
        return Candidates(fits, None, [_no_fit(pinned)])
    if pinned or len(models) == 1:
        return Candidates(fits, members[0], _misfit(members[0].facts, pinned))
    name = AVERAGE + " of all" * (AVERAGE in models)
    spliced = np.array([models[fit.facts.model].tail is not None for fit in members])
    prior = np.where(spliced, SPLICED_PRIOR / spliced.sum(), (1 - SPLICED_PRIOR) / (~spliced).sum())
    average = _average(score, name, members, prior, rng)
    return Candidates([*fits, average], average, _misfit(average.facts, None))


def _facts(
    data: FitData, posterior: Posterior[Severity], parts: Sequence[Fit], pointwise: Floats, started: float
) -> dict[str, Any]:
    """Of a model made of others. The LOO sample's error is measured at the point estimate, and removed."""
    sample, exact = data.loo_sample, _log_likelihood(data, posterior.point)
    error = sample.weight @ sample.log_likelihoods(posterior.point)[0] - exact
    return {
        "method": "bayes",
        "converged": True,
        "log_likelihood": exact,
        "score": sample.weight @ pointwise - np.nan_to_num(error, posinf=0, neginf=0),
        "r_hat": max(fit.facts.r_hat or 1.0 for fit in parts),
        "ess": float(len(posterior)),  # the figures' own, which are smaller, take its place
        "tail_tests": check_tail(data.top_layers, posterior.draws),
        "seconds": perf_counter() - started,
    }


def _log_likelihood(data: FitData, point: Severity) -> float:
    (exact, censored, late), masses = data.summary.fine, data.summary.masses
    found = point.log_density(exact.values) @ exact.counts + np.log(point.mass_weights) @ masses.counts
    for part, sign in ((censored, 1), (late, -1)):
        if len(part):
            found += sign * point.log_reaching(part.values) @ part.counts
    return float(found[0])


def _spliced(
    score: TailScore,
    name: str,
    tail: Tail,
    bodies: list[Fit],
    opinions: Sequence[Opinion],
    rng: np.random.Generator,
) -> Fit:
    """The body is one mixture, or all of them weighed by their ELPD over the whole range."""
    started, data = perf_counter(), score.data
    if not _usable(bodies[0]):
        return Fit(FitResult(model=name, method="bayes", converged=False, findings=bodies[0].facts.findings))
    if not (ladder := score.ladder):
        message = f"{name} is left out: a Pareto tail needs more claims."
        finding = Finding(code="too_few_for_tail", level="note", message=message)
        return Fit(FitResult(model=name, method="bayes", converged=False, findings=[finding]))
    shares = score.weights([_scored(fit) for fit in bodies], np.ones(len(bodies)), tail=0, whole=BODY_POWER)
    draws = min(map(len, _posteriors(bodies)))
    body = averaged(_posteriors(bodies), shares, draws, rng)
    log_prior, shapes = None, SHAPES
    if statement := tail.priors.get("shape"):
        stated = stated_prior(statement.views, "real")
        log_prior, shapes = stated.log_density, tuple(np.clip(stated.at_scores([-6, 6]), *SHAPES))
    views = pooled_opinions(opinions, signed=False)
    thresholds = [Threshold(claims.posterior(log_prior, shapes), views) for claims in ladder]

    few, scored = body.thinned(SCORED_DRAWS), []
    for threshold in thresholds:
        trial = threshold.posterior(few, rng).draws
        pointwise = data.loo_sample.leave_one_out(trial, 0.0)[1]
        scored.append(Scored(trial, float(data.loo_sample.weight @ pointwise), pointwise))
    prior = np.minimum([score.large_claims / one.count for one in ladder], 1)
    power = min(WHOLE_RANGE, MOST_FROM_BODY / (np.ptp([one.elpd for one in scored]) + 1e-9))
    weights = score.weights(scored, prior, whole=power)
    counts = np.diff(np.round(np.append(0, weights.cumsum()) * draws)).astype(np.int64)
    parts = [
        threshold.posterior(body.take(rows), rng)
        for threshold, rows in zip(thresholds, np.split(np.arange(draws), counts.cumsum()[:-1]), strict=True)
        if len(rows)
    ]
    # The parts took the body's draws in order, so they join into one splice over all of them.
    joined: dict[str, Any] = {
        key: np.concatenate([getattr(part.draws, key) for part in parts]) for key in EACH
    }
    heaviest = max(parts, key=len)
    whole: Posterior[Severity] = Posterior(
        replace(heaviest.draws, body=body.draws, **joined), heaviest.point, None, body.chains
    )
    posterior = whole.take(rng.permutation(draws))
    parameters = {f"tail.{key}": posterior.map(lambda each, key=key: getattr(each, key)) for key in EACH}
    pointwise, first = pooled_pointwise(scored, weights), bodies[int(shares.argmax())].facts
    facts = FitResult(
        model=name,
        families=[*first.families, tail.family],
        free_parameters=first.free_parameters + 3,
        **_facts(data, posterior, bodies, pointwise, started),
    )
    own = bodies[0].parameters if len(bodies) == 1 and first.model == name else {}
    return Fit(facts, posterior, {"pointwise": pointwise}, own | parameters)


def _average(score: TailScore, name: str, members: list[Fit], prior: Floats, rng: np.random.Generator) -> Fit:
    started, scored = perf_counter(), [_scored(fit) for fit in members]
    weights, draws = score.weights(scored, prior), min(map(len, _posteriors(members)))
    posterior, pointwise = (
        averaged(_posteriors(members), weights, draws, rng),
        pooled_pointwise(scored, weights),
    )
    named = {fit.facts.model: float(weight) for fit, weight in zip(members, weights, strict=True)}
    carrying = [fit for fit, weight in zip(members, weights, strict=True) if weight * draws >= 0.5]
    facts = FitResult(
        model=name,
        weights=named,
        reason=_reason(score, named),
        **_facts(score.data, posterior, carrying, pointwise, started),
    )
    return Fit(facts, posterior, {"pointwise": pointwise}, {})


def _reason(score: TailScore, weights: dict[str, float]) -> str:
    ranked = sorted(weights, key=lambda name: -weights[name])
    leading = [f"{name} ({percent(weights[name])})" for name in ranked if weights[name] >= NOTABLE_WEIGHT]
    rest = [name for name in ranked if weights[name] < NOTABLE_WEIGHT]
    words = (
        "Each model is weighed by how well it predicts claims that were left out of its fit, above all the "
        f"{score.large_claims:,} largest, which exceed {amount(score.threshold)}."
    )
    if len(leading) == 1:
        words += f" {leading[0]} predicts them clearly best."
    elif leading:
        words += f" These claims cannot decide between {listed(leading, 6)}, so the intervals cover them all."
    if rest and leading:
        words += f" Little or no weight goes to {listed(rest, 6)}."
    return words


def _no_fit(pinned: str | None) -> Finding:
    what = "No candidate converged" if pinned is None else f"The pinned model, {pinned}, did not converge"
    remedy = "Read each fit's findings, and try simpler models."
    return Finding(
        code="no_fit", level="error", message=f"{what}, so there are no figures to use.", remedy=remedy
    )


def _misfit(fit: FitResult, pinned: str | None) -> list[Finding]:
    if fit.fits_tail:
        return []
    test = min(fit.tail_tests, key=lambda test: test.p_value)
    what = "claims above" if test.exhaustion is None else f"in the layer up to {amount(test.exhaustion)} from"
    subject = (
        "The average of the models" if fit.weights else f"The {'pinned ' * bool(pinned)}model, {fit.model},"
    )
    finding = Finding(
        code="tail_misfit",
        level="warning",
        message=f"{subject} does not fit the tail. It expects {amount(test.expected or 0)} {what} "
        f"{amount(test.attachment)}, against an actual {amount(test.actual)}.",
        remedy="Do not price high layers from it. Fit the large claims apart with a threshold, "
        "or add a model with another tail.",
    )
    return [finding]
