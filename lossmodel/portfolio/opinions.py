"""What the opinions changed: a segment's figures beside those of a second fit that has none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from lossmodel.config import Config
from lossmodel.config.models import Model
from lossmodel.config.statements import Statement
from lossmodel.config.values import first_day
from lossmodel.findings import Finding
from lossmodel.ingest import Book
from lossmodel.portfolio.prices import PricedSegment
from lossmodel.portfolio.together import taken_together
from lossmodel.priors.distributions import Prior
from lossmodel.priors.review import after_claims, forecast_priors
from lossmodel.results import Estimate, SegmentResult
from lossmodel.results.capital import Capital, View
from lossmodel.results.names import figure_label, in_sentence, is_parameter
from lossmodel.results.priors import PriorShare, StatedPrior
from lossmodel.results.quoting import noise, quoted

POINTS = 400


def without_opinions(config: Config) -> Config | None:
    """A segment's config with no stated prior, or None if it has none. A fixed value is part of the model."""
    terms, trend, late = config.claims, config.claims.trend, config.claims.late_claims
    changes: dict[str, object] = {"effects": _fixed(terms.effects)}
    forecast = config.forecast
    if trend and not trend.stated:
        changes["trend"] = None
        if trend.to and not forecast.year:
            forecast = forecast.model_copy(update={"year": first_day(trend.to).year})
    if late and late.share and late.share.fixed is None:
        changes["late_claims"] = late.model_copy(update={"share": None})
    plain = config.model_copy(
        update={
            "opinions": [],
            "models": config.models and {name: _without_priors(one) for name, one in config.models.items()},
            "claims": terms.model_copy(update=changes),
            "forecast": forecast,
        }
    )
    return None if plain == config else plain


def _fixed[Name](priors: dict[Name, Statement]) -> dict[Name, Statement]:
    return {name: one for name, one in priors.items() if one.fixed is not None}


def _without_priors(model: Model) -> Model:
    components = [part.model_copy(update={"priors": _fixed(part.priors)}) for part in model.components]
    tail = model.tail and model.tail.model_copy(update={"priors": {}})
    return model.model_copy(update={"components": components, "tail": tail})


@np.errstate(all="ignore")
def with_opinion_effects(config: Config, priced: PricedSegment, plain: PricedSegment) -> PricedSegment:
    """`config` is the segment's own, and `plain` the same segment under `without_opinions`."""
    result = priced.result
    if not (result.selected and plain.result.selected):
        return priced
    before = {(one.quantity, one.at): one for one in _figures(plain)}
    shares = [
        _effect(one, before[key]) for one in _figures(priced) if (key := (one.quantity, one.at)) in before
    ]
    priors = {
        (part, quantity): prior for part, quantity, _, prior in forecast_priors(config, result.floor is None)
    }
    statements = [
        _judged(one, prior, result) if (prior := priors.get((one.model, one.quantity))) else one
        for one in result.priors.statements
    ]
    review = result.priors.model_copy(update={"shares": shares, "statements": statements})
    changes = {"priors": review, "findings": result.findings + _overruled(statements)}
    return replace(priced, result=result.model_copy(update=changes), without_opinions=plain)


def _overruled(statements: list[StatedPrior]) -> list[Finding]:
    """Of experts in a pool, which as a whole may show no conflict with the claims."""
    return [
        Finding(
            code="expert_overruled",
            level="note",
            message=f"The claims overrule {view.who or 'the expert'}, who said of the "
            f"{in_sentence(figure_label(one.quantity, one.at))}: {view.asked}. That view's weight "
            f"falls from {view.weight:.0%} to {view.weight_after:.0%}.",
            remedy="Ask whether the view still holds.",
        )
        for one in statements
        for view in one.views
        if view.overruled and view.weight_after is not None and view.weight_after < view.weight / 2
    ]


@dataclass(frozen=True)
class _Plain(Sequence[PricedSegment]):
    """The segments without their opinions, each loaded only when it is asked for."""

    segments: Sequence[PricedSegment]

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, place: Any) -> Any:
        segment = self.segments[place]
        return segment.without_opinions or segment


def book_effects(
    config: Config, book: Book, segments: Sequence[PricedSegment], capital: Capital
) -> dict[View, list[PriorShare]]:
    """The book's total, beside the same total of the segments' second fits."""
    if (plain := taken_together(config, book, _Plain(segments)).capital) is None:
        return {}
    views: list[View] = ["gross", "net"] if capital.treaties else ["gross"]
    return {
        view: [_effect(*pair) for pair in zip(getattr(capital, view), getattr(plain, view), strict=True)]
        for view in views
    }


def _judged(statement: StatedPrior, prior: Prior, result: SegmentResult) -> StatedPrior:
    """A trend's, an effect's or a frequency's posterior is taken as two half-normals about its median."""
    fits = [
        result.fit(),
        *(fit for fit in result.fits if (fit.model, fit.method) == (statement.model, "bayes")),
    ]
    one = next((one for fit in fits for one in fit.estimates if one.quantity == statement.quantity), None)
    if one is None or one.value is None or one.low is None or one.high is None:
        return statement
    along = special.ndtri((np.arange(POINTS) + 0.5) / POINTS) / special.ndtri(0.95)
    values = one.value + along * np.where(along < 0, one.value - one.low, one.high - one.value)
    return after_claims(statement, prior, values).model_copy(update={"fitted": one})


def _figures(segment: PricedSegment) -> list[Estimate]:
    """Layers with aggregate terms are left out, since their key does not tell them apart."""
    layers = [
        one.per_year for one in segment.result.money.layers if one.per_year and not one.has_aggregate_terms
    ]
    own = segment.result.fit().estimates
    return [one for one in own if not is_parameter(one.quantity) and one.quantity != "annual_layer"] + layers


def _effect(stated: Estimate, plain: Estimate) -> PriorShare:
    after, before = quoted(stated), quoted(plain)
    if after is None or before is None or after == before:
        share = float(after != before)
    else:
        share = min(abs(after - before) / max(abs(after), abs(before)), 1.0)
    return PriorShare(
        quantity=stated.quantity,
        at=stated.at,
        share=share,
        with_opinions=after,
        without_opinions=before,
        noise=noise(stated, plain),
    )
