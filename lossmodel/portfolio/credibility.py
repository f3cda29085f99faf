"""What each segment borrows from the book before it is priced: tail, level and trends.

Segments are compared for losses from a common floor, with claims capped so that no tail rules the level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lossmodel.arrays import Floats, Ints
from lossmodel.claims import Claims
from lossmodel.config import Config
from lossmodel.findings import Finding
from lossmodel.fitting.jobs import generator
from lossmodel.forecast.poisson_gamma import JEFFREYS
from lossmodel.forecast.pooling import LEAST_SEGMENTS, Collective, Scale, centre_and_variance
from lossmodel.formatting import amount, percent
from lossmodel.ingest.exposure import Exposure
from lossmodel.portfolio.draws import SegmentDraws
from lossmodel.portfolio.segment import FittedSegment
from lossmodel.posterior import Posterior
from lossmodel.results import Estimate
from lossmodel.results.annual import Pooled
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity
from lossmodel.severity.scaled import Scaled

CAP_LEVEL = 0.99
NOTABLE_MOVE = 0.1
LEAST_SLOPE = 0.3
NEIGHBOURS = 12
# In this order, each after what the earlier ones imply for it. All but the tail's shape are logs.
SCALES = {
    "tail": Scale(spread=0.15, unlike=0.5, common_error=0.5),
    "severity_trend": Scale(spread=0.03, unlike=0.08, common_error=0.3),
    "level": Scale(spread=0.4, unlike=2.5, common_error=0.15),
    "frequency_trend": Scale(spread=0.04, unlike=0.1, common_error=0.3),
    "frequency": Scale(spread=0.5, unlike=2.5, common_error=0.15),
}
OF_SIZE, OF_NUMBER = ("tail", "severity_trend", "level"), ("frequency_trend", "frequency")


@dataclass(frozen=True)
class Credibility:
    """What the book says of each figure that its segments can compare."""

    floor: float
    cap: float
    collectives: dict[str, Collective]
    draws: int


class PooledSegment(NamedTuple):
    credibility: Credibility | None = None
    draws: SegmentDraws | None = None  # in place of the segment's own, where claims come in events


class Borrowed(NamedTuple):
    draws: SegmentDraws | None
    result: Pooled | None = None
    trends: Sequence[Estimate] = ()


def pool_segments(config: Config, segments: Sequence[FittedSegment]) -> list[PooledSegment]:
    """It keeps two numbers for each figure of a segment, so a large book need not be in memory."""
    alone = [PooledSegment()] * len(segments)
    if not config.credibility or config.claims.signed or len(segments) < LEAST_SEGMENTS:
        return alone
    floors, sizes, samples, shares = [], [], [], []
    for segment in segments:
        losses = segment.plan.completion.claims.loss
        samples.append(some := losses[:: 1 + len(losses) // 2000].copy())
        shares.append(np.full(len(some), len(losses) / max(len(some), 1)))
        if draws := segment.draws:
            floors.append(draws.severity.point.floor)
            sizes.append(min(len(part) for part in (draws.severity, draws.counts) if part))
    if len(floors) < LEAST_SEGMENTS:
        return alone
    floor, sample, weights = max(floors), np.concatenate(samples), np.concatenate(shares)
    if not (above := sample > floor).any():
        return alone
    cap = np.quantile(sample[above], CAP_LEVEL, weights=weights[above], method="inverted_cdf")
    terms = Credibility(floor, max(float(f"{cap:.3g}"), floor * 1.01), {}, min(sizes))
    own: dict[str, list[tuple[float, float]]] = {name: [] for name in SCALES}
    for segment in segments:
        for name, values in _figures(segment, terms).items():
            own[name].append(centre_and_variance(values))
    collectives = {
        name: found
        for name, scale in SCALES.items()
        if (
            found := Collective.of(own[name], scale, terms.draws, generator(config.seed, "credibility", name))
        )
    }
    return [PooledSegment(replace(terms, collectives=collectives))] * len(segments) if collectives else alone


def _reach(severity: Severity, terms: Credibility) -> Floats:
    return np.maximum(severity.reaching([terms.floor])[:, 0], 1e-300)


def _level(severity: Severity, terms: Credibility) -> Floats:
    """The log of the mean claim's part between the floor and the cap."""
    return np.log(np.maximum(severity.layer(terms.floor, terms.cap) / _reach(severity, terms), 1e-300))


@np.errstate(all="ignore")
def _figures(segment: FittedSegment, terms: Credibility) -> dict[str, Floats]:
    """The segment's own draws of each figure that it can compare with the book."""
    plan, found = segment.plan, dict[str, Floats]()
    claims, exposure = plan.completion.claims, plan.completion.exposure
    comparable = exposure is not None and exposure.comparable and bool(exposure.forecast)
    if (draws := segment.draws) is None:
        if exposure and comparable and _all_seen(claims, exposure, terms.floor):
            events = plan.generator("counted").gamma(
                JEFFREYS + (claims.loss >= terms.floor).sum(), size=terms.draws
            )
            found["frequency"] = np.log(events / float(exposure.cells["amount"].sum()))
        return found

    def thinned(values: Floats) -> Floats:
        return values[np.arange(terms.draws) * len(values) // terms.draws]

    severity = draws.severity.thinned(terms.draws).draws
    if segment.tail_shape is not None:
        found["tail"] = thinned(segment.tail_shape)
    if plan.size.drift is not None:
        found["severity_trend"] = thinned(plan.size.drift)
    if segment.frequency and segment.frequency.trend:
        found["frequency_trend"] = thinned(segment.frequency.trend.draws)
    if (
        claims.loss.max() > terms.floor
    ):  # a fit says nothing sound about a floor that none of its claims reach
        found["level"] = _level(severity, terms)
        if exposure and comparable and draws.counts:
            rate = thinned(draws.counts.draws.mean) * _reach(severity, terms) / exposure.forecast
            found["frequency"] = np.log(np.maximum(rate, 1e-300))
    # A figure that is known has nothing to borrow.
    return {name: values for name, values in found.items() if 1e-9 < np.ptp(values) < np.inf}


def _all_seen(claims: Claims, exposure: Exposure, floor: float) -> bool:
    """With no fit, the claims above the floor count only if all such losses would have been seen."""
    cells = exposure.cells
    entries = cells["entry"].to_numpy() if "entry" in cells.columns else claims.truncation
    return bool(len(entries) and entries.max() <= np.nextafter(floor, np.inf))


def _updated(
    figures: dict[str, Floats], terms: Credibility, rng: np.random.Generator, credibilities: dict[str, float]
) -> dict[str, Floats]:
    """Each figure is pooled in turn, and the others follow by their regression on it over the draws."""
    figures = dict(figures)
    for name in [name for name in SCALES if name in figures and name in terms.collectives]:
        before = figures[name]
        after, credibilities[name] = terms.collectives[name].shrunk(before, rng)
        centred = before - before.mean()
        slopes = {other: centred @ values / (centred @ centred + 1e-300) for other, values in figures.items()}
        figures = {other: values + slopes[other] * (after - before) for other, values in figures.items()}
    return figures


def _nearest(own: dict[str, Floats], pooled: dict[str, Floats], count: int) -> Ints:
    """For each pooled tail and level, the least used of the segment's own draws that come closest.

    The very closest would repeat a few draws, and so halve the effective sample size.
    """
    names = [name for name in ("tail", "level") if name in own]
    if not names:
        return np.arange(count)
    units = [centre_and_variance(own[name])[1] ** 0.5 for name in names]
    have, want = (np.column_stack([side[name] for name in names]) / units for side in (own, pooled))
    rows, uses = np.empty(count, np.int64), np.zeros(count)
    for draw, near in enumerate(KDTree(have).query(want, min(NEIGHBOURS, count))[1].reshape(count, -1)):
        rows[draw] = row = near[uses[near].argmin()]
        uses[row] += 1
    return rows


@np.errstate(all="ignore")
def borrow(segment: FittedSegment, pooled: PooledSegment) -> Borrowed:
    draws, terms = pooled.draws or segment.draws, pooled.credibility
    if terms is None:
        return Borrowed(draws)
    plan, own, weights = segment.plan, _figures(segment, terms), dict[str, float]()
    rng, estimator = plan.generator("credibility"), Estimator(plan.figures.losses)
    size = _updated({name: own[name] for name in OF_SIZE if name in own}, terms, rng, weights)
    # Counts follow their own draws of claim size, to which deductibles tie them.
    rows = _nearest(own, size, terms.draws)
    counted = {name: own[name][rows] for name in OF_NUMBER if name in own}
    number = _updated(counted, terms, rng, weights)
    exposure, alone, together = plan.completion.exposure, list[Estimate](), list[Estimate]()
    if draws is not None:
        before = draws.thinned(terms.draws)
        draws = nearest = before.take(rows)
        if "level" in own:
            gaps = Posterior(
                size["level"] - own["level"][rows], np.median(size["level"] - own["level"])[None]
            )
            draws = _rescaled(nearest, gaps, terms)
        draws = _recounted(draws, nearest, counted, number, terms)
        if "level" in own:
            alone, together = (
                _described(one, terms, estimator, "frequency" in own) for one in (before, draws)
            )
    if not together and "level" in terms.collectives:
        capped = terms.floor + np.exp(terms.collectives["level"].unseen(rng))
        together = [estimator.average("limited_mean", terms.cap, Posterior.of(capped))]
        if exposure and "frequency" in weights:
            yearly = np.exp(number["frequency"]) * exposure.forecast
            together.append(estimator.average("frequency", None, Posterior.of(yearly)))
            together.append(
                estimator.average("annual_limited_mean", terms.cap, Posterior.of(yearly * capped))
            )
    result = Pooled(
        floor=terms.floor,
        cap=terms.cap,
        frequency_weight=weights.get("frequency"),
        severity_weight=weights.get("level", float("level" in own)),
        weights=weights,
        own=alone,
        pooled=together,
    )
    trends = [
        estimator.average(name, None, Posterior.of(np.expm1(values)))
        for name, values in (size | number).items()
        if name.endswith("_trend") and name in weights
    ]
    return Borrowed(draws, result, trends)


def _rescaled(draws: SegmentDraws, gaps: Posterior[Floats], terms: Credibility) -> SegmentDraws:
    """With the level moved by these logs. The cap and point masses make it grow less than the scale."""
    point = draws.severity.point
    slope = (_level(Scaled(point, np.array([1.1])), terms) - _level(point, terms))[0] / np.log(1.1)
    return draws.scaled(gaps.map(lambda each: np.exp(each / max(slope, LEAST_SLOPE))))


def _recounted(
    draws: SegmentDraws,
    unscaled: SegmentDraws,
    own: dict[str, Floats],
    pooled: dict[str, Floats],
    terms: Credibility,
) -> SegmentDraws:
    if not (own and draws.counts):
        return draws
    if "frequency" in own:  # of losses at the common floor, whose share has moved with the scale
        reach = _reach(unscaled.severity.draws, terms) / _reach(draws.severity.draws, terms)
        growth = pooled["frequency"] - own["frequency"] + np.log(reach)
    else:
        slope = np.polyfit(own["frequency_trend"], np.log(draws.counts.draws.mean), 1)[0]
        growth = slope * (pooled["frequency_trend"] - own["frequency_trend"])
    grown = draws.counts.map(
        lambda each, log: replace(each, mean=each.mean * np.exp(log)), Posterior.of(growth)
    )
    return replace(draws, counts=grown)


def _described(draws: SegmentDraws, terms: Credibility, estimator: Estimator, yearly: bool) -> list[Estimate]:
    severity = draws.severity
    capped = severity.map(lambda each: terms.floor + np.exp(_level(each, terms)))
    found = [estimator.average("limited_mean", terms.cap, capped)]
    if yearly and draws.counts:
        number = severity.map(lambda each, counts: counts.mean * _reach(each, terms), draws.counts)
        beyond = severity.map(lambda each: each.layer(terms.cap, np.inf) / _reach(each, terms))
        found += [
            estimator.average("frequency", None, number),
            estimator.average("annual_limited_mean", terms.cap, number.map(np.multiply, capped)),
            estimator.unbounded("annual_mean", number.map(np.multiply, capped.map(np.add, beyond))),
        ]
    return found


def pooling_findings(pooled: Pooled | None) -> list[Finding]:
    """Says so where the book has moved a segment's figure, or gives all that there is."""
    if pooled is None:
        return []
    quantity = "limited_mean" if pooled.frequency_weight is None else "annual_limited_mean"
    own, shrunk = (
        next((one.value for one in figures if one.quantity == quantity), None)
        for figures in (pooled.own, pooled.pooled)
    )
    if not shrunk or (own and abs(shrunk / own - 1) < NOTABLE_MOVE):
        return []
    what, weights = "mean claim", f"{percent(pooled.severity_weight)} for their size"
    if pooled.frequency_weight is not None:
        what, weights = (
            "yearly loss cost",
            f"{weights} and {percent(pooled.frequency_weight)} for their number",
        )
    alone = f", against {amount(own)} alone" if own else ""
    message = (
        f"Pooled with the book, the {what} of losses from {amount(pooled.floor)}, capped at "
        f"{amount(pooled.cap)}, is {amount(shrunk)}{alone}. Its own claims weigh {weights}."
    )
    remedy = "The headline is the pooled one. For each segment's own figures, set credibility: false."
    return [Finding(code="pooling_moves", level="note", message=message, remedy=remedy if own else "")]
