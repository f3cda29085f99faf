"""What will be fitted to one segment."""

from dataclasses import dataclass, replace

import numpy as np

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.models import DEFAULT_MODELS, POSITIVE_MODELS, SIGNED_MODELS, Model
from lossmodel.findings import Finding
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.forecast.experience import History
from lossmodel.ingest import Book
from lossmodel.risk.estimates import with_estimates
from lossmodel.risk.figures import Figures

CLAIMS_PER_PARAMETER = 25  # that a default candidate of several components needs


@dataclass(frozen=True)
class Plan:
    claims: Claims
    nil_claims: int
    history: History | None  # None with neither dates nor exposure
    config: Config  # the segment's own
    figures: Figures
    data: FitData | None  # None where no mixture can be fitted
    jobs: list[Job]
    findings: list[Finding]


def candidates(config: Config, claims: int, signed: bool) -> dict[str, Model]:
    if config.models is not None:
        return config.models
    defaults = SIGNED_MODELS if signed else POSITIVE_MODELS
    suited = {
        name: model
        for name, model in defaults.items()
        if len(model.components) == 1 or claims >= CLAIMS_PER_PARAMETER * model.free_parameters
    }
    return suited | ({config.select: DEFAULT_MODELS[config.select]} if config.select else {})


def plan_segment(book: Book, claims: Claims, book_config: Config) -> Plan:
    config, nil_claims = book_config.for_segment(claims.segment), book.nil_claims[claims.segment]
    largest = float(claims.loss.max()) if len(claims) else np.inf
    figures, findings = Figures.asked(config.measures, claims.floor, largest)
    exposure = book.exposure.get(claims.segment)
    history = History(claims, claims.date, exposure) if exposure else None
    try:
        data = FitData.of(claims)
    except TooFewClaims as reason:
        remedy = "Merge it with a similar segment, or lower the threshold."
        findings.append(Finding(code="too_few_claims", level="warning", message=str(reason), remedy=remedy))
        return Plan(claims, nil_claims, history, config, figures, None, [], findings)
    models = candidates(config, int(data.summary.sums.exact.counts.sum()), claims.signed)
    opinions = tuple(opinion for opinion in config.opinions if opinion.quantity != "frequency")
    bayes = [
        Job(claims.segment, name, "bayes", model, data, config.seed, opinions)
        for name, model in models.items()
    ]
    jobs = [*bayes, *(replace(job, method="em", opinions=()) for job in bayes)]
    return Plan(claims, nil_claims, history, config, figures, data, jobs, findings)


def described(fit: Fit, figures: Figures) -> Fit:
    """The fit with its estimates. A change of measures redoes this step and no fit."""
    return replace(fit, facts=with_estimates(fit, figures))
