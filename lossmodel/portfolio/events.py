"""Claims that share an event.

Their totals are fitted like one more segment, and so are each segment's claims outside events. The book's
year is the sum of those parts. Where an event has several claims in one segment, so is that segment's year.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from lossmodel.aggregate.events import Events
from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import NO_EVENT, Claims
from lossmodel.config import Config
from lossmodel.config.measures import Measures
from lossmodel.fitting.summary import LEAST_AMOUNTS, LEAST_CLAIMS
from lossmodel.forecast.regression.policies import Policies
from lossmodel.ingest import Book
from lossmodel.ingest.evident import evident_threshold
from lossmodel.ingest.exposure import Exposure
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.plan import SegmentInput
from lossmodel.portfolio.segment import FittedSegment

# The parts' names. No label of a segment holds a line break.
EVENTS, OWN_EVENTS, SINGLES, GROUND_UP = "\nevents", "{}\nevents", "{}\nsingle claims", "{}\nground-up"


def is_written(book: Book, claims: Claims) -> bool:
    """Whether a segment has exposure in the forecast year."""
    return claims.segment in book.exposure and book.exposure[claims.segment].forecast > 0


def _enough(amounts: Floats) -> bool:
    return len(amounts) >= LEAST_CLAIMS and len(np.unique(amounts)) >= LEAST_AMOUNTS


@dataclass(frozen=True)
class EventClaims:
    """The claims that count through their events, in the segments that are still written."""

    config: Config
    book: Book
    # `segment` (its place in the book), `place` (in the segment), `event`, `loss`, `paid`, `least`, and dates
    rows: pl.DataFrame

    @classmethod
    def of(cls, config: Config, book: Book) -> Self | None:
        """None unless some event has several claims."""
        parts = [
            _rows(claims, config.for_segment(claims.segment)).with_columns(segment=pl.lit(place, pl.Int64))
            for place, claims in enumerate(book.segments)
            if claims.event is not None and not claims.signed and is_written(book, claims)
        ]
        if not parts:
            return None
        rows = pl.concat(parts, how="diagonal")
        coded = pl.col("event") != NO_EVENT
        sizes = rows.filter(coded)["event"].unique_counts()
        if not (sizes > 1).any():
            return None
        # Where most codes have one claim, they number occurrences, and those claims keep their own model.
        counted = coded & (pl.len().over("event") > int(2 * (sizes > 1).sum() < len(sizes)))
        rows = rows.with_columns(counted=counted)
        # Claims that are too few for a model of their own count as events of one claim.
        outside = pl.col("loss").filter(~pl.col("counted") & ~pl.col("censored"))
        few = ((outside.len() < LEAST_CLAIMS) | (outside.n_unique() < LEAST_AMOUNTS)) & pl.col(
            "counted"
        ).any()
        rows = rows.filter(pl.col("counted") | few.over("segment"))
        own = pl.when(coded).then("event").otherwise(-2 - pl.int_range(pl.len()))
        return cls(config, book, rows.with_columns(event=own))

    @cached_property
    def _paying(self) -> pl.DataFrame:
        return self.rows.filter(pl.col("paid") > 0)

    @cached_property
    def count(self) -> int:
        return self._paying["event"].n_unique()

    @cached_property
    def _by_segment(self) -> dict[int, pl.DataFrame]:
        return {place: rows for (place,), rows in self.rows.partition_by("segment", as_dict=True).items()}

    def clustered(self) -> Iterator[str]:
        """The segments in which an event has several claims."""
        for place, rows in self._by_segment.items():
            if rows["event"].n_unique() < rows.height:
                yield self.book.segments[place].segment

    def inputs(self) -> Iterator[SegmentInput]:
        if not (whole := self._totals(self._paying, EVENTS)):
            return
        yield from whole
        for place, rows in self._by_segment.items():
            given = SegmentInput.of(self.book, self.book.segments[place], self.config)
            name, outside = given.claims.segment, np.ones(len(given.claims), bool)
            outside[rows["place"].to_numpy()] = False
            if outside.any():
                yield _singles(given, outside)
            if len(self._by_segment) > 1 and rows["event"].n_unique() < rows.height:
                yield from self._totals(rows.filter(pl.col("paid") > 0), OWN_EVENTS.format(name))

    def _totals(self, rows: pl.DataFrame, name: str) -> list[SegmentInput]:
        """The events' payments and, where they differ, their ground-up losses. None if they are too few."""
        facts = [fact for fact in ("date", "reported", "settled") if fact in rows.columns]
        events = rows.group_by("event", maintain_order=True).agg(
            pl.col("loss", "paid").sum(), pl.col("trend").first(), pl.col(facts).min()
        )
        if not _enough(events["paid"].to_numpy()):
            return []
        exposure, config = self._exposure(rows), _plain(self.config)
        same = np.array_equal(events["loss"], events["paid"])
        bases = [(name, "paid", "least_paid")] + [(GROUND_UP.format(name), "loss", "least")] * (not same)
        found = []
        for label, column, least in bases:
            amounts = events[column].to_numpy()
            evident = evident_threshold(amounts) if "threshold" in config.claims.evident else None
            threshold = max(rows[least].to_numpy().min(), evident or 0)
            dates: dict[str, Any] = {fact: events[fact].to_numpy() for fact in facts}
            claims = Claims.of(amounts, threshold=min(threshold, amounts.min()), segment=label, **dates)
            found.append(SegmentInput(replace(claims, trend=events["trend"].to_numpy()), 0, exposure, config))
        return found

    def _exposure(self, rows: pl.DataFrame) -> Exposure:
        """In forecast years: each segment's exposure, weighted by its share of the events' claims."""
        counts = rows["segment"].value_counts(sort=True, name="claims")
        each = [self.book.exposure[self.book.segments[place].segment] for place in counts["segment"]]
        cells = pl.concat(
            [
                one.cells.drop("entry", strict=False).with_columns(
                    pl.col("amount") * claims / rows.height / one.forecast
                )
                for one, claims in zip(each, counts["claims"], strict=True)
            ],
            how="diagonal",
        )
        summed = cells.group_by(pl.exclude("amount")).agg(pl.col("amount").sum()).select(cells.columns)
        return replace(each[0], cells=summed.sort(pl.all()), forecast=1.0, comparable=False, valuations=None)

    def split(self, names: list[str], median: float) -> Events:
        """Among these segments, with the observed totals brought to the forecast year's median."""
        rows, places = self._paying, {name: place for place, name in enumerate(names)}
        segments = np.array([places.get(claims.segment, -1) for claims in self.book.segments])
        event = np.unique(rows["event"].to_numpy(), return_inverse=True)[1]
        found = Events.of(event, segments[rows["segment"].to_numpy()], *rows["paid", "most"].to_numpy().T)
        return replace(found, totals=found.totals * median / np.median(found.totals))


def _rows(claims: Claims, config: Config) -> pl.DataFrame:
    priced = Policies.of(claims, config)
    deductible = priced.deductible
    columns = {
        "place": np.arange(len(claims)),
        "event": claims.event,
        "loss": claims.loss,
        "censored": claims.censored,
        "paid": np.maximum(np.minimum(claims.loss, priced.limit) - deductible, 0),
        "most": priced.limit - deductible,
        "least": claims.truncation,
        "least_paid": np.maximum(claims.truncation - deductible, 0),
        "trend": claims.trend,
    } | {fact: getattr(claims, fact) for fact in ("date", "reported", "settled")}
    return pl.DataFrame(
        {name: np.ascontiguousarray(values) for name, values in columns.items() if values is not None}
    )


def _singles(given: SegmentInput, outside: Flags | Ints) -> SegmentInput:
    """An opinion of the segment's frequency is not of this part's."""
    opinions = [one for one in given.config.opinions if one.quantity != "frequency"]
    config = given.config.model_copy(update={"opinions": opinions, "measures": Measures(levels=[])})
    claims = replace(given.claims.take(outside), segment=SINGLES.format(given.claims.segment))
    return replace(given, claims=claims, config=config)


def _plain(config: Config) -> Config:
    """For totals of events, to which nothing that is said of single claims applies."""
    changes = {
        "claims": config.claims.model_copy(
            update=dict.fromkeys(("deductible", "limit", "development")) | {"covariates": {}}
        ),
        "forecast": config.forecast.model_copy(update=dict.fromkeys(("deductible", "limit", "profile"))),
        "opinions": [],
        "baselines": None,
        "measures": Measures(levels=[]),
    }
    return config.for_segment(EVENTS).model_copy(update=changes)


def event_inputs(config: Config, book: Book) -> list[SegmentInput]:
    """What must be fitted beside the segments."""
    events = EventClaims.of(config, book)
    return list(events.inputs()) if events else []


def with_events(
    config: Config, book: Book, parts: list[FittedSegment], draws: list[SegmentDraws | None]
) -> list[SegmentDraws | None]:
    """The segments' draws, given the fitted `event_inputs`. They stay as they are if one has no model."""
    found = {
        part.draws.name: replace(
            part.draws, warnings=tuple(one for one in part.findings if one.level != "note")
        )
        for part in parts
        if part.draws and part.draws.counts
    }
    events = EventClaims.of(config, book)
    if events is None or len(found) < len(parts):
        return draws
    for name, part in found.items():
        if ground_up := found.get(GROUND_UP.format(name)):
            found[name] = replace(part, severity=ground_up.severity, has_terms=True)
    hit, clustered = (
        {book.segments[place].segment for place in events.rows["segment"].unique()},
        set(events.clustered()),
    )

    def with_parts(own: SegmentDraws) -> SegmentDraws:
        singles = tuple(filter(None, [found.get(SINGLES.format(own.name))]))
        totals = found.get(OWN_EVENTS.format(own.name) if len(hit) > 1 else EVENTS)
        parts = (*singles, totals) if totals and own.name in clustered else ()
        return replace(own, parts=parts, parts_of_book=(*singles, found[EVENTS]))

    return [with_parts(own) if own and own.name in hit else own for own in draws]
