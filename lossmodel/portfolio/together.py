"""The book's totals and its capital."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lossmodel.aggregate.copulas import Copula
from lossmodel.aggregate.events import Events
from lossmodel.aggregate.measures import AggregateLoss, grid_findings
from lossmodel.aggregate.sources import Source, amounts_exceeded, paired
from lossmodel.aggregate.totals import BookLoss, totals
from lossmodel.config import Config
from lossmodel.config.segment_names import SegmentNames
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import generator
from lossmodel.formatting import amount, counted, in_full, listed, percent
from lossmodel.ingest import Book
from lossmodel.portfolio.crowded_dates import crowded_dates
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.events import EVENTS, EventClaims, is_written
from lossmodel.portfolio.guard import guarded
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.reinsurance.book_model import BookModel
from lossmodel.reinsurance.capital import by_simulation, by_transform
from lossmodel.reinsurance.programme import Cover
from lossmodel.reinsurance.simulation import MOST_CLAIMS, TooManyClaims
from lossmodel.results.annual import Total
from lossmodel.results.capital import Capital
from lossmodel.risk.estimator import Estimator

NAMED = 10  # segments in a message
MANY, FEWER_DRAWS = 100, 512  # of more segments, only so many draws each are held in memory
IMMATERIAL = 0.02  # of the book's losses
NOTABLE_ERROR = 0.02  # of a simulated 1-in-200 year
COPULAS = {"gaussian": "Gaussian", "t": "t", "gumbel": "Gumbel"}

PER_CLAIM_ONLY = Finding(
    code="per_claim_only",
    level="note",
    message="With neither dates nor exposure, every figure is per claim and none is per year.",
    remedy="Add claims.date with an `experience` window, or an `exposure` table.",
)
NO_CAPITAL = Finding(
    code="no_capital",
    level="warning",
    message="The programme and the dependence are not applied, because the book has no annual loss.",
    remedy="They need dates or exposure, amounts that are not signed, and a model for every segment.",
)
TOO_MANY_CLAIMS = Finding(
    code="layer_too_low",
    level="error",
    message=f"The programme is not priced: more than {MOST_CLAIMS:,} claims a year reach its lowest layer.",
    remedy="Check the layer's attachment. A share of every claim is a quota_share.",
)
NO_EVENTS = Finding(
    code="no_events",
    level="warning",
    message="A tower is per event, but the book has no model of events, so it applies to each claim alone.",
    remedy="claims.event must name a column in which the claims of one event share a code.",
)
COPULA_UNUSED = Finding(
    code="dependence_unused",
    level="warning",
    message="The copula changes nothing: fewer than two segments have claims outside events.",
    remedy="Remove `dependence`. Events already carry the dependence that the claims show.",
)


@dataclass(frozen=True)
class Together:
    totals: list[Total]
    findings: list[Finding]
    capital: Capital | None = None


def taken_together(config: Config, book: Book, segments: Sequence[PricedSegment]) -> Together:
    """No totals, and a finding, unless every segment with something at risk has an annual loss.

    The capital figures go on without segments that are too small both for a model and to matter.
    """
    findings = crowded_dates(book.segments) if book.exposure else [PER_CLAIM_ONLY]
    names = [claims.segment for claims in book.segments if is_written(book, claims)]
    most = FEWER_DRAWS if len(names) > MANY else sys.maxsize
    years = {
        one.result.name: _Segment(
            ground_up := one.ground_up.thinned(most),
            one.insured.thinned(most) if one.draws.has_terms else ground_up,
            one.draws.parts_of_book,
            bool(one.draws.parts),
            one.draws.has_terms,
        )
        for one in segments
        if one.ground_up and one.insured and one.draws
    }
    missing = [name for name in names if name not in years]
    if 0 < len(missing) < len(names) and (finding := _left_out(book, segments, missing)):
        rest = _Book(config, book, {name: years[name] for name in names if name in years}, findings)
        findings.append(finding)
        if capital := guarded("The capital figures", findings, rest.capital):
            capital = capital.model_copy(update={"basis": f"{capital.basis}, without {listed(missing)}"})
        return Together([], findings, capital)
    if missing and len(book.segments) > 1 and not config.claims.signed:
        message = f"The book has no total, because there is no annual loss for {listed(missing, NAMED)}."
        remedy = "Merge those segments with others, or leave them out with claims.drop."
        findings.append(Finding(code="no_total", level="warning", message=message, remedy=remedy))
    if missing or not names:
        return Together([], findings + [NO_CAPITAL] * bool(config.programme or config.dependence))
    whole = _Book(config, book, {name: years[name] for name in names}, findings)
    found = guarded("The totals", findings, whole.totals) if len(book.segments) > 1 else None
    return Together(found or [], findings, guarded("The capital figures", findings, whole.capital))


def _left_out(book: Book, segments: Sequence[PricedSegment], missing: list[str]) -> Finding | None:
    few = {
        one.result.name for one in segments for each in one.result.findings if each.code == "too_few_claims"
    }
    if not few.issuperset(missing) or any(claims.event is not None for claims in book.segments):
        return None
    money = {claims.segment: claims.loss.sum() for claims in book.segments if is_written(book, claims)}
    if (share := sum(money[name] for name in missing) / sum(money.values())) > IMMATERIAL:
        return None
    return Finding(
        code="left_out_of_total",
        level="warning",
        message=f"The book's figures leave out {listed(missing, NAMED)}, with too few claims for a model and "
        f"{percent(share)} of the past losses.",
        remedy="Merge those segments with others. If one is a line of rare large losses, add a loading.",
    )


def _below_the_floor(model: BookModel) -> Iterator[Finding]:
    floors = np.array([source.severity.draws.floor for source in model.sources])
    for cover in model.covers:
        floor = floors[model.mix @ cover.segments > 0].max(initial=0)
        for layer in cover.step.tower or ():
            if layer.attachment < floor * (1 - 1e-9):
                yield Finding(
                    code="layer_below_floor",
                    level="warning",
                    message=f"The layer {layer.name} attaches at {in_full(layer.attachment)}, but the "
                    f"model has no losses below {amount(floor)}. Its prices leave those out.",
                    remedy="Use claims that were collected from a lower threshold.",
                )


@dataclass(frozen=True)
class _Segment:
    ground_up: AggregateLoss
    insured: AggregateLoss
    parts_of_book: tuple[SegmentDraws, ...]
    in_parts: bool  # whether its own year is made of parts too
    has_terms: bool


@dataclass(frozen=True)
class _Book:
    config: Config
    book: Book
    segments: dict[str, _Segment]
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def _parts(self) -> list[tuple[int, SegmentDraws | None]]:
        """Each source's segment, and its draws unless it is the whole segment. The events come once."""
        parts = {
            part.name if part else name: (place, part)
            for place, (name, own) in enumerate(self.segments.items())
            for part in own.parts_of_book or [None]
        }
        return list(parts.values())

    def _loss(self, insured: bool) -> BookLoss:
        years = [own.insured if insured else own.ground_up for own in self.segments.values()]
        if len(years) == 1:
            return BookLoss(years, years[0].sources)
        sources = [
            Source.of(part.insured if insured else part.severity, part.counts)
            if part and part.counts
            else years[place].sources[0]
            for place, part in self._parts
        ]
        return BookLoss(years, paired(sources))

    @cached_property
    def ground_up(self) -> BookLoss:
        return self._loss(insured=False)

    @cached_property
    def insured(self) -> BookLoss:
        return (
            self._loss(insured=True)
            if any(own.has_terms for own in self.segments.values())
            else self.ground_up
        )

    @property
    def by_events(self) -> bool:
        return any(own.parts_of_book for own in self.segments.values())

    @property
    def estimator(self) -> Estimator:
        return Estimator(self.config.measures.losses)

    def totals(self) -> list[Total]:
        found = totals(self.ground_up, self.estimator, self.by_events)
        self.findings.extend(grid_findings([found[0].annual]))
        return found

    def capital(self) -> Capital | None:
        config, events = self.config, EventClaims.of(self.config, self.book)
        self.findings.extend(self._about_events(events))
        if not (
            config.programme or config.dependence or config.simulation.years or config.simulation.large_claims
        ):
            return by_transform(self.insured, self._basis(None), self.estimator)
        model, rng = self._model(events), generator(config.seed, "capital")
        self.findings.extend(_below_the_floor(model))
        try:
            found = by_simulation(
                self.insured, model, self._basis(model.copula), config.simulation, self.estimator, rng
            )
        except TooManyClaims:
            self.findings.append(TOO_MANY_CLAIMS)
            return None
        if (error := found.simulation_error or 0) > max(NOTABLE_ERROR, config.simulation.error):
            message = (
                f"After {found.years:,} simulated years, the 1-in-200 year has an error of {percent(error)}."
            )
            remedy = "State more years in simulation.years."
            self.findings.append(
                Finding(code="simulation_error", level="warning", message=message, remedy=remedy)
            )
        return found

    def _model(self, events: EventClaims | None) -> BookModel:
        names, every = list(self.segments), [claims.segment for claims in self.book.segments]
        named, written = SegmentNames(self.config, every), np.flatnonzero(np.isin(every, names))
        covers = [
            Cover(step, np.isin(written, places))
            for step, places in zip(self.config.programme, named.covered(), strict=True)
        ]
        sources, targets = self.insured.sources, list[int | Events]()
        for source, (place, part) in zip(sources, self._parts, strict=True):
            if events and part and part.name == EVENTS:
                median = amounts_exceeded([source], [source.rough_rates[1][0] / 2])[0]
                targets.append(events.split(names, float(median)))
            else:
                targets.append(place)
        copula, table = None, named.correlations()
        if self.config.dependence and table is not None:
            if sum(isinstance(target, int) for target in targets) > 1:
                copula = Copula(self.config.dependence, table[np.ix_(written, written)])
            else:
                self.findings.append(COPULA_UNUSED)
        return BookModel(names, sources, targets, covers, copula)

    def _basis(self, copula: Copula | None) -> str:
        if copula is None:
            if len(self.segments) == 1:
                return "one segment, by events" if self.by_events else "one segment"
            return "segments linked by their events" if self.by_events else "independent segments"
        stated = copula.dependence
        value = stated.rank_correlation
        words = f"{COPULAS[stated.copula]} copula with " + (
            f"{stated.df:g} degrees of freedom and " if stated.df else ""
        )
        words += "the stated rank correlations" if isinstance(value, list) else f"rank correlation {value:g}"
        return words + ", beside the events" * self.by_events

    def _about_events(self, events: EventClaims | None) -> list[Finding]:
        found = [NO_EVENTS] * (
            not self.by_events and any(step.per == "event" for step in self.config.programme)
        )
        if events is None:
            return found
        alone = [name for name in events.clustered() if not self.segments[name].in_parts]
        if shared := next((part for _, part in self._parts if part and part.name == EVENTS), None):
            message = f"The book's year is built on the totals of {counted(events.count, 'event')}"
            if any(own.in_parts for own in self.segments.values()):
                message += (
                    ". Where an event has several claims in a segment, measures.layers get only their "
                    "expected cost, without aggregate terms: state them under `programme` for the rest"
                )
            found.append(Finding(code="events", level="note", message=f"{message}."))
            found += [
                one.model_copy(update={"message": f"In the model of the events' totals: {one.message}"})
                for one in shared.warnings
            ]
            if not alone:
                return found
        where = f"in the yearly figures of {listed(alone, NAMED)}" if self.by_events else "in every figure"
        message = (
            f"The claims have {counted(events.count, 'event')}, too few for a model of their totals. "
            f"So an event's claims count as independent {where}, and the 1-in-200 year is too low."
        )
        remedy = "Add years of experience, or add the catastrophe loss from another model."
        return [*found, Finding(code="too_few_events", level="warning", message=message, remedy=remedy)]
