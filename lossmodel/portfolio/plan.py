"""What will be fitted to one segment."""

from dataclasses import dataclass, field, replace

import numpy as np

from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.models import DEFAULT_MODELS, POSITIVE_MODELS, SIGNED_MODELS, SPLICED_MODELS, Model
from lossmodel.config.statements import Opinion
from lossmodel.findings import Finding
from lossmodel.fitting.averaging import Candidates, combine
from lossmodel.fitting.data import FitData
from lossmodel.fitting.fit import Fit
from lossmodel.fitting.jobs import Job, generator
from lossmodel.fitting.splicing import body_data
from lossmodel.fitting.summary import TooFewClaims
from lossmodel.forecast.completion import Completion, complete
from lossmodel.forecast.size import SizeModel, fit_size_model
from lossmodel.ingest import Book
from lossmodel.ingest.exposure import Exposure
from lossmodel.ingest.profile import Profile
from lossmodel.risk.figures import Figures

CLAIMS_PER_PARAMETER = 25  # that a default candidate of several components needs
OF_SIZE = ("var", "share_above", "limited_mean")  # the opinions that bear on a candidate


@dataclass(frozen=True)
class SegmentInput:
    """All of a book that one segment's own fits need."""

    claims: Claims
    nil_claims: int
    exposure: Exposure | None
    config: Config  # the segment's own
    profile: Profile | None = None
    largest_place: str = ""  # where the largest claim stands in the files, in brackets

    @classmethod
    def of(cls, book: Book, claims: Claims, config: Config) -> "SegmentInput":
        name = claims.segment
        known = claims.row is not None and len(claims)
        place = f" ({book.place(claims.row[claims.loss.argmax()])})" if known else ""  # type: ignore[index]
        return cls(
            claims,
            book.nil_claims[name],
            book.exposure.get(name),
            config.for_segment(name),
            book.profiles.get(name),
            place,
        )


@dataclass(frozen=True)
class Plan:
    nil_claims: int
    config: Config  # the segment's own
    completion: Completion
    size: SizeModel
    figures: Figures
    data: FitData | None  # None where no mixture can be fitted
    jobs: list[Job]
    findings: list[Finding]
    models: dict[str, Model] = field(default_factory=dict)
    largest_place: str = ""

    @property
    def claims(self) -> Claims:
        """As the candidates see them."""
        return self.size.claims

    def generator(self, purpose: str) -> np.random.Generator:
        return generator(self.config.seed, self.claims.segment, purpose)

    def combined(self, fits: list[Fit]) -> Candidates:
        assert self.data is not None
        opinions, rng = size_opinions(self.config), self.generator("average")
        return combine(self.data, fits, self.models, self.config.select, opinions, rng)


def size_opinions(config: Config) -> tuple[Opinion, ...]:
    return tuple(opinion for opinion in config.opinions if opinion.quantity in OF_SIZE)


def candidates(config: Config, claims: int, signed: bool) -> dict[str, Model]:
    if config.models is not None:
        return config.models
    defaults = SIGNED_MODELS if signed else POSITIVE_MODELS | SPLICED_MODELS
    suited = {
        name: model
        for name, model in defaults.items()
        if len(model.components) <= 1 or claims >= CLAIMS_PER_PARAMETER * model.free_parameters
    }
    return suited | ({config.select: DEFAULT_MODELS[config.select]} if config.select else {})


def jobs_for(claims: Claims, data: FitData, models: dict[str, Model], config: Config) -> list[Job]:
    """Bayes and EM for each mixture, and Bayes for the body of each splice that names one."""
    jobs = [
        Job(claims.segment, name, "bayes", model, data, config.seed, size_opinions(config), config.sampler)
        for name, model in models.items()
        if model.components
    ]
    mixtures, bodies = [job for job in jobs if not job.model.tail], [job for job in jobs if job.model.tail]
    below = body_data(claims, data) if bodies else data
    return [
        *mixtures,
        *(replace(job, data=below) for job in bodies),
        *(replace(job, method="em", opinions=()) for job in mixtures),
    ]


@np.errstate(all="ignore")
def plan_segment(given: SegmentInput) -> Plan:
    config, name = given.config, given.claims.segment
    completion = complete(given.claims, given.exposure, config, generator(config.seed, name, "completion"))
    size = fit_size_model(completion, config, generator(config.seed, name, "size"), given.profile)
    claims, config = size.claims, size.with_opinions_of_the_mix(config)
    largest = float(completion.claims.loss.max()) if len(claims) else np.inf
    figures, findings = Figures.asked(config.measures, size.floor, largest)
    findings = completion.findings + size.findings + findings
    try:
        data = FitData.of(claims)
    except TooFewClaims as reason:
        remedy = "Merge it with a similar segment, or lower the threshold."
        findings.append(Finding(code="too_few_claims", level="warning", message=str(reason), remedy=remedy))
        return Plan(given.nil_claims, config, completion, size, figures, None, [], findings)
    models = candidates(config, int(data.summary.sums.exact.counts.sum()), claims.signed)
    jobs = jobs_for(claims, data, models, config)
    return Plan(
        given.nil_claims, config, completion, size, figures, data, jobs, findings, models, given.largest_place
    )
