"""Credibility across segments: each borrows its frequency and its severity level from the book.

Segments are compared for losses at or above a common floor, with claims capped so that no tail rules the
level. Both figures use the Gamma model of `rates`, with the spread between segments learnt from the book.
Only these summaries are pooled, so each severity, with its point masses, stays as it was fitted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.findings import Finding
from lossmodel.forecast.poisson_gamma import JEFFREYS, PoissonGammaModel, stratified
from lossmodel.ingest.exposure import Exposure
from lossmodel.posterior import Posterior
from lossmodel.priors.wording import amount
from lossmodel.results import Estimate
from lossmodel.results.annual import Pooled
from lossmodel.risk.estimator import Estimator
from lossmodel.severity.base import Severity

LEAST_SEGMENTS = 3  # with fewer, the book says next to nothing about their spread
CAP_LEVEL = 0.99
NOTABLE_MOVE = 0.1
# A Gamma's shape, by the distance between the logs of its quartiles.
SHAPES = np.geomspace(1e10, 0.1, 100)
LOG_WIDTHS = np.log(np.log(special.gammaincinv(SHAPES, 0.75) / special.gammaincinv(SHAPES, 0.25)))


@dataclass(frozen=True)
class Member:
    """One segment. With no fit it has no `severity` or `frequency`."""

    claims: Claims
    exposure: Exposure | None
    severity: Posterior[Severity] | None
    frequency: Posterior[Floats] | None
    estimator: Estimator


@dataclass(frozen=True)
class _Own:
    """A segment's own evidence on one figure: as much as `events` in `exposure` say of a rate."""

    events: float
    exposure: float
    draws: Floats | None = None

    @classmethod
    def of(cls, draws: Floats, prior_events: float = 0.0) -> "_Own":
        """The Gamma with the same quartiles, which a few wild draws cannot move."""
        low, median, high = np.quantile(draws, [0.25, 0.5, 0.75])
        if not low > 0:
            return cls(0.0, 0.0, draws)
        shape = float(np.exp(np.interp(np.log(np.log(high / low) + 1e-300), LOG_WIDTHS, np.log(SHAPES))))
        return cls(max(shape - prior_events, 0), float(special.gammaincinv(shape, 0.5) / median), draws)


def _shrunk(own: dict[str, _Own], draws: int, rng: np.random.Generator) -> dict[str, tuple[Floats, float]]:
    """Each segment's draws after pooling, and the weight of its own evidence."""
    told = [one for one in own.values() if one.exposure > 0]
    if sum(one.events > 0 for one in told) < LEAST_SEGMENTS:
        return {}
    groups = PoissonGammaModel(
        np.array([one.events for one in told]), np.array([one.exposure for one in told])
    )
    mean, spread = groups.draw(stratified(rng, draws), rng, scattered=True)
    shape, rate, pooled = spread**-2, spread**-2 / mean, {}
    for name, one in own.items():
        values = rng.gamma(shape + one.events) / (rate + one.exposure)
        if one.draws is not None:  # in the order of its own draws, which keeps their ties to other figures
            values[np.argsort(one.draws)] = np.sort(values)
        pooled[name] = (
            values,
            float(np.mean(one.exposure / (rate + one.exposure))),
        )
    return pooled


def _cap(members: list[Member], floor: float) -> float:
    """The amount that 1% of the book's claims above the floor exceed."""
    stride = 1 + sum(len(member.claims) for member in members) // 200_000
    losses = np.concatenate([member.claims.loss[::stride] for member in members])
    above = losses[losses > floor]
    return float(f"{np.quantile(above, CAP_LEVEL):.3g}") if len(above) else floor


def _counted(claims: Claims, exposure: Exposure, floor: float) -> _Own:
    """With no fit, the claims above the floor count only if all such losses would have been seen."""
    cells = exposure.cells
    entries = cells["entry"].to_numpy() if "entry" in cells.columns else claims.truncation
    if not len(entries) or entries.max() > np.nextafter(floor, np.inf):
        return _Own(0.0, 0.0)
    return _Own(float((claims.loss >= floor).sum()), float(cells["amount"].sum()))


class _Fitted(NamedTuple):
    """A segment's own draws, for losses at or above the common floor."""

    frequency: Floats | None
    level: Floats  # the mean claim's part between the floor and the cap
    tail: Floats | None  # and its part above the cap

    @classmethod
    def of(cls, severity: Severity, frequency: Floats | None, floor: float, cap: float) -> "_Fitted":
        reach = np.maximum(severity.reaching([floor])[:, 0], 1e-300)
        level, tail = severity.layer(floor, cap) / reach, severity.layer(cap, np.inf) / reach
        return cls(None if frequency is None else frequency * reach, level, tail)

    def described(self, floor: float, cap: float, estimator: Estimator) -> list[Estimate]:
        capped = floor + self.level
        found = [estimator.average("limited_mean", cap, Posterior.of(capped))]
        if self.frequency is not None:
            found.append(estimator.average("frequency", None, Posterior.of(self.frequency)))
            found.append(estimator.average("annual_limited_mean", cap, Posterior.of(self.frequency * capped)))
            if self.tail is not None:
                found.append(
                    estimator.unbounded("annual_mean", Posterior.of(self.frequency * (capped + self.tail)))
                )
        return found


def pool(members: dict[str, Member], rng: np.random.Generator) -> dict[str, Pooled]:
    """Empty where there is too little to compare."""
    fits = {name: member.severity.draws for name, member in members.items() if member.severity is not None}
    if len(fits) < LEAST_SEGMENTS or min(severity.floor for severity in fits.values()) < 0:
        return {}
    floor, draws = max(severity.floor for severity in fits.values()), len(next(iter(fits.values())))
    cap = _cap(list(members.values()), floor)
    # A fit says nothing sound about a floor that none of its claims reach.
    own = {
        name: _Fitted.of(severity, yearly.draws if (yearly := members[name].frequency) else None, floor, cap)
        for name, severity in fits.items()
        if members[name].claims.loss.max() > floor
    }
    sizes, rates, forecasts = {}, {}, {}
    for name, member in members.items():
        fitted, exposure = own.get(name), member.exposure
        sizes[name] = _Own(0.0, 0.0) if fitted is None else _Own.of(fitted.level)
        if exposure is not None and exposure.comparable and exposure.forecast:
            forecasts[name] = exposure.forecast
            if fitted is None or fitted.frequency is None:
                rates[name] = _counted(member.claims, exposure, floor)
            else:
                rates[name] = _Own.of(fitted.frequency / exposure.forecast, JEFFREYS)
    levels, counts, pooled = _shrunk(sizes, draws, rng), _shrunk(rates, draws, rng), {}
    for name, (level, severity_weight) in levels.items():
        shrunk, frequency_weight = own.get(name, _Fitted(None, level, None))._replace(level=level), None
        if name in counts:
            rate, frequency_weight = counts[name]
            shrunk = shrunk._replace(frequency=rate * forecasts[name])
        terms = floor, cap, members[name].estimator
        pooled[name] = Pooled(
            floor=floor,
            cap=cap,
            frequency_weight=frequency_weight,
            severity_weight=severity_weight,
            own=own[name].described(*terms) if name in own else [],
            pooled=shrunk.described(*terms),
        )
    return pooled


def pooling_findings(pooled: Pooled) -> list[Finding]:
    """Brings a segment's pooled figure forward where it differs from its own, or is all that there is."""
    quantity = "limited_mean" if pooled.frequency_weight is None else "annual_limited_mean"
    own, shrunk = (
        next((one for one in figures if one.quantity == quantity), None)
        for figures in (pooled.own, pooled.pooled)
    )
    if shrunk is None or not shrunk.value:
        return []
    if own is not None and own.value and abs(shrunk.value / own.value - 1) < NOTABLE_MOVE:
        return []
    what, weights = "mean claim", f"{pooled.severity_weight:.0%} for their size"
    if pooled.frequency_weight is not None:
        what, weights = "yearly loss cost", f"{weights} and {pooled.frequency_weight:.0%} for their number"
    alone = f", against {amount(own.value)} alone" if own is not None and own.value else ""
    message = (
        f"Pooled with the book, the {what} of losses from {amount(pooled.floor)}, capped at "
        f"{amount(pooled.cap)}, is {amount(shrunk.value)}{alone}. Its own claims weigh {weights}."
    )
    remedy = "If the segment is like the others, price it from its Credibility table, not from the headline."
    return [Finding(code="pooling_moves", level="note", message=message, remedy=remedy)]
