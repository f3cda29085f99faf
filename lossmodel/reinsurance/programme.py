"""A programme applied to simulated years, step by step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lossmodel.aggregate.years import Years
from lossmodel.arrays import Flags, Floats, Ints
from lossmodel.config.programme import QuotaShare, Step, StopLoss, TowerLayer


@dataclass(frozen=True)
class Cover:
    """A step of the programme, with a flag for each segment that it covers."""

    step: Step
    segments: Flags


def cede(covers: list[Cover], gross: Years) -> tuple[list[Floats], Years]:
    """Each treaty's recoveries, as (segments, years), and the years that are left."""
    recoveries, years = [], gross
    for cover in covers:
        if cover.step.tower:
            paid, amounts = _tower(cover, years)
        else:
            # Both other kinds take the same share of all that they cover in a year.
            ceded = cover.segments[:, None] * _share_of_year(cover, years)
            paid, amounts = [ceded * years.totals], years.amount * (1 - ceded[years.segment, years.year])
        recoveries += paid
        years = replace(years, totals=np.maximum(years.totals - sum(paid), 0), amount=amounts)
    return recoveries, years


def _share_of_year(cover: Cover, years: Years) -> Floats:
    if cover.step.quota_share:
        return np.full(len(years), cover.step.quota_share.share)
    treaty = cover.step.stop_loss
    assert treaty is not None
    subject = years.totals[cover.segments].sum(axis=0)
    return treaty.share * np.clip(subject - treaty.attachment, 0, treaty.limit) / np.maximum(subject, 1e-300)


def _tower(cover: Cover, years: Years) -> tuple[list[Floats], Floats]:
    """Each layer's recoveries, and what is left of each claim. An event's claims share its recovery."""
    layers = cover.step.tower or []
    claims = np.flatnonzero(cover.segments[years.segment])
    units = years.occurrence[claims] if cover.step.per == "event" else np.arange(len(claims))
    sizes = np.bincount(units, years.amount[claims])[units]
    if cover.step.per == "claim":
        sizes = sizes / years.count[claims]
    recoveries, left = [], years.amount.copy()
    for layer in layers:
        reach = np.flatnonzero(sizes > layer.attachment)
        own, whole = claims[reach], sizes[reach]
        losses = np.minimum(whole - layer.attachment, layer.limit) * (years.amount[own] / whole)
        paid = layer.share * _after_aggregate_terms(layer, losses, years.year[own], units[reach])
        left[own] -= paid
        recoveries.append(years.by_segment(paid, own))
    return recoveries, np.maximum(left, 0)


def _after_aggregate_terms(layer: TowerLayer, losses: Floats, year: Ints, unit: Ints) -> Floats:
    """Earlier claims or events use up the aggregate deductible first, and then the aggregate limit."""
    if not len(losses) or (not layer.aggregate_deductible and np.isinf(layer.yearly_limit)):
        return losses
    starts = np.diff(unit, prepend=-1) > 0
    place = starts.cumsum() - 1
    each, new_year = np.bincount(place, losses), np.diff(year[starts], prepend=-1) > 0
    before = each.cumsum() - each
    before -= before[new_year][new_year.cumsum() - 1] + layer.aggregate_deductible
    paid = np.clip(before + each, 0, layer.yearly_limit) - np.clip(before, 0, layer.yearly_limit)
    return losses * (paid / each)[place]


def reinstated(treaty: QuotaShare | StopLoss, recoveries: Floats) -> Floats:
    """The reinstatement premium of each year, as a multiple of the premium paid in advance."""
    if not isinstance(treaty, TowerLayer) or not any(prices := treaty.reinstatements or []):
        return np.zeros_like(recoveries)
    used = recoveries / (treaty.share * treaty.limit)
    return np.interp(used, np.arange(len(prices) + 1), np.cumsum([0, *prices]))


def slopes(covers: list[Cover], segments: int) -> Iterator[Floats]:
    """The share of each segment's loss that each treaty takes as that loss grows without bound."""
    left = np.ones(segments)
    for cover in covers:
        for treaty in cover.step.treaties:
            taken = left * cover.segments * (treaty.share if isinstance(treaty, QuotaShare) else 0.0)
            left = left - taken
            yield taken
