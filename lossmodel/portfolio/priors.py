"""A segment's review of its priors, before or after fitting."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lossmodel.config.origin import Keys, Problem
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import Job
from lossmodel.portfolio.plan import Plan
from lossmodel.priors.joint import Unmet
from lossmodel.priors.observables import observables_of
from lossmodel.priors.review import Fitted, ModelPrior, estimates_of, statements_outside
from lossmodel.results.priors import PriorReview
from lossmodel.severity.base import Severity
from lossmodel.severity.mixture import Mixture

DRAWS = 1000  # enough for ranges that are shown, and not priced from


def model_priors(plan: Plan) -> Iterator[ModelPrior]:
    """The joint prior of each model that can meet its statements. If none can, the config is refused."""
    problems = []
    jobs = [job for job in plan.jobs if job.method == "bayes"]
    for job in jobs:
        try:
            yield ModelPrior.of(job)
        except Unmet as reason:
            problems.append(
                Problem(
                    _keys(plan, job, reason),
                    f"in segment {job.segment}, {reason}. Widen it, or remove what it contradicts",
                )
            )
    if problems and len(problems) == len(jobs):
        raise plan.config.origin.refusal(problems[:1])


def _keys(plan: Plan, job: Job, unmet: Unmet) -> Keys:
    observable = unmet.observable
    if observable.at is None:
        keys: Keys = (
            "models",
            job.name,
            "components",
            int(observable.quantity.split(".")[1]),
            "priors",
            "weight",
        )
    else:
        keys = ("opinions", plan.config.opinions.index(observable.views[0]))  # type: ignore[arg-type]
    own = ("segments", job.segment, *keys)
    return own if tuple(map(str, own)) in plan.config.origin.lines else keys


@np.errstate(all="ignore")
def review(
    plan: Plan, selected: Job | None, posterior: Mixture | None, reported: Severity | None = None
) -> tuple[PriorReview, list[Finding]]:
    """`selected` and `posterior` are the heaviest mixture's. `reported` is the average, if there is one."""
    others = statements_outside(plan.config, plan.claims.signed)
    if selected is None or posterior is None:
        # Where statements that contradict each other are why nothing fitted, that is a fault of the config.
        if any(observables_of(job.model, job.opinions, plan.claims.signed) for job in plan.jobs):
            list(model_priors(plan))
        return PriorReview(statements=others), []
    prior = ModelPrior.of(selected)
    fitted = Fitted(posterior, (reported or posterior).thinned(DRAWS))
    statements = prior.statements(fitted)
    for job in plan.jobs:
        if (
            job.method == "bayes"
            and job is not selected
            and any(part.priors for part in job.model.components)
        ):
            with suppress(Unmet):  # that model's fit says so
                statements += ModelPrior.of(job).statements()
    found = PriorReview(
        model=selected.name,
        statements=statements + others,
        implied=estimates_of(plan.figures.of(prior.draws.thinned(DRAWS // 2))),
        curves=prior.curves(fitted),
    )
    return found, prior.findings(fitted)
