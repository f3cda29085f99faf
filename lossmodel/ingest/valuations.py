"""What each claim stood at on past dates, from its snapshots or transactions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.origin import Problem
from lossmodel.config.values import last_day
from lossmodel.ingest.labels import among
from lossmodel.ingest.reading import PLACE
from lossmodel.ingest.rows import LIVE, label
from lossmodel.ingest.segments import split_by_segment
from lossmodel.ingest.timeline import Timeline, day_number
from lossmodel.ingest.window import MIDDLE

FEWEST = 30  # claims, below which a history says too little
NEVER = 2**19  # a day after every date, and with its sign changed before every date


def history_entries(rows: pl.DataFrame, claims: pl.DataFrame, settings: ClaimSettings) -> pl.DataFrame | None:
    """A row for each valuation of each claim, in order, with the claim's `place` and its `amount` to date."""
    dated = settings.date and settings.as_of and settings.rows in ("snapshots", "transactions")
    if not dated or settings.settled_only or settings.signed or not settings.develop:
        return None
    if claims.is_empty() or claims["id"].n_unique() < claims.height:
        return None
    own = claims.select("id", *["segment"] * bool(settings.segment), place=PLACE)
    entries = (
        rows.filter(LIVE | (pl.col("reason") == "superseded"), pl.col("as_of").is_not_null())
        .select("id", "as_of", "amount", pl.col("^label:.*$"))
        .join(own, on="id", maintain_order="left")
        .drop("id")
        .sort("place", "as_of", maintain_order=True)
        .with_columns(pl.col("amount").fill_null(0.0))
    )
    if settings.rows == "transactions":
        return entries.with_columns(pl.col("amount").cum_sum().over("place").round(8))
    # With about one row for each claim, `as_of` is the date of its last change and no history.
    return entries if entries.height > 1.25 * claims.height else None


@dataclass(frozen=True)
class Valuations:
    """A segment's claims, with those that are nil or too small today, since open ones may end like them."""

    place: Ints  # each claim's `Claims.row`, rising
    occurred: Ints  # days, counted from 1970
    claim: Ints  # from here on, one entry for each valuation, by claim and day
    day: Ints
    amount: Floats  # as in the file
    closes: Ints  # the claim is open before this day, as long as the entry is its latest
    snapshots: bool
    net: bool  # of deductibles
    has_status: bool
    valued: Timeline  # the days on which the book was valued
    last: int  # the last day that they cover

    @classmethod
    def of(
        cls, entries: pl.DataFrame, rows: pl.DataFrame, settings: ClaimSettings, valued: Timeline
    ) -> Self | None:
        """From the segment's entries and its claims' rows."""
        rows = rows.filter(MIDDLE.is_not_null()).sort(PLACE)
        place = rows.select(PLACE).to_series()
        entries = entries.filter(pl.col("place").is_in(place.implode()))
        if rows.height < FEWEST or entries["place"].n_unique() < rows.height:
            return None
        claim = np.searchsorted(place.to_numpy(), entries["place"].to_numpy())
        day = _days(entries["as_of"])
        if np.mean(day < _days(rows["first"])[claim] - 31) > 0.02:  # `as_of` is not about these losses
            return None
        closes = np.full(len(day), NEVER)
        if stated := settings.development:
            status = entries.select(pl.col(label(stated.status)).forward_fill().over("place")).to_series()
            is_open = among(status, stated.open, settings.match_case)[0].to_numpy()
            closes = np.where(is_open, NEVER, day)
            if not (np.diff(is_open) & (np.diff(claim) == 0)).any():  # today's status, copied to every row
                closes = np.where(np.diff(claim, append=-1) == 0, NEVER, closes)
        elif settings.settle_date:
            closes = _days(rows["settled"])[claim]
        return cls(
            place.to_numpy(),
            _days(rows.select(MIDDLE).to_series()),
            claim,
            day,
            entries["amount"].to_numpy(),
            closes,
            snapshots=settings.rows == "snapshots",
            net=settings.basis == "payment",
            has_status=bool(stated or settings.settle_date),
            valued=valued,
            last=_last_covered(valued, settings),
        )

    def index(self, claims: Claims) -> Ints:
        assert claims.row is not None
        return np.searchsorted(self.place, claims.row)

    @cached_property
    def _keys(self) -> Ints:
        return self.claim * 2 * NEVER + self.day

    def state(self, claims: Ints, day: int) -> tuple[Floats, Flags]:
        """Their amounts at the end of a day, 0 before the first, and whether they were open."""
        latest = np.searchsorted(self._keys, claims * 2 * NEVER + day, side="right") - 1
        known = (latest >= 0) & (self.claim[latest] == claims)
        return np.where(known, self.amount[latest], 0.0), known & (day < self.closes[latest])

    def crossing(self, claims: Claims) -> Ints:
        """The day on which each first stood high enough to be one of the claims."""
        own, entry = self.index(claims), np.full(len(self.place), np.inf)
        entry[own] = (claims.truncation - self.net * claims.deductible) / claims.trend * (1 - 1e-12)
        reached = np.flatnonzero((self.amount > 0) & (self.amount >= entry[self.claim]))[::-1]
        days = self.day[np.flatnonzero(np.diff(self.claim, append=-1))]  # a stated factor may be needed
        days[self.claim[reached]] = self.day[reached]
        return days[own]


def _days(dates: pl.Series) -> Ints:
    return dates.to_physical().cast(pl.Int64).fill_null(NEVER).to_numpy()


def _last_covered(valued: Timeline, settings: ClaimSettings) -> int:
    if settings.rows == "snapshots":
        return int(valued.days[-1])
    stated = day_number(last_day(settings.valuation)) if settings.valuation else None
    return valued.core(ramp=False).edge(-1, stated)


def valuations_by_segment(
    entries: pl.DataFrame | None, parts: dict[str, pl.DataFrame], config: Config
) -> dict[str, Valuations | None]:
    if entries is None:
        if any(
            (stated := config.for_segment(name).claims.development) and not stated.factors for name in parts
        ):
            problem = "needs factors, or snapshots or transactions with claims.as_of to estimate them from"
            raise config.origin.refusal([Problem(("claims", "development"), problem)])
        return {}
    valued = Timeline.of(entries["as_of"].to_numpy())
    own = split_by_segment(entries, set(parts), config)
    return {
        name: Valuations.of(own[name], rows, config.for_segment(name).claims, valued)
        for name, rows in parts.items()
    }
