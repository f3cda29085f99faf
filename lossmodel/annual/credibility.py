"""Credibility across segments: each borrows its frequency and its severity level from the book.

Segments are compared for losses at or above a common floor, with claims capped so that no tail rules the
level. Both figures use the Gamma model of `rates`, with the spread between segments learnt from the book.
Only these summaries are pooled, so each severity, with its point masses, stays as it was fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from lossmodel.annual.estimates import Estimator
from lossmodel.annual.experience import reaching
from lossmodel.annual.rates import JEFFREYS, Groups, stratified
from lossmodel.arrays import Floats
from lossmodel.claims import Claims
from lossmodel.ingest.exposure import Exposure
from lossmodel.results import Estimate
from lossmodel.results.annual import Pooled
from lossmodel.severity import Severity

LEAST_SEGMENTS = 3  # with fewer, the book says next to nothing about their spread
CAP_LEVEL = 0.99


@dataclass(frozen=True)
class Member:
    """One segment. `severity` and `frequency` end with the best guess; a segment with no fit has neither."""

    claims: Claims
    exposure: Exposure | None
    severity: Severity | None
    frequency: Floats | None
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
        low, median, high = np.quantile(draws[:-1], [0.25, 0.5, 0.75])
        shapes = np.geomspace(1e12, 0.1, 400)
        widths = np.log(special.gammaincinv(shapes, 0.75) / special.gammaincinv(shapes, 0.25))
        if not low > 0:
            return cls(0.0, 0.0, draws)
        shape = float(np.exp(np.interp(np.log(np.log(high / low) + 1e-300), np.log(widths), np.log(shapes))))
        return cls(max(shape - prior_events, 0), float(special.gammaincinv(shape, 0.5) / median), draws)


def _shrunk(own: list[_Own], draws: int, rng: np.random.Generator) -> list[tuple[Floats, float]]:
    """Each segment's draws after pooling, and the weight of its own evidence."""
    told = [one for one in own if one.exposure > 0]
    groups = Groups(np.array([one.events for one in told]), np.array([one.exposure for one in told]))
    mean, spread = groups.draw(stratified(rng, draws), rng, scattered=True)
    shape, rate, pooled = spread**-2, spread**-2 / mean, []
    for one in own:
        values = rng.gamma(shape + one.events) / (rate + one.exposure)
        if one.draws is not None:  # in the order of its own draws, which keeps their ties to other figures
            values[np.argsort(one.draws[:-1])] = np.sort(values)
        pooled.append(
            (np.append(values, np.median(values)), float(np.mean(one.exposure / (rate + one.exposure))))
        )
    return pooled


def _cap(members: list[Member], floor: float) -> float:
    """The amount that 1% of the book's claims above the floor exceed."""
    stride = 1 + sum(len(member.claims) for member in members) // 200_000
    losses = np.concatenate([member.claims.loss[::stride] for member in members])
    above = losses[losses > floor]
    return float(f"{np.quantile(above, CAP_LEVEL):.3g}") if len(above) else floor


def _counted(member: Member, floor: float) -> _Own:
    """With no fit, the claims above the floor count only if all such losses would have been seen."""
    assert member.exposure is not None
    cells = member.exposure.cells
    entries = cells["entry"].to_numpy() if "entry" in cells.columns else member.claims.truncation
    if not len(entries) or entries.max() > np.nextafter(floor, np.inf):
        return _Own(0.0, 0.0)
    return _Own(float((member.claims.loss >= floor).sum()), float(cells["amount"].sum()))


def pool(members: list[Member], generator: Callable[[str], np.random.Generator]) -> list[Pooled] | None:
    """None where there is too little to compare."""
    fits = {n: member.severity for n, member in enumerate(members) if member.severity is not None}
    if len(fits) < LEAST_SEGMENTS or min(severity.floor for severity in fits.values()) < 0:
        return None
    floor, draws = max(severity.floor for severity in fits.values()), members[0].estimator.draws
    cap = _cap(members, floor)
    # Each draw's chance of reaching the common floor, and its mean claim from there, below and above the cap.
    reach = {n: reaching(severity, np.array([floor]))[:, 0] for n, severity in fits.items()}
    levels = {n: severity.layer(floor, cap) / reach[n] for n, severity in fits.items()}
    tails = {n: severity.layer(cap, np.inf) / reach[n] for n, severity in fits.items()}
    sizes = [_Own.of(levels[n]) if n in fits else _Own(0.0, 0.0) for n in range(len(members))]
    if sum(one.exposure > 0 for one in sizes) < LEAST_SEGMENTS:
        return None

    forecasts, rates = {}, {}
    for n, member in enumerate(members):
        if member.exposure is not None and member.exposure.comparable and member.exposure.forecast > 0:
            forecasts[n] = member.exposure.forecast
            if member.frequency is None or n not in fits:
                rates[n] = _counted(member, floor)
            else:
                rates[n] = _Own.of(member.frequency * reach[n] / forecasts[n], JEFFREYS)
    counts = {}
    if sum(one.events > 0 for one in rates.values()) >= LEAST_SEGMENTS:
        counts = dict(zip(rates, _shrunk(list(rates.values()), draws, generator("frequency")), strict=True))

    def figures(n: int, frequency: Floats | None, level: Floats) -> list[Estimate]:
        estimator, capped = members[n].estimator, floor + level
        found = [estimator.average("limited_mean", cap, capped)]
        if frequency is not None:
            found += [
                estimator.average("frequency", None, frequency),
                estimator.average("annual_limited_mean", cap, frequency * capped),
            ]
            if n in tails:
                cost = frequency * (capped + tails[n])
                found.append(estimator.unbounded("annual_mean", cost))
        return found

    pooled = []
    for n, (level, weight) in enumerate(_shrunk(sizes, draws, generator("severity"))):
        frequency = members[n].frequency
        own = frequency * reach[n] if frequency is not None and n in fits else None
        pooled.append(
            Pooled(
                floor=floor,
                cap=cap,
                frequency_weight=counts[n][1] if n in counts else None,
                severity_weight=weight,
                own=figures(n, own, levels[n]) if n in fits else [],
                pooled=figures(n, counts[n][0] * forecasts[n] if n in counts else own, level),
            )
        )
    return pooled
