"""A segment's review of its priors, before or after fitting."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lossmodel.arrays import Floats
from lossmodel.config.origin import Keys, Problem
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import Job
from lossmodel.portfolio.plan import Plan
from lossmodel.priors.joint import Unmet
from lossmodel.priors.review import ModelPrior, estimates_of, other_statements, prior_shares
from lossmodel.results.priors import PriorReview
from lossmodel.risk.figures import Key
from lossmodel.severity.mixture import Mixture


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
    plan: Plan, selected: Job | None, posterior: Mixture | None, figures: dict[Key, Floats]
) -> tuple[PriorReview, list[Finding]]:
    """`figures` are the selected model's, for each draw of its `posterior`."""
    others = other_statements(plan.config.baselines, plan.config.opinions, plan.claims.signed)
    if selected is None or posterior is None:
        list(model_priors(plan))  # where the statements are why nothing fitted, that is a fault of the config
        return PriorReview(statements=others), []
    prior = ModelPrior.of(selected)
    statements = prior.statements()
    for job in plan.jobs:
        if (
            job.method == "bayes"
            and job is not selected
            and any(part.priors for part in job.model.components)
        ):
            with suppress(Unmet):  # that model's fit says so
                statements += ModelPrior.of(job).statements()
    implied = plan.figures.of(prior.draws)
    found = PriorReview(
        statements=statements + others,
        implied=estimates_of(implied),
        shares=prior_shares(implied, figures),
        curves=prior.curves(posterior),
    )
    return found, prior.findings(posterior)
