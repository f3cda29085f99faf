"""One segment's amounts under their threshold, deductibles and limits, as ground-up losses."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.claims import NO_EVENT, Category, Claims
from lossmodel.config import Config
from lossmodel.config.claims import ClaimSettings
from lossmodel.ingest.adjustment import development_factors, trend_factors
from lossmodel.ingest.amounts import without_dust
from lossmodel.ingest.evident import EvidentTerms
from lossmodel.ingest.reading import PLACE
from lossmodel.ingest.rows import Reason, label, refuse_rows, term
from lossmodel.ingest.window import MIDDLE, Observation, needs_dates, not_yet_known, outside


@dataclass(frozen=True)
class SegmentRows:
    claims: Claims
    total: float  # of the claims, as in the file
    set_aside: list[pl.DataFrame]
    evident: EvidentTerms
    config: Config  # the segment's own, with its evident terms
    seen: Observation | None = None

    @property
    def name(self) -> str:
        return self.claims.segment

    @property
    def nil_claims(self) -> int:
        return sum(part.height for part in self.set_aside if part["reason"][0] == "nil")


class _Sieve:
    """The rows that are still claims, and those set aside so far."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        self.set_aside: list[pl.DataFrame] = []

    def drop(self, where: pl.Expr, reason: str) -> None:
        chosen = self.rows.select(where).to_series()
        if chosen.any():
            self.set_aside.append(self.rows.filter(chosen).with_columns(reason=pl.lit(reason, Reason)))
            self.rows = self.rows.filter(~chosen)


def terms_shown(
    rows: pl.DataFrame, settings: ClaimSettings, book: EvidentTerms | None = None
) -> EvidentTerms:
    """Of the terms that are not stated. A segment too small to show them takes those of its `book`."""
    wanted = [name for name in settings.evident if getattr(settings, name) is None and not settings.signed]
    if not (wanted and (claims := (amounts := rows["amount"].to_numpy()) > 0).any()):
        return EvidentTerms()
    deductibles = np.array([settings.deductible if isinstance(settings.deductible, float) else 0.0])
    if isinstance(settings.deductible, str):
        column = rows[term(settings.deductible)]
        # Only payments need each claim's own.
        deductibles = (column if settings.basis == "payment" else column.top_k(1)).fill_null(0.0).to_numpy()
    losses = amounts + deductibles if settings.basis == "payment" else amounts
    if not claims.all():
        amounts, losses = amounts[claims], losses[claims]
    own = EvidentTerms.of(amounts, losses, deductibles, wanted)
    if book and not own.threshold and "threshold" in wanted and not settings.deductible:
        own = replace(own, threshold=book.threshold)
    if book and not own.limit and "limit" in wanted and amounts.max() == book.limit:
        own = replace(own, limit=book.limit)
    return own


def apply_terms(
    rows: pl.DataFrame, name: str, config: Config, files: list[str], book: EvidentTerms | None
) -> SegmentRows:
    settings = config.claims
    # Filled and made contiguous once, these columns are viewed by NumPy without a copy.
    terms = {settings.deductible: 0.0, settings.limit: np.inf}
    filled = [rows[term(column)].fill_null(none) for column, none in terms.items() if isinstance(column, str)]
    sieve = _Sieve(rows.with_columns(column.rechunk() for column in [rows["amount"], *filled]))
    if settings.date and (settings.valuation or settings.settled_only):
        sieve.drop(not_yet_known(settings), "after_valuation")
    if needs_dates(config):
        sieve.drop(pl.col("first").is_null(), "no_date")
    if config.experience:
        sieve.drop(outside(config.experience), "out_of_window")
    if "stray" in rows.columns:
        sieve.drop(pl.col("stray"), "out_of_window")
    if not settings.signed:
        sieve.drop(pl.col("amount") == 0, "nil")
        sieve.drop(pl.col("amount") < 0, "negative")
    _refuse_contradictions(sieve.rows, settings, files)
    if settings.deductible and settings.basis == "ground_up":
        sieve.drop(pl.col("amount") == pl.lit(pl.Series(_terms(sieve.rows, settings)[0])), "at_deductible")

    evident = terms_shown(sieve.rows, settings, book)
    settings = settings.model_copy(update={key: value for key, value in vars(evident).items() if value})
    sieve.rows = _ground_up(sieve.rows, settings, files)
    if settings.threshold is not None:
        sieve.drop(pl.col("loss") < settings.threshold, "below_threshold")
    rows = sieve.rows
    deductible, limit = _terms(rows, settings)
    claims = Claims.of(
        rows["loss"].to_numpy(),
        threshold=settings.threshold,
        deductible=deductible if settings.deductible else None,
        limit=_plus(limit, deductible) if settings.basis == "payment" else limit,
        signed=settings.signed,
        segment=name,
        date=rows.select(MIDDLE).to_series().to_numpy() if _has_dates(rows) else None,
        row=rows.select(PLACE).to_series().to_numpy(),
        event=_events(rows[label(settings.event)]) if settings.event else None,
        covariates=covariates_of(rows, settings),
        **{role: rows[role].to_numpy() for role in ("reported", "settled") if role in rows.columns},
    )
    if settings.trend:
        claims = claims.scaled(trend_factors(rows, settings.trend, files))
    config = config.model_copy(update={"claims": settings})
    return SegmentRows(claims, float(rows["amount"].to_numpy().sum()), sieve.set_aside, evident, config)


def _has_dates(rows: pl.DataFrame) -> bool:
    return "first" in rows.columns and not rows["first"].has_nulls()


def _events(labels: pl.Series) -> Ints:
    """By a hash of the label, so that an event has one number in every segment."""
    return (labels.cast(pl.String).hash() // 2).cast(pl.Int64).set(labels.is_null(), NO_EVENT).to_numpy()


def covariates_of(rows: pl.DataFrame, settings: ClaimSettings) -> dict[str, Floats | Category]:
    return {
        column: _category(rows[label(column)]) if kind == "category" else rows[term(column)].to_numpy()
        for column, kind in settings.covariates.items()
    }


def _category(labels: pl.Series) -> Category:
    names = sorted(labels.unique().drop_nulls())
    codes = labels.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1)
    return Category(tuple(names), codes.to_numpy())


def _terms(rows: pl.DataFrame, settings: ClaimSettings) -> tuple[Floats, Floats]:
    """Deductibles and limits as in the file. One that all claims share has length 1."""

    def values(setting: float | str | None, none: float) -> Floats:
        if isinstance(setting, str):
            return rows[term(setting)].to_numpy()
        return np.array([none if setting is None else setting])

    return values(settings.deductible, 0.0), values(settings.limit, np.inf)


def _plus(amount: Floats, deductible: Floats) -> Floats:
    total = amount + deductible
    return np.where((deductible > 0) & np.isfinite(total), without_dust(total, total), total)


def _ground_up(rows: pl.DataFrame, settings: ClaimSettings, files: list[str]) -> pl.DataFrame:
    """The rows with their `loss`, developed but not yet trended."""
    loss = rows["amount"].to_numpy()
    deductible, limit = _terms(rows, settings)
    if settings.development and settings.development.factors:
        factors = development_factors(rows, settings.development, settings.match_case, files)
        developed = np.where(loss >= limit, limit, np.minimum(loss * factors, limit))
        # A factor below 1 may take a ground-up loss under its deductible, where it would not have been seen.
        unseen = (developed <= deductible) & (settings.basis == "ground_up") & (not settings.signed)
        if unseen.any():
            problem = "its development factor takes the loss below its deductible. Check claims.development."
            raise refuse_rows(files, rows.filter(unseen), problem)
        loss = developed
    if settings.basis == "payment" and settings.deductible:
        loss = np.maximum(_plus(loss, deductible), np.nextafter(deductible, np.inf))
    return rows.with_columns(loss=loss)


def _refuse_contradictions(rows: pl.DataFrame, settings: ClaimSettings, files: list[str]) -> None:
    amount = rows["amount"].to_numpy()
    deductible, limit = _terms(rows, settings)

    def refuse(wrong: Flags, problem: str, bound: Floats, remedy: str) -> None:
        if len(amount) and wrong.any():
            wrong = np.broadcast_to(wrong, amount.shape)
            first = wrong.argmax()
            against = np.broadcast_to(bound, amount.shape)[first]
            found = f"the first has {amount[first]:,.12g} against {against:,.12g}"
            share = f"{wrong.sum():,} of {len(amount):,} claims"
            raise refuse_rows(files, rows.filter(wrong), f"{problem} in {share}; {found}. {remedy}")

    if settings.deductible:
        refuse(deductible < 0, "the deductible is negative", deductible, "Correct the cells.")
    if settings.deductible and settings.basis == "ground_up":
        refuse(
            amount < deductible,
            "the amount is below its deductible",
            deductible,
            "A ground-up loss is seen only above its deductible. If the amounts are what was paid after it, "
            "set claims.basis to payment. If smaller losses are recorded too, remove claims.deductible.",
        )
    if settings.limit is not None:
        refuse(
            amount > limit,
            "the amount is above its limit",
            limit,
            "claims.limit is the most that the amount can show, on the same basis; an empty cell, not 0, is "
            "no limit. If the amounts are not capped, or hold costs outside the limit, remove claims.limit.",
        )
